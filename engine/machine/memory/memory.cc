#include "engine/machine/memory/memory.h"

#include <algorithm>
#include <cstring>

#include "engine/core/errors.h"

namespace kwitness::inline machine {
namespace {

constexpr int kWindowBits = 44;
constexpr Address kFirstWindow = Address{1} << 62;  // Above every host address.
constexpr int64_t kHalfWindow = int64_t{1} << (kWindowBits - 1);
constexpr size_t kMaxStorages = size_t{1} << 17;
constexpr size_t kFreedWindowsKept = 4096;
constexpr size_t kMaxLoggedAccesses = size_t{1} << 24;  // 320 MB.

size_t WindowOf(Address address) { return (address - kFirstWindow) >> kWindowBits; }

int64_t OffsetInWindow(Address address) {
  return static_cast<int64_t>(address % (2 * kHalfWindow)) - kHalfWindow;
}

// Calls visit(byte offset, count, byte stride) for each row of a view of the storage.
void ForEachRowOf(const MemoryView& view, const Storage& storage, auto visit) {
  const int64_t first = view.first - storage.base;
  ForEachRow(view.shape, view.strides, 0, [&](int64_t position, int64_t count, int64_t stride) {
    visit(first + position * view.element_size, count, stride * view.element_size);
  });
}

// Whether the view's axes, in some order, tile the whole storage.
bool Covers(const MemoryView& view, const Storage& storage) {
  int64_t covered = 1;
  for (bool grew = true; grew;) {
    grew = false;
    for (size_t axis = 0; axis < view.shape.size(); ++axis) {
      if (view.shape[axis] < 2 || view.strides[axis] != covered) continue;
      covered *= view.shape[axis];
      grew = true;
    }
  }
  return ElementCount(view.shape) > 0 &&
         covered * view.element_size == static_cast<int64_t>(storage.size);
}

void MarkGaps(Allocation& allocation, const MemoryView& view) {
  Shadow& shadow = allocation.shadow;
  shadow.Resolve(view.element_size, allocation.storage.size);
  TaintCode* cells = shadow.taint.Allocate(shadow.cell_count);
  std::fill_n(cells, shadow.cell_count, kGap);
  ForEachRowOf(view, allocation.storage, [&](int64_t offset, int64_t count, int64_t stride) {
    TaintCode* row = cells + (offset >> shadow.shift);
    const int64_t step = stride >> shadow.shift;
    if (step == 1) {
      std::fill_n(row, count, kClean);
    } else {
      for (int64_t i = 0; i < count; ++i) row[i * step] = kClean;
    }
  });
}

// The gravest code in the shadow of these bytes that the host has not since overwritten.
TaintCode StoredTaint(const Allocation& allocation, int64_t offset, int size) {
  const Shadow& shadow = allocation.shadow;
  if (shadow.taint.cells() == nullptr) return kClean;
  const int cell_size = std::min(size, 1 << shadow.shift);
  TaintCode gravest = kClean;
  for (int64_t at = offset; at < offset + size; at += cell_size) {
    const TaintCode code = shadow.taint.cells()[at >> shadow.shift];
    if (code <= gravest) continue;
    if (code == kGap || std::memcmp(shadow.tainted_bytes.cells() + at, allocation.storage.base + at,
                                    cell_size) == 0) {
      gravest = code;
    }
  }
  return gravest;
}

// Whether plain stores have written every one of these bytes.
bool IsAllWritten(const Shadow& shadow, int64_t offset, int64_t size) {
  const AccessId* writers = shadow.writer.cells();
  if (writers == nullptr) return false;
  const int64_t last = (offset + size - 1) >> shadow.shift;
  return std::count(writers + (offset >> shadow.shift), writers + last + 1, 0U) == 0;
}

}  // namespace

void Memory::Reset(std::byte fill) {
  fill_ = fill;
  allocations_.clear();
  std::erase_if(by_base_, [](const auto& entry) { return entry.second < kMaxStorages; });
  for (const auto& [base, window] : by_base_) {
    InWindow(window)->storage.fresh = false;
    InWindow(window)->shadow = {};
  }
  log_.clear();
  modes_.clear();
  origins_.Clear();
}

void Memory::Add(Storage storage) {
  const auto base = reinterpret_cast<uintptr_t>(storage.base);
  const auto next = std::ranges::lower_bound(by_base_, std::pair(base, size_t{0}));
  if (base == 0 || (next != by_base_.end() && next->first == base)) return;
  if (allocations_.size() == kMaxStorages) throw TooCostly("too many tensors");
  by_base_.insert(next, {base, allocations_.size()});
  Allocation& allocation = allocations_.emplace_back(Allocation{std::move(storage)});
  const std::optional<MemoryView>& view = allocation.storage.elements;
  if (view && !Covers(*view, allocation.storage)) MarkGaps(allocation, *view);
}

Address Memory::AddLasting(Storage storage) {
  size_t window = kMaxStorages + lasting_.size();
  if (freed_windows_.size() > kFreedWindowsKept) {
    window = freed_windows_.front();
    freed_windows_.pop_front();
  } else {
    if (lasting_.size() == kMaxStorages) throw TooCostly("too many allocations");
    lasting_.emplace_back();
  }
  const std::pair entry(reinterpret_cast<uintptr_t>(storage.base), window);
  by_base_.insert(std::ranges::lower_bound(by_base_, entry), entry);
  *InWindow(window) = {std::move(storage)};
  return FromHost(entry.first);
}

void Memory::Free(Address lasting, const SourceLocation& where) {
  const size_t window = WindowOf(lasting);
  Allocation& allocation = *InWindow(window);
  std::erase(by_base_, std::pair(reinterpret_cast<uintptr_t>(allocation.storage.base), window));
  allocation = {{.name = allocation.storage.name, .freed_at = where}};
  freed_windows_.push_back(window);
}

std::optional<TaintedElement> Memory::FindTaint(const MemoryView& view) const {
  const std::optional<size_t> index = IndexOfHost(reinterpret_cast<uintptr_t>(view.first));
  if (!index) return std::nullopt;
  const Allocation& allocation = *InWindow(*index);
  const bool has_taints = allocation.shadow.tainted_bytes.cells() != nullptr;
  if (!allocation.storage.fresh && !has_taints) return std::nullopt;

  std::optional<TaintedElement> unwritten;
  std::optional<TaintedElement> poisoned;
  std::optional<TaintedElement> undefined;
  int64_t element = 0;
  ForEachRowOf(view, allocation.storage, [&](int64_t offset, int64_t count, int64_t stride) {
    if (!has_taints && stride == view.element_size &&
        IsAllWritten(allocation.shadow, offset, count * stride)) {
      element += count;
      return;
    }
    for (int64_t i = 0; i < count && !unwritten; ++i, ++element, offset += stride) {
      if (allocation.storage.base[offset] == fill_ &&
          IsUnwritten(allocation, offset, view.element_size)) {
        unwritten = {Kind::kUnwrittenOutput, element};
      }
      if (!has_taints) continue;
      const TaintCode code = StoredTaint(allocation, offset, view.element_size);
      if (IsPoison(code) && !poisoned) {
        poisoned = {Kind::kUninitialized, element, origins_[code].Facts()};
      } else if (code >= kFirstUndefined && !undefined) {
        undefined = {Kind::kUndefinedValue, element, origins_[code].Facts()};
      }
    }
  });
  if (unwritten) return unwritten;
  return poisoned ? poisoned : undefined;
}

std::optional<Mark> Memory::LastWriter(const std::byte* address) const {
  const std::optional<size_t> index = IndexOfHost(reinterpret_cast<uintptr_t>(address));
  if (!index) return std::nullopt;
  const auto& [storage, shadow] = *InWindow(*index);
  if (address == storage.base + storage.size) return std::nullopt;
  const int64_t cell = (address - storage.base) >> shadow.shift;
  const AccessId last = std::max(shadow.writer.At(cell), shadow.updater.At(cell));
  if (last == 0) return std::nullopt;
  return Mark{logged(last).site->where, "written here"};
}

Address Memory::FromHost(uintptr_t host) const {
  const std::optional<size_t> index = IndexOfHost(host);
  if (!index) return host;
  const auto base = reinterpret_cast<uintptr_t>(InWindow(*index)->storage.base);
  return kFirstWindow + (*index << kWindowBits) + kHalfWindow + (host - base);
}

uintptr_t Memory::ToHost(Address address) const {
  const Allocation* allocation = InWindow(WindowOf(address));
  if (allocation == nullptr) return address;
  return reinterpret_cast<uintptr_t>(allocation->storage.base) + OffsetInWindow(address);
}

Place Memory::Locate(Address address) {
  Allocation* allocation = InWindow(WindowOf(address));
  if (allocation == nullptr) {
    address = FromHost(address);
    allocation = InWindow(WindowOf(address));
    if (allocation == nullptr) return {};
  }
  return {allocation, OffsetInWindow(address)};
}

std::vector<const Allocation*> Memory::LiveAllocations() const {
  std::vector<const Allocation*> live;
  live.reserve(by_base_.size());
  for (const auto& [base, window] : by_base_) live.push_back(InWindow(window));
  return live;
}

TaintCode Memory::TaintOfLoad(const Place& place, int size, const Site& site) {
  const Allocation& allocation = *place.allocation;
  const TaintCode stored = StoredTaint(allocation, place.offset, size);
  if (stored == kGap) {
    return origins_.CodeOf({findings::Source::kBetweenElements, &site, allocation.name()});
  }
  if (stored == kClean && IsUnwritten(allocation, place.offset, size)) {
    using enum findings::Source;
    return origins_.CodeOf({allocation.storage.is_scratch ? kUnwrittenScratch : kUnwrittenGlobal,
                            &site, allocation.name()});
  }
  return stored;
}

void Memory::SetTaint(const Place& place, int size, TaintCode taint) {
  auto& [storage, shadow] = *place.allocation;
  if (taint == kClean && shadow.taint.cells() == nullptr) return;
  std::fill_n(shadow.taint.Allocate(shadow.cell_count) + (place.offset >> shadow.shift),
              size >> shadow.shift, taint);
  if (taint == kClean) return;
  std::memcpy(shadow.tainted_bytes.Allocate(storage.size) + place.offset,
              storage.base + place.offset, size);
}

AccessId Memory::Log(const Site& site, int64_t program, AccessMode mode) {
  if (log_.size() == kMaxLoggedAccesses) throw TooCostly("too many memory accesses");
  log_.push_back({&site, program});
  modes_.push_back(mode);
  return log_.size() * kIdsPerAccess;
}

std::optional<size_t> Memory::IndexOfHost(uintptr_t host) const {
  const auto next = std::ranges::upper_bound(by_base_, std::pair(host, SIZE_MAX));
  if (next == by_base_.begin()) return std::nullopt;
  const auto [base, index] = *std::prev(next);
  if (host - base > InWindow(index)->storage.size) return std::nullopt;
  return index;
}

Allocation* Memory::InWindow(size_t window) {
  if (window < allocations_.size()) return &allocations_[window];
  return window - kMaxStorages < lasting_.size() ? &lasting_[window - kMaxStorages] : nullptr;
}

const Allocation* Memory::InWindow(size_t window) const {
  return const_cast<Memory*>(this)->InWindow(window);
}

bool Memory::IsUnwritten(const Allocation& allocation, int64_t offset, int size) const {
  const auto& [storage, shadow] = allocation;
  if (!storage.fresh) return false;
  for (int64_t at = offset; at < offset + size; ++at) {
    const int64_t cell = at >> shadow.shift;
    if (storage.base[at] != fill_ || shadow.writer.At(cell) != 0 || shadow.updater.At(cell) != 0) {
      return false;
    }
  }
  return true;
}

}  // namespace kwitness::inline machine
