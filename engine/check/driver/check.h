// `kwitness check` for one contract: search in parallel jobs, save what they find, give a verdict.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "engine/check/bugs/result.h"
#include "engine/check/search/searcher.h"

namespace kwitness::inline driver {

struct CheckOptions {
  std::optional<double> seconds;  // At least one of these two is set.
  std::optional<int64_t> cases;
  uint64_t seed = 0;
  int jobs = 1;
  bool guided = true;
  bool strict = false;
  DeviceKind device = DeviceKind::kCpu;
  int capability = 90;
  NvccFlags nvcc;
  std::filesystem::path corpus;

  // For known failures: findings to pass over, and witnesses that a new one may not replace.
  std::function<bool(const Input&, const Finding&)> is_known;
  std::vector<std::filesystem::path> spared;
};

struct Progress {
  using Stage = SearchStatus::Stage;

  Stage stage = Stage::kLoading;
  double seconds = 0;
  int64_t cases = 0;
  int64_t features = 0;
  int64_t elements = 0;  // Of the failing input, while it shrinks.
};

// Starts the server if need be, and calls `show` about ten times a second. Errors come back as the
// verdict. The result's `target` is left for the caller to fill.
Result Check(const Contract& contract, const CheckOptions& options, ForkServer& server,
             const std::function<void(const Progress&)>& show);

// Diagnoses the failures, saves their witnesses, and adds them to the result.
void SaveBugs(const Contract& contract, const CheckOptions& options, const Backend& backend,
              const std::vector<Failure>& failures, Result& result);

// The search alone. It keeps the smallest input for each finding, and saves nothing.
SearchReport Search(const Contract& contract, const CheckOptions& options, const Backend& backend,
                    const std::function<void(const Progress&)>& show);

// Whether the failure makes the verdict `reject`, rather than being only a warning.
bool Rejects(const Failure& failure, const CheckOptions& options);

// Sets the verdict, and any reason for it, of a result that has its findings.
void GiveVerdict(const Contract& contract, const CheckOptions& options, const SearchReport& report,
                 Result& result);

}  // namespace kwitness::inline driver
