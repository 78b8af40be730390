// From a formula that an obligation has left to an input that fails on the interpreter.
#pragma once

#include <functional>
#include <optional>

#include "engine/check/trial/trial.h"
#include "engine/tools/prove/paths.h"
#include "generators/case_space.h"

namespace kwitness::prove {

class LeadFollower {
 public:
  // All must outlive it. Throws Unsupported if the contract has no case that is small enough.
  LeadFollower(const Contract& contract, Trial& trial, Solver& solver,
               std::function<bool()> give_up);

  // Runs small models of the lead among the path's calls. The first that fails is shrunk and
  // confirmed. Throws UserError if the user's code does not load.
  std::optional<Failure> Follow(Term lead, const Path& path, bool as_ptx);

 private:
  struct Model;

  std::optional<Model> SmallModel(Term formula, const Terms& wanted, const Setting& setting);
  std::optional<Case> CaseOf(const Model& model, const Path& path, uint64_t seed) const;
  std::optional<Failure> Run(const Case& source, const Model& model, const Setting& setting);

  const Contract& contract_;
  Trial& trial_;
  Solver& solver_;
  std::function<bool()> give_up_;
  CaseSpace space_;
};

}  // namespace kwitness::prove
