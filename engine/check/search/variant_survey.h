// Has Triton's real compiler measure each variant that a search has launched.
//
// How much shared memory a kernel takes, and whether its later stages compile, is not in its TTIR.
#pragma once

#include <functional>
#include <map>

#include "engine/check/trial/tally.h"
#include "engine/check/trial/trial.h"
#include "generators/case_space.h"

namespace kwitness::inline search {

// Runs a case with the real compiler. Null once the search has ended.
using Recheck = std::function<const Outcome*(const Case&)>;

// The case with dense tensors, and dims that are multiples of 16 where it can. Only on such inputs
// does Triton use wide accesses, and pipeline loads through shared memory.
Case AlignedTwin(const CaseSpace& space, Case source);

class VariantSurvey {
 public:
  // The space must outlive it.
  explicit VariantSurvey(const CaseSpace& space) : space_(space) {}

  // For a case that has passed.
  void Note(const Case& source, const Outcome& outcome);
  size_t size() const { return examples_.size(); }

  void Run(const Recheck& recheck, CompiledTally& tally) const;

 private:
  struct Example {
    Case source;
    int64_t elements = 0;
    size_t order = 0;  // In which the variants were first seen.
  };

  const CaseSpace& space_;
  std::map<uint64_t, Example> examples_;  // The smallest case that launches each variant.
};

}  // namespace kwitness::inline search
