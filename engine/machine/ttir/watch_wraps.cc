// Only for huge cases: makes integer arithmetic taint what wraps, as wrap_rules.h says, and loops
// skip to their late trips, as late_trips.h says.
#include <algorithm>
#include <cstring>

#include "engine/machine/arithmetic/wrap_rules.h"
#include "engine/machine/ttir/decoder.h"

namespace kwitness::ttir {
namespace {

struct WatchedOp {
  std::string_view name;
  WrapRule::Op op;
  bool is_unsigned = false;
};

constexpr WatchedOp kWatched[] = {
    {"arith.addi", WrapRule::Op::kAdd},          {"arith.subi", WrapRule::Op::kSubtract},
    {"arith.muli", WrapRule::Op::kMultiply},     {"arith.shli", WrapRule::Op::kShiftLeft},
    {"arith.andi", WrapRule::Op::kAnd},          {"arith.ori", WrapRule::Op::kOr},
    {"arith.trunci", WrapRule::Op::kNarrow},     {"arith.extsi", WrapRule::Op::kWiden},
    {"arith.extui", WrapRule::Op::kWiden, true}, {"arith.minsi", WrapRule::Op::kOrder},
    {"arith.minui", WrapRule::Op::kOrder, true}, {"arith.maxsi", WrapRule::Op::kOrder},
    {"arith.maxui", WrapRule::Op::kOrder, true}, {"arith.cmpi", WrapRule::Op::kOrder},
    {"tt.addptr", WrapRule::Op::kAdvance},
};

// The ops that scramble bits, besides any `arith` op with no rule of its own.
constexpr std::string_view kScrambling[] = {"tt.mulhiui", "tt.bitcast", "tt.extern_elementwise",
                                            "tt.elementwise_inline_asm", "math.absi"};

bool IsWord(const Type& type) { return type.element == DType::kI32 || type.element == DType::kI64; }

std::optional<WrapRule> RuleOf(const Op& op) {
  const std::string_view name = op.syntax.name;
  if (op.operands.empty() || name == "arith.select" || !IsWord(op.operand(0).type)) {
    return std::nullopt;
  }
  const auto* row = std::ranges::find(kWatched, name, &WatchedOp::name);
  if (row == std::end(kWatched)) {
    const bool moves_pointer = op.type().pointee.has_value();
    if (moves_pointer ||
        (!name.starts_with("arith.") && std::ranges::count(kScrambling, name) == 0)) {
      return std::nullopt;
    }
    return WrapRule{};
  }
  if (row->op == WrapRule::Op::kAdvance && !IsWord(op.operand(1).type)) return std::nullopt;
  WrapRule rule = {row->op, 8 * SizeOf(op.operand(0).type.element), row->is_unsigned, &op.site};
  if (name == "arith.cmpi") {
    // MLIR numbers the two equalities first, then the four signed orders.
    if (op.Integer("predicate") < 2) return WrapRule{};
    rule.is_unsigned = op.Integer("predicate") >= 6;
  } else if (row->op == WrapRule::Op::kNarrow) {
    if (op.type().element != DType::kI32) return WrapRule{};
    rule.bits = 32;
  }
  return rule;
}

TrackedLane LaneOf(const Frame& frame, const Value& value, int64_t lane) {
  const bool is_wide = value.type.element == DType::kI64;
  return {
      is_wide ? frame.Lanes<int64_t>(value.lanes)[lane] : frame.Lanes<int32_t>(value.lanes)[lane],
      frame.TaintOf(value.lanes, lane)};
}

}  // namespace

Value WatchWraps(const Op& op, const Value& result) {
  constexpr int kWorkPerLane = 4;
  const std::optional<WrapRule> rule = RuleOf(op);
  if (!rule) return result;
  if (op.syntax.name == "arith.cmpi" && result.type.lanes() == 1)
    op.decoder.compared.push_back({op.operand(0), op.operand(1), rule->is_unsigned});
  const bool scrambles = rule->op == WrapRule::Op::kScramble;
  const Values operands = scrambles ? Values{} : op.operands;
  const Value watched = NewValue(op.builder, result.type);
  const auto run = [=, rule = *rule](Frame& frame) {
    Machine& machine = frame.machine();
    const int64_t lanes = result.type.lanes();
    std::memcpy(frame.Lanes(watched.lanes), frame.Lanes(result.lanes), result.type.bytes());
    LazyTaints taints = frame.StartTaints(watched.lanes, lanes);
    const bool can_wrap = rule.bits == 32 && rule.op <= WrapRule::Op::kNarrow;
    if ((can_wrap && machine.wraps().are_watched()) || frame.Taints(result.lanes) != nullptr) {
      machine.Spend(lanes * kWorkPerLane);
      for (int64_t lane = 0; lane < lanes; ++lane) {
        const TrackedLane left = scrambles ? TrackedLane{0, frame.TaintOf(result.lanes, lane)}
                                           : LaneOf(frame, operands[0], lane);
        const TrackedLane right =
            operands.size() > 1 ? LaneOf(frame, operands[1], lane) : TrackedLane{};
        taints.Set(lane, Follow(machine.wraps(), rule, left, right).taint);
      }
    }
    frame.SettleTaints(watched.lanes, taints);
  };
  std::vector<Register> reads = {result.lanes};
  for (const Value& operand : operands) reads.push_back(operand.lanes);
  op.builder.Emit({.run = run,
                   .reads = reads,
                   .writes = {watched.lanes},
                   .work = PassOver(result.type.bytes()),
                   .pure = true});
  return watched;
}

void SkipTrips(const Op& op, const Loop& loop, Values variables, std::vector<ComparedPair> tests) {
  std::erase_if(variables, [](const Value& value) { return !IsWord(value.type); });
  std::erase_if(tests, [](const ComparedPair& test) { return !IsWord(test.left.type); });
  const auto run = [=](Frame& frame) {
    Machine& machine = frame.machine();
    LateTrips& late = machine.wraps().LateTripsOf(loop.site, machine.program());
    if (!late.Watches(machine, frame.Lanes<LoopState>(loop.state)->trips + 1)) return;
    std::vector<LoopLane> lanes;
    for (const Value& value : variables) {
      for (int64_t lane = 0; lane < value.type.lanes(); ++lane)
        lanes.push_back({LaneOf(frame, value, lane).value, 8 * value.type.width()});
    }
    std::vector<int64_t> gaps;
    for (const auto& [left, right, is_unsigned] : tests) {
      const uint64_t kept = is_unsigned && left.type.width() == 4 ? UINT32_MAX : UINT64_MAX;
      gaps.push_back(
          GapBetween(LaneOf(frame, left, 0).value & kept, LaneOf(frame, right, 0).value & kept));
    }
    machine.Spend(kWorkPerLoopLane * lanes.size());
    if (!late.Skip(lanes, gaps)) return;
    auto next = lanes.begin();
    for (const auto& value : variables) {
      for (int64_t at = 0; at < value.type.bytes(); at += value.type.width())
        WriteLane(value.type.element, next++->value, frame.Lanes(value.lanes) + at);
    }
  };
  Instruction skip = {.run = run, .reads = {loop.state}};
  for (const Value& value : variables) skip.reads.push_back(skip.writes.emplace_back(value.lanes));
  for (const ComparedPair& test : tests)
    skip.reads.insert(skip.reads.end(), {test.left.lanes, test.right.lanes});
  op.builder.Emit(std::move(skip));
}

}  // namespace kwitness::ttir
