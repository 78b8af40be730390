// The arithmetic of TTIR and PTX ops on single numbers, in one vocabulary.
#pragma once

#include <optional>
#include <span>

#include "engine/core/execution.h"

namespace kwitness::diagnose {

enum class Verb : uint8_t {
  // With no operands.
  kConstant,
  kParameter,
  kIndex,
  kMemory,  // What no kernel wrote: an input, what host code left, or poison.

  kCopy,     // The same bits.
  kConvert,  // The same number.
  kSelect,   // Condition, if true, if false.
  kCompare,

  // With any number of operands.
  kAdd,
  kMul,
  kMax,
  kMin,
  kDot,  // The left factors, the right factors and an addend. An fma is one too.

  kSub,
  kDiv,
  kNeg,
  kAbs,
  kReciprocal,
  kSqrt,
  kRsqrt,
  kExp,
  kExp2,
  kLog,
  kLog2,
  kLog1p,
  kTanh,
  kErf,
  kFloor,
  kAnd,
  kOr,
  kXor,
  kShiftLeft,
  kShiftRight,
  kCopySign,
  kUnknown,
};

// For an atomic, how it combines what it finds with its operand.
Verb VerbOf(const TracedOp& op);

// Whether an op's name has a part, as "fma.rm.f32" has "rm".
bool HasPart(const TracedOp& op, std::string_view part);

// The exact result, as far as a double holds it. Empty for a verb that is not modelled.
std::optional<double> Apply(Verb verb, const TracedOp& op, std::span<const double> operands);

// The value that leaves a sum, product, maximum or minimum as it is.
std::optional<double> IdentityOf(Verb verb);
// "sum", "maximum" and so on.
const char* NounOf(Verb verb);

}  // namespace kwitness::diagnose
