#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "engine/tools/diff/contrast.h"

namespace kwitness::inline diff {

Pointees::Pointees(const Execution& execution)
    : execution_(execution), tenants_(execution.storages.size()) {
  for (const auto* views : {&execution.arguments, &execution.results}) {
    for (size_t i = 0; i < views->size(); ++i) {
      const std::optional<TracedView>& view = (*views)[i];
      const TracedStorage* storage = view ? execution.StorageAt(view->first) : nullptr;
      if (storage == nullptr || ElementCount(view->shape) == 0) continue;
      StorageTensor& tenant = tenants_[storage - execution.storages.data()];
      if (tenant.view != nullptr) continue;
      tenant = {&*view, 2 * i + (views == &execution.results ? 1 : 0)};
      all_dense_ &= view->strides == RowMajorStrides(view->shape);
      for (size_t axis = 0; axis < view->shape.size(); ++axis) {
        if (view->shape[axis] > 1 && view->strides[axis] > 0) tenant.axes.push_back(axis);
      }
      std::ranges::sort(tenant.axes, std::greater(),
                        [&](size_t axis) { return view->strides[axis]; });
    }
  }
}

std::optional<int64_t> Pointees::Pointee::Under(const Shape& strides) const {
  const TracedView& view = *tenant->view;
  if (element < 0 || strides.size() != view.shape.size()) return std::nullopt;
  int64_t rest = element;
  uint64_t position = 0;
  for (const size_t axis : tenant->axes) {
    const int64_t index = std::min(rest / view.strides[axis], view.shape[axis] - 1);
    rest -= index * view.strides[axis];
    position += static_cast<uint64_t>(index) * strides[axis];
  }
  return rest == 0 ? std::optional<int64_t>(position) : std::nullopt;
}

Pointees::Pointee Pointees::Find(LaneRef pointer) const {
  const uint64_t address = execution_.BitsAt(pointer);
  const TracedStorage* storage =
      execution_.StorageAt(address, execution_.OpOf(pointer.event).kernel);
  if (storage == nullptr) return {};
  Pointee found = {storage, nullptr, static_cast<int64_t>(address - storage->base)};
  if (const StorageTensor& tenant = tenants_[storage - execution_.storages.data()];
      tenant.view != nullptr) {
    found.tenant = &tenant;
    found.element = static_cast<int64_t>(address - tenant.view->first) >>
                    std::countr_zero<unsigned>(SizeOf(tenant.view->type));
  }
  return found;
}

bool Pointees::HoldsPointer(LaneRef at) const {
  const TracedOp& op = execution_.OpOf(at.event);
  return op.is_pointer || (op.type == DType::kI64 && Find(at).storage != nullptr);
}

std::string Pointees::Describe(LaneRef pointer) const {
  const Pointee found = Find(pointer);
  if (found.storage == nullptr) return fmt::format("{:#x}", execution_.BitsAt(pointer));
  // "the shared variable `tile`" is too long for a table.
  std::string name = found.storage->name;
  if (name.ends_with('`') && name.find('`') + 1 < name.size()) {
    name = name.substr(name.find('`') + 1, name.size() - name.find('`') - 2);
  }
  if (found.tenant != nullptr) {
    const Shape& shape = found.tenant->view->shape;
    if (const std::optional<int64_t> flat = found.Under(RowMajorStrides(shape))) {
      return name + ToText(Unflatten(*flat, shape));
    }
  }
  const char* remark = !found.inside() ? " (outside)" : found.tenant != nullptr ? " (gap)" : "";
  return fmt::format("{}{:+}B{}", name, found.byte, remark);
}

bool Pointees::Agree(LaneRef pointer, const Pointees& others, LaneRef other) const {
  const Pointee a = Find(pointer);
  const Pointee b = others.Find(other);
  if (a.storage == nullptr || b.storage == nullptr) return a.storage == b.storage;
  if (a.inside() != b.inside()) return false;
  // Nothing says how a scratch buffer is laid out, so one of another size cannot be compared.
  if (a.tenant == nullptr || b.tenant == nullptr) {
    return a.byte == b.byte || a.storage->size != b.storage->size;
  }
  if (a.tenant->number != b.tenant->number) return false;
  const TracedView& a_view = *a.tenant->view;
  const TracedView& b_view = *b.tenant->view;
  if (a_view.strides == b_view.strides && a_view.shape == b_view.shape)
    return a.element == b.element;
  const std::optional<int64_t> a_in_b = a.Under(b_view.strides);
  const std::optional<int64_t> b_in_a = b.Under(a_view.strides);
  if (a_in_b.has_value() != b_in_a.has_value()) return false;
  if (!a_in_b) return a.element == b.element;
  // A kernel may walk tensors of two shapes as flat ones.
  return a_in_b == b.element || b_in_a == a.element ||
         (a_view.shape != b_view.shape && a.element == b.element);
}

}  // namespace kwitness::inline diff
