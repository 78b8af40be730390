#include "engine/runner/device/kept_launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "engine/core/append.h"
#include "engine/core/findings/watched.h"

namespace kwitness::inline device {
namespace {

// Every launch pays for its copies, also one that touches a corner of a large cache.
constexpr size_t kMostCopiedBytes = size_t{4} << 20;
constexpr size_t kMostSpelledBytes = size_t{32} << 20;
constexpr size_t kMostPointerTableBytes = size_t{1} << 20;
constexpr size_t kMostUnwrittenRanges = size_t{1} << 16;

// Whether the element at `offset` of `bytes` held no data before the access `first`.
bool HeldNoData(const Allocation& allocation, std::span<const std::byte> bytes, size_t offset,
                int width, std::byte fill, AccessId first) {
  const auto& [storage, shadow] = allocation;
  const size_t cell = offset >> shadow.shift;
  const AccessId last = std::max(shadow.writer.At(cell), shadow.updater.At(cell));
  if (last < first && IsPoison(shadow.taint.At(cell))) {
    return std::memcmp(shadow.tainted_bytes.cells() + offset, &bytes[offset], width) == 0;
  }
  return storage.fresh && (last == 0 || last >= first) && bytes[offset] == fill &&
         std::ranges::count(bytes.subspan(offset, width), fill) == width;
}

std::vector<ByteRange> RangesWithNoData(const Allocation& allocation,
                                        std::span<const std::byte> bytes, int width, std::byte fill,
                                        AccessId first) {
  std::vector<ByteRange> ranges;
  if (!allocation.storage.fresh && allocation.shadow.tainted_bytes.cells() == nullptr) return {};
  for (int64_t at = 0; at < std::ssize(bytes); at += width) {
    if (!HeldNoData(allocation, bytes, at, width, fill, first)) continue;
    if (ranges.empty() || ranges.back().end != at) {
      if (ranges.size() == kMostUnwrittenRanges) break;
      ranges.push_back({at, at});
    }
    ranges.back().end += width;
  }
  return ranges;
}

std::string NameOfBufferAt(Memory& memory, const std::vector<LaunchBuffer>& buffers,
                           Address address) {
  const Allocation* wanted = memory.Locate(address).allocation;
  for (const LaunchBuffer& buffer : buffers) {
    if (memory.Locate(buffer.address).allocation == wanted) return buffer.name;
  }
  return "";
}

// Takes the addresses out of `values`, and lists the storages that they are in as buffers.
void ExtractPointers(Memory& memory, const std::string& name, Tensor& values,
                     std::vector<LaunchBuffer>& buffers, std::vector<HeldPointer>& pointers) {
  const bool may_hold_pointers =
      values.type == DType::kI64 || values.type == DType::kU64 || values.type == DType::kU8;
  if (!may_hold_pointers || values.bytes.size() > kMostPointerTableBytes) return;
  for (size_t at = 0; at + sizeof(Address) <= values.bytes.size(); at += sizeof(Address)) {
    Address address = 0;
    std::memcpy(&address, &values.bytes[at], sizeof address);
    const Place place = memory.Locate(address);
    if (!place.Holds(0) || place.allocation->storage.base == nullptr) continue;
    std::string target = NameOfBufferAt(memory, buffers, address);
    if (target.empty()) {
      target = fmt::format("{}_at_{}", name, at / sizeof(Address));
      buffers.push_back({target, address});
    }
    pointers.push_back({name, static_cast<int64_t>(at), target, place.offset});
    std::memset(&values.bytes[at], 0, sizeof address);
  }
}

// The offset of a byte that is in none of the views, and that a store has written since `first`.
std::optional<int64_t> FindStrayWrite(const Allocation& allocation,
                                      const std::vector<MemoryView>& views, AccessId first) {
  const auto& [storage, shadow] = allocation;
  if (shadow.writer.cells() == nullptr) return std::nullopt;
  std::vector<uint8_t> is_viewed(storage.size);
  for (const MemoryView& view : views) {
    uint8_t* origin = is_viewed.data() + (view.first - allocation.storage.base);
    const int width = view.element_size;
    ForEachRow(view.shape, view.strides, 0, [&](int64_t position, int64_t count, int64_t stride) {
      if (stride == 1) return void(std::memset(origin + position * width, 1, count * width));
      for (int64_t i = 0; i < count; ++i)
        std::memset(origin + (position + i * stride) * width, 1, width);
    });
  }
  const AccessId* writers = shadow.writer.cells();
  for (size_t cell = 0; cell < shadow.cell_count; ++cell) {
    if (writers[cell] >= first && is_viewed[cell << shadow.shift] == 0) return cell << shadow.shift;
  }
  return std::nullopt;
}

std::span<const std::byte> BytesOf(const Allocation* allocation) {
  if (allocation == nullptr || allocation->storage.unbacked) return {};
  return {allocation->storage.base, allocation->storage.size};
}

}  // namespace

KeptLaunch::KeptLaunch(Memory& memory, WatchedLaunch watched)
    : memory_(memory), watched_(std::move(watched)), first_access_(memory.next_access()) {
  for (const LaunchBuffer& buffer : watched_.buffers) {
    const std::span<const std::byte> bytes = BytesOf(memory.Locate(buffer.address).allocation);
    size_ += std::ssize(bytes) / SizeOf(buffer.type);
    copies_.emplace_back();
    if (bytes.size() <= kMostCopiedBytes) copies_.back().emplace(bytes.begin(), bytes.end());
  }
  for (const Argument& scalar : watched_.scalars) {
    if (const auto* integer = std::get_if<int64_t>(&scalar.value)) {
      size_ += std::abs(std::clamp<int64_t>(*integer, -INT32_MAX, INT32_MAX));
    }
  }
}

size_t KeptLaunch::kept_bytes() const {
  constexpr size_t kDescriptionBytes = 4096;
  size_t total = kDescriptionBytes;
  for (const std::optional<Bytes>& copy : copies_) total += copy ? copy->size() : 0;
  return total;
}

std::string KeptLaunch::BufferAt(Address address) const {
  return NameOfBufferAt(memory_, watched_.buffers, address);
}

std::optional<Finding> KeptLaunch::FindWriteOutsideViews() const {
  for (size_t i = 0; i < copies_.size(); ++i) {
    const LaunchBuffer& buffer = watched_.buffers[i];
    const Allocation* allocation = memory_.Locate(buffer.address).allocation;
    if (buffer.views.empty() || !copies_[i] || allocation == nullptr) continue;
    if (const auto offset = FindStrayWrite(*allocation, buffer.views, first_access_)) {
      const Mark store = memory_.LastWriter(allocation->storage.base + *offset).value();
      return findings::WriteOutsideView(store.where, watched_.launch.where, buffer.name,
                                        *offset / SizeOf(buffer.type));
    }
  }
  return std::nullopt;
}

Input KeptLaunch::ToInput() const {
  Input input;
  SavedLaunch& launch = input.launch.emplace(watched_.launch);
  std::vector<LaunchBuffer> buffers = watched_.buffers;
  // The list grows on the way.
  for (size_t i = 0; i < buffers.size(); ++i) {
    auto [name, address, type, shape, views] = buffers[i];
    const Allocation* allocation = memory_.Locate(address).allocation;
    std::span<const std::byte> bytes = BytesOf(allocation);
    if (i < copies_.size() && copies_[i]) bytes = *copies_[i];
    if (bytes.size() % SizeOf(type) != 0) type = DType::kU8;
    const int width = SizeOf(type);
    const int64_t count = std::ssize(bytes) / width;
    if (ElementCount(shape) != count) shape = {count};

    std::vector<ByteRange> unwritten;
    if (allocation != nullptr) {
      unwritten = RangesWithNoData(*allocation, bytes, width, memory_.fill(), first_access_);
    }
    Tensor values = {type, shape};
    if (bytes.size() > kMostSpelledBytes) {
      launch.uniform[name] = count;
      values = {type, {1}, {bytes.begin(), bytes.begin() + width}};
      if (IsFloat(type)) values.Set(0, 1.0);
    } else {
      values.bytes.assign(bytes.begin(), bytes.end());
      for (const auto& [begin, end] : unwritten) std::memset(&values.bytes[begin], 0, end - begin);
      ExtractPointers(memory_, name, values, buffers, launch.pointers);
    }
    if (!unwritten.empty()) launch.unwritten[name] = std::move(unwritten);
    const Placement placement = Placement::Dense(values.shape);
    input.arguments.push_back({name, TensorArgument{std::move(values), placement}});
  }
  Append(input.arguments, watched_.scalars);
  return input;
}

}  // namespace kwitness::inline device
