#include "engine/witness/read_tensor.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/core/float_format.h"

namespace kwitness::inline witness {
namespace {

// Like every limit on a witness, these may be raised but never lowered.
constexpr int64_t kMaxExtent = int64_t{1} << 48;  // For a size, a stride or an offset.
constexpr size_t kMaxRank = 64;

// Counts empty axes as 1, so that no product of sizes overflows later either.
Shape ReadShape(const JsonNode& node) {
  Shape shape = ReadAxes(node);
  double bound = 1;
  for (int64_t size : shape) bound *= std::max<int64_t>(size, 1);
  if (bound > 0x1p56) node.Refuse("is too large");
  return shape;
}

Placement ReadPlacement(const JsonNode& tensor, const Shape& shape) {
  Placement placement = {ReadAxes(tensor["strides"]), tensor["offset"].AsInteger(0, kMaxExtent),
                         tensor["storage"].AsInteger(0, kMaxExtent)};
  if (placement.strides.size() != shape.size()) {
    tensor["strides"].Refuse("should have one stride for each axis of the shape");
  }
  if (ElementCount(shape) == 0) return placement;
  double last = placement.offset;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    last += static_cast<double>(shape[axis] - 1) * placement.strides[axis];
  }
  if (last >= placement.storage_size) {
    tensor.Refuse(fmt::format("its strides and offset reach element {} of a storage of {}", last,
                              placement.storage_size));
  }
  return placement;
}

Number ReadElement(const JsonNode& node, DType type) {
  if (type == DType::kU64) return node.AsInteger();
  if (!IsFloat(type)) return node.AsInteger(RangeOf(type).min, RangeOf(type).max);
  const double value = AsDouble(node.AsNumber());
  const double rounded = RoundTo(type, value);
  if (std::fpclassify(value) != std::fpclassify(rounded) && !std::isfinite(rounded)) {
    node.Refuse(fmt::format("{} does not fit {}", ToText(value), NameOf(type)));
  }
  return rounded;
}

void FillWithCopies(std::span<std::byte> bytes, std::span<const std::byte> first) {
  std::ranges::copy(first, bytes.begin());
  for (size_t done = first.size(); done < bytes.size(); done *= 2) {
    std::copy_n(bytes.begin(), std::min(done, bytes.size() - done), bytes.begin() + done);
  }
}

Tensor ReadValues(const JsonNode& node, DType type, const Shape& shape) {
  // The runs are counted before any is spelled out, so that a wrong count is refused at once.
  Tensor values = Tensor::Zeros(type, {static_cast<int64_t>(node.Length())});
  std::vector<int32_t> repeats(node.Length());
  int64_t count = 0;
  for (size_t i = 0; i < repeats.size(); ++i) {
    const JsonNode item = node[i];
    values.Set(i, ReadElement(item.IsObject() ? item["value"] : item, type));
    count += repeats[i] = item.IsObject() ? item["repeat"].AsInteger(1, INT32_MAX) : 1;
  }
  if (count != ElementCount(shape)) {
    node.Refuse(fmt::format("has {} values, but the shape {} needs {}", count, ToText(shape),
                            ElementCount(shape)));
  }
  Tensor tensor = Tensor::Zeros(type, shape);
  const size_t width = SizeOf(type);
  std::byte* next = tensor.bytes.data();
  for (size_t i = 0; i < repeats.size(); next += repeats[i++] * width) {
    FillWithCopies({next, repeats[i] * width}, std::span(values.bytes).subspan(i * width, width));
  }
  return tensor;
}

// False if each axis steps past all that the axes with smaller strides reach.
bool MayOverlap(const Shape& shape, const Shape& strides) {
  std::multimap<int64_t, int64_t> sizes_by_stride;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0) return false;
    if (shape[axis] > 1) sizes_by_stride.emplace(strides[axis], shape[axis]);
  }
  int64_t reach = 0;
  for (const auto& [stride, size] : sizes_by_stride) {
    if (stride <= reach) return true;
    reach += (size - 1) * stride;
  }
  return false;
}

bool SurvivesPlacement(const Tensor& values, const Placement& placement) {
  if (!MayOverlap(values.shape, placement.strides)) return true;
  std::vector<std::byte> storage(placement.storage_size * SizeOf(values.type));
  Scatter(values, placement.strides, storage.data());
  return Gather(values.type, values.shape, placement.strides, storage.data()) == values;
}

Tensor ReadUnbacked(const JsonNode& node, DType type, const Shape& shape) {
  if (node.Length() != 1 || !node[0].IsObject() ||
      node[0]["repeat"].AsInteger(2) != ElementCount(shape)) {
    node.Refuse(fmt::format("should be one value, repeated {} times", ElementCount(shape)));
  }
  Tensor tensor = Tensor::Zeros(type, {});
  tensor.Set(0, ReadElement(node[0]["value"], type));
  tensor.shape = shape;
  return tensor;
}

}  // namespace

DType ReadDType(const JsonNode& node) {
  const std::optional<DType> type = DTypeNamed(node.AsString());
  if (!type) node.Refuse(fmt::format("\"{}\" is not a type", node.AsString()));
  return *type;
}

Shape ReadAxes(const JsonNode& node) {
  if (node.Length() > kMaxRank) node.Refuse(fmt::format("has more than {} axes", kMaxRank));
  Shape axes(node.Length());
  for (size_t axis = 0; axis < axes.size(); ++axis)
    axes[axis] = node[axis].AsInteger(0, kMaxExtent);
  return axes;
}

TensorArgument ReadTensor(const JsonNode& node, bool huge, int64_t& bytes_left) {
  const DType type = ReadDType(node["dtype"]);
  const Shape shape = ReadShape(node["shape"]);
  Placement placement = ReadPlacement(node, shape);
  if (huge && placement.storage_size > kMostHeldElements) {
    return {ReadUnbacked(node["values"], type, shape), std::move(placement)};
  }
  bytes_left -= std::max(ElementCount(shape), placement.storage_size) * SizeOf(type);
  if (bytes_left < 0) {
    node.Refuse(fmt::format("the tensors need more than {} MiB", kMaxTensorBytes >> 20));
  }
  Tensor values = ReadValues(node["values"], type, shape);
  if (!SurvivesPlacement(values, placement)) {
    node["values"].Refuse("they differ where the strides make elements share memory");
  }
  return {std::move(values), std::move(placement)};
}

}  // namespace kwitness::inline witness
