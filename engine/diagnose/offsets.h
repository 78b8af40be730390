// An address as a sum of terms, each an index or a constant times some of the kernel's parameters.
// The parameters are the stride that the kernel takes the index to have.
#pragma once

#include "engine/diagnose/scene.h"

namespace kwitness::diagnose {

struct Term {
  int64_t stride = 1;    // The product of its parameters.
  bool is_index = true;  // Otherwise it is the same for every lane and program.
  SourceLocation where;  // Where it got its stride; with none, where it joined the pointer.
};

// One lane of each of the first few runs of every access to a storage.
std::vector<LaneRef> SampleAccesses(const Scene& scene, const TracedStorage* storage);

// Without the pointer itself, and without terms that are zero for every lane.
std::vector<Term> TermsOf(Scene& scene, LaneRef access);

}  // namespace kwitness::diagnose
