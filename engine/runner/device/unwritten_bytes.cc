#include "engine/runner/device/unwritten_bytes.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/machine/memory/host_writes.h"
#include "engine/machine/trace/coverage.h"

namespace kwitness::inline device {
namespace {

// Every case pays for each byte that is followed, and for each run of them.
constexpr size_t kMostFollowedBytes = 1 << 20;
constexpr size_t kMostRuns = 1024;

bool IsAll(std::span<const std::byte> bytes, std::byte fill) {
  return bytes[0] == fill && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

}  // namespace

UnwrittenBytes::UnwrittenBytes(std::span<std::byte> storage, std::byte fill,
                               bool host_writes_integers)
    : storage_(storage),
      fill_(fill),
      // Past the bytes that are followed, a kernel's -1 goes unseen too.
      avoids_ones_(host_writes_integers || storage.size() > kMostFollowedBytes) {
  if (!storage.empty() && MayUse(fill)) runs_ = {{0, std::min(storage.size(), kMostFollowedBytes)}};
}

bool UnwrittenBytes::MayUse(std::byte fill) const {
  return !avoids_ones_ || fill != std::byte{0xFF};
}

Allocation* UnwrittenBytes::FindIn(Memory& memory) const {
  Allocation* found = memory.Locate(reinterpret_cast<uintptr_t>(storage_.data())).allocation;
  const bool is_it = found != nullptr && found->storage.base == storage_.data() &&
                     found->storage.size == storage_.size();
  return is_it ? found : nullptr;
}

void UnwrittenBytes::NoteWrites(Memory& memory) {
  const Allocation* allocation = runs_.empty() ? nullptr : FindIn(memory);
  if (allocation == nullptr) return;
  const Shadow& shadow = allocation->shadow;
  if (shadow.writer.cells() == nullptr && shadow.updater.cells() == nullptr) return;
  const auto is_written = [&](size_t cell) {
    return shadow.writer.At(cell) != 0 || shadow.updater.At(cell) != 0;
  };
  for (const auto [begin, end] : std::exchange(runs_, {})) {
    const size_t cells_end = ((end - 1) >> shadow.shift) + 1;
    for (size_t cell = begin >> shadow.shift; cell < cells_end; ++cell) {
      const size_t first = cell;
      while (cell < cells_end && !is_written(cell)) ++cell;
      if (cell == first) continue;
      runs_.push_back(
          {std::max(begin, first << shadow.shift), std::min(end, cell << shadow.shift)});
    }
  }
  if (runs_.size() > kMostRuns) runs_.erase(runs_.begin(), runs_.end() - kMostRuns);
}

void UnwrittenBytes::Resume(Memory& memory) {
  Allocation* allocation = runs_.empty() || !MayUse(memory.fill()) ? nullptr : FindIn(memory);
  if (allocation == nullptr) return;
  const auto bytes_of = [this](Run run) {
    return storage_.subspan(run.begin, run.end - run.begin);
  };
  // If host code has written some of it unseen, more of it may hold the fill on purpose.
  if (!std::ranges::all_of(runs_, [&](Run run) { return IsAll(bytes_of(run), fill_); })) {
    return runs_.clear();
  }

  static const Site kEarlierCall;
  allocation->storage.fresh = true;
  size_t written_from = 0;
  const auto note_written_until = [&](size_t end) {
    if (end == written_from) return;
    NoteHostWrite(memory, {allocation, static_cast<int64_t>(written_from)}, end - written_from,
                  kEarlierCall);
  };
  for (const Run run : runs_) {
    if (fill_ != memory.fill()) std::ranges::fill(bytes_of(run), memory.fill());
    note_written_until(run.begin);
    written_from = run.end;
  }
  note_written_until(std::min(storage_.size(), kMostFollowedBytes));
  fill_ = memory.fill();
}

}  // namespace kwitness::inline device
