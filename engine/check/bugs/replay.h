// Runs saved witnesses against today's source and today's contract.
//
// A witness passes only if its input now runs and is judged with no finding at all: a fix that
// trades one bug for another does not pass.
#pragma once

#include <filesystem>
#include <optional>

#include "engine/check/bugs/result.h"
#include "engine/witness/witness.h"

namespace kwitness::inline bugs {

struct ReplayOptions {
  DeviceKind device = DeviceKind::kCpu;
  std::filesystem::path source;  // A file of contracts, in place of each witness's own.
  bool strict = false;
  std::optional<int> capability;  // In place of each witness's own.
  NvccFlags nvcc;  // Each of its lists, unless it is empty, in place of each witness's own.
  bool diagnose = true;
  // A failure that is just as its witness records keeps the recorded cause, and is not diagnosed.
  bool trusts_record = false;
};

// Is shown what a replay has loaded, the failure that the file records, and today's result.
using ReplayInspector =
    std::function<void(const Contract&, const Backend&, const Failure&, const Result&)>;

// Each witness gets a fresh runner, so that none can pass on state that another left behind. Starts
// the server if need be. Errors come back as the verdict.
Result Replay(const std::filesystem::path& file, const ReplayOptions& options, ForkServer& server,
              const ReplayInspector& inspect = {});

// Whether today's finding, on a witness's own input, is the one that the witness records.
bool FailsAsSaved(const Finding& saved, const Finding& today);

// Replays a stored failure that the contract admits. Gives today's findings and warnings.
std::vector<SavedFailure> FailuresToday(const Contract& contract, Trial& trial,
                                        const Failure& saved);

}  // namespace kwitness::inline bugs
