#include "engine/runner/device/host_poison.h"

#include <algorithm>
#include <cstring>
#include <span>

namespace kwitness::inline device {
namespace {

Place PlaceOfView(Memory& memory, const MemoryView& view) {
  return memory.Locate(reinterpret_cast<uintptr_t>(view.first));
}

// Calls visit(byte offset in the storage) for each element.
void ForEachOffset(const Place& first, const MemoryView& view, auto visit) {
  ForEachRow(view.shape, view.strides, 0, [&](int64_t position, int64_t count, int64_t stride) {
    for (int64_t i = 0; i < count; ++i) {
      visit(first.offset + (position + i * stride) * view.element_size);
    }
  });
}

// As in Memory::TaintOfLoad, whose codes do not tell an unwritten element from a copy of one.
Content ContentAt(const Allocation& allocation, int64_t offset, int width, std::byte fill) {
  const auto& [storage, shadow] = allocation;
  const std::span<const std::byte> bytes(storage.base + offset, width);
  bool is_written = false;
  TaintCode taint = kClean;
  for (int64_t cell = offset >> shadow.shift; cell << shadow.shift < offset + width; ++cell) {
    is_written |= shadow.writer.At(cell) != 0 || shadow.updater.At(cell) != 0;
    taint = std::max(taint, shadow.taint.At(cell));
  }
  if (storage.fresh && !is_written && std::ranges::count(bytes, fill) == width) {
    return Content::kUnwritten;
  }
  if (taint < kFirstUndefined ||
      std::memcmp(shadow.tainted_bytes.cells() + offset, bytes.data(), width) != 0) {
    return Content::kData;
  }
  return IsPoison(taint) ? Content::kTainted : Content::kUndefined;
}

void SetChosen(const Place& first, const MemoryView& view, const bool* chosen, TaintCode taint) {
  first.allocation->shadow.Resolve(view.element_size, first.allocation->storage.size);
  ForEachOffset(first, view, [&](int64_t offset) {
    if (*chosen++) Memory::SetTaint({first.allocation, offset}, view.element_size, taint);
  });
}

}  // namespace

void ReadContents(Memory& memory, const MemoryView& view, Content* contents) {
  const Place first = PlaceOfView(memory, view);
  if (first.allocation == nullptr) return;
  ForEachOffset(first, view, [&](int64_t offset) {
    *contents++ = ContentAt(*first.allocation, offset, view.element_size, memory.fill());
  });
}

void ClearTaints(Memory& memory, const MemoryView& view, const bool* chosen) {
  const Place first = PlaceOfView(memory, view);
  if (first.allocation == nullptr || first.allocation->shadow.taint.cells() == nullptr) return;
  SetChosen(first, view, chosen, kClean);
}

void PoisonElements(Memory& memory, const MemoryView& view, const bool* chosen, const Site& site) {
  const Place first = PlaceOfView(memory, view);
  if (first.allocation == nullptr) return;
  const TaintOrigin origin = {findings::Source::kUnwrittenGlobal, &site, first.allocation->name()};
  SetChosen(first, view, chosen, memory.origins().CodeOf(origin));
}

}  // namespace kwitness::inline device
