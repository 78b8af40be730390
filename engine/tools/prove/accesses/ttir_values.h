// A TTIR value as terms, and the ops that only compute one.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/machine/ttir/syntax.h"
#include "engine/machine/ttir/type.h"
#include "engine/tools/prove/accesses/launch.h"
#include "engine/tools/prove/accesses/unknowns.h"

namespace kwitness::prove {

// Any one lane of a block, in terms of LanesOf(type.shape).
struct Lane {
  ttir::Type type;
  // A formula for an i1, and a byte offset for a pointer. A float is a symbol that only names it.
  Term value;
  Term exact = Truth(true);  // As in Word.
  Term storage = -1;         // Of a pointer. It is -1 where that is not known.
  Loads uses;

  bool is_bool() const { return type.element == DType::kBool; }
  bool is_integer() const { return !IsFloat(type.element) && !type.pointee; }
  Word word() const;
};

using Lanes = std::vector<Lane>;

Terms LanesOf(const Shape& shape);

// The block of this type whose lanes are those of `from` at these coordinates.
Lane Pick(const Lane& from, const Terms& coordinates, const ttir::Type& type);
Lane Select(Term condition, const Lane& if_true, const Lane& if_false);

// Any value of the type, and another in each lane.
Lane AnyLane(const ttir::Type& type, Unknowns& unknowns);

// The numbers in an attribute, such as `array<i32: 1, 0>` or `dense<8> : tensor<1xi32>`.
std::vector<int64_t> IntegersOf(const ttir::Operation& op, std::string_view attribute);

// The first result of an op that has no effects. Empty if nothing is known of it.
std::optional<Lane> Compute(const ttir::Operation& op, std::span<const Lane> operands,
                            const ttir::Type& type, Unknowns& unknowns);

// What tl.multiple_of, tl.max_contiguous and tl.max_constancy promise of an op's result, as
// engine/machine/ttir/hints.cc reads them.
Term HintsOn(const ttir::Operation& op, const Lane& result, std::span<const Storage> storages);

}  // namespace kwitness::prove
