#include "engine/runner/cuda_runtime/stream_races.h"

#include <algorithm>
#include <utility>

namespace kwitness::cuda {
namespace {

constexpr std::array kUses = {BufferUse::kWrite, BufferUse::kUpdate, BufferUse::kRead,
                              BufferUse::kAllocate, BufferUse::kFree};  // Writes first.
constexpr uint64_t kWorkPerStreamCell = 3;
constexpr uint64_t kWorkPerRival = 20;

size_t IndexOf(BufferUse use) { return static_cast<size_t>(use); }

}  // namespace

findings::BufferByte ByteOf(const Allocation& allocation, int64_t offset) {
  return {offset, allocation.name(), allocation.storage.name};
}

void StreamRaces::BeginKernel(Handle stream, const SourceLocation& where, KernelManner manner) {
  if (manner.may_overlap && is_kernel_ && works_.back().ticket.stream == stream &&
      !order_.HostHasWaitedFor(works_.back().ticket)) {
    machine_.overlap().AllowNext();
  }
  Begin(stream, where, "a kernel");
  is_kernel_ = true;
  works_.back().may_signal_host = manner.may_signal_host;
  polls_before_ = machine_.activity().polls;
  // Shadow memory keeps no reads of read-only tensors, and these would be races.
  if (has_rivals_ && !order_.Precedes(inputs_made_, stream)) {
    for (Allocation* input : inputs_) input->storage.read_only = false;
  }
}

Ticket StreamRaces::Begin(Handle stream, const SourceLocation& where, std::string_view name) {
  if (order_.HostHasWaitedForAll()) {
    works_.clear();
    noted_.clear();
    works_read_ = 0;
  }
  const Ticket ticket = order_.Enqueue(stream);
  is_kernel_ = false;
  has_rivals_ = !order_.AllPrecede(stream) && is_checking();
  if (has_rivals_) ReadFootprints();
  const AccessId next = machine_.memory().next_access();
  works_.push_back(
      {ticket, where, std::string(name), stream == kHostStream ? Queue::kHost : queue, next, next});
  if (!has_rivals_) return ticket;

  bytes_before_.clear();
  for (const Work* rival : Rivals()) {
    for (const auto& [allocation, footprint] : rival->footprints) {
      const Storage& storage = allocation->storage;
      if (bytes_before_.try_emplace(allocation, storage.base, storage.base + storage.size).second) {
        machine_.Spend(storage.size / 16);
      }
    }
  }
  return ticket;
}

void StreamRaces::Note(const Place& place, size_t size, BufferUse use) {
  if (place.allocation == nullptr) return;
  noted_.insert(place.allocation);
  Extend(works_.back().footprints[place.allocation][IndexOf(use)], place.offset,
         place.offset + static_cast<int64_t>(size));
}

void StreamRaces::End() {
  Work& work = works_.back();
  if (is_kernel_) work.end_access = machine_.memory().next_access();
  if (!has_rivals_) return;
  for (Allocation* input : inputs_) input->storage.read_only = true;
  ReadFootprints();
  if (is_kernel_ && machine_.activity().polls != polls_before_) FollowFlags();
  std::vector<Work*> rivals = Rivals();
  // For a free, the last use says more than the allocation does.
  if (work.queue == Queue::kHost) std::ranges::reverse(rivals);
  for (Work* rival : rivals) {
    for (const auto& [allocation, footprint] : work.footprints) {
      if (!rival->footprints.contains(allocation)) continue;
      for (const BufferUse now : kUses) {
        for (const BufferUse then : kUses) {
          if (now != then || now == BufferUse::kWrite) Compare(*rival, then, now, *allocation);
        }
      }
    }
  }
}

void StreamRaces::UseWhole(Handle stream, const Actor& call, Allocation* allocation,
                           BufferUse use) {
  if (allocation == nullptr) return;
  Begin(stream, call.where, call.name);
  Note({allocation, 0}, allocation->storage.size, use);
  End();
  if (use != BufferUse::kFree) return;
  // Another buffer may take its place.
  machine_.Spend(works_.size());
  for (Work& work : works_) work.footprints.erase(allocation);
}

void StreamRaces::CallerUses(Handle stream, const std::vector<Allocation*>& tensors,
                             BufferUse use) {
  const Ticket ticket = Begin(stream, {}, "the caller");
  works_.back().queue = Queue::kCaller;
  for (Allocation* tensor : tensors) {
    Note({tensor, 0}, tensor->storage.size, use);
    if (!tensor->storage.read_only) continue;
    inputs_.push_back(tensor);
    inputs_made_ = ticket;
  }
  End();
}

std::vector<PendingUse> StreamRaces::PendingUses(const Allocation& allocation) {
  ReadFootprints();
  std::vector<PendingUse> uses;
  for (const Work& work : works_) {
    const auto footprint = work.footprints.find(&allocation);
    if (footprint == work.footprints.end() || order_.HostHasWaitedFor(work.ticket)) continue;
    for (const BufferUse use : kUses) {
      for (const Span& span : footprint->second[IndexOf(use)]) {
        uses.push_back({work.As(use), work.ticket, span.begin, span.end,
                        use == BufferUse::kUpdate && work.may_signal_host});
      }
    }
  }
  machine_.Spend((works_.size() + 4 * uses.size()) * kWorkPerRival);
  return uses;
}

void StreamRaces::Extend(Spans& spans, int64_t begin, int64_t end) {
  if (!spans.empty() && spans.back().end == begin) {
    spans.back().end = end;
  } else {
    spans.push_back({begin, end});
  }
}

// Shadow memory keeps only the last access to each cell. That is enough: the kernels that have not
// been read yet ran in order, so whatever races with an earlier access races with the last too.
void StreamRaces::ReadFootprints() {
  const auto unread = std::span(works_).subspan(works_read_);
  const auto kernel = std::ranges::find_if(
      unread, [](const Work& work) { return work.end_access != work.first_access; });
  if (kernel != unread.end()) {
    for (const Allocation* allocation : machine_.memory().LiveAllocations()) {
      ReadFootprints(*allocation, kernel->first_access);
    }
  }
  works_read_ = works_.size();
}

void StreamRaces::ReadFootprints(const Allocation& allocation, AccessId first) {
  const Shadow& shadow = allocation.shadow;
  machine_.Spend(shadow.cell_count * kWorkPerStreamCell);
  for (const auto& [plane, use] :
       {std::pair(&shadow.reader, BufferUse::kRead), std::pair(&shadow.writer, BufferUse::kWrite),
        std::pair(&shadow.updater, BufferUse::kUpdate)}) {
    const AccessId* ids = plane->cells();
    const Work* work = nullptr;
    Spans* spans = nullptr;
    for (int64_t cell = 0; ids != nullptr && std::cmp_less(cell, shadow.cell_count); ++cell) {
      const AccessId id = ids[cell];
      if (id < first) continue;
      if (work == nullptr || id < work->first_access || id >= work->end_access) {
        Work& owner = *std::prev(std::ranges::upper_bound(works_, id, {}, &Work::first_access));
        if (id >= owner.end_access) continue;  // A copy has said for itself what it touched.
        work = &owner;
        spans = &owner.footprints[&allocation][IndexOf(use)];
      }
      // A load that an atomic then puts right, as before atomicCAS.
      const AccessId update = shadow.updater.At(cell);
      if (use == BufferUse::kRead && update >= work->first_access) continue;
      Extend(*spans, cell << shadow.shift, (cell + 1) << shadow.shift);
    }
  }
}

// A kernel that spins may be waiting for a flag or a lock of any kernel that made an atomic write.
void StreamRaces::FollowFlags() {
  const auto updates = [](const auto& entry) {
    return !entry.second[IndexOf(BufferUse::kUpdate)].empty();
  };
  for (const Work* rival : Rivals()) {
    if (std::ranges::any_of(rival->footprints, updates)) {
      order_.WaitForStream(works_.back().ticket.stream, rival->ticket.stream);
    }
  }
}

void StreamRaces::Compare(Work& earlier, BufferUse then, BufferUse now,
                          const Allocation& allocation) {
  Work& work = works_.back();
  Spans& theirs = earlier.footprints[&allocation][IndexOf(then)];
  Spans& ours = work.footprints[&allocation][IndexOf(now)];
  machine_.Spend(theirs.size() + ours.size());
  for (auto a = theirs.begin(), b = ours.begin(); a != theirs.end() && b != ours.end();
       a->end < b->end ? ++a : ++b) {
    const int64_t end = std::min(a->end, b->end);
    int64_t byte = std::max(a->begin, b->begin);
    if (byte >= end || (now == BufferUse::kRead && a->is_repeated)) continue;
    if (now == BufferUse::kWrite && (then == BufferUse::kRead || then == BufferUse::kWrite)) {
      byte = FirstChange(allocation, byte, end);
      if (byte == end && then == BufferUse::kWrite) a->is_repeated = b->is_repeated = true;
      if (byte == end) continue;
    }
    conflict = {
        {const_cast<Allocation*>(&allocation), byte}, work.AsSide(now), earlier.AsSide(then)};
    throw Fault(findings::RaceOfStreams(work.As(now), earlier.As(then), ByteOf(allocation, byte)));
  }
}

// Gives `end` if the newest work has changed nothing.
int64_t StreamRaces::FirstChange(const Allocation& allocation, int64_t begin, int64_t end) const {
  const std::byte* bytes = allocation.storage.base;
  const std::byte* before = bytes_before_.at(&allocation).data();
  return std::mismatch(bytes + begin, bytes + end, before + begin).first - bytes;
}

std::vector<StreamRaces::Work*> StreamRaces::Rivals() {
  machine_.Spend(works_.size() * kWorkPerRival);
  std::vector<Work*> rivals;
  for (Work& work : works_) {
    if (!order_.Precedes(work.ticket, works_.back().ticket.stream)) rivals.push_back(&work);
  }
  return rivals;
}

}  // namespace kwitness::cuda
