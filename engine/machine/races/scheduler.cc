#include "engine/machine/races/scheduler.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/core/errors.h"
#include "engine/core/findings/control.h"
#include "engine/core/findings/launches.h"
#include "engine/core/hash.h"
#include "engine/core/input.h"

namespace kwitness::inline machine {

Scheduler::Scheduler(Machine& machine, int64_t resident)
    : machine_(machine),
      count_(machine.grid()[0] * machine.grid()[1] * machine.grid()[2]),
      resident_(std::max<int64_t>(resident, 1)),
      first_wave_(std::min(count_, resident_)) {
  if (machine.settings().huge) {
    far_.emplace(machine);
    return;
  }
  if (count_ > INT32_MAX) throw TooCostly("the grid has too many programs");
  machine.turns.clear();
  if (!machine.settings().programs.empty()) return;
  if (machine.settings().launch_work) sample_.emplace(machine);
  const uint32_t seed = machine.settings().schedule_seed & ~kInterruptingSchedule;
  if (seed == 0) return;
  // Last to first flips every pair of programs, so it gets a fair share of the seeds.
  if (seed % 4 == 1) {
    next_ = step_ = first_wave_ - 1;
    return;
  }
  next_ = static_cast<int64_t>(Mix(seed, 0) % first_wave_);
  step_ = static_cast<int64_t>(Mix(seed, 1) % first_wave_);
  while (std::gcd(step_, first_wave_) != 1) ++step_;
}

// One that has waited may need any of the others.
std::optional<int64_t> Scheduler::NextListed() {
  const std::vector<int64_t>& listed = machine_.settings().programs;
  if (started_ < std::ssize(listed)) return listed[started_];
  if (!has_waited_) return std::nullopt;
  while (std::ranges::count(listed, next_) > 0) ++next_;
  return next_++;
}

std::optional<int64_t> Scheduler::NextToStart() {
  if (far_) return far_->Next();
  if (started_ == count_ || std::ssize(waiting_) >= resident_) return std::nullopt;
  if (!machine_.settings().programs.empty()) return NextListed();
  if (sample_) return sample_->Next();
  if (started_ >= first_wave_) return started_;
  return std::exchange(next_, (next_ + step_) % first_wave_);
}

std::optional<Scheduler::Turn> Scheduler::Next() {
  if (const std::optional<int64_t> program = NextToStart()) {
    ++started_;
    if (machine_.settings().lists_turns) machine_.turns.push_back(*program);
    machine_.BeginTurn(*program);
    return Turn{*program, false};
  }
  if (waiting_.empty()) return std::nullopt;
  auto waiter = waiting_.upper_bound(last_resumed_);
  for (size_t asked = 0; asked < waiting_.size(); ++asked, ++waiter) {
    if (waiter == waiting_.end()) waiter = waiting_.begin();
    if (waiter->second.stuck_at == machine_.activity().changes) continue;
    last_resumed_ = waiter->first;
    waiting_.erase(waiter);
    machine_.BeginTurn(last_resumed_);
    return Turn{last_resumed_, true};
  }
  throw Fault(Deadlock());
}

void Scheduler::Wait(const Site& site, bool stuck) {
  Waiter& waiter = waiting_[machine_.program()] = {&site};
  has_waited_ = true;
  if (sample_) sample_->TakeAll();
  if (stuck) waiter.stuck_at = machine_.activity().changes;
}

Finding Scheduler::Deadlock() const {
  const auto& [program, waiter] = *waiting_.begin();
  const Actor first = {machine_.ProgramName(program), waiter.site->where};
  if (!far_ && started_ < count_)
    return findings::WaitForNonResident(first, machine_.noun(), resident_, count_);
  return findings::EndlessWait(first, machine_.noun(), waiting_.size() == 1);
}

}  // namespace kwitness::inline machine
