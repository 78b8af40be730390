#include "generators/huge.h"

#include <algorithm>
#include <cmath>

#include "engine/contract/solve/rules.h"
#include "engine/contract/solve/solver.h"
#include "generators/case_space.h"
#include "generators/materialize.h"
#include "generators/parts.h"

namespace kwitness::inline generators {
namespace {

using Form = Parameter::Form;

// The most elements that a tensor may have if a witness must list each of them.
constexpr int64_t kMostSpelledOut = 4096;

Number UsualValue(const Parameter& parameter, const Domain& domain) {
  if (IsFloat(domain.type)) return domain.Clamp(1.0);
  return parameter.range ? domain.high : domain.Clamp(int64_t{1});
}

Tensor Constant(DType type, const Shape& shape, const Number& value) {
  Tensor tensor = Tensor::Zeros(type, shape);
  if (tensor.bytes.empty()) return tensor;
  tensor.Set(0, value);
  for (size_t filled = SizeOf(type); filled < tensor.bytes.size(); filled *= 2) {
    std::copy_n(tensor.bytes.data(), std::min(filled, tensor.bytes.size() - filled),
                tensor.bytes.data() + filled);
  }
  return tensor;
}

// Offsets of sequences of equal length. If there are very many, all are empty but the last.
Tensor Offsets(const Shape& shape, const Domain& domain) {
  Tensor tensor = Tensor::Zeros(domain.type, shape);
  const int64_t sequences = shape.back() - 1;
  for (int64_t flat = 0; tensor.size() <= kMostSpelledOut && sequences > 0 && flat < tensor.size();
       ++flat) {
    tensor.Set(flat, std::get<int64_t>(domain.high) / sequences * (flat % shape.back()));
  }
  return tensor;
}

// Whether one value for all its elements satisfies the contract.
bool CanBeUnbacked(const Parameter& parameter) {
  return !parameter.unique && !parameter.offsets_total;
}

int64_t MostHugeElements(const Parameter& parameter) {
  if (CanBeUnbacked(parameter)) return INT64_MAX;
  return parameter.unique ? kMostSpelledOut : kMostHeldElements;
}

// A ranged integer takes its maximum, since it may be an index or a length. Any other value is as
// near to 1 as the contract allows.
Value HugeValue(const Rules& rules, size_t parameter, const Sizes& sizes, const Types& types,
                Placement placement) {
  const Parameter& declared = rules.contract().parameters[parameter];
  if (declared.form == Form::kLiteral) return declared.literal;
  const Domain domain = rules.DomainOf(parameter, sizes, types).value();
  const std::optional<size_t> dim = rules.DimOf(parameter);
  const Number usual = dim ? Number(sizes[*dim]) : UsualValue(declared, domain);
  if (declared.form == Form::kBool) return AsDouble(usual) != 0;
  if (declared.form != Form::kTensor)
    return std::visit([](auto held) -> Value { return held; }, usual);

  const Shape shape = rules.ShapeOf(parameter, sizes);
  if (placement.storage_size > kMostHeldElements) {
    return TensorArgument{{domain.type, shape, Constant(domain.type, {}, usual).bytes},
                          std::move(placement)};
  }
  Tensor values =
      declared.offsets_total ? Offsets(shape, domain) : Constant(domain.type, shape, usual);
  if (!CanBeUnbacked(declared)) Arrange(declared, domain, values);
  return TensorArgument{std::move(values), std::move(placement)};
}

// Just short of 2^31, since a kernel may round a size up to a whole block in 32 bits.
constexpr int64_t kLongestAxis = (int64_t{1} << 31) - (1 << 20) - 1;
// With this much to spare, the whole of the last block lies past the limit.
constexpr double kMargin = 1 + 1.0 / 16;
constexpr double kPastSigned = 0x1p31 * kMargin;
constexpr double kPastUnsigned = 0x1p32 * kMargin;
constexpr double kPastGrid = 0x1p29 * kMargin;  // 65,536 blocks of 8,192 elements.
constexpr int64_t kPastGridAxis = 70'000;
constexpr double kMostElements = 0x1p35;

constexpr int64_t kTypicalSize = 64;
constexpr int64_t kSmallSize = 4;

constexpr size_t kMostPairs = 3;
constexpr size_t kMostWithinBounds = 6;
constexpr size_t kMostSigned = 12;
constexpr size_t kMostUnsigned = 4;
constexpr size_t kMostStretched = 16;
constexpr size_t kMostLongGridded = 8;

double Product(const Shape& shape) {
  double product = 1;
  for (const int64_t extent : shape) product *= static_cast<double>(extent);
  return product;
}

}  // namespace

HugeCases::HugeCases(const Contract& contract)
    : shapes_(contract),
      plain_(CaseSpace(contract).Smallest()),
      unbounded_(contract.parameters.size() + contract.outputs.size()) {
  AddWithinBounds();
  AddDense(kPastSigned, kMostSigned);
  AddDense(kPastUnsigned, kMostUnsigned);
  AddStretched();
  AddLongGridded();
}

std::optional<Sizes> HugeCases::SizesOf(const HugeCase& source) const {
  Query query{Sizes(plain_.dims.size(), source.others), plain_.types, BoxOf(rules().contract()),
              source.grown};
  for (const size_t dim : source.grown) query.wish[dim] = source.scale;
  for (Interval& range : query.box) range.high = std::min<double>(range.high, kLongestAxis);
  return Solve(rules(), rules().conditions(), query).sizes;
}

std::vector<double> HugeCases::Spans(const HugeCase& source) const {
  const Contract& contract = rules().contract();
  const std::optional<Sizes> sizes = SizesOf(source);
  if (!sizes) return {};
  std::vector<double> spans;
  const auto add = [&](const Shape& shape, double most) {
    spans.push_back(Product(shape));
    return spans.back() <= most &&
           std::ranges::all_of(shape, [](int64_t extent) { return extent <= kLongestAxis; });
  };
  for (size_t i = 0; i < contract.parameters.size(); ++i) {
    const Parameter& parameter = contract.parameters[i];
    const auto most = static_cast<double>(MostHugeElements(parameter));
    if (!add(rules().ShapeOf(i, *sizes), std::min(most, kMostElements))) return {};
  }
  Dims dims;
  for (size_t i = 0; i < sizes->size(); ++i) dims[contract.dims[i].name] = (*sizes)[i];
  for (const Output& output : contract.outputs) {
    if (!add(ResolveShape(output.type, dims), kMostElements)) return {};
  }
  return spans;
}

bool HugeCases::Grow(HugeCase& source, std::optional<size_t> tensor, double target) const {
  const auto span = [&](const std::vector<double>& spans) {
    return tensor ? spans[*tensor] : std::ranges::max(spans);
  };
  int64_t low = 1;
  for (int64_t high = kLongestAxis; low < high;) {
    source.scale = low + (high - low) / 2;
    const std::vector<double> spans = Spans(source);
    if (spans.empty() || span(spans) >= target) {
      high = source.scale;
    } else {
      low = source.scale + 1;
    }
  }
  source.scale = low;
  const std::vector<double> spans = Spans(source);
  if (spans.empty()) --source.scale;
  return !spans.empty() && span(spans) >= target;
}

void HugeCases::Add(std::vector<HugeCase>& list, const HugeCase& source) {
  const std::optional<Sizes> sizes = SizesOf(source);
  if (!sizes || std::ranges::count(taken_, *sizes) > 0) return;
  taken_.push_back(*sizes);
  list.push_back(source);
}

// All dims together, each alone, and a few pairs.
std::vector<std::vector<size_t>> HugeCases::Groups() const {
  const std::vector<Dim>& dims = rules().contract().dims;
  std::vector<size_t> all;
  std::vector<size_t> free;
  for (size_t dim = 0; dim < dims.size(); ++dim) {
    // Those that an arranged tensor holds back would hold the others back too.
    if (!Spans({{dim}, 1, kPastGridAxis}).empty()) all.push_back(dim);
    if (dims[dim].choices.empty() && dims[dim].max > kTypicalSize) free.push_back(dim);
  }
  std::vector<std::vector<size_t>> groups = {all};
  for (const size_t dim : free) groups.push_back({dim});
  for (size_t i = 0; free.size() > 2 && i < std::min(free.size(), kMostPairs); ++i) {
    groups.push_back({free[i], free[(i + 1) % free.size()]});
  }
  return groups;
}

// First just past each limit, since a value that has wrapped many times may be a hash. Then all the
// way, for products that no tensor's size shows.
void HugeCases::AddWithinBounds() {
  const std::vector<Dim>& dims = rules().contract().dims;
  std::vector<size_t> bounded;
  for (size_t dim = 0; dim < dims.size(); ++dim) {
    if (dims[dim].is_bounded) bounded.push_back(dim);
  }
  std::vector<std::vector<size_t>> groups = {bounded};
  for (size_t i = 0; bounded.size() > 1 && i < bounded.size(); ++i) groups.push_back({bounded[i]});
  for (const std::vector<size_t>& group : groups) {
    for (const double target : {kPastSigned, kPastUnsigned, HUGE_VAL}) {
      HugeCase source = {group};
      const bool reaches = Grow(source, std::nullopt, target);
      if (group.empty() || (!reaches && target != HUGE_VAL)) continue;
      const std::vector<double> spans = Spans(source);
      if (spans.empty() || std::ranges::max(spans) <= UINT16_MAX) continue;
      if (within_bounds_.size() < kMostWithinBounds) Add(within_bounds_, source);
    }
  }
}

void HugeCases::AddDense(double target, size_t most) {
  const size_t end = far_reaching_.size() + most;
  for (const std::vector<size_t>& group : Groups()) {
    for (size_t tensor = 0; tensor < unbounded_.size() && far_reaching_.size() < end; ++tensor) {
      for (const int64_t others : {kTypicalSize, kSmallSize}) {
        HugeCase source = {group, others};
        if (!Grow(source, tensor, target)) continue;
        // An odd size leaves the last block partly masked.
        if (!Spans({group, others, source.scale | 1}).empty()) source.scale |= 1;
        unbounded_[tensor] = true;
        Add(far_reaching_, source);
        break;
      }
    }
  }
}

void HugeCases::AddStretched() {
  const Contract& contract = rules().contract();
  const std::optional<Sizes> sizes = SizesOf({{}, kSmallSize});
  const size_t end = far_reaching_.size() + kMostStretched;
  for (size_t i = 0; sizes && i < contract.parameters.size(); ++i) {
    const Parameter& parameter = contract.parameters[i];
    if (LayoutSpace::Of(parameter, contract).only_offset || !CanBeUnbacked(parameter)) continue;
    const Shape shape = rules().ShapeOf(i, *sizes);
    // No axis is long enough to pass 2^31 by itself, so a vector counts if nothing bounds it.
    const auto fills_axis = [&](const std::vector<size_t>& group) {
      HugeCase source = {group};
      return Grow(source, i, 0x1p31 / kMargin);
    };
    if (!unbounded_[i] && (shape.size() != 1 || std::ranges::none_of(Groups(), fills_axis)))
      continue;
    for (size_t axis = 0; axis < shape.size() && far_reaching_.size() < end; ++axis) {
      if (shape[axis] < 3) continue;
      const int64_t stride = static_cast<int64_t>(kPastSigned) / (shape[axis] - 1);
      far_reaching_.push_back({{}, kSmallSize, stride / 16 * 16, HugeCase::Axis{i, axis}});
    }
  }
}

void HugeCases::AddLongGridded() {
  for (const std::vector<size_t>& group : Groups()) {
    HugeCase source = {group};
    if (!Grow(source, std::nullopt, kPastGrid) && source.scale < 1) continue;
    // A result that no `out` line declares may grow as the product of these dims.
    if (group.size() > 1) source.scale = std::min(source.scale, kPastGridAxis);
    const std::vector<double> spans = Spans(source);
    if (spans.empty() || std::ranges::max(spans) <= UINT16_MAX) continue;
    if (long_gridded_.size() < kMostLongGridded) Add(long_gridded_, source);
  }
}

bool HugeCases::ReachesFar(const HugeCase& source) const {
  return source.stretched ||
         std::ranges::any_of(Spans(source), [](double span) { return span > 0x1p31; });
}

std::optional<Input> HugeCases::Materialize(const HugeCase& source) const {
  const Contract& contract = rules().contract();
  if (Spans(source).empty()) return std::nullopt;
  const Sizes sizes = SizesOf(source).value();
  Input input = MakeInput(rules(), plain_);
  input.huge = true;
  for (size_t i = 0; i < sizes.size(); ++i) input.dims[contract.dims[i].name] = sizes[i];
  for (size_t i = 0; i < contract.parameters.size(); ++i) {
    const Shape shape = rules().ShapeOf(i, sizes);
    Placement placement = Placement::Dense(shape);
    if (source.stretched && source.stretched->parameter == i) {
      const size_t axis = source.stretched->axis;
      if (source.scale < placement.storage_size) return std::nullopt;
      placement.storage_size += (source.scale - placement.strides[axis]) * (shape[axis] - 1);
      placement.strides[axis] = source.scale;
    }
    input.arguments[i].value = HugeValue(rules(), i, sizes, plain_.types, std::move(placement));
  }
  FitStrides(contract, input);
  return input;
}

bool IsWithinWrittenBounds(const Contract& contract, const Input& input) {
  const Sizes least = Shapes(contract).smallest().sizes;
  for (size_t i = 0; i < least.size(); ++i) {
    const Dim& dim = contract.dims[i];
    if (!dim.is_bounded && input.dims.at(dim.name) > std::max<int64_t>(least[i], 1)) return false;
  }
  for (size_t i = 0; i < contract.parameters.size(); ++i) {
    const Parameter& parameter = contract.parameters[i];
    const Argument& argument = input.arguments[i];
    if (const TensorArgument* tensor = argument.tensor()) {
      if (tensor->placement.storage_size != ElementCount(tensor->values.shape)) return false;
    } else if (const auto* scalar = std::get_if<int64_t>(&argument.value)) {
      const bool is_free = parameter.form == Parameter::Form::kInt && !parameter.range &&
                           !IndexOf(contract.dims, parameter.name);
      if (is_free && (*scalar > 1 || *scalar < -1)) return false;
    }
  }
  return true;
}

}  // namespace kwitness::inline generators
