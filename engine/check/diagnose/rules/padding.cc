// Lanes that hold no data, and yet count in the result.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/check/diagnose/rules.h"
#include "engine/core/append.h"
#include "engine/core/float_format.h"

namespace kwitness::diagnose {
namespace {

using Class = TracedOp::Class;

constexpr double kNeutralValues[] = {-kInfinity, 0, kInfinity};
constexpr size_t kMostFillers = 8;

// Whether an op gathers lanes together, rather than working within one.
bool Gathers(const Slice& slice, const Node& node) {
  if (!IdentityOf(node.verb)) return false;
  if (slice.execution().LanguageOf(*node.op) == KernelLanguage::kPtx)
    return node.verb != Verb::kMul;
  const auto is_accumulator = [&](NodeId operand) { return slice.OriginOf(operand).op == node.op; };
  return node.op->kind != Class::kLanewise || std::ranges::any_of(node.operands, is_accumulator);
}

// By node: whether it belongs to a lane that holds only padding.
std::vector<bool> FindDeadNodes(
    const Slice& slice, const std::function<bool(const Node&)>& is_padding = &Node::is_padding) {
  std::vector<bool> dead(slice.size());
  const auto is_dead = [&](NodeId id) -> bool { return dead[id]; };
  const auto is_idle = [&](NodeId id) {
    return dead[id] || slice.OriginOf(id).verb == Verb::kConstant;
  };
  for (NodeId id = 0; id < slice.size(); ++id) {
    const Node& node = slice[id];
    const std::span<const NodeId> operands = slice.UsedBy(id);
    dead[id] = is_padding(node) || std::ranges::any_of(operands, is_dead);
    if (!dead[id] || !Gathers(slice, node)) continue;
    const size_t depth = node.verb == Verb::kDot ? operands.size() / 2 : 0;
    for (size_t i = 0; i < depth; ++i) {
      if (!dead[operands[i]] && !dead[operands[depth + i]]) dead[id] = false;
    }
    if (!std::ranges::all_of(operands.subspan(2 * depth), is_idle)) dead[id] = false;
  }
  return dead;
}

// A value that mends the result if every filler has it.
std::optional<double> FindNeutral(const TracedRun& run, const Slice& slice,
                                  const std::function<bool(const Node&)>& is_filler) {
  for (const double neutral : kNeutralValues) {
    const auto forced = [&](NodeId id) {
      return is_filler(slice[id]) ? std::optional(neutral) : std::nullopt;
    };
    if (run.IsMendedBy(slice.ValueAfter({.forced = forced}))) return neutral;
  }
  return std::nullopt;
}

// The padding that a dead node was made from.
NodeId PaddingBehind(const Slice& slice, const std::vector<bool>& dead, NodeId id) {
  while (!slice[id].is_padding) {
    id = *std::ranges::find_if(slice.UsedBy(id), [&](NodeId operand) { return dead[operand]; });
  }
  return id;
}

std::string CountMaskedOff(const Execution& execution, const Node& padding) {
  if (padding.op->kind != Class::kLoad) return "a lane gets no data here";
  const uint32_t lanes = execution.LaneCount(padding.at.event);
  uint32_t off = 0;
  for (uint32_t lane = 0; lane < lanes; ++lane) off += !execution.IsLive({padding.at.event, lane});
  return fmt::format("{} of {} lanes {} masked off", off, lanes, off == 1 ? "is" : "are");
}

// A constant that CUDA code puts in place of data: it sets a register, or is stored as it is.
bool IsFiller(const Slice& slice, const Node& node) {
  if (node.is_padding) return true;
  if (node.op->kind == Class::kStore && !node.operands.empty()) {
    return slice.OriginOf(node.operands[0]).verb == Verb::kConstant;
  }
  return node.verb == Verb::kConstant && IsFloat(node.type) && AssignsConstant(*node.op);
}

// A tile's spare places may hold a constant for which no other value would be neutral either.
bool IsMendedWithoutFillers(const TracedRun& run, const Slice& slice) {
  const std::vector<bool> dead = FindDeadNodes(slice, [&](const Node& node) {
    return node.is_padding || (node.op->kind == Class::kStore && IsFiller(slice, node));
  });
  const auto leaks = [&](NodeId user, NodeId operand) { return dead[operand] && !dead[user]; };
  return run.IsMendedBy(slice.ValueAfter({.dropped = leaks}));
}

// True if another value of one filler mends the result.
bool MarkFiller(Experiments& experiments, TracedRun& run, Diagnosis& diagnosis) {
  const Slice& slice = *run.slice();
  std::set<double> tried;
  for (NodeId id = 0; id < slice.size() && tried.size() < kMostFillers; ++id) {
    const Node& filler = slice[id];
    if (!IsFiller(slice, filler) || std::isnan(filler.value)) continue;
    const Mark mark = {filler.op->where, ValueText(filler) + " stands in for data here"};
    if (filler.op->kind == Class::kStore || filler.is_padding) diagnosis.where.push_back(mark);
    if (!tried.insert(filler.value).second) continue;
    const auto is_alike = [&](const Node& node) {
      return node.value == filler.value && IsFiller(slice, node);
    };
    if (const std::optional<double> neutral = FindNeutral(run, slice, is_alike)) {
      diagnosis.where = {mark};
      diagnosis.who = run.NameOf(filler.at);
      diagnosis.what = fmt::format("the padding, {}, counts in the result", ValueText(filler));
      diagnosis.fix = "pad with " + Literal(experiments, *neutral);
      Append(diagnosis.where, FoldedLinesAbove(run.execution, *filler.op));
      return true;
    }
  }
  return false;
}

// Threads that would have set their part of a tile leave at a branch that others pass.
void MarkFirstDivergence(const TracedRun& run, Diagnosis& diagnosis) {
  const Execution& execution = run.execution;
  for (EventId event = 0; event < execution.events.size(); ++event) {
    if (execution.OpOf(event).kind != Class::kBranch) continue;
    std::set<uint64_t> ways;
    for (LaneRef at = {event}; at.lane < execution.LaneCount(event); ++at.lane) {
      if (execution.IsLive(at)) ways.insert(execution.BitsAt(at));
    }
    if (ways.size() < 2) continue;
    diagnosis.where.push_back({run.PlaceOf({event}), "the threads past the end part ways here"});
    return;
  }
}

Answer PaddingInReduction(Experiments& experiments) {
  if (!experiments.HasSlicedWrongNumber()) return std::nullopt;
  TracedRun& run = experiments.witness();
  const Slice& slice = *run.slice();
  const std::vector<bool> dead = FindDeadNodes(slice);
  const auto leaks = [&](NodeId user, NodeId operand) { return dead[operand] && !dead[user]; };
  if (!run.IsMendedBy(slice.ValueAfter({.dropped = leaks}))) return std::nullopt;

  // The leak that matters: the result stays wrong if it alone is left in.
  std::optional<std::pair<NodeId, NodeId>> leak;
  std::set<const TracedOp*> tried;
  for (NodeId user = 0; user < slice.size(); ++user) {
    const std::span<const NodeId> operands = slice.UsedBy(user);
    const auto operand = std::ranges::find_if(operands, [&](NodeId id) { return leaks(user, id); });
    if (operand == operands.end() || !tried.insert(slice[user].op).second) continue;
    const auto others = [&](NodeId a, NodeId b) {
      return slice[a].op != slice[user].op && leaks(a, b);
    };
    leak = {user, *operand};
    if (!run.IsMendedBy(slice.ValueAfter({.dropped = others}))) break;
  }
  if (!leak) return std::nullopt;

  const Node& reduction = slice[leak->first];
  const Node& padding = slice[PaddingBehind(slice, dead, leak->second)];
  const std::string what = fmt::format("{}, and its {} reaches the {} on line {}",
                                       CountMaskedOff(run.execution, padding), ValueText(padding),
                                       NounOf(reduction.verb), reduction.op->where.line);
  Diagnosis diagnosis = {.cause = Cause::kMaskLeak,
                         .where = {{padding.op->where, what}},
                         .who = run.NameOf(padding.at),
                         .what = what,
                         .why = "the element comes out right when such lanes are left out"};
  // No filler is neutral in a product with data.
  bool meets_data = false;
  for (NodeId id = 0; id < slice.size(); ++id) {
    meets_data |= dead[id] && slice[id].op->kind == Class::kDot;
  }
  const auto is_alike = [&](const Node& node) { return node.is_padding && node.op == padding.op; };
  if (const auto neutral = meets_data ? std::nullopt : FindNeutral(run, slice, is_alike)) {
    const bool is_load = padding.op->kind == Class::kLoad;
    diagnosis.fix = (is_load ? "other=" : "pad with ") + Literal(experiments, *neutral);
    diagnosis.where.push_back({reduction.op->where, "or leave such lanes out here"});
    return diagnosis;
  }
  const Node& entering = slice.OriginOf(leak->second);
  diagnosis.where.push_back(
      {reduction.op->where, "such a lane brings " + ValueText(entering) + " here"});
  // Where the lane stops being a copy of its padding.
  const std::vector<bool> before = slice.AncestorsOf(leak->second);
  for (NodeId id = 0; id < slice.size(); ++id) {
    if (!dead[id] || !before[id] || slice[id].verb <= Verb::kConvert) continue;
    diagnosis.where.push_back({slice[id].op->where, "and this is not masked"});
    break;
  }
  diagnosis.fix =
      fmt::format("give the masked-off lanes a neutral value, such as {}, just before the {}{}",
                  Literal(experiments, IdentityOf(reduction.verb).value_or(0)),
                  NounOf(reduction.verb), experiments.is_in_ptx() ? "" : ", with tl.where");
  return diagnosis;
}

}  // namespace

Answer FailsOnlyWithPartialBlock(Experiments& experiments) {
  const Kind kind = experiments.finding.kind;
  if (!IsWrongNumber(kind) && kind != Kind::kUninitialized && kind != Kind::kInputModified)
    return {};
  TracedRun& run = experiments.witness();
  Diagnosis diagnosis = {.cause = Cause::kMaskLeak,
                         .fix = "keep the lanes past the end out of every sum and maximum"};
  const Slice* slice = run.slice();
  // An element that is a bare constant has had no data, and no padding either.
  if (slice != nullptr && slice->OriginOf(slice->root()).verb == Verb::kConstant &&
      slice->OriginOf(slice->root()).value == 0) {
    return std::nullopt;
  }
  const bool has_filler = slice != nullptr && MarkFiller(experiments, run, diagnosis);
  const std::optional<Dims> whole =
      FindWholeBlocks(experiments, has_filler ? Ragged::kMayPass : Ragged::kMustFail);
  if (!whole) return std::nullopt;
  diagnosis.why = WholeBlocksText(*whole);
  // Many a fault needs a ragged size: a loop that ends early, or rounding that whole blocks hide.
  if (!has_filler && IsWrongNumber(kind) &&
      (slice == nullptr || !IsMendedWithoutFillers(run, *slice))) {
    return Diagnosis{.why = diagnosis.why};
  }
  if (!has_filler) {
    Append(diagnosis.where, experiments.finding.marks);
  }
  if (kind == Kind::kUninitialized) {
    diagnosis.fix = "have the threads past the end write a neutral value to their part of the tile";
    MarkFirstDivergence(run, diagnosis);
  }
  return diagnosis;
}

std::vector<Rule> PaddingRules() {
  return {{210, PaddingInReduction}, {420, FailsOnlyWithPartialBlock}};
}

}  // namespace kwitness::diagnose
