// Elements that no kernel reads or writes.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

#include "engine/check/diagnose/rules.h"
#include "engine/core/append.h"

namespace kwitness::diagnose {
namespace {

using Class = TracedOp::Class;

constexpr const char* kRoundUp = "round the count of blocks and trips up, and mask the last one";
// Longer than most blocks, so that a loop over whole blocks takes a trip.
constexpr int64_t kLongAxis = 515;

// The last read or write of the storage, or of any storage if it is null.
std::optional<LaneRef> LastAccess(const TracedRun& run, const TracedStorage* storage, bool writes) {
  std::optional<LaneRef> last;
  run.ForEachAccess([&](LaneRef at, uint64_t /*address*/) {
    const bool is_write = run.execution.OpOf(at.event).kind != Class::kLoad;
    if (is_write == writes && (storage == nullptr || run.StorageOf(at) == storage)) last = at;
  });
  return last;
}

// An access to a storage, the loop around it and its launch: together they set what is covered.
std::vector<Mark> MarkCoverage(const TracedRun& run, const TracedStorage* storage, bool writes) {
  const std::optional<LaneRef> last = LastAccess(run, storage, writes);
  if (!last) return {};
  const TracedOp& op = run.execution.OpOf(last->event);
  std::vector<Mark> marks = {{op.where, writes ? "this store misses it" : "this load misses it"}};
  if (op.loop != kAbsent) marks.push_back({run.execution.ops[op.loop].where, "in this loop"});
  const TracedLaunch& launch = run.LaunchOf(*last);
  marks.push_back({launch.where, "in this launch"});
  Append(marks, LinesBehindGrid(launch.where));
  return marks;
}

// The row-major positions of the elements that no access reaches.
std::vector<int64_t> Untouched(const TracedRun& run, const std::optional<TracedView>& view) {
  if (!view || run.execution.truncated) return {};
  std::unordered_set<uint64_t> touched;
  const int size = SizeOf(view->type);
  run.ForEachAccess([&](LaneRef at, uint64_t address) {
    const int width = SizeOf(run.execution.OpOf(at.event).type);
    for (int byte = 0; byte < width; byte += size) touched.insert(address + byte);
  });
  std::vector<int64_t> untouched;
  for (int64_t i = 0; i < ElementCount(view->shape); ++i) {
    if (!touched.contains(AddressIn(*view, i))) untouched.push_back(i);
  }
  return untouched;
}

// A trace does not show which addresses a matrix instruction reaches.
bool HasUnseenAccesses(const Execution& execution) {
  return std::ranges::any_of(
      execution.ops, [](const TracedOp& op) { return op.semantics.verb == Verb::kMoveTile; });
}

// The axis along which these elements are all those from some index on, and that index.
std::optional<std::pair<size_t, int64_t>> TailOf(const std::vector<int64_t>& elements,
                                                 const Shape& shape) {
  for (size_t axis = shape.size(); axis-- > 0 && !elements.empty();) {
    int64_t first = shape[axis];
    for (const int64_t i : elements) first = std::min(first, Unflatten(i, shape)[axis]);
    const bool is_all = first == 0;
    if (std::ssize(elements) == ElementCount(shape) / shape[axis] * (shape[axis] - first) &&
        (!is_all || axis + 1 == shape.size())) {
      return std::pair(axis, first);
    }
  }
  return std::nullopt;
}

// A dim cut to end just before the missed elements, if the kernel then passes. It must leave more
// than one element, since any stride is right for one.
std::optional<Dims> FindCutThatPasses(Experiments& experiments, int64_t length,
                                      int64_t first_missed) {
  for (const auto& [name, size] : experiments.failure.input.dims) {
    Dims cut = {{name, first_missed}};
    if (size != length || first_missed <= 1) continue;
    if (experiments.TryMild(cut).passes) return cut;
  }
  return std::nullopt;
}

// Whether the reference would give something else, were these elements different.
bool Matter(Experiments& experiments, size_t tensor, const std::vector<int64_t>& elements) {
  const Attempt& attempt = experiments.Try(
      "the unread elements of " + experiments.failure.input.At(tensor).name + " changed",
      experiments.variants.WithOtherValues(tensor, elements));
  if (!attempt.finding) return attempt.passes;
  return attempt.finding->index != experiments.finding.index ||
         attempt.finding->expected != experiments.witness().finding->expected;
}

// Whether it passes once the unread elements cannot matter: zeros for a sum, copies for a maximum.
bool PassesIfNeutral(Experiments& experiments, size_t tensor,
                     const std::vector<int64_t>& elements) {
  const Argument& argument = experiments.failure.input.At(tensor);
  const Tensor& values = argument.tensor()->values;
  // Otherwise nothing would be left to get wrong.
  if (std::ssize(elements) == values.size() || !IsFloat(values.type)) return false;
  return std::ranges::any_of(std::array{0.0, AsDouble(values.Get(0))}, [&](double value) {
    return experiments
        .Try(fmt::format("the unread elements of {} = {}", argument.name, value),
             experiments.variants.WithValue(tensor, elements, value))
        .passes;
  });
}

std::optional<LaneRef> FindSecondWrite(const TracedRun& run, const TracedStorage* storage) {
  std::unordered_map<uint64_t, uint32_t> writers;
  std::optional<LaneRef> second;
  run.ForEachAccess([&](LaneRef at, uint64_t address) {
    if (run.execution.OpOf(at.event).kind != Class::kStore || run.StorageOf(at) != storage) return;
    const uint32_t op = run.execution.events[at.event].op;
    const auto [writer, is_first] = writers.emplace(address, op);
    const bool is_thread = run.LaunchOf(at).language() == KernelLanguage::kPtx;
    if (!is_first && writer->second == op && !is_thread && !second) second = at;
  });
  return second;
}

Answer EmptyGrid(Experiments& experiments) {
  if (experiments.finding.kind != Kind::kLaunchError || !experiments.is_in_ptx())
    return std::nullopt;
  for (const auto& [name, size] : experiments.failure.input.dims) {
    const Dims ragged = {{name, 4096 + size}};
    const Attempt& attempt = experiments.TryMild(ragged);
    if (!attempt.finding || attempt.finding->kind == Kind::kLaunchError) continue;
    const Kind kind = attempt.finding->kind;
    if (kind != Kind::kUnwrittenOutput && kind != Kind::kMismatch) continue;
    const Dims whole = {{name, 4096}};
    if (!experiments.TryMild(whole).passes) continue;
    std::vector<Mark> marks = experiments.finding.marks;
    Append(marks, LinesBehindGrid(marks.at(0).where));
    return Diagnosis{.cause = Cause::kUncoveredTail,
                     .where = std::move(marks),
                     .why = fmt::format("with {} it launches, and {}", SizesText(ragged),
                                        attempt.finding->message)};
  }
  return std::nullopt;
}

Answer OutputNeverWritten(Experiments& experiments) {
  const bool is_unwritten = experiments.finding.kind == Kind::kUnwrittenOutput;
  if (!is_unwritten && !IsWrongNumber(experiments.finding.kind)) return std::nullopt;
  TracedRun& run = experiments.witness();
  const TracedStorage* storage = nullptr;
  // If it is in the unwritten tail of an axis: that axis's length, and where the tail starts.
  int64_t length = 0;
  int64_t first_missed = 0;
  for (const std::optional<TracedView>& view : run.execution.results) {
    if (!view || view->shape.size() != experiments.finding.index->size()) continue;
    const std::vector<int64_t> untouched = Untouched(run, view);
    for (const int64_t element : untouched) {
      const bool is_it = is_unwritten ? Unflatten(element, view->shape) == experiments.finding.index
                                      : AddressIn(*view, element) == run.wrong_address();
      if (!is_it) continue;
      storage = run.StorageOf(view);
      if (const auto tail = TailOf(untouched, view->shape)) {
        length = view->shape[tail->first];
        first_missed = tail->second;
      }
    }
  }
  if (!is_unwritten) {
    if (storage == nullptr || HasUnseenAccesses(run.execution)) return std::nullopt;
    // Host code may have made a result that no kernel writes at all.
    if (!LastAccess(run, storage, true) && LastAccess(run, nullptr, true)) return std::nullopt;
    if (run.execution.launches.empty() && !FindWholeBlocks(experiments)) return std::nullopt;
  }

  const std::string what =
      experiments.finding.tensor + ToText(*experiments.finding.index) + " is never written";
  if (const auto second = storage == nullptr ? std::nullopt : FindSecondWrite(run, storage)) {
    return Diagnosis{.cause = Cause::kIndexing,
                     .where = {{run.PlaceOf(*second), "this writes another element twice"}},
                     .who = run.NameOf(*second),
                     .what = what,
                     .why = "the same store writes another element twice",
                     .fix = "make every index count in the store's address"};
  }
  Diagnosis diagnosis = {
      .where = MarkCoverage(run, storage, true), .what = what, .why = "no store reaches it"};
  if (const std::optional<Dims> whole = FindWholeBlocks(experiments)) {
    diagnosis.cause = Cause::kUncoveredTail;
    diagnosis.why += ", and " + WholeBlocksText(*whole);
    diagnosis.fix = kRoundUp;
    if (diagnosis.where.empty())
      diagnosis.where = MarkCoverage(experiments.WatchSizes(*whole), nullptr, true);
  } else if (const auto cut = FindCutThatPasses(experiments, length, first_missed)) {
    diagnosis.cause = Cause::kUncoveredTail;
    diagnosis.why += fmt::format(", and it passes with {}", SizesText(*cut));
    diagnosis.fix = "launch enough blocks, or loop, to cover every element";
  }
  if (diagnosis.where.empty() && !run.execution.launches.empty()) {
    diagnosis.where = {{run.execution.launches.back().where, "this launch does not write it"}};
    Append(diagnosis.where, LinesBehindGrid(diagnosis.where[0].where));
  }
  return diagnosis;
}

Answer InputNeverRead(Experiments& experiments) {
  if (!IsWrongNumber(experiments.finding.kind) || !experiments.witness().finding)
    return std::nullopt;
  TracedRun& run = experiments.witness();
  if (HasUnseenAccesses(run.execution)) return std::nullopt;
  for (size_t tensor = 0; tensor < run.execution.arguments.size(); ++tensor) {
    const std::optional<TracedView>& view = run.execution.arguments[tensor];
    const std::vector<int64_t> unread = Untouched(run, view);
    const auto tail = unread.empty() ? std::nullopt : TailOf(unread, view->shape);
    if (!tail || tensor >= experiments.contract.parameters.size() ||
        !Matter(experiments, tensor, unread))
      continue;

    // On a longer axis, a tail stays a tail, where a wrong index shows in other ways.
    const Parameter& parameter = experiments.contract.parameters[tensor];
    const std::string& dim = parameter.type.shape[tail->first].text;
    if (!experiments.failure.input.dims.contains(dim)) continue;
    const int64_t size = view->shape[tail->first];
    Dims longer = {{dim, std::max(2 * size + 3, kLongAxis)}};
    if (!experiments.variants.Mild(longer)) longer = {{dim, 2 * size + 3}};
    TracedRun& other = experiments.WatchSizes(longer);
    if (tensor >= other.execution.arguments.size()) continue;
    const std::optional<TracedView>& longer_view = other.execution.arguments[tensor];
    const std::vector<int64_t> still_unread = Untouched(other, longer_view);
    const auto longer_tail =
        still_unread.empty() ? std::nullopt : TailOf(still_unread, longer_view->shape);
    if (still_unread.empty() ? other.finding.has_value()
                             : !longer_tail || longer_tail->second <= 1) {
      continue;
    }
    Diagnosis diagnosis = {
        .where = MarkCoverage(other, other.StorageOf(longer_view), false),
        .what = fmt::format("{}{} is never read", parameter.name,
                            ToText(Unflatten(unread[0], view->shape))),
        .why = fmt::format("the reference depends on the end of {}, which no load reaches",
                           parameter.name)};
    std::optional<Dims> covered = FindWholeBlocks(experiments);
    if (covered) diagnosis.fix = kRoundUp;
    if (!covered) covered = FindCutThatPasses(experiments, size, tail->second);
    if (covered) {
      diagnosis.cause = Cause::kUncoveredTail;
      diagnosis.why += ", and it passes with " + SizesText(*covered);
    } else if (PassesIfNeutral(experiments, tensor, unread)) {
      diagnosis.cause = Cause::kUncoveredTail;
      diagnosis.why += ", and it passes when those elements add nothing";
    }
    return diagnosis;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Rule> CoverageRules() {
  return {{110, EmptyGrid}, {350, InputNeverRead}, {370, OutputNeverWritten}};
}

}  // namespace kwitness::diagnose
