// Finds a loop's counters and the comparisons that end it, for late_trips.h. Only for huge cases.
#include <algorithm>

#include "engine/machine/arithmetic/wraps.h"
#include "engine/machine/ptx/decode/decoder.h"

namespace kwitness::ptx {
namespace {

// A `setp`'s two operands, of which a literal is a constant.
struct ExitTest {
  LaneValue left;
  LaneValue right;
  bool is_unsigned = false;
};

bool ComputesWords(const Statement& statement) {
  return FindRule(statement) == nullptr && !statement.types.empty() &&
         (statement.types[0].element == DType::kI32 || statement.types[0].element == DType::kI64);
}

// The integers that a trip reads before it computes them anew.
LaneValues CarriedBy(const Decoder& decoder, std::span<const BasicBlock> loop) {
  std::set<Symbol> read;
  std::set<Symbol> written;
  LaneValues carried;
  for (const BasicBlock& block : loop) {
    for (const Line& line : block.lines) {
      const Statement& statement = *line.statement;
      const bool computes = ComputesWords(statement);
      for (const Operand& operand : std::span(statement.operands).subspan(computes ? 1 : 0)) {
        for (const std::string_view name : operand.names) read.insert(line.Resolve(name));
      }
      if (!computes) continue;
      const Symbol result = line.Resolve(statement.name(0));
      const std::optional<LaneValue> value = decoder.ValueOf(result);
      if (written.insert(result).second && read.contains(result) && value &&
          SizeOf(value->type) >= 4) {
        carried.push_back(*value);
      }
    }
  }
  return carried;
}

// Follows the guards of the branches that leave the loop back to their comparisons.
std::vector<ExitTest> ExitTestsOf(Decoder& decoder, size_t head, size_t latch) {
  std::set<Symbol> deciding;
  const auto note = [&](const Line& line, std::string_view name) {
    deciding.insert(line.Resolve(name.substr(name.starts_with('!') ? 1 : 0)));
  };
  std::vector<ExitTest> tests;
  for (size_t index = latch + 1; index-- > head;) {
    const BasicBlock& block = decoder.flow().blocks[index];
    const auto leaves = [&](size_t next) { return next < head || next > latch; };
    if (block.end == BasicBlock::End::kBranch && std::ranges::any_of(block.next, leaves))
      note(block.last, block.last.statement->guard);
    for (auto line = block.lines.rbegin(); line != block.lines.rend(); ++line) {
      const Statement& statement = *line->statement;
      if (statement.operands.empty() || deciding.erase(line->Resolve(statement.name(0))) == 0)
        continue;
      const bool compares = statement.opcode == "setp";
      for (size_t i = compares ? 3 : 1; i < statement.operands.size(); ++i)
        note(*line, statement.name(i));
      if (!compares || !ComputesWords(statement)) continue;
      const Type& type = statement.type();
      const auto operand = [&](std::string_view name) {
        return IsNumber(name) ? decoder.out.Constant(type.element, int64_t(BitsOfNumber(name)))
                              : decoder.ValueOf(line->Resolve(name));
      };
      const std::optional<LaneValue> left = operand(statement.name(1));
      const std::optional<LaneValue> right = operand(statement.name(2));
      if (left && right) tests.push_back({*left, *right, type.sign == Sign::kUnsigned});
    }
  }
  return tests;
}

int64_t NumberIn(const Warp& warp, LaneValue value, int lane, bool is_unsigned = false) {
  const uint64_t bits = warp.registers.Bits(value, lane);
  const bool extends = SizeOf(value.type) == 4 && !is_unsigned;
  return extends ? static_cast<int32_t>(bits) : static_cast<int64_t>(bits);
}

void Advance(Warp& warp, LateTrips& late, const LaneValues& carried,
             const std::vector<ExitTest>& tests) {
  std::vector<LoopLane> lanes;
  std::vector<int64_t> gaps;
  for (const LaneValue value : carried) {
    for (int lane : EachLane(warp.active()))
      lanes.push_back({NumberIn(warp, value, lane), 8 * SizeOf(value.type)});
  }
  for (const auto& [left, right, is_unsigned] : tests) {
    for (int lane : EachLane(warp.active())) {
      gaps.push_back(GapBetween(NumberIn(warp, left, lane, is_unsigned),
                                NumberIn(warp, right, lane, is_unsigned)));
    }
  }
  warp.launch.machine.Spend(kWorkPerLoopLane * (lanes.size() + gaps.size()));
  if (!late.Skip(lanes, gaps)) return;
  auto next = lanes.begin();
  for (const LaneValue value : carried) {
    PerLane<uint64_t> bits = {};
    PerLane<TaintCode> taints = {};
    for (int lane : EachLane(warp.active())) {
      WriteLane(value.type, next++->value,
                reinterpret_cast<std::byte*>(bits.data()) + lane * SizeOf(value.type));
      taints[lane] = warp.registers.GravestTaint(value, MaskOf(lane));
    }
    warp.Write(value, bits.data(), taints.data());
  }
}

}  // namespace

void DecodeTripSkip(Decoder& decoder, size_t latch) {
  const BasicBlock& block = decoder.flow().blocks[latch];
  const size_t head = block.next[0];
  const LaneValues carried =
      CarriedBy(decoder, std::span(decoder.flow().blocks).subspan(head, latch + 1 - head));
  const std::vector<ExitTest> tests = ExitTestsOf(decoder, head, latch);
  if (carried.empty() || tests.empty()) return;
  LaneValues reads = carried;
  for (const ExitTest& test : tests) reads.insert(reads.end(), {test.left, test.right});
  const auto run = [=, &block](Warp& warp) {
    Machine& machine = warp.launch.machine;
    LateTrips& late = machine.wraps().LateTripsOf(&block, warp.order.warp);
    if (late.Watches(machine, warp.trips[block.loop] + 1)) Advance(warp, late, carried, tests);
  };
  decoder.Add({run, reads, carried});
}

}  // namespace kwitness::ptx
