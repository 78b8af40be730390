// Single calls of a solution, at sizes that the check chooses.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/check/task/contracts.h"
#include "engine/check/trial/tally.h"
#include "engine/check/trial/trial.h"

namespace kwitness::inline task {

// The most elements, as TaskDescription::Elements counts them, of a call that runs whole, and of
// one that runs at all. The reference sends them in float64, through a channel of 256 MiB.
inline constexpr double kMostWholeElements = 1 << 21;
inline constexpr double kMostSampledElements = 30 << 20;

// The share of a tensor, at its ends, that the kernels of a huge call were not seen to reach.
struct Gap {
  std::string tensor;  // "input 1", "the result"
  bool writes = false;
  double share = 0;
  bool matters = false;  // It is too large to be chance.
  int64_t call = 1;      // The first of a module's calls that has it.
};

// What one call has shown.
struct Sighting {
  SeededCall call;
  Input input;
  std::optional<Finding> failure;
  Configs configs;
  bool passed = false;  // If neither this nor `failure` is set, `reason` says why.
  std::string reason;
  uint64_t work = 0;
  double worst_ratio = 0;  // As in Judgement.
  // For a huge call.
  std::set<SourceLocation> lines;  // Those that ran.
  std::vector<Gap> gaps;

  bool is_conclusive() const { return passed || failure; }
};

// Whether a call with no values shows such a failure too.
bool ShowsWithoutValues(Kind kind);

class SeededRuns {
 public:
  // The description must outlive it.
  SeededRuns(const SolutionFile& solution, const TaskDescription& task, const CheckOptions& options,
             ForkServer& server);

  // Every program runs, and every element is judged.
  Sighting Whole(const SeededCall& call, bool check_resources = false);
  // The same if that is affordable, and otherwise a sample of both.
  Sighting Sampled(const SeededCall& call);
  // At any size, on tensors with addresses and no values.
  Sighting Huge(const SeededCall& call);
  // Its gaps alone.
  std::vector<Gap> GapsAt(const TaskSizes& sizes);
  // The branches and comparisons of its host code alone.
  Feedback HostPathAt(const TaskSizes& sizes);

  // The same failure in a fresh runner, on a smaller call if one shows it.
  std::optional<Failure> Confirm(Sighting failed);

  // Runs the call once more, to learn how the solution works.
  void Observe(const SeededCall& call);
  const std::vector<std::string>& torch_ops() const { return torch_ops_; }

  const Contract& contract() const { return contract_; }
  const Backend& backend() const { return *backend_; }
  const Tally& tally() const { return tally_; }

 private:
  Sighting Run(const SeededCall& call, Input input, const TrialOptions& options);
  void ReviewHuge(Sighting& seen, uint64_t work_limit);

  const TaskDescription& task_;
  const CheckOptions& options_;
  const Contract contract_;
  const std::unique_ptr<Backend> backend_;
  Trial trial_;
  Trial huge_;  // A huge call lowers its runner's limit on memory for good.
  Tally tally_;
  std::vector<std::string> torch_ops_;
  bool copies_to_host_ = false;  // What its kernels write reaches the result by no op of torch's.
};

}  // namespace kwitness::inline task
