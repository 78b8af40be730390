// An autotuner reuses its choice for every call with the same key. That can matter only where a
// call rules some configs out, so such a case is also tried after a call that differs in one way.
#pragma once

#include <functional>

#include "generators/case_space.h"

namespace kwitness {

// Makes the earlier call from the later one, so that what they share shrinks in both.
using Variation = std::function<Case(const Case&)>;

// Changes one dim or one argument. The space must outlive the result.
Variation DrawVariation(const CaseSpace& space, const Case& from, const SizeLimit& limit,
                        Random& random);

}  // namespace kwitness
