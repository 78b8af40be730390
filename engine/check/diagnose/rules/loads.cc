// A load that stays within its tensor, but reads the wrong elements of it.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/check/diagnose/rules.h"
#include "engine/contract/admit/admit.h"
#include "engine/core/append.h"

namespace kwitness::diagnose {
namespace {

constexpr int64_t kFarthestShift = 512;
constexpr size_t kMostNodesShifted = 20'000'000;
// In a narrow type, some element of a tensor fits one input by chance.
constexpr uint32_t kSetsOfValues = 4;

// One element of a dense argument, as a node of a slice reads it.
struct ElementRead {
  size_t argument;
  int64_t position;
  SourceLocation where;
};

using ElementReads = std::map<NodeId, ElementRead>;

ElementReads ReadsIn(const TracedRun& run, const Slice& slice) {
  ElementReads reads;
  for (NodeId id = 0; id < slice.size(); ++id) {
    const Node& node = slice[id];
    if (node.verb != Verb::kMemory) continue;
    const std::optional<size_t> argument = run.ArgumentIn(run.StorageOf(node.at));
    if (!argument || *argument >= run.input.arguments.size()) continue;
    const TracedView& view = *run.execution.arguments[*argument];
    if (SizeOf(node.op->type) != SizeOf(view.type) || !IsContiguous(view.shape, view.strides))
      continue;
    const auto offset = static_cast<int64_t>(run.AddressOf(node.at).value() - view.first);
    reads[id] = {*argument, offset / SizeOf(view.type), node.op->where};
  }
  return reads;
}

// Loads that one wrong index could feed: each alone, then those of one tensor, and then those of
// tensors with one shape, such as the tables of sines and cosines.
std::vector<std::set<SourceLocation>> GroupsOf(const TracedRun& run, const ElementReads& reads) {
  std::set<SourceLocation> all;
  std::map<size_t, std::set<SourceLocation>> by_tensor;
  std::map<Shape, std::set<SourceLocation>> by_shape;
  for (const auto& [id, read] : reads) {
    all.insert(read.where);
    by_tensor[read.argument].insert(read.where);
    by_shape[run.execution.arguments[read.argument]->shape].insert(read.where);
  }
  std::vector<std::set<SourceLocation>> groups;
  const auto add = [&](const std::set<SourceLocation>& group) {
    if (std::ranges::count(groups, group) == 0) groups.push_back(group);
  };
  for (const SourceLocation& where : all) add({where});
  for (const auto& [tensor, group] : by_tensor) add(group);
  for (const auto& [shape, group] : by_shape) add(group);
  return groups;
}

bool IsMendedByShift(TracedRun& run, const ElementReads& reads,
                     const std::set<SourceLocation>& group, int64_t shift) {
  const Slice& slice = *run.slice();
  std::map<NodeId, double> values;
  for (const auto& [id, read] : reads) {
    if (!group.contains(read.where)) continue;
    const Tensor& tensor = run.input.At(read.argument).tensor()->values;
    const int64_t position = read.position + shift;
    if (position < 0 || position >= tensor.size()) return false;
    values[id] = Reinterpret(AsDouble(tensor.Get(position)), tensor.type, slice[id].type);
  }
  const auto forced = [&](NodeId id) {
    const auto found = values.find(id);
    return found == values.end() ? std::nullopt : std::optional(found->second);
  };
  return run.IsMendedBy(slice.ValueAfter({.forced = forced}));
}

// The same sizes and integers with other floats, so that each load reads the same places.
TracedRun& WatchOtherFloats(Experiments& experiments, const TracedRun& first, uint32_t seed) {
  std::optional<Input> input = experiments.variants.Mild(first.input.dims, seed);
  for (size_t i = 0; input && i < input->arguments.size(); ++i) {
    const TensorArgument* tensor = input->arguments[i].tensor();
    if (tensor == nullptr || !IsFloat(tensor->values.type)) {
      input->arguments[i] = first.input.arguments[i];
    }
  }
  if (input && Admit(experiments.contract, *input)) input.reset();
  const std::string base =
      &first == &experiments.witness() ? "the witness" : SizesText(first.input.dims);
  return experiments.Watch(fmt::format("{} with floats of set {}", base, seed), input);
}

bool HoldsForOtherFloats(Experiments& experiments, const TracedRun& base,
                         const std::set<SourceLocation>& group, int64_t shift) {
  const TracedRun& first = WatchOtherFloats(experiments, base, 1);
  uint32_t mended = 0;
  for (uint32_t seed = 2; seed <= kSetsOfValues; ++seed) {
    TracedRun& other = WatchOtherFloats(experiments, base, seed);
    if (other.slice() == nullptr || other.finding->index != first.finding->index) continue;
    if (!IsMendedByShift(other, ReadsIn(other, *other.slice()), group, shift)) return false;
    ++mended;
  }
  return mended >= 2;
}

// Loads of what a kernel has stored, through which a node's value reaches the result. If one of
// those takes another row's value, that looks the same as a wrong read of the input.
std::vector<Mark> MarkLaterLoads(const Slice& slice, NodeId first) {
  std::vector<Mark> marks;
  std::vector<bool> follows(slice.size());
  follows[first] = true;
  for (NodeId id = first + 1; id < slice.size(); ++id) {
    const Node& node = slice[id];
    follows[id] = std::ranges::any_of(node.operands, [&](NodeId from) { return follows[from]; });
    if (follows[id] && node.op->kind == TracedOp::Class::kLoad) {
      marks.push_back({node.op->where, "or this reads what was computed for another element"});
    }
  }
  return marks;
}

Diagnosis DescribeShift(TracedRun& run, const ElementRead& read, NodeId load, int64_t shift) {
  const Slice& slice = *run.slice();
  const Argument& argument = run.input.At(read.argument);
  const auto name = [&](int64_t position) {
    return argument.name + ToText(Unflatten(position, argument.tensor()->values.shape));
  };
  const std::string what = fmt::format("reads {}, where the result needs {}", name(read.position),
                                       name(read.position + shift));
  const std::string sizes = SizesText(run.input.dims);
  std::vector<Mark> marks = {{read.where, fmt::format("with {}, this {}", sizes, what)}};
  Append(marks, MarkLaterLoads(slice, load));
  return {.cause = Cause::kIndexing,
          .where = std::move(marks),
          .who = run.NameOf(slice[load].at),
          .what = fmt::format("with {}, the kernel {}", sizes, what),
          .why = "reading that far along mends three sets of values or more"};
}

// A shrunk witness has too few different values to tell which element was meant, so `base` only
// lends its sizes and integers.
Answer FindShift(Experiments& experiments, const TracedRun& base) {
  TracedRun& run = WatchOtherFloats(experiments, base, 1);
  if (run.slice() == nullptr) return std::nullopt;
  const Slice& slice = *run.slice();
  const ElementReads reads = ReadsIn(run, slice);
  size_t shifted = 0;
  for (const std::set<SourceLocation>& group : GroupsOf(run, reads)) {
    const auto& [id, first] = *std::ranges::find_if(
        reads, [&](const auto& entry) { return group.contains(entry.second.where); });
    const int64_t size = run.input.At(first.argument).tensor()->values.size();
    const int64_t last = std::min(size - 1 - first.position, kFarthestShift);
    for (int64_t shift = -std::min(first.position, kFarthestShift); shift <= last; ++shift) {
      shifted += slice.size();
      if (shifted > kMostNodesShifted) return std::nullopt;
      if (shift != 0 && IsMendedByShift(run, reads, group, shift) &&
          HoldsForOtherFloats(experiments, base, group, shift)) {
        return DescribeShift(run, first, id, shift);
      }
    }
  }
  return std::nullopt;
}

Answer WrongElementLoaded(Experiments& experiments) {
  if (experiments.finding.kind != Kind::kMismatch) return std::nullopt;
  if (Answer answer = FindShift(experiments, experiments.witness())) return answer;
  const TracedRun& larger = experiments.WatchSizes(experiments.variants.UnequalSizes());
  return larger.finding ? FindShift(experiments, larger) : std::nullopt;
}

}  // namespace

std::vector<Rule> LoadRules() { return {{410, WrongElementLoaded, Proof::kConclusive}}; }

}  // namespace kwitness::diagnose
