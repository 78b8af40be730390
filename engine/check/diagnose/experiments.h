// What the rules gather evidence with: runs of other inputs, and traces. All share one budget of
// work, past which a run is not judged and a trace is empty.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "engine/check/diagnose/diagnosis.h"
#include "engine/check/diagnose/traced_run.h"
#include "engine/check/diagnose/variants.h"
#include "engine/check/trial/describe.h"

namespace kwitness::diagnose {

// Neither passes nor fails if it could not be run or judged.
struct Attempt {
  bool passes = false;
  std::optional<Finding> finding;
};

class Experiments {
 public:
  // The arguments must outlive it.
  Experiments(const Contract& contract, const Backend& backend, const Failure& failure);
  // For a "relative": another failing input. It has a smaller budget, and no relatives.
  Experiments(Experiments& parent, const Failure& failure);

  const Contract& contract;
  const Failure& failure;
  const Finding& finding;
  const Variants variants;

  bool is_in_ptx() const { return KernelLanguageAt(contract, finding) == KernelLanguage::kPtx; }

  // `change` says how the input differs from the witness. Each change is run once.
  const Attempt& Try(const std::string& change, const std::optional<Input>& input);
  // Tries these sizes, on the values of Variants::Mild.
  const Attempt& TryMild(const Dims& sizes) { return Try(SizesText(sizes), variants.Mild(sizes)); }

  // Like Try, with a trace. The run goes on past races, to show what they hide.
  TracedRun& Watch(const std::string& change, const std::optional<Input>& input);
  // A run that is not listed among the experiments.
  std::vector<Finding> WarningsOf(const Input& input);
  TracedRun& witness() { return Watch("", failure.input); }
  // Whether the finding is a wrong number, and the trace shows how it was computed.
  bool HasSlicedWrongNumber() { return IsWrongNumber(finding.kind) && witness().slice(); }

  // A run that is outside the budget, and is not listed in `tried`.
  Outcome RunUnlisted(const Input& input, bool traced);

  // A run that rounds in another way. It is outside the budget.
  Outcome WithArithmetic(const Input& input, const Arithmetic& arithmetic);

  // Traces a run at these sizes, on the values of Variants::Mild.
  TracedRun& WatchSizes(const Dims& sizes);

  // A few other inputs that fail as the witness does, found by drawing. What explains the witness
  // must explain these too.
  std::deque<Experiments>& relatives();
  // The runs to test a Remedy on: the witness, its relatives, and other values and sizes. Each
  // passes, or has a wrong number with a slice. Empty if too few differ from the witness to rule
  // out a chance fit.
  std::vector<TracedRun*> RunsForRemedies();

  bool is_spent() const;
  const std::vector<Experiment>& tried() const { return tried_; }
  void Note(Experiment experiment) { tried_.push_back(std::move(experiment)); }

 private:
  Outcome Run(const std::string& change, const Input& input, bool traced);
  Limits LimitsFor(const Input& input);
  std::optional<Input> DrawRelative(uint32_t draw) const;
  // Keeps the input if it fails as the witness does. Returns the work that it took.
  uint64_t TryAsRelative(std::optional<Input> input);

  std::unique_ptr<Trial> own_trial_;
  Trial& trial_;
  uint64_t work_ = 0;
  uint64_t most_work_;
  std::deque<Failure> other_failures_;
  size_t drawn_relatives_ = 0;  // How many relatives were drawn afresh. The rest vary the witness.
  std::unique_ptr<std::deque<Experiments>> relatives_;
  std::map<std::string, Attempt> attempts_;
  std::map<std::string, std::unique_ptr<TracedRun>> runs_;
  std::vector<Experiment> tried_;
};

// A number as the kernel's own language spells it: -float("inf") or -INFINITY.
std::string Literal(const Experiments& experiments, double value);

}  // namespace kwitness::diagnose
