// A kernel that takes a tensor's elements to lie where they do not.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/check/diagnose/rules.h"
#include "engine/contract/admit/admit.h"

namespace kwitness::diagnose {
namespace {

constexpr int kRunsOfEach = 2;
constexpr size_t kMostTerms = 64;
constexpr double kLargestStride = 0x1p31;

// An address as a sum of terms, each an index or a constant times some of the kernel's parameters.
// The parameters are the stride that the kernel takes the index to have.
struct Term {
  int64_t stride = 1;    // The product of the term's parameters.
  bool is_index = true;  // False if the term is the same for every lane and program.
  SourceLocation where;  // Where it was multiplied by its stride, or else added to the pointer.
};

using Terms = std::vector<Term>;

Terms Product(const Terms& left, const Terms& right, const SourceLocation& where) {
  Terms terms;
  for (const Term& a : left) {
    for (const Term& b : right) {
      if (static_cast<double>(a.stride) * static_cast<double>(b.stride) > kLargestStride) continue;
      Term term = {a.stride * b.stride, a.is_index || b.is_index, a.stride > 1 ? a.where : b.where};
      const auto is_fresh = [](const Term& own) { return own.stride > 1 && !own.is_index; };
      if ((is_fresh(a) && b.is_index) || (is_fresh(b) && a.is_index)) term.where = where;
      terms.push_back(std::move(term));
    }
  }
  return terms;
}

Terms TermsAt(const Node& node, const std::vector<Terms>& known) {
  const auto of = [&](size_t operand) -> const Terms& { return known[node.operands[operand]]; };
  Terms terms;
  switch (node.verb) {
    case Verb::kParameter:
      if (node.value < 1 || node.value > kLargestStride) return {};
      return {{static_cast<int64_t>(node.value), false}};
    case Verb::kConstant:
      return node.value == 0 ? Terms{} : Terms{{1, false}};
    case Verb::kCopy:
    case Verb::kConvert:
    case Verb::kShiftLeft:
    case Verb::kNeg:
      return of(0);
    case Verb::kMul:
      return node.operands.size() == 2 ? Product(of(0), of(1), node.op->where) : Terms{{}};
    case Verb::kDot:
      if (node.operands.size() != 3) return {{}};
      terms = Product(of(0), of(1), node.op->where);
      terms.insert(terms.end(), of(2).begin(), of(2).end());
      return terms;
    case Verb::kAdd:
    case Verb::kSub:
    case Verb::kOr:
      for (size_t i = 0; i < node.operands.size(); ++i) {
        terms.insert(terms.end(), of(i).begin(), of(i).end());
      }
      return terms;
    default:
      // A pointer that was loaded from memory is no term.
      return std::fabs(node.value) > kLargestStride ? Terms{} : Terms{{}};
  }
}

// One lane of each of the first few runs of every access to a storage.
std::vector<LaneRef> SampleAccesses(const TracedRun& run, const TracedStorage* storage) {
  std::vector<LaneRef> accesses;
  std::map<uint32_t, int> runs;
  EventId last = kAbsent;
  run.ForEachAccess([&](LaneRef at, uint64_t /*address*/) {
    if (std::exchange(last, at.event) == at.event || run.StorageOf(at) != storage) return;
    if (++runs[run.execution.events[at.event].op] <= kRunsOfEach) accesses.push_back(at);
  });
  return accesses;
}

// The terms of an access's address, without the base pointer and those that are always zero.
std::vector<Term> TermsOf(TracedRun& run, LaneRef access) {
  const std::optional<LaneRef> pointer = run.execution.OperandAt(access, 0);
  if (!pointer) return {};
  const Slice slice(run.execution, run.lineage, *pointer);
  std::vector<Terms> known(slice.size());
  for (NodeId id = 0; id < slice.size(); ++id) {
    const Node& node = slice[id];
    Terms& terms = known[id] = TermsAt(node, known);
    terms.resize(std::min(terms.size(), kMostTerms));
    if (node.verb != Verb::kAdd || node.value <= kLargestStride) continue;
    for (Term& term : terms) {
      if (term.where.line == 0) term.where = node.op->where;
    }
  }
  return known.back();
}

// Strides that are unlike each other and unlike any size, so that each can be told in an address.
std::optional<Input> WithOddStrides(Experiments& experiments, size_t tensor) {
  std::optional<Input> input = experiments.variants.Mild(experiments.variants.UnequalSizes());
  if (!input || tensor >= input->arguments.size()) input = experiments.failure.input;
  Argument& argument = ArgumentAt(*input, tensor);
  const Shape& shape = argument.tensor()->values.shape;
  Shape strides(shape.size());
  int64_t span = 28;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = span + 1;
    span = strides[axis] * std::max<int64_t>(shape[axis], 2);
  }
  Restride(argument, strides);
  return input;
}

// The first term of an address into this storage that `is_wrong`, and its access.
std::optional<std::pair<Term, LaneRef>> FindTerm(TracedRun& run, const TracedStorage* storage,
                                                 const std::function<bool(const Term&)>& is_wrong) {
  if (storage == nullptr) return std::nullopt;
  for (const LaneRef access : SampleAccesses(run, storage)) {
    for (const Term& term : TermsOf(run, access)) {
      if (is_wrong(term)) return std::pair(term, access);
    }
  }
  return std::nullopt;
}

void MarkAssumedStride(Experiments& experiments, size_t tensor, Diagnosis& diagnosis) {
  const std::string& name = experiments.failure.input.At(tensor).name;
  TracedRun& run =
      experiments.Watch(name + " with odd strides", WithOddStrides(experiments, tensor));
  if (tensor >= run.execution.arguments.size() || !run.execution.arguments[tensor]) return;
  const TracedView& view = *run.execution.arguments[tensor];
  const auto has_no_stride = [&](const Term& term) {
    return std::ranges::none_of(view.strides, [&](int64_t own) { return term.stride % own == 0; });
  };
  if (const auto found = FindTerm(run, run.StorageOf(view), has_no_stride)) {
    const auto& [term, access] = *found;
    diagnosis.where = {{term.where, fmt::format("this offset does not use {}'s stride", name)},
                       {run.PlaceOf(access), fmt::format("so this misses elements of {}", name)}};
    diagnosis.where.push_back({run.LaunchOf(access).where, "its strides must be passed here"});
    return;
  }
  for (const auto* views : {&run.execution.arguments, &run.execution.results}) {
    for (const std::optional<TracedView>& other : *views) {
      const auto is_borrowed = [&](const Term& term) {
        return !has_no_stride(term) && std::ranges::count(other->strides, term.stride) == 0;
      };
      const TracedStorage* storage = run.StorageOf(other);
      if (storage == run.StorageOf(view)) continue;
      const auto found = FindTerm(run, storage, is_borrowed);
      if (!found) continue;
      diagnosis.where = {
          {found->first.where, fmt::format("this uses {}'s stride for {}", name, storage->name)},
          {run.LaunchOf(found->second).where, "the strides are passed here"}};
      diagnosis.fix = fmt::format("give {} its own strides", storage->name);
      return;
    }
  }
}

// Whether a number is a product of some of these.
bool IsProductOf(int64_t number, std::span<const int64_t> factors) {
  if (number == 1 || factors.empty()) return number == 1;
  const bool divides = factors[0] > 1 && number % factors[0] == 0;
  return (divides && IsProductOf(number / factors[0], factors.subspan(1))) ||
         IsProductOf(number, factors.subspan(1));
}

std::string SizeText(const Dims& dims, int64_t size) {
  const auto named = std::ranges::find(dims, size, &Dims::value_type::second);
  return named == dims.end() ? std::to_string(size) : fmt::format("{} = {}", named->first, size);
}

// Sizes that pass because a dim in this stride is made equal to another, which was probably meant.
std::optional<Dims> FindEqualSizes(Experiments& experiments, const Dims& sizes, int64_t stride) {
  for (const auto& [used, used_size] : sizes) {
    for (const auto& [meant, meant_size] : sizes) {
      if (stride % used_size != 0 || used_size == meant_size || std::min(used_size, meant_size) < 2)
        continue;
      for (const int64_t both : {meant_size, used_size}) {
        Dims equal = sizes;
        equal[used] = equal[meant] = both;
        const std::optional<Input> input = experiments.variants.Mild(equal);
        if (!input || input->dims.at(used) != input->dims.at(meant)) continue;
        if (experiments.Try(SizesText(equal), input).passes) return equal;
        break;
      }
    }
  }
  return std::nullopt;
}

// Whether it passes when a matrix is its own transpose.
bool PassesIfSymmetric(Experiments& experiments, const TracedRun& run, size_t tensor) {
  Dims square = run.input.dims;
  const Shape& shape = run.execution.arguments[tensor]->shape;
  for (auto& [name, size] : square) size = size == shape[1] ? shape[0] : size;
  std::optional<Input> input = experiments.variants.Mild(square);
  if (!input || tensor >= input->arguments.size()) return false;
  Tensor& values = std::get<TensorArgument>(input->arguments[tensor].value).values;
  const int64_t side = values.shape[0];
  if (side < 2 || values.shape[1] != side) return false;
  for (int64_t i = 0; i < values.size(); ++i) {
    if (i % side < i / side) values.Set(i, values.Get(i % side * side + i / side));
  }
  if (Admit(experiments.contract, *input)) return false;
  return experiments.Try(input->arguments[tensor].name + " symmetric", input).passes;
}

// An index is multiplied by sizes that make up no stride of the tensor.
Answer FindForeignSize(Experiments& experiments, TracedRun& run,
                       const std::optional<TracedView>& view) {
  if (!view || view->shape.size() < 2) return std::nullopt;
  std::vector<int64_t> sizes;
  sizes.reserve(run.input.dims.size());
  for (const auto& [name, size] : run.input.dims) sizes.push_back(size);
  Shape strides = view->strides;
  // A first axis such as B * S may be taken as two.
  if (std::ranges::count(sizes, view->shape[0]) == 0) strides.push_back(ElementCount(view->shape));
  const auto is_foreign = [&](const Term& term) {
    return IsProductOf(term.stride, sizes) &&
           std::ranges::none_of(strides, [&](int64_t own) { return own % term.stride == 0; });
  };
  const TracedStorage* storage = run.StorageOf(view);
  const auto found = FindTerm(run, storage, is_foreign);
  if (!found) return std::nullopt;
  const auto& [term, access] = *found;
  const std::optional<Dims> equal = FindEqualSizes(experiments, run.input.dims, term.stride);
  if (!equal) return std::nullopt;
  const std::string what =
      fmt::format("steps through {} by {}, where its strides are {}", storage->name,
                  SizeText(run.input.dims, term.stride), ToText(view->strides));
  const std::string sizes_text = SizesText(run.input.dims);
  return Diagnosis{.cause = Cause::kStride,
                   .where = {{term.where, fmt::format("with {}, this {}", sizes_text, what)},
                             {run.PlaceOf(access), "the address is used here"}},
                   .who = run.NameOf(access),
                   .what = fmt::format("with {}, the kernel {}", sizes_text, what),
                   .why =
                       "the address is built from a size that is in none of the tensor's strides, "
                       "and it passes with " +
                       SizesText(*equal),
                   .fix = "multiply each index by the sizes of the axes that come after its own"};
}

// Detects swapped strides, where a run goes out of bounds by reading a wide matrix as a tall one.
Answer FindSwappedAxes(Experiments& experiments, TracedRun& run, LaneRef stray) {
  const TracedStorage* storage = run.StorageOf(stray);
  const std::optional<size_t> tensor = run.ArgumentIn(storage);
  if (!tensor || run.execution.arguments[*tensor]->shape.size() != 2) return std::nullopt;
  const TracedView& view = *run.execution.arguments[*tensor];
  const auto rows = static_cast<uint64_t>(view.shape[0]);
  const auto columns = static_cast<uint64_t>(view.shape[1]);
  if (columns < rows + 2) return std::nullopt;
  uint64_t last_row = 0;
  uint64_t last_column = 0;
  run.ForEachAccess([&](LaneRef at, uint64_t address) {
    if (run.StorageOf(at) != storage) return;
    const uint64_t element = (address - view.first) / SizeOf(view.type);
    last_row = std::max(last_row, element / columns);
    last_column = std::max(last_column, element % columns);
  });
  if (last_row != columns - 1 || last_column >= rows) return std::nullopt;
  if (!PassesIfSymmetric(experiments, run, *tensor)) return std::nullopt;
  Diagnosis diagnosis = {
      .cause = Cause::kStride,
      .who = run.NameOf(stray),
      .why = fmt::format("with {}, the index of a column of {} steps by whole rows",
                         SizesText(run.input.dims), storage->name),
      .fix = fmt::format("swap the two strides of {}", storage->name)};
  for (const Term& term : TermsOf(run, stray)) {
    diagnosis.where.push_back({term.where, "an index gets the other axis's stride here"});
  }
  diagnosis.where.push_back({run.LaunchOf(stray).where, "the strides are passed here"});
  return diagnosis;
}

// .contiguous() leaves a view alone for its offset, or for the stride of an axis of size 1.
std::string HowToMakeDense(const Argument& argument) {
  const auto& [values, placement] = *argument.tensor();
  return fmt::format("call {} on {}",
                     IsContiguous(values.shape, placement.strides)
                         ? ".clone(memory_format=torch.contiguous_format)"
                         : ".contiguous()",
                     argument.name);
}

Answer AssumedLayout(Experiments& experiments) {
  std::vector<size_t> strided = experiments.variants.Tensors();
  std::erase_if(strided, [&](size_t tensor) { return experiments.variants.IsDense(tensor); });
  if (strided.empty()) return std::nullopt;
  const auto name_of = [&](size_t tensor) { return experiments.failure.input.At(tensor).name; };
  const auto alone = std::ranges::find_if(strided, [&](size_t tensor) {
    return experiments.Try(name_of(tensor) + " dense", experiments.variants.Dense({tensor})).passes;
  });
  if (alone == strided.end() &&
      (strided.size() == 1 ||
       !experiments.Try("all dense", experiments.variants.Dense(strided)).passes)) {
    return std::nullopt;
  }
  const size_t tensor = alone == strided.end() ? strided[0] : *alone;
  const std::string name = name_of(tensor);
  const std::string copy = HowToMakeDense(experiments.failure.input.At(tensor));
  const std::string copy_first = copy + " before anything else";
  Diagnosis diagnosis = {
      .cause = Cause::kStride,
      .why = fmt::format("the same values pass when {} dense",
                         alone == strided.end() ? "every tensor is" : name + " is"),
      .fix = fmt::format("multiply each index of {} by its own stride, or {}", name, copy)};
  if (experiments.finding.kind == Kind::kException) {
    diagnosis.fix = copy_first;
    diagnosis.where = experiments.finding.marks;
    return diagnosis;
  }
  MarkAssumedStride(experiments, tensor, diagnosis);
  if (diagnosis.where.empty()) {
    // Its own addresses are right, so its strides are used for another tensor too.
    diagnosis.fix = fmt::format("give each tensor its own strides; one depends on {}'s", name);
    diagnosis.where = experiments.finding.marks;
    const std::vector<TracedLaunch>& launches = experiments.witness().execution.launches;
    if (launches.empty()) diagnosis.fix = copy_first;
    if (!launches.empty()) {
      diagnosis.where.push_back({launches.back().where, "the strides are passed here"});
    }
  }
  return diagnosis;
}

Answer WrongRowLength(Experiments& experiments) {
  if (experiments.finding.kind == Kind::kException) return std::nullopt;
  Dims sizes = experiments.variants.UnequalSizes();
  // A stride that is too long shows other things than one that is too short, so the sizes are also
  // tried in the opposite order.
  for (int order = 0; order < 2 && experiments.failure.input.dims.size() > 1; ++order) {
    TracedRun& run = experiments.WatchSizes(sizes);
    if (!run.finding) break;
    for (const auto* views : {&run.execution.arguments, &run.execution.results}) {
      for (const std::optional<TracedView>& view : *views) {
        if (Answer answer = FindForeignSize(experiments, run, view)) return answer;
      }
    }
    const std::optional<LaneRef> stray = run.StrayLane();
    if (Answer answer = stray ? FindSwappedAxes(experiments, run, *stray) : std::nullopt)
      return answer;
    auto last = sizes.rbegin();
    for (const auto& [name, size] : Dims(sizes)) (last++)->second = size;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Rule> StrideRules() { return {{170, AssumedLayout}, {300, WrongRowLength}}; }

}  // namespace kwitness::diagnose
