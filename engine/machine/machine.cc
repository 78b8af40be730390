#include "engine/machine/machine.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/core/input.h"
#include "engine/machine/arithmetic/wraps.h"

namespace kwitness::inline machine {

Grid CoordinatesIn(const Grid& shape, int64_t number) {
  if (number < shape[0]) return {number, 0, 0};
  return {number % shape[0], number / shape[0] % shape[1], number / shape[0] / shape[1]};
}

std::string NameIn(const Grid& shape, int64_t number) {
  const auto [x, y, z] = CoordinatesIn(shape, number);
  if (shape[2] > 1) return fmt::format("({}, {}, {})", x, y, z);
  return shape[1] > 1 ? fmt::format("({}, {})", x, y) : std::to_string(x);
}

Machine::Machine() : wraps_(std::make_unique<Wraps>()) {}
Machine::~Machine() = default;

void Machine::BeginCase(const CaseSettings& settings) {
  settings_ = settings;
  memory_.Reset(settings.fill);
  if (settings.huge) *wraps_ = {};
  coverage_.BeginCase();
  order_.Clear();
  overlap_ = {};
  warnings_.clear();
  work_ = 0;
  if (std::exchange(observed_, {}).narrow_adds > 0) narrow_adds_ = {};
  narrowing_lines_.clear();
  lost_wide_value_ = long_floats_became_bits = left_programs_out = false;
}

Feedback Machine::TakeFeedback() {
  Feedback feedback = coverage_.Take();
  feedback.work = work_;
  return feedback;
}

void Machine::NoteRoundings(const Rounder& rounder) {
  observed_.Merge(rounder.observed());
  narrowing_lines_.insert(rounder.narrowing_lines().begin(), rounder.narrowing_lines().end());
}

void Machine::NoteNarrowAdd(const std::byte* element) {
  observed_.narrow_adds = std::max(observed_.narrow_adds, ++narrow_adds_[element]);
}

std::vector<Finding> Machine::TakeWarnings() { return std::exchange(warnings_, {}); }

void Machine::BeginLaunch(const Grid& grid, Site& site, const char* noun) {
  coverage_.Ran(site);
  noun_ = noun;
  grid_ = grid;
  program_ = 0;
  // An interrupted holder of a lock makes every other program wait, so large grids are spared.
  constexpr int64_t kMostInterruptedPrograms = 64;
  constexpr int kMostInterruptions = 128;
  const bool interrupts = (settings_.schedule_seed & kInterruptingSchedule) != 0 &&
                          grid[0] * grid[1] * grid[2] <= kMostInterruptedPrograms;
  interruptions_left_ = interrupts ? kMostInterruptions : 0;
  order_.BeginLaunch(memory_.next_access());
  overlap_.BeginLaunch(memory_.next_access());
  race_budget_ = {};
  for (int axis = 0; axis < 3; ++axis) coverage_.HitCount(site, grid[axis], 16 * axis);
}

void Machine::BeginTurn(int64_t program) {
  order_.BeginTurn(program, memory_.next_access());
  program_ = program;
}

bool Machine::Interrupts() {
  if (interruptions_left_ == 0) return false;
  --interruptions_left_;
  return true;
}

std::string Machine::ProgramName(int64_t program) const {
  return fmt::format("{} {}", noun_, NameIn(grid_, program));
}

bool Machine::HasWarned(Kind kind, const Site& site) const {
  return std::ranges::any_of(warnings_, [&](const Finding& warning) {
    return warning.kind == kind && warning.marks[0].where == site.where;
  });
}

void Machine::Warn(Finding warning) {
  if (!HasWarned(warning.kind, Site{warning.marks[0].where})) {
    warnings_.push_back(std::move(warning));
  }
}

void Machine::ReportUse(TaintCode taint, const Site& site, findings::Use use) {
  if (settings_.huge && IsWrap(taint)) return wraps_->ReportUse(*this, taint, site, use);
  if (taint == kClean || (!IsPoison(taint) && HasWarned(Kind::kUndefinedValue, site))) return;
  if (const Finding* race = memory_.origins().RaceBehind(taint)) {
    // A spare thread may take any path. If one that matters goes astray, the results show it.
    Finding warning = *race;
    warning.warning = true;
    return Warn(std::move(warning));
  }
  Finding finding = findings::TaintedUse(ProgramAt(site), use, memory_.origins()[taint].Facts());
  if (IsPoison(taint)) throw Fault(std::move(finding));
  Warn(std::move(finding));
}

int64_t Machine::trip_limit() const {
  // Far more trips than a loop over the case's elements needs, however it is written.
  return 65536 + 64 * std::clamp<int64_t>(settings_.size, 0, int64_t{1} << 48);
}

std::byte* Machine::Registers(size_t bytes) {
  constexpr size_t kAlignment = 64;
  if (!registers_ || registers_.get_deleter().bytes < bytes + kAlignment) {
    registers_.reset();
    registers_ = AllocateZeroed(bytes + kAlignment);
  }
  auto* first = static_cast<std::byte*>(registers_.get());
  return first + (-reinterpret_cast<uintptr_t>(first) & (kAlignment - 1));
}

}  // namespace kwitness::inline machine
