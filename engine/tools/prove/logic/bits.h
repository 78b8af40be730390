// Bitwise operations on integers in two's complement, as sums of remainders where that is exact.
// Elsewhere the result is a symbol, of which only a bound is known.
#pragma once

#include "engine/tools/prove/logic/term.h"

namespace kwitness::prove {

Term BitAnd(Term a, Term b);
inline Term BitOr(Term a, Term b) { return a + b - BitAnd(a, b); }
inline Term BitXor(Term a, Term b) { return a + b - 2 * BitAnd(a, b); }

// 2 to the power of `exponent` where that is from 0 to `most`, and any value elsewhere.
Term TwoToThe(Term exponent, int most);

}  // namespace kwitness::prove
