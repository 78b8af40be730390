// Bends drawn layouts until they meet the constraints on strides. A stride is set as `==`, `%` and
// `>=` constraints say, and is otherwise kept, so a stepped row becomes a padded one.
#include <algorithm>
#include <numeric>
#include <span>

#include "engine/contract/admit/admit.h"
#include "engine/contract/admit/strides.h"
#include "generators/materialize.h"
#include "generators/parts.h"

namespace kwitness::inline generators {
namespace {

constexpr int kMostPlacementsTried = 400;
constexpr int64_t kMostStoredElements = int64_t{1} << 26;
constexpr int64_t kLongestStride = int64_t{1} << 40;

// What the constraints demand of one stride, as far as the other strides are known.
struct StrideDemand {
  std::optional<int64_t> exactly;
  int64_t multiple_of = 1;
  int64_t least = 0;
};

std::optional<int64_t> AsStride(const Expression& expression, const Dims& known) {
  const std::optional<Number> value = Evaluate(expression, known);
  const bool fits = value && AsDouble(*value) >= 0 && AsDouble(*value) <= kLongestStride;
  if (!fits) return std::nullopt;
  return static_cast<int64_t>(AsDouble(*value));
}

void AddDemand(const Expression& constraint, const std::string& stride, const Dims& known,
               StrideDemand& demand) {
  if (constraint.form != Expression::Form::kBinary) return;
  const std::string& op = constraint.text;
  for (const size_t side : {0, 1}) {
    const Expression& subject = constraint.operands[side];
    const std::optional<int64_t> other = AsStride(constraint.operands[1 - side], known);
    if (!other) continue;
    if (subject.text == stride && op == "==") demand.exactly = other;
    if (subject.text == stride && op.starts_with(side == 0 ? '>' : '<')) {
      demand.least = std::max(demand.least, *other + (op.size() == 1 ? 1 : 0));
    }
    if (subject.text == "%" && subject.operands[0].text == stride && op == "==" && other == 0) {
      const int64_t divisor = AsStride(subject.operands[1], known).value_or(1);
      demand.multiple_of = std::lcm(demand.multiple_of, std::clamp<int64_t>(divisor, 1, 1 << 16));
    }
  }
}

Shape ColumnMajorStrides(Shape shape) {
  std::ranges::reverse(shape);
  Shape strides = RowMajorStrides(shape);
  std::ranges::reverse(strides);
  return strides;
}

// The shape with 1 for each axis whose stride is 0.
Shape StoredShape(Shape shape, const Shape& strides) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (strides[axis] == 0) shape[axis] = std::min<int64_t>(shape[axis], 1);
  }
  return shape;
}

int64_t ExtentOf(const Shape& shape, const Shape& strides) {
  double extent = ElementCount(shape) == 0 ? 0 : 1;
  for (size_t axis = 0; axis < shape.size() && extent > 0; ++axis) {
    extent =
        std::max(extent, static_cast<double>(strides[axis]) * static_cast<double>(shape[axis]));
  }
  return static_cast<int64_t>(std::min(extent, 0x1p53));
}

class StrideFitter {
 public:
  StrideFitter(const Contract& contract, Input& input)
      : contract_(contract), input_(input), known_(input.dims) {
    for (size_t i = 0; i < contract.parameters.size(); ++i) {
      const auto names_it = [&](const Expression& constraint) {
        return HasStrideOf(constraint, contract.parameters[i]);
      };
      if (input.arguments[i].tensor() != nullptr &&
          std::ranges::any_of(contract.layout_constraints, names_it)) {
        tensors_.push_back(i);
      }
    }
  }

  void Run() {
    // A tensor takes on the strides of those that are placed before it, so each gets to be first.
    for (size_t turn = 0; turn < tensors_.size() && !PlaceAll(tensors_); ++turn) {
      std::ranges::rotate(tensors_, tensors_.begin() + 1);
      tried_ = 0;
    }
  }

 private:
  TensorArgument& TensorAt(size_t index) {
    return std::get<TensorArgument>(input_.arguments[index].value);
  }
  std::string NameOf(size_t index, size_t axis) const {
    return StrideOf(input_.arguments[index].name, axis).text;
  }

  StrideDemand DemandOn(size_t index, size_t axis) const {
    StrideDemand demand;
    for (const Expression& constraint : contract_.layout_constraints) {
      AddDemand(constraint, NameOf(index, axis), known_, demand);
    }
    return demand;
  }

  // The strides to stay close to, the drawn ones first.
  std::vector<Shape> WishesOf(size_t index) {
    const Shape& shape = TensorAt(index).values.shape;
    Shape roomy = shape;  // For tensors of different shapes to share strides.
    for (const size_t other : tensors_) {
      const Shape& theirs = TensorAt(other).values.shape;
      for (size_t axis = 0; axis < shape.size() && theirs.size() == shape.size(); ++axis) {
        roomy[axis] = std::max(roomy[axis], theirs[axis]);
      }
    }
    return {TensorAt(index).placement.strides, RowMajorStrides(shape), RowMajorStrides(roomy),
            ColumnMajorStrides(shape)};
  }

  void Forget(size_t index) {
    for (size_t axis = 0; axis < TensorAt(index).values.shape.size(); ++axis) {
      known_.erase(NameOf(index, axis));
    }
  }

  // Sets the strides from the innermost axis outwards. With `given_first`, those that a constraint
  // gives are innermost, wherever the wish has them.
  Shape StridesNear(size_t index, const Shape& wish, bool given_first) {
    Forget(index);
    const Shape& shape = TensorAt(index).values.shape;
    std::vector<std::tuple<int64_t, int64_t, int64_t>> order;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const int64_t given = given_first ? DemandOn(index, axis).exactly.value_or(INT64_MAX) : 0;
      order.emplace_back(given, wish[axis], -static_cast<int64_t>(axis));
    }
    std::ranges::sort(order);
    Shape strides(shape.size());
    int64_t extent = 1;
    for (const auto& [given, wished, negated_axis] : order) {
      const auto axis = static_cast<size_t>(-negated_axis);
      const StrideDemand demand = DemandOn(index, axis);
      const bool broadcasts = wished == 0 && demand.least == 0;
      const int64_t least = broadcasts ? 0 : std::max({wished, extent, demand.least});
      const int64_t step = demand.multiple_of;
      known_[NameOf(index, axis)] = strides[axis] =
          demand.exactly.value_or((least + step - 1) / step * step);
      extent = std::max(extent, ExtentOf({shape[axis]}, {strides[axis]}));
    }
    return strides;
  }

  bool CanHold(size_t index, const Shape& strides) {
    const Shape& shape = TensorAt(index).values.shape;
    const Shape stored = StoredShape(shape, strides);
    return (input_.huge || ExtentOf(shape, strides) <= kMostStoredElements) &&
           ExtentOf(shape, strides) <= kLongestStride && IsNested(stored, strides) &&
           (stored == shape || LayoutSpace::Of(contract_.parameters[index], contract_).may_overlap);
  }

  bool PlaceAll(std::span<const size_t> tensors) {
    if (tensors.empty()) return true;
    const size_t index = tensors[0];
    for (const Shape& wish : WishesOf(index)) {
      for (const bool given_first : {false, true}) {
        if (++tried_ > kMostPlacementsTried) break;
        Shape strides = StridesNear(index, wish, given_first);
        if (CanHold(index, strides) && BrokenLayoutConstraint(contract_, known_) == nullptr &&
            PlaceAll(tensors.subspan(1))) {
          SetStrides(TensorAt(index), std::move(strides));
          return true;
        }
      }
    }
    Forget(index);
    return false;
  }

  const Contract& contract_;
  Input& input_;
  Dims known_;
  std::vector<size_t> tensors_;
  int tried_ = 0;
};

}  // namespace

void SetStrides(TensorArgument& tensor, Shape strides) {
  Tensor& values = tensor.values;
  if (!tensor.unbacked() && StoredShape(values.shape, strides) != values.shape) {
    Shape repeating = RowMajorStrides(values.shape);
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      if (strides[axis] == 0) repeating[axis] = 0;
    }
    values = Gather(values.type, values.shape, repeating, values.bytes.data());
  }
  if (strides == tensor.placement.strides) return;
  tensor.placement.storage_size = tensor.placement.offset + ExtentOf(values.shape, strides);
  tensor.placement.strides = std::move(strides);
}

void FitStrides(const Contract& contract, Input& input) {
  if (BrokenLayoutConstraint(contract, input) != nullptr) StrideFitter(contract, input).Run();
}

}  // namespace kwitness::inline generators
