// Shuffles, votes, matches and reductions across a warp.
//
// Follows PTX ISA 8.8, sections 9.7.9.6, 9.7.13.9 to 9.7.13.12, and 9.7.13.14.
#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/machine/arithmetic/atomic_functions.h"
#include "engine/machine/arithmetic/wraps.h"
#include "engine/machine/ptx/decode/decoder.h"
#include "engine/machine/ptx/ops/shuffle.h"

namespace kwitness::ptx {
namespace {

using enum DType;

LaneValue Members(Decoder& decoder) {
  if (!decoder.statement().Has("sync")) ThrowNotModelled(decoder.statement());
  return decoder.Source(decoder.statement().operands.size() - 1, kI32);
}

void WriteResults(Decoder& decoder, LaneValue value, LaneValue predicate) {
  const Operand& target = decoder.statement().operand(0);
  decoder.Write(target.names[0], value);
  if (!target.predicate.empty()) decoder.Write(target.predicate, predicate);
}

void Shuffle(Decoder& decoder) {
  decoder.AllowOnly({"sync", "up", "down", "bfly", "idx"});
  const Statement& statement = decoder.statement();
  const Direction direction = DirectionOf(statement);
  const LaneValue operand = decoder.Source(2, kI32);
  const LaneValue limits = decoder.Source(3, kI32);
  const LaneValue result = decoder.out.NewRegister(kI32);
  const LaneValue in_range = decoder.out.NewRegister(kBool);
  const auto finish = [=, &site = decoder.site()](Warp& warp) {
    const Exchange& exchange = warp.exchange;
    const auto* operands = warp.registers.Lanes<uint32_t>(operand);
    const auto* all_limits = warp.registers.Lanes<uint32_t>(limits);
    const TaintCode* operand_taints = warp.registers.Taints(operand);
    PerLane<uint32_t> values;
    PerLane<uint32_t> residues;
    PerLane<uint8_t> valid;
    PerLane<TaintCode> taints;
    LaneMask absent = 0;
    LaneMask unnamed = 0;
    for (int lane = 0; lane < kWarpSize; ++lane) {
      int source = SourceLane(direction, lane, operands[lane], all_limits[lane]);
      valid[lane] = source >= 0;
      if (source < 0) source = lane;
      values[lane] = exchange.values[source];
      residues[lane] = exchange.residues[source];
      taints[lane] = exchange.taints[source];
      absent |= (~exchange.present >> source & 1) << lane;
      unnamed |= (~exchange.members[lane] >> source & 1) << lane;
    }
    // PTX leaves both undefined. GPUs give 0 for a lane that is absent.
    for (int lane : EachLane((absent | unnamed) & warp.active())) {
      if (Contains(absent, lane)) values[lane] = residues[lane] = 0;
      taints[lane] = UndefinedCode(warp.launch.machine, {findings::Source::kAbsentLane, &site});
    }
    if (operand_taints != nullptr) MergeTaints(taints.data(), operand_taints, kWarpSize);
    warp.registers.Write(result, warp.active(), values.data(), taints.data(), nullptr,
                         residues.data());
    if (warp.launch.code.is_read[in_range.id]) warp.Write(in_range, valid.data());
  };
  decoder.Add({.members = Members(decoder), .value = decoder.Source(1, kI32), .finish = finish},
              {operand, limits}, {result, in_range});
  WriteResults(decoder, result, in_range);
}

// Adds a collective whose results are `compute(exchange, members that are present, lane)`: a number
// and a truth. Lanes with the same members share one call, unless it is `by_lane`.
void AddCombination(
    Decoder& decoder, DType source, bool by_lane,
    const std::function<std::pair<uint32_t, bool>(const Exchange&, LaneMask, int)>& compute) {
  const LaneValue number = decoder.out.NewRegister(kI32);
  const LaneValue truth = decoder.out.NewRegister(kBool);
  const auto finish = [=](Warp& warp) {
    const Exchange& exchange = warp.exchange;
    PerLane<uint32_t> numbers = {};
    PerLane<uint8_t> truths = {};
    PerLane<TaintCode> taints = {};
    std::optional<LaneMask> known;
    std::pair<uint32_t, bool> result;
    TaintCode taint = kClean;
    for (int lane : EachLane(warp.active())) {
      const LaneMask members = exchange.members[lane] & exchange.present;
      if (by_lane || members != known) result = compute(exchange, members, lane);
      if (members != known) {
        taint = GravestTaint(exchange.taints.data(), BoolsOfMask(members).data(), kWarpSize);
      }
      known = members;
      numbers[lane] = result.first;
      truths[lane] = result.second;
      taints[lane] = taint;
    }
    warp.Write(number, numbers.data(), taints.data());
    warp.Write(truth, truths.data(), taints.data());
  };
  decoder.Add({.members = Members(decoder), .value = decoder.Source(1, source), .finish = finish},
              {}, {number, truth});
  WriteResults(decoder, decoder.statement().type().element == kBool ? truth : number, truth);
}

LaneMask LanesWith(const Exchange& exchange, LaneMask members, uint64_t value) {
  LaneMask found = 0;
  for (int lane : EachLane(members)) found |= exchange.values[lane] == value ? MaskOf(lane) : 0;
  return found;
}

void Vote(Decoder& decoder) {
  decoder.AllowOnly({"sync", "all", "any", "uni", "ballot"});
  const bool any = decoder.statement().Has("any");
  const bool uniform = decoder.statement().Has("uni");
  AddCombination(decoder, kBool, false, [=](const Exchange& exchange, LaneMask members, int) {
    const LaneMask ayes = LanesWith(exchange, members, 1);
    return std::pair(ayes, any ? ayes != 0 : ayes == members || (uniform && ayes == 0));
  });
}

void Match(Decoder& decoder) {
  decoder.AllowOnly({"sync", "all", "any"});
  const bool all = decoder.statement().Has("all");
  AddCombination(decoder, decoder.statement().type().element, true,
                 [=](const Exchange& exchange, LaneMask members, int lane) {
                   const LaneMask same = LanesWith(exchange, members, exchange.values[lane]);
                   return std::pair(all && same != members ? 0 : same, same == members);
                 });
}

// Zero counts as greater than minus zero. NaN is left out, unless the statement has .NaN.
void ReduceFloats(Decoder& decoder) {
  decoder.AllowOnly({"sync", "min", "max", "abs", "NaN"});
  const Statement& statement = decoder.statement();
  const auto compute = [is_max = statement.Has("max"), keeps_nan = statement.Has("NaN"),
                        mask = statement.Has("abs") ? INT32_MAX : UINT32_MAX](
                           const Exchange& exchange, LaneMask members, int /*lane*/) {
    constexpr uint32_t kNan = INT32_MAX;
    std::optional<float> best;
    for (int other : EachLane(members)) {
      const auto value = std::bit_cast<float>(static_cast<uint32_t>(exchange.values[other] & mask));
      if (std::isnan(value) && keeps_nan) return std::pair(kNan, false);
      if (std::isnan(value)) continue;
      if (!best || (value == *best ? !std::signbit(value) : value > *best) == is_max) best = value;
    }
    return std::pair(best ? std::bit_cast<uint32_t>(*best) : kNan, false);
  };
  AddCombination(decoder, kI32, false, compute);
}

void Reduce(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  if (statement.type().element == kF32) return ReduceFloats(decoder);
  decoder.AllowOnly({"sync", "add", "min", "max", "and", "or", "xor"});
  RequireWellFormed(statement.modifiers.size() == 2 && statement.type().element == kI32);
  std::string name(statement.modifiers[statement.modifiers[0] == "sync" ? 1 : 0]);
  if (name[0] == 'm' && statement.type().sign == Sign::kUnsigned) name.insert(name.begin(), 'u');
  const AtomicFunction combine = FindAtomicFunction(name, kI32);
  RequireWellFormed(combine != nullptr);
  AddCombination(decoder, kI32, false, [=](const Exchange& exchange, LaneMask members, int lane) {
    uint32_t total = exchange.values[members == 0 ? lane : FirstLane(members)];
    for (int other : EachLane(members & (members - 1)))
      total = combine(total, exchange.values[other]);
    return std::pair(total, false);
  });
}

void ActiveMask(Decoder& decoder) {
  const LaneValue mask = decoder.out.NewRegister(kI32);
  decoder.Add({[mask](Warp& warp) { warp.WriteAll(mask, warp.active()); }, {}, {mask}});
  decoder.Write(decoder.statement().name(0), mask);
}

void Elect(Decoder& decoder) {
  const LaneValue leader = decoder.out.NewRegister(kI32);
  const LaneValue is_leader = decoder.out.NewRegister(kBool);
  const auto finish = [=](Warp& warp) {
    const int first = FirstLane(warp.exchange.present);
    warp.WriteAll(leader, first);
    warp.Write(is_leader, BoolsOfMask(MaskOf(first)).data());
  };
  decoder.Add({.members = Members(decoder), .finish = finish}, {}, {leader, is_leader});
  WriteResults(decoder, leader, is_leader);
}

constexpr Rule kWarpRules[] = {
    {"shfl", Shuffle, Class::kGather}, {"vote", Vote, Class::kOpaque},
    {"match", Match, Class::kOpaque},  {"redux", Reduce, Class::kOpaque},
    {"elect", Elect, Class::kOpaque},  {"activemask", ActiveMask, Class::kIndex}};

}  // namespace

std::span<const Rule> WarpRules() { return kWarpRules; }

}  // namespace kwitness::ptx
