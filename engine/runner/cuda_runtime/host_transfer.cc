// Copies and fills, checked as a kernel's accesses are.

#include <cstring>

#include "engine/core/errors.h"
#include "engine/core/findings/accesses.h"
#include "engine/machine/arithmetic/wraps.h"
#include "engine/machine/memory/host_writes.h"
#include "engine/machine/memory/wide_memory.h"
#include "engine/runner/cuda_runtime/host_overflow.h"
#include "engine/runner/cuda_runtime/runtime.h"

namespace kwitness::cuda {
namespace {

constexpr uint64_t kBytesPerStep = 4;

bool IsUnbacked(const Place& place) {
  return place.allocation != nullptr && place.allocation->storage.unbacked;
}

std::byte* BytesAt(const Place& place, Address address) {
  if (place.allocation == nullptr) return reinterpret_cast<std::byte*>(address);
  return place.allocation->storage.base + place.offset;
}

class HostTransfer {
 public:
  HostTransfer(Runtime& runtime, const Transfer& transfer, Site& site, Handle stream);

  // All throw Fault.
  void Copy(Address to, Address from, size_t size, Direction direction);
  void Set(Address to, uint32_t value, size_t value_size, size_t size);
  void Finish();

 private:
  enum class HostWaits : uint8_t { kNever, kForEarlierWork, kForThis };

  // A place with no allocation is plain host memory.
  Place Check(Address address, size_t size, bool writes, bool must_be_device);
  HostWaits WaitOfCopy(const Place& target, const Place& source) const;
  bool IsOnDevice(const Place& place) const;

  Runtime& runtime_;
  const char* function_;
  Site& site_;
  bool is_synchronous_;
  Handle stream_;
  StreamOrder::Clock earlier_work_;
  HostWaits host_waits_ = HostWaits::kNever;
};

HostTransfer::HostTransfer(Runtime& runtime, const Transfer& transfer, Site& site, Handle stream)
    : runtime_(runtime),
      function_(transfer.function),
      site_(site),
      is_synchronous_(transfer.is_synchronous),
      stream_(stream) {
  if (is_synchronous_) earlier_work_ = runtime.streams->order.EndOf(stream);
  runtime.streams->races.Begin(stream, site.where, function_);
  runtime.device.machine().coverage().Ran(site);
}

void HostTransfer::Copy(Address to, Address from, size_t size, Direction direction) {
  const bool on_device = direction == Direction::kDeviceToDevice;
  const Place source = Check(from, size, false, on_device || direction == Direction::kDeviceToHost);
  const Place target = Check(to, size, true, on_device || direction == Direction::kHostToDevice);
  host_waits_ = WaitOfCopy(target, source);
  Extents* extents = ExtentsOf(runtime_.device.machine());
  if (extents != nullptr) {
    extents->NoteCall(source, size, Intent::kRead, site_);
    extents->NoteCall(target, size, Intent::kWrite, site_);
    extents->host_has_read |= IsOnDevice(source) && !IsOnDevice(target);
  }
  if (IsUnbacked(target)) return;
  if (IsUnbacked(source)) {
    if (extents == nullptr) throw TooCostly("the launcher copies from a huge tensor");
    std::memset(BytesAt(target, to), 0, size);
    return;
  }
  runtime_.device.Spend(size / kBytesPerStep);
  if (runtime_.watch && source.allocation != nullptr) {
    runtime_.watch->BeforeCopy(source, size, IsOnDevice(source) && !IsOnDevice(target));
  }
  if (source.allocation != nullptr && target.allocation != nullptr) {
    return CopyOnDevice(runtime_.device.memory(), target, source, size, site_);
  }
  if (source.allocation != nullptr) RequireExact(runtime_.device.machine(), source, size);
  std::memmove(BytesAt(target, to), BytesAt(source, from), size);
  if (target.allocation != nullptr) NoteHostWrite(runtime_.device.memory(), target, size, site_);
}

void HostTransfer::Set(Address to, uint32_t value, size_t value_size, size_t size) {
  const Place target = Check(to, size, true, true);
  if (is_synchronous_ && !IsOnDevice(target)) host_waits_ = HostWaits::kForThis;
  // It is a write, but does not make up for what a kernel leaves out.
  if (Extents* extents = ExtentsOf(runtime_.device.machine()))
    extents->NoteCall(target, 0, Intent::kWrite, site_);
  if (IsUnbacked(target)) return;
  runtime_.device.Spend(size / kBytesPerStep);
  std::byte* bytes = BytesAt(target, to);
  if (value_size == 1) {
    std::memset(bytes, static_cast<int>(value), size);
  } else {
    for (size_t at = 0; at < size; at += value_size) std::memcpy(bytes + at, &value, value_size);
  }
  NoteHostWrite(runtime_.device.memory(), target, size, site_);
}

void HostTransfer::Finish() {
  runtime_.streams->races.End();
  if (runtime_.streams->races.queue == Queue::kGraph) return;
  StreamOrder& order = runtime_.streams->order;
  if (host_waits_ == HostWaits::kForEarlierWork) order.HostWaitsFor(earlier_work_);
  if (host_waits_ == HostWaits::kForThis) order.HostWaitsForStream(stream_);
}

// When a copy returns is set out in "API synchronization behavior", in the runtime's reference.
HostTransfer::HostWaits HostTransfer::WaitOfCopy(const Place& target, const Place& source) const {
  // Pageable memory is staged before the call returns, but may not have reached the device.
  if (is_synchronous_ && source.allocation == nullptr && IsOnDevice(target))
    return HostWaits::kForEarlierWork;
  const int on_device = IsOnDevice(target) + IsOnDevice(source);
  const bool waits = target.allocation == nullptr || on_device < (is_synchronous_ ? 2 : 1);
  return waits ? HostWaits::kForThis : HostWaits::kNever;
}

bool HostTransfer::IsOnDevice(const Place& place) const {
  return place.allocation != nullptr &&
         runtime_.heap.SpaceOf(reinterpret_cast<Address>(place.allocation->storage.base)) ==
             Space::kDevice;
}

Place HostTransfer::Check(Address address, size_t size, bool writes, bool must_be_device) {
  const auto access = [&](const Allocation* allocation = nullptr) {
    findings::Access facts = {{function_, site_.where}, writes};
    if (allocation != nullptr)
      facts = {facts.by, writes, allocation->name(), allocation->storage.name};
    return facts;
  };
  if (runtime_.device.machine().settings().huge) RequirePositiveSize(size, site_.where);
  if (address == 0) throw Fault(findings::CopyThroughNull(access()));
  const Place place = runtime_.device.memory().Locate(address);
  // Host memory may begin just where a registered range ends.
  if (place.allocation == nullptr ||
      (!must_be_device && !place.Holds(1) && runtime_.device.memory().ToHost(address) == address)) {
    if (!must_be_device) return {};
    throw Fault(findings::CopyOfHostPointer(access()));
  }
  const Storage& storage = place.allocation->storage;
  if (storage.freed_at) {
    throw Fault(findings::CopyAfterFree(access(place.allocation), *storage.freed_at));
  }
  if (!place.Holds(0) || size > storage.size - place.offset) {
    throw Fault(
        findings::CopyOutOfBounds(access(place.allocation), size, place.offset, storage.size));
  }
  // A __constant__ variable is read-only too, but only to kernels.
  if (writes && storage.read_only && storage.elements) {
    throw Fault(findings::CopyToInput(access(place.allocation)));
  }
  runtime_.streams->races.Note(place, size, writes ? BufferUse::kWrite : BufferUse::kRead);
  return place;
}

// Calls move_row(HostTransfer&, row) for each row, whenever the operation runs.
Operation RowByRow(Runtime& runtime, Operation::Type type, const Transfer& transfer,
                   size_t least_pitch, auto move_row) {
  Site* site =
      &runtime.device.machine().coverage().SiteAt(runtime.host.Caller(), transfer.function);
  if (transfer.height > 1 && transfer.width > least_pitch) {
    throw Fault(findings::RowsWiderThanPitch({transfer.function, site->where}, transfer.width,
                                             least_pitch));
  }
  return {type, [=](Runtime& now, Handle stream) {
            HostTransfer mover(now, transfer, *site, stream);
            for (size_t row = 0; transfer.width > 0 && row < transfer.height; ++row)
              move_row(mover, row);
            mover.Finish();
          }};
}

}  // namespace

Operation CopyOf(Runtime& runtime, const Transfer& transfer, Rows from, Direction direction) {
  const Rows to = transfer.to;
  return RowByRow(runtime, Operation::Type::kCopy, transfer, std::min(to.pitch, from.pitch),
                  [=](HostTransfer& mover, size_t row) {
                    mover.Copy(to.first + row * to.pitch, from.first + row * from.pitch,
                               transfer.width, direction);
                  });
}

Operation FillOf(Runtime& runtime, const Transfer& transfer, uint32_t value, size_t value_size) {
  const Rows to = transfer.to;
  return RowByRow(runtime, Operation::Type::kFill, transfer, to.pitch,
                  [=](HostTransfer& mover, size_t row) {
                    mover.Set(to.first + row * to.pitch, value, value_size, transfer.width);
                  });
}

}  // namespace kwitness::cuda
