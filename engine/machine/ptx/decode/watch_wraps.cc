// Makes integer arithmetic taint what wraps, as wrap_rules.h says. Only for huge cases.
#include <algorithm>

#include "engine/machine/arithmetic/wrap_rules.h"
#include "engine/machine/ptx/decode/decoder.h"
#include "engine/machine/ptx/ops/arithmetic/arithmetic.h"

namespace kwitness::ptx {
namespace {

using enum WrapRule::Op;

constexpr std::pair<std::string_view, WrapRule::Op> kWatched[] = {
    {"add", kAdd}, {"sub", kSubtract}, {"mul", kMultiply}, {"mad", kMultiply}, {"shl", kShiftLeft},
    {"and", kAnd}, {"or", kOr},        {"min", kOrder},    {"max", kOrder},    {"setp", kOrder},
};

// One statement, as the rules that it stands for.
struct WatchedStatement {
  WrapRule rule;
  bool narrows_first = false;  // Its source is the low half of a register.
  bool widens_first = false;
  bool adds_last = false;

  TaintCode TaintOf(Wraps& wraps, std::array<TrackedLane, 3> sources) const {
    WrapRule step = rule;
    if (narrows_first) sources[0] = Follow(wraps, {kNarrow, 32, false, rule.site}, sources[0]);
    if (widens_first) {
      for (int i = 0; i < 2; ++i)
        sources[i] = Follow(wraps, {kWiden, 32, rule.is_unsigned}, sources[i]);
      step.bits = 64;
    }
    const TrackedLane result = Follow(wraps, step, sources[0], sources[1]);
    step.op = kAdd;
    return (adds_last ? Follow(wraps, step, result, sources[2]) : result).taint;
  }
};

bool IsWord(const Type& type) {
  return !type.is_pair && (type.element == DType::kI32 || type.element == DType::kI64);
}

bool IsWideRegister(const Decoder& decoder, std::string_view name) {
  const Declaration* declaration = decoder.line().Resolve(name).declaration;
  return declaration != nullptr && declaration->size == 8;
}

// Whether the usual spread of taints is right for this statement, so that it needs no wrap rule.
bool KeepsTaints(const Statement& statement) {
  if (statement.types.empty() || statement.type().element == DType::kBool) return true;
  if (statement.opcode == "mov" || statement.opcode == "selp") {
    return statement.operand(0).names.size() == 1 && statement.operand(1).names.size() == 1;
  }
  return statement.opcode != "setp" && IsFloat(statement.types[0].element) &&
         IsFloat(statement.type().element);
}

WatchedStatement Classify(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  const auto is_plain = [](std::string_view modifier) {
    constexpr std::string_view kPlain[] = {"lo", "wide", "lt", "le", "gt", "ge", "ls", "hs"};
    return std::ranges::count(kPlain, modifier) > 0;
  };
  if (!std::ranges::all_of(statement.types, IsWord) ||
      !std::ranges::all_of(statement.modifiers, is_plain)) {
    return {};
  }
  const Type& type = statement.type();
  // The maths library wraps on purpose as it takes floats apart.
  const Site* site = decoder.line().is_library_code() ? nullptr : &decoder.site();
  WrapRule rule = {kScramble, 8 * type.size(), type.sign == Sign::kUnsigned, site};
  if (statement.opcode == "cvt" && statement.types[0].size() != type.size()) {
    if (rule.bits == 64) return {{kNarrow, 32, false, site}};
    rule.op = kWiden;
    return {rule, IsWideRegister(decoder, statement.name(1))};
  }
  const auto* row = std::ranges::find(kWatched, statement.opcode, [](auto r) { return r.first; });
  if (row == std::end(kWatched)) return {};
  rule.op = row->second;
  return {rule, false, statement.Has("wide"), statement.opcode == "mad"};
}

// Copies, since the result may overwrite a source.
LaneValues KeepSources(Decoder& decoder, const WatchedStatement& watched) {
  const Statement& statement = decoder.statement();
  LaneValues sources;
  for (size_t i = 1; i < std::min<size_t>(statement.operands.size(), 4); ++i) {
    DType type = statement.type().element;
    if (watched.narrows_first || (watched.widens_first && i == 3)) type = DType::kI64;
    if (watched.rule.op == kShiftLeft && i == 2) type = DType::kI32;
    sources.push_back(decoder.out.NewRegister(type));
    decoder.out.Copy(sources.back(), decoder.Source(i, type));
  }
  return sources;
}

TrackedLane LaneOf(const RegisterFile& registers, LaneValue value, int lane) {
  const uint64_t bits = registers.Bits(value, lane);
  return {value.type == DType::kI32 ? static_cast<int32_t>(bits) : static_cast<int64_t>(bits),
          registers.is_tainted() ? registers.Taints(value)[lane] : kClean};
}

void Retaint(Decoder& decoder, std::string_view name, const WatchedStatement& watched,
             LaneValues sources) {
  constexpr int kWorkPerLane = 10;
  const LaneValue result = decoder.Read(name, DType::kI64);
  const LaneValue retainted = decoder.out.NewRegister(DType::kI64);
  if (sources.empty()) sources = {result};
  const auto run = [=](Warp& warp) {
    Machine& machine = warp.launch.machine;
    PerLane<TaintCode> taints = {};
    const bool can_wrap = watched.rule.op <= kNarrow || watched.narrows_first;
    if ((can_wrap && machine.wraps().are_watched()) || warp.registers.is_tainted()) {
      machine.Spend(kWarpSize * kWorkPerLane);
      for (int lane : EachLane(warp.active())) {
        std::array<TrackedLane, 3> lanes;
        for (size_t i = 0; i < sources.size(); ++i)
          lanes[i] = LaneOf(warp.registers, sources[i], lane);
        taints[lane] = watched.TaintOf(machine.wraps(), lanes);
      }
    }
    PerLane<uint64_t> values;
    std::copy_n(warp.registers.Lanes<uint64_t>(result), kWarpSize, values.begin());
    warp.Write(retainted, values.data(), taints.data());
  };
  sources.push_back(result);
  decoder.Add({run, sources, {retainted}});
  decoder.Write(name, retainted);
}

}  // namespace

void DecodeWatchedArithmetic(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  if (KeepsTaints(statement)) return DecodeArithmetic(statement, decoder);
  const WatchedStatement watched = Classify(decoder);
  const LaneValues sources =
      watched.rule.op == kScramble ? LaneValues{} : KeepSources(decoder, watched);
  DecodeArithmetic(statement, decoder);
  for (std::string_view name : statement.operand(0).names) {
    if (name != "_") Retaint(decoder, name, watched, sources);
  }
}

}  // namespace kwitness::ptx
