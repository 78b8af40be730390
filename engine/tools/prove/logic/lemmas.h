// Facts that hold of any integers, and that let a solver do without multiplication.
#pragma once

#include "engine/tools/prove/logic/term.h"

namespace kwitness::prove {

// `a == b*q + r and r < b` for each quotient and remainder among the terms.
Term DivisionLemmas(const Terms& roots);

// How the products in a formula compare, where they share a factor that is not negative:
// `row < M` gives `N*row + N <= N*M`. With these, most index arithmetic is decided even if each
// product is taken for a variable of its own.
Term ProductLemmas(Term formula);

}  // namespace kwitness::prove
