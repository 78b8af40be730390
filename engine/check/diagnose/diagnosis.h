// Why a witness fails. docs/reference/diagnosis.md gives the evidence behind each cause.
#pragma once

#include <string>
#include <vector>

#include "engine/check/trial/trial.h"

namespace kwitness::inline diagnosis {

// The witness with one thing changed, and how that went.
struct Experiment {
  std::string change;           // "x dense"
  std::optional<Kind> failure;  // Empty if it passes, or is not judged.
  bool judged = true;

  std::string_view OutcomeText() const {
    return failure ? NameOf(*failure) : judged ? "passes" : "not judged";
  }
  static auto Fields(auto& self) { return std::tie(self.change, self.failure, self.judged); }
};

// Each text is a clause without a full stop, and is empty where the evidence does not say.
struct Diagnosis {
  Cause cause = Cause::kUnknown;
  std::vector<Mark> where;  // The likeliest line first.
  std::string who;          // The program, thread or lane that goes wrong.
  std::string what;         // The first thing that goes wrong.
  std::string why;          // The evidence for the cause.
  std::string fix;
  std::vector<Experiment> tried;
  std::string excluding_line;  // For the contract, if a layout or a size is what fails.

  static auto Fields(auto& self) {
    return std::tie(self.cause, self.where, self.who, self.what, self.why, self.fix, self.tried,
                    self.excluding_line);
  }
};

// The same failure gives the same diagnosis. It is made in a process of its own and within a fixed
// amount of work, and never throws: at worst it repeats what the finding says.
Diagnosis Diagnose(const Contract& contract, const Backend& backend, const Failure& failure);

// What can be said with no run at all.
Diagnosis Undiagnosed(const Finding& finding);

// Gives a finding its cause, marks and fix. SameFinding still matches it.
void Annotate(Finding& finding, const Diagnosis& diagnosis);

}  // namespace kwitness::inline diagnosis
