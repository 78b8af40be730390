// Machine integers as terms.
//
// Sums and products wrap, but they agree with those of the unbounded integers in all their bits.
// So a word keeps the unbounded result, and only an operation that looks at the whole value, such
// as a comparison, a division or an extension, needs it to fit. That need is noted in `exact`.
#pragma once

#include "engine/tools/prove/logic/term.h"

namespace kwitness::prove {

struct Word {
  Term value;  // Where `exact` holds, the word is this modulo 2^bits.
  int bits = 32;
  Term exact = Truth(true);
};

enum class Sign : uint8_t { kSigned, kUnsigned };

Interval RangeOf(int bits, Sign sign = Sign::kSigned);

// The same word, with the number that its bits spell as the value.
Word Read(const Word& word, Sign sign);

// `quotient` rounds toward zero, and nothing is known of either for a divisor of zero.
struct WordDivision {
  Word quotient;
  Word remainder;
};
WordDivision Divide(const Word& a, const Word& b, Sign sign);

// A shift by the word's width or more gives any value.
Word ShiftLeft(const Word& word, const Word& count);
Word ShiftRight(const Word& word, const Word& count, Sign sign);

// For an operation whose low bits depend only on the low bits of its operands.
Word Combine(const Word& a, const Word& b, Binary operation);

}  // namespace kwitness::prove
