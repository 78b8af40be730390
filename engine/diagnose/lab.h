// What the rules gather evidence with: runs of other inputs, and traces. All share one budget of
// work, past which a run is not judged and a trace is empty.
#pragma once

#include <map>
#include <memory>

#include "engine/diagnose/diagnosis.h"
#include "engine/diagnose/scene.h"
#include "engine/diagnose/variants.h"
#include "engine/trial/describe.h"

namespace kwitness::diagnose {

// Neither passes nor fails if it could not be run or judged.
struct Attempt {
  bool passes = false;
  std::optional<Finding> finding;
};

class Lab {
 public:
  // The arguments must outlive it.
  Lab(const Contract& contract, const Backend& backend, const Failure& failure);

  const Contract& contract;
  const Failure& failure;
  const Finding& finding;
  const Variants variants;

  bool is_cuda() const { return contract.language == Contract::Language::kCuda; }

  // `change` says how the input differs from the witness. Each change is run once.
  const Attempt& Try(const std::string& change, const std::optional<Input>& input);
  // Runs on past races, to show what they hide.
  Scene& Watch(const std::string& change, const std::optional<Input>& input);
  Scene& witness() { return Watch("", failure.input); }

  // Mild values at these sizes.
  Scene& WatchSizes(const Dims& sizes);

  const std::vector<Experiment>& tried() const { return tried_; }

 private:
  Outcome Run(const std::string& change, const Input& input, bool traced);

  Trial trial_;
  uint64_t work_ = 0;
  std::map<std::string, Attempt> attempts_;
  std::map<std::string, std::unique_ptr<Scene>> scenes_;
  std::vector<Experiment> tried_;
};

// A number as the kernel's own language spells it: -float("inf") or -INFINITY.
std::string Literal(const Lab& lab, double value);

}  // namespace kwitness::diagnose
