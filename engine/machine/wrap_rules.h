// Follows integer arithmetic, lane by lane, to tell what a 32-bit wrap has changed.
//
// Neither TTIR nor PTX says whether a sum or a product is signed, so a wrap alone means nothing.
// The taint counts the turns by which a value falls short of what unbounded integers would give.
// They can cancel, or turn out to be right when the value is widened as unsigned. Whatever
// scrambles the bits, as hashes do, leaves a value that is only suspect.
#pragma once

#include "engine/machine/wraps.h"

namespace kwitness {

struct WrapRule {
  enum class Op : uint8_t {
    kAdd,
    kSubtract,
    kMultiply,
    kShiftLeft,
    kAnd,
    kOr,
    kNarrow,   // From 64 bits to 32.
    kWiden,    // From 32 bits to 64.
    kOrder,    // A comparison of sizes, a minimum or a maximum.
    kAdvance,  // A pointer by an offset.
    kScramble,
  };

  Op op = Op::kScramble;
  int bits = 32;  // Of the operands; of the result for kNarrow.
  bool is_unsigned = false;
  const Site* site = nullptr;  // Null if a wrap that begins here is nobody's fault.
};

// One lane.
struct Followed {
  int64_t value = 0;  // Sign-extended. Not computed for the last three ops.
  TaintCode taint = kClean;
};

Followed Follow(Wraps& wraps, const WrapRule& rule, Followed left, Followed right = {});

}  // namespace kwitness
