#include "engine/tools/prove/accesses/word.h"

#include "engine/tools/prove/logic/bits.h"

namespace kwitness::prove {

Interval RangeOf(int bits, Sign sign) {
  const Wide low = sign == Sign::kSigned ? -PowerOfTwo(bits - 1) : 0;
  return {low, low + PowerOfTwo(bits) - 1};
}

Word Read(const Word& word, Sign sign) {
  const Term value = word.value;
  const Interval range = RangeOf(word.bits, sign);
  if (value->range.Within(range)) return word;
  // A narrow type or a hash wraps on purpose, and at any size.
  if (word.bits < 32 || value->traits.data || value.constant()) {
    return {Modulo(value - range.low, PowerOfTwo(word.bits)) + range.low, word.bits, word.exact};
  }
  // `(unsigned) i < n` is a way to test both ends.
  const Term fits = InRange(value, RangeOf(word.bits).low, range.high + 1);
  const Term read =
      sign == Sign::kSigned ? value : value + Choose(Less(value, 0), PowerOfTwo(word.bits), 0);
  return {read, word.bits, All({word.exact, fits})};
}

WordDivision Divide(const Word& a, const Word& b, Sign sign) {
  const Word top = Read(a, sign);
  const Word bottom = Read(b, sign);
  const Term exact = All({top.exact, bottom.exact});
  const Term x = top.value;
  const Term y = bottom.value;
  // A divisor that is computed from sizes is meant to be positive. That is a need like any other,
  // and spares the solver the cases in which it is not.
  if (!y->traits.data && y->range.low <= 0 && y->range.high > 0) {
    const Term is_positive = And(exact, Less(0, y));
    const auto truncated = [&](Binary floored) {
      return Word{Choose(AtMost(0, x), floored(x, y), -floored(-x, y)), a.bits, is_positive};
    };
    return {truncated(PositiveQuotient), truncated(PositiveRemainder)};
  }
  const Term rounds_down = Choose(Less(y, 0), AtMost(x, 0), AtMost(0, x));
  return {{Choose(rounds_down, FloorDivide(x, y), -FloorDivide(-x, y)), a.bits, exact},
          {Choose(rounds_down, Modulo(x, y), -Modulo(-x, y)), a.bits, exact}};
}

Word ShiftLeft(const Word& word, const Word& count) {
  const Word by = Read(count, Sign::kSigned);
  const Term any =
      Symbol("shifted_out", RangeOf(word.bits), {.data = true}, {word.value, by.value});
  return {
      Choose(InRange(by.value, 0, word.bits), word.value * TwoToThe(by.value, word.bits - 1), any),
      word.bits, All({word.exact, by.exact})};
}

Word ShiftRight(const Word& word, const Word& count, Sign sign) {
  const Word read = Read(word, sign);
  const Word by = Read(count, Sign::kSigned);
  const Term any = Symbol(sign == Sign::kSigned ? "shifted_down" : "shifted_down_unsigned",
                          RangeOf(word.bits), {.data = true}, {read.value, by.value});
  return {Choose(InRange(by.value, 0, word.bits),
                 FloorDivide(read.value, TwoToThe(by.value, word.bits - 1)), any),
          word.bits, All({read.exact, by.exact})};
}

Word Combine(const Word& a, const Word& b, Binary operation) {
  return {operation(a.value, b.value), a.bits, All({a.exact, b.exact})};
}

}  // namespace kwitness::prove
