#include "engine/tools/prove/accesses/ttir_values.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "engine/machine/ttir/scanner.h"
#include "engine/tools/prove/logic/bits.h"

namespace kwitness::prove {
namespace {

int BitsOf(const ttir::Type& type) {
  return type.element == DType::kBool ? 1 : 8 * SizeOf(type.element);
}

// One op, with what it needs to compute its result.
struct Computation {
  const ttir::Operation& op;
  std::span<const Lane> in;
  const ttir::Type& type;
  Unknowns& unknowns;

  Lane Of(const Word& word) const {
    const bool is_bool = type.element == DType::kBool;
    return {type, is_bool ? Equal(Modulo(word.value, 2), 1) : word.value, word.exact};
  }
  int64_t Integer(std::string_view attribute) const { return IntegersOf(op, attribute).at(0); }
};

using Computed = std::optional<Lane>;

Computed Constant(const Computation& c) {
  ttir::Scanner in(c.op.Find("value").value_or(""));
  in.Takes("dense<");
  if (in.Sees("[") || in.Sees("\"")) return std::nullopt;
  const std::string_view text = in.Word();
  if (IsFloat(c.type.element)) return Lane{c.type, Symbol("float " + std::string(text), {})};
  if (text == "true" || text == "false") return Lane{c.type, Truth(text == "true")};
  int64_t number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ptr != text.end()) return std::nullopt;
  return c.Of({number});
}

template <Binary kOperation>
Computed Wrapping(const Computation& c) {
  const Word result = Combine(c.in[0].word(), c.in[1].word(), kOperation);
  if (!c.in[0].is_bool()) return c.Of(result);
  const bool is_and = c.op.name == "arith.andi" || c.op.name == "arith.muli";
  const Binary logic = is_and ? And : c.op.name == "arith.ori" ? Or : Xor;
  return Lane{c.type, logic(c.in[0].value, c.in[1].value), result.exact};
}

template <Binary kOperation, Sign kSign>
Computed OnWhole(const Computation& c) {
  return c.Of(Combine(Read(c.in[0].word(), kSign), Read(c.in[1].word(), kSign), kOperation));
}

template <bool kIsQuotient, Sign kSign>
Computed Divided(const Computation& c) {
  const Word a = Read(c.in[0].word(), kSign);
  const Word b = Read(c.in[1].word(), kSign);
  const WordDivision division = Divide(a, b, kSign);
  Word result = kIsQuotient ? division.quotient : division.remainder;
  // Triton makes a constant of an argument that is 1, and divides constants as Python does.
  if (kSign == Sign::kSigned && !a.value->traits.local && !b.value->traits.local &&
      (a.value->range.low < 0 || b.value->range.low < 0)) {
    const Term folded = kIsQuotient ? FloorDivide(a.value, b.value) : Modulo(a.value, b.value);
    const Term is_folded = Equal(c.unknowns.Next("folded", {0, 1}, {}), 1);
    result.value = Choose(is_folded, folded, result.value);
  }
  return c.Of(result);
}

template <Sign kSign>
Computed ShiftedRight(const Computation& c) {
  return c.Of(ShiftRight(c.in[0].word(), c.in[1].word(), kSign));
}

template <Sign kSign>
Computed Extended(const Computation& c) {
  return c.Of(Read(c.in[0].word(), kSign));
}

Computed Absolute(const Computation& c) {
  const Word word = Read(c.in[0].word(), Sign::kSigned);
  return c.Of({Max(word.value, -word.value), word.bits, word.exact});
}

Computed Compared(const Computation& c) {
  // In the order of arith's enum: eq, ne, slt, sle, sgt, sge, ult, ule, ugt, uge.
  const int64_t predicate = c.Integer("predicate");
  const Sign sign = predicate < 6 ? Sign::kSigned : Sign::kUnsigned;
  Word a = Read(c.in[0].word(), sign);
  Word b = Read(c.in[1].word(), sign);
  const Term exact = All({a.exact, b.exact});
  if (predicate < 2) {
    const Term equal = Equal(a.value, b.value);
    return Lane{c.type, predicate == 0 ? equal : Not(equal), exact};
  }
  if ((predicate - 2) % 4 >= 2) std::swap(a, b);
  return Lane{c.type, (predicate % 2 == 0 ? Less : AtMost)(a.value, b.value), exact};
}

Computed Selected(const Computation& c) {
  Lane chosen = Select(c.in[0].value, c.in[1], c.in[2]);
  chosen.exact = All({chosen.exact, c.in[0].exact});
  return chosen;
}

// Addresses wrap at 64 bits, so an offset of that width is right whenever the sum is in bounds.
Computed PointerPlus(const Computation& c) {
  const Word raw = c.in[1].word();
  const Word offset = raw.bits == 64 ? raw : Read(raw, Sign::kSigned);
  const Lane& pointer = c.in[0];
  return Lane{c.type, pointer.value + offset.value * SizeOf(*c.type.pointee),
              All({pointer.exact, offset.exact}), pointer.storage};
}

Computed Reinterpreted(const Computation& c) {
  if (IsFloat(c.type.element) || IsFloat(c.in[0].type.element)) return std::nullopt;
  return Pick(c.in[0], LanesOf(c.type.shape), c.type);
}

Computed Broadcast(const Computation& c) {
  Terms lanes = LanesOf(c.type.shape);
  lanes.resize(c.in[0].type.shape.size());
  return Pick(c.in[0], lanes, c.type);
}

Computed Transposed(const Computation& c) {
  const Terms lanes = LanesOf(c.type.shape);
  const std::vector<int64_t> order = IntegersOf(c.op, "order");
  Terms from(lanes.size());
  for (size_t axis = 0; axis < lanes.size(); ++axis) from.at(order.at(axis)) = lanes[axis];
  return Pick(c.in[0], from, c.type);
}

Computed Reshaped(const Computation& c) {
  const Shape& old_shape = c.in[0].type.shape;
  const Terms lanes = LanesOf(c.type.shape);
  Term position = 0;
  for (size_t axis = 0; axis < lanes.size(); ++axis) {
    position = position * c.type.shape[axis] + lanes[axis];
  }
  if (c.op.Find("allow_reorder")) {
    position = c.unknowns.Next("reordered", {0, c.type.lanes() - 1}, {.local = true}, lanes);
  }
  Terms from(old_shape.size());
  for (size_t axis = from.size(); axis-- > 0;) {
    from[axis] = Modulo(position, old_shape[axis]);
    position = FloorDivide(position, old_shape[axis]);
  }
  return Pick(c.in[0], from, c.type);
}

Computed Joined(const Computation& c) {
  Terms lanes = LanesOf(c.type.shape);
  const Term is_first = Equal(lanes.back(), 0);
  lanes.pop_back();
  return Select(is_first, Pick(c.in[0], lanes, c.type), Pick(c.in[1], lanes, c.type));
}

// The least or the greatest of a block's lanes is one of them.
Computed Reduced(const Computation& c) {
  const std::vector<ttir::Operation>& combiner = c.op.regions.at(0).at(0).operations;
  const std::string_view name = combiner.at(0).name;
  const auto& arguments = c.op.regions[0][0].arguments;
  if (c.in.size() != 1 || combiner.size() != 2 || !c.in[0].is_integer() ||
      !(name.starts_with("arith.max") || name.starts_with("arith.min")) ||
      combiner[0].operands != std::vector{arguments.at(0).name, arguments.at(1).name} ||
      combiner[1].operands.at(0) != combiner[0].results.at(0)) {
    return std::nullopt;
  }
  const int64_t axis = c.Integer("axis");
  Terms lanes = LanesOf(c.type.shape);
  const Interval along = {0, c.in[0].type.shape.at(axis) - 1};
  const Term winner = c.unknowns.Next("winner", along, {.local = true}, lanes);
  lanes.insert(lanes.begin() + axis, winner);
  return Pick(c.in[0], lanes, c.type);
}

const std::map<std::string_view, Computed (*)(const Computation&)> kComputations = {
    {"arith.constant", Constant},
    {"arith.addi", Wrapping<Plus>},
    {"arith.subi", Wrapping<Minus>},
    {"arith.muli", Wrapping<Times>},
    {"arith.andi", Wrapping<BitAnd>},
    {"arith.ori", Wrapping<BitOr>},
    {"arith.xori", Wrapping<BitXor>},
    {"arith.minsi", OnWhole<Min, Sign::kSigned>},
    {"arith.maxsi", OnWhole<Max, Sign::kSigned>},
    {"arith.minui", OnWhole<Min, Sign::kUnsigned>},
    {"arith.maxui", OnWhole<Max, Sign::kUnsigned>},
    {"arith.divsi", Divided<true, Sign::kSigned>},
    {"arith.remsi", Divided<false, Sign::kSigned>},
    {"arith.divui", Divided<true, Sign::kUnsigned>},
    {"arith.remui", Divided<false, Sign::kUnsigned>},
    {"arith.shli",
     [](const Computation& c) -> Computed {
       return c.Of(ShiftLeft(c.in[0].word(), c.in[1].word()));
     }},
    {"arith.shrsi", ShiftedRight<Sign::kSigned>},
    {"arith.shrui", ShiftedRight<Sign::kUnsigned>},
    {"arith.extsi", Extended<Sign::kSigned>},
    {"arith.extui", Extended<Sign::kUnsigned>},
    {"arith.trunci", [](const Computation& c) -> Computed { return c.Of(c.in[0].word()); }},
    {"math.absi", Absolute},
    {"arith.cmpi", Compared},
    {"arith.select", Selected},
    {"tt.addptr", PointerPlus},
    {"tt.bitcast", Reinterpreted},
    {"ttg.convert_layout", Broadcast},
    {"tt.make_range",
     [](const Computation& c) -> Computed {
       return Lane{c.type, LanesOf(c.type.shape).at(0) + c.Integer("start")};
     }},
    {"tt.splat", Broadcast},
    {"tt.broadcast", Broadcast},
    {"tt.expand_dims", Reshaped},
    {"tt.reshape", Reshaped},
    {"tt.unsplat", Reshaped},
    {"tt.trans", Transposed},
    {"tt.join", Joined},
    {"tt.reduce", Reduced},
};

}  // namespace

Word Lane::word() const { return {is_bool() ? Choose(value, 1, 0) : value, BitsOf(type), exact}; }

Terms LanesOf(const Shape& shape) {
  Terms lanes;
  for (const int64_t size : shape) {
    lanes.push_back(Symbol("lane" + std::to_string(lanes.size()), {0, size - 1}, {.local = true}));
  }
  return lanes;
}

Lane Pick(const Lane& from, const Terms& coordinates, const ttir::Type& type) {
  const Terms lanes = LanesOf(from.type.shape);
  if (coordinates.size() != lanes.size()) throw Unsupported("an op changes the rank of a block");
  const auto moved = [&](Term term) {
    return lanes == coordinates ? term : Substitute(term, lanes, coordinates);
  };
  return {type, moved(from.value), moved(from.exact), moved(from.storage), from.uses};
}

Lane Select(Term condition, const Lane& if_true, const Lane& if_false) {
  return {if_true.type, Choose(condition, if_true.value, if_false.value),
          Choose(condition, if_true.exact, if_false.exact),
          Choose(condition, if_true.storage, if_false.storage), if_true.uses | if_false.uses};
}

Lane AnyLane(const ttir::Type& type, Unknowns& unknowns) {
  return {type, unknowns.AnyWord(BitsOf(type), /*is_local=*/true, LanesOf(type.shape)).value};
}

std::vector<int64_t> IntegersOf(const ttir::Operation& op, std::string_view attribute) {
  const std::optional<std::string_view> text = op.Find(attribute);
  if (!text) throw Unsupported(std::string(op.name) + " lacks " + std::string(attribute));
  ttir::Scanner in(*text);
  if (in.Takes("array<")) {
    in.Word();
    if (!in.Takes(":")) return {};
  } else if (in.Takes("dense<")) {
    in.Takes("[");
  }
  std::vector<int64_t> numbers = {in.Integer()};
  while (in.Takes(",")) numbers.push_back(in.Integer());
  return numbers;
}

std::optional<Lane> Compute(const ttir::Operation& op, std::span<const Lane> operands,
                            const ttir::Type& type, Unknowns& unknowns) {
  const auto rule = kComputations.find(op.name);
  if (rule == kComputations.end()) return std::nullopt;
  try {
    return rule->second({op, operands, type, unknowns});
  } catch (const Unsupported&) {
    return std::nullopt;  // Its terms have grown too large.
  }
}

Term HintsOn(const ttir::Operation& op, const Lane& result, std::span<const Storage> storages) {
  if (IsFloat(result.type.element) || result.is_bool()) return Truth(true);
  const Terms lanes = LanesOf(result.type.shape);
  const int unit = result.type.pointee ? SizeOf(*result.type.pointee) : 1;
  // The compiler uses only the power of two in each number.
  const auto hinted = [&](std::string_view attribute, size_t axis) {
    if (!op.Find(attribute)) return int64_t{1};
    const std::vector<int64_t> sizes = IntegersOf(op, attribute);
    const int64_t size = sizes.at(std::min(axis, sizes.size() - 1));
    return std::max<int64_t>(size & -size, 1);
  };
  if (!op.Find("tt.divisibility") && !op.Find("tt.contiguity") && !op.Find("tt.constancy")) {
    return Truth(true);
  }
  int64_t multiple = hinted("tt.divisibility", 0);
  for (size_t axis = 1; axis < lanes.size(); ++axis) {
    multiple = std::max(multiple, hinted("tt.divisibility", axis));
  }
  Terms promises = {result.exact};
  Terms starts_group;
  for (size_t axis = 0; axis < lanes.size(); ++axis) {
    if (lanes[axis].constant()) continue;
    const Term before = Max(lanes[axis] - 1, 0);
    const Term step = result.value - Substitute(result.value, lanes[axis], before);
    const auto begins = [&](std::string_view attribute) {
      return Equal(Modulo(lanes[axis], hinted(attribute, axis)), 0);
    };
    promises.push_back(Any({begins("tt.contiguity"), Equal(step, unit)}));
    promises.push_back(Any({begins("tt.constancy"), Equal(step, 0)}));
    const Term breaks = op.Find("tt.contiguity") ? begins("tt.contiguity") : Not(Equal(step, unit));
    starts_group.push_back(
        Any({Equal(lanes[axis], 0),
             All({Truth(hinted("tt.divisibility", axis) >= multiple), breaks})}));
  }
  promises.push_back(Implies(All(starts_group), Equal(Modulo(result.value, multiple), 0)));
  if (result.type.pointee) {
    const std::optional<Wide> storage = result.storage.constant();
    promises.push_back(
        Truth(storage && *storage >= 0 && storages[*storage].alignment % multiple == 0));
  }
  return All(promises);
}

}  // namespace kwitness::prove
