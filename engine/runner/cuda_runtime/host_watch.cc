#include "engine/runner/cuda_runtime/host_watch.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace kwitness::cuda {
namespace {

constexpr uint64_t kWorkPerClosing = 2000;  // Two system calls.

size_t PageBytesOf(const Storage& storage) {
  const size_t page = getpagesize();
  return (storage.size + page - 1) / page * page;
}

void Protect(const Storage& storage, int access) {
  mprotect(storage.base, PageBytesOf(storage), access);
}

bool IsWritten(const PendingUse& use) { return use.work.use != BufferUse::kRead; }

}  // namespace

void HostWatch::Arm(const Heap& heap, bool handles_page_faults) {
  if (order_.HostHasWaitedForAll() || !races_.is_checking()) return;
  for (const auto& [allocation, owns_pages] : heap.host_buffers()) {
    if (!races_.MayHaveUsed(*allocation)) continue;
    if (owns_pages && handles_page_faults && MayClose(*allocation)) {
      machine_.Spend(kWorkPerClosing);
      Protect(closed_.emplace_back(allocation)->storage, PROT_NONE);
    } else {
      Open(*allocation, races_.PendingUses(*allocation));
    }
  }
}

// A system call that is given a closed page fails, and whole programs read files into pinned
// memory.
bool HostWatch::MayClose(const Allocation& allocation) {
  return !machine_.settings().launch_work ||
         std::ranges::any_of(races_.PendingUses(allocation), IsWritten);
}

bool HostWatch::OpenAt(const std::byte* address, const SourceLocation& where) {
  const auto closed = std::ranges::find_if(closed_, [&](const Allocation* one) {
    return address >= one->storage.base && address < one->storage.base + PageBytesOf(one->storage);
  });
  if (closed == closed_.end()) return false;
  const Allocation& allocation = **closed;
  closed_.erase(closed);
  Protect(allocation.storage, PROT_READ | PROT_WRITE);

  std::vector<PendingUse> uses = races_.PendingUses(allocation);
  const int64_t offset = address - allocation.storage.base;
  const auto rival = std::ranges::find_if(uses, [&](const PendingUse& use) {
    return IsWritten(use) && use.begin <= offset && offset < use.end;
  });
  if (rival == uses.end() || rival->may_be_flag) {
    Open(allocation, std::move(uses));
  } else if (!race_) {
    race_ = findings::HostUsesTooEarly(where, rival->work, ByteOf(allocation, offset));
  }
  return true;
}

void HostWatch::Open(const Allocation& allocation, std::vector<PendingUse> uses) {
  // From now on the host may poll a flag unseen, which tells it as much as a wait does.
  for (const PendingUse& use : uses) {
    if (use.may_be_flag) order_.HostWaitsForStream(use.ticket.stream);
  }
  if (std::ranges::any_of(uses, &PendingUse::may_be_flag)) {
    for (const OpenBuffer& earlier : std::exchange(open_, {})) {
      Close(earlier);
      Open(*earlier.allocation, races_.PendingUses(*earlier.allocation));
    }
    uses = races_.PendingUses(allocation);
  }
  if (uses.empty()) return;

  const int64_t first = std::ranges::min_element(uses, {}, &PendingUse::begin)->begin;
  const int64_t end = std::ranges::max_element(uses, {}, &PendingUse::end)->end;
  const std::byte* bytes = allocation.storage.base;
  const OpenBuffer& buffer = open_.emplace_back(
      OpenBuffer{&allocation, std::move(uses), first, {bytes + first, bytes + end}});
  machine_.Spend((end - first) / 16);
  for (const PendingUse& use : buffer.uses) {
    machine_.Spend(use.end - use.begin);
    if (!IsWritten(use)) continue;
    for (int64_t at = use.begin; at < use.end; ++at) buffer.at(at) = ~buffer.truth(at);
  }
}

void HostWatch::Close(const OpenBuffer& buffer) {
  FindChange(buffer, /*in_written=*/true);
  for (const PendingUse& use : buffer.uses) {
    if (!IsWritten(use)) continue;
    for (int64_t at = use.begin; at < use.end; ++at) buffer.at(at) = buffer.truth(at);
  }
  FindChange(buffer, /*in_written=*/false);
}

void HostWatch::FindChange(const OpenBuffer& buffer, bool in_written) {
  for (const PendingUse& use : buffer.uses) {
    if (IsWritten(use) != in_written || order_.HostHasWaitedFor(use.ticket)) continue;
    for (int64_t at = use.begin; at < use.end && !race_; ++at) {
      if (buffer.at(at) == (in_written ? ~buffer.truth(at) : buffer.truth(at))) continue;
      race_ = findings::HostChangesTooEarly(use.work, ByteOf(*buffer.allocation, at));
    }
  }
}

std::optional<Finding> HostWatch::Disarm() {
  for (const Allocation* allocation : closed_) Protect(allocation->storage, PROT_READ | PROT_WRITE);
  for (const OpenBuffer& buffer : open_) Close(buffer);
  closed_.clear();
  open_.clear();
  return std::exchange(race_, std::nullopt);
}

}  // namespace kwitness::cuda
