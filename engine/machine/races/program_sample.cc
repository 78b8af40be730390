#include "engine/machine/races/program_sample.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/core/hash.h"
#include "engine/machine/arithmetic/wraps.h"
#include "engine/machine/memory/wide_memory.h"

namespace kwitness::inline machine {
namespace {

int64_t NumberIn(const Grid& grid, const Grid& id) {
  return (id[2] * grid[1] + id[1]) * grid[0] + id[0];
}

}  // namespace

// The last comes first, since the budget may run out. Kernels may treat it specially, so the one
// before it runs too.
FarPrograms::FarPrograms(Machine& machine) : machine_(machine) {
  if (Extents* extents = ExtentsOf(machine)) extents->BeginLaunch();
  const auto [nx, ny, nz] = machine.grid();
  for (const int64_t z : {nz - 1, int64_t{0}}) {
    for (const int64_t y : {ny - 1, int64_t{0}}) {
      for (const int64_t x : {nx - 1, int64_t{0}, std::max<int64_t>(nx - 2, 0)}) Queue({x, y, z});
    }
  }
  Queue({nx / 2, ny - 1, nz - 1});
  Queue({nx - 1, ny / 2, nz - 1});
  Queue({nx - 1, ny - 1, nz / 2});
  Queue({nx / 2, ny / 2, nz / 2});
}

void FarPrograms::Queue(const Grid& id) {
  const int64_t program = NumberIn(machine_.grid(), id);
  if (taken_.insert(program).second) queued_.push_back(program);
}

std::optional<int64_t> FarPrograms::Next() {
  const Machine::Activity& now = machine_.activity();
  if (running_ && (now.changes != before_.changes || now.polls != before_.polls))
    busy_.insert(*running_);
  before_ = now;
  if (Extents* extents = ExtentsOf(machine_); extents != nullptr && queued_.empty()) {
    const std::optional<int64_t> next = extents->NextProgram(taken_);
    if (next) taken_.insert(*next);
    return next;
  }
  if (queued_.empty()) return running_ = Bisect();
  running_ = queued_.front();
  queued_.pop_front();
  return running_;
}

// Goes from the furthest busy program along each axis in turn, half way to the next idle one.
std::optional<int64_t> FarPrograms::Bisect() {
  const Grid& grid = machine_.grid();
  for (; axis_ < 3 && !busy_.empty(); ++axis_) {
    const int64_t furthest = *busy_.rbegin();
    Grid id = machine_.ProgramId(furthest);
    int64_t idle = grid[axis_];
    for (const int64_t program : taken_) {
      Grid other = machine_.ProgramId(program);
      const int64_t place = std::exchange(other[axis_], id[axis_]);
      if (other == id && place > id[axis_]) idle = std::min(idle, place);
    }
    if (idle - id[axis_] < 2) continue;
    id[axis_] += (idle - id[axis_]) / 2;
    return *taken_.insert(NumberIn(grid, id)).first;
  }
  return std::nullopt;
}

ProgramSample::ProgramSample(Machine& machine)
    : machine_(machine),
      count_(machine.grid()[0] * machine.grid()[1] * machine.grid()[2]),
      first_work_(machine.work()),
      first_access_(machine.memory().next_access()) {}

std::optional<int64_t> ProgramSample::Next() {
  if (has_ended_) return std::nullopt;
  if (!takes_all_ && HasEnough()) {
    has_ended_ = true;
    BlankUnwritten();
    return std::nullopt;
  }
  if (takes_all_) {
    while (taken_.contains(next_)) ++next_;
    return next_ < count_ ? std::optional(next_++) : std::nullopt;
  }
  const size_t taken = taken_.size();
  const uint32_t seed = machine_.settings().schedule_seed;
  int64_t program = taken == 0 ? count_ - 1 : taken == 1 ? 0 : Mix(seed, taken) % count_;
  while (!taken_.insert(program).second) program = (program + 1) % count_;
  return program;
}

// May instead decide to take all.
bool ProgramSample::HasEnough() {
  constexpr int64_t kFewest = 4;
  constexpr int64_t kMost = 256;
  constexpr double kShareOfSample = 0.125;
  const auto allowed = static_cast<double>(machine_.settings().launch_work.value());
  const auto spent = static_cast<double>(machine_.work() - first_work_);
  const int64_t taken = std::ssize(taken_);
  takes_all_ = taken == count_ || (taken >= kFewest && spent / taken * count_ <= allowed);
  if (takes_all_) return false;
  return taken == kMost || spent >= (taken < kFewest ? 1 : kShareOfSample) * allowed;
}

// In each storage that the sample wrote, only what it stored is sure. The other programs might have
// written the rest, and might have added to whatever it updated.
void ProgramSample::BlankUnwritten() {
  machine_.left_programs_out = true;
  const auto fill = static_cast<int>(machine_.memory().fill());
  // Or a wide run would take the fill for a value that was already rounded. A NaN never is one.
  const bool needs_residues = machine_.settings().arithmetic.keeps_wide_values() && fill != 0xFF;
  for (const Allocation* allocation : machine_.memory().LiveAllocations()) {
    const auto& [storage, shadow] = *allocation;
    const auto is_new = [&](const Plane<AccessId>& accesses, size_t cell) {
      return accesses.At(cell) >= first_access_;
    };
    size_t cell = 0;
    while (!storage.read_only && cell < shadow.cell_count && !is_new(shadow.writer, cell) &&
           !is_new(shadow.updater, cell)) {
      ++cell;
    }
    if (storage.read_only || cell == shadow.cell_count) continue;
    machine_.Spend(shadow.cell_count * 2);
    const auto blank = [&](size_t from, size_t to) {
      const size_t end = std::min(to << shadow.shift, storage.size);
      const size_t start = from << shadow.shift;
      if (start >= end) return;
      std::memset(storage.base + start, fill, end - start);
      if (needs_residues)
        MarkExact(PlaceOfHost(machine_.memory(), storage.base + start), end - start);
    };
    size_t unsure = 0;
    for (; cell < shadow.cell_count; ++cell) {
      if (!is_new(shadow.writer, cell) || is_new(shadow.updater, cell)) continue;
      blank(unsure, cell);
      unsure = cell + 1;
    }
    blank(unsure, shadow.cell_count);
  }
}

}  // namespace kwitness::inline machine
