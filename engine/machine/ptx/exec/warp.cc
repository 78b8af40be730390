#include "engine/machine/ptx/exec/warp.h"

#include <algorithm>

#include "engine/core/errors.h"
#include "engine/core/hash.h"
#include "engine/machine/ptx/exec/block.h"
#include "engine/machine/ptx/ops/collective.h"

namespace kwitness::ptx {
namespace {

constexpr int kStartWork = 40;
constexpr int kWideStepWork = 80;
constexpr int kSlowStepWork = 6;
constexpr int kChoiceWork = 10;
constexpr int64_t kMaxLocalBytes = 512 << 10;  // CUDA's limit for a thread.

bool IsReady(const Group& group) { return group.wait.cause == Wait::For::kNothing; }

}  // namespace

Warp::Warp(Launch& launch, Block& block, int index)
    : launch(launch), block(block), registers(launch.code), index_(index) {
  launch.machine.Spend(launch.code.file_bytes / 16);
}

void Warp::Start() {
  const Code& code = launch.code;
  const int64_t threads = launch.threads_per_block() - index_ * kWarpSize;
  live_ = threads >= kWarpSize ? kAllLanes : MaskOf(threads) - 1;
  groups_ = {{0, live_}};
  order = {.warp = block.number() * kMaxWarps + index_, .block = &block.order};
  trips.assign(code.loops, 0);
  copies = {};
  bulk_copies = {};
  products = {.registers = std::vector<RegisterUse>(code.product_registers)};
  if (code.has_tensor_memory) tensor_work = {};
  in_cluster = {};
  asked_registers = 0;
  // Clearing costs as much as the table was ever large.
  if (!polls_.empty()) polls_.clear();
  if (!locals_.empty()) locals_.clear();

  registers.Reset(launch.machine.settings().fill);
  for (const Preset& preset : code.presets) {
    if (!has_started_ || preset.varies == Preset::Varies::kByBlock) registers.Set(preset, *this);
  }
  has_started_ = true;
  launch.machine.Spend(kStartWork + code.lasting_bytes / 64);
}

bool Warp::Run() {
  bool ran = false;
  while (block.interrupted_at == nullptr &&
         (ChooseGroup() || (FinishCollectives(*this) && ChooseGroup()))) {
    Dispatch();
    if (active_ != 0) groups_.push_back({pc_, active_});
    ran = true;
  }
  return ran;
}

bool Warp::ChooseGroup() {
  pc_ = stop_ = UINT32_MAX;
  active_ = 0;
  for (const Group& group : groups_) {
    if (IsReady(group)) pc_ = std::min(pc_, group.pc);
  }
  std::erase_if(groups_, [this](const Group& group) {
    if (!IsReady(group)) return false;
    if (group.pc != pc_) stop_ = std::min(stop_, group.pc);
    if (group.pc == pc_) active_ |= group.lanes;
    return group.pc == pc_;
  });
  return active_ != 0;
}

void Warp::Dispatch() {
  Step* const steps = launch.code.steps.data();
  const Instruction* const instructions = launch.code.instructions.data();
  std::byte* const file = registers.bytes();
  uint64_t work = kChoiceWork;
  while (pc_ < stop_) {
    // Only an action changes these, so a run of arithmetic is decided on once.
    const Step::Mode first_slow = registers.is_tainted() || registers.is_wide()
                                      ? Step::Mode::kDirect
                                  : active_ == live_ ? Step::Mode::kThroughScratch
                                                     : Step::Mode::kDirectIfConverged;
    const uint32_t stop = stop_;
    uint32_t pc = pc_;
    for (; pc < stop; ++pc) {
      Step& step = steps[pc];
      step.ran = true;
      work += step.work;
      if (step.mode < first_slow) {
        step.function(file + step.out, file + step.a, file + step.b, file + step.c, kWarpSize);
      } else if (step.mode == Step::Mode::kAction) {
        break;
      } else if (registers.is_wide()) {
        if (!registers.ComputeWide(instructions[pc], active_)) launch.machine.LoseWideValue();
        work += kWideStepWork;
      } else {
        registers.Compute(instructions[pc], step, active_ == live_ ? kAllLanes : active_);
        work += kSlowStepWork;
      }
    }
    pc_ = pc;
    if (pc == stop) break;
    launch.machine.Spend(std::exchange(work, 0));
    instructions[pc_++].action(*this);
  }
  launch.machine.Spend(work);
}

void Warp::WriteAll(LaneValue target, uint64_t bits, TaintCode taint) {
  PerLane<uint64_t> lanes;
  PerLane<TaintCode> taints;
  SplatLanes(LaneWidth(target.type))(lanes.data(), &bits, nullptr, nullptr, kWarpSize);
  taints.fill(taint);
  Write(target, lanes.data(), taint == kClean ? nullptr : taints.data());
}

void Warp::RequireClean(LaneValue value, const Site& site, findings::Use use) const {
  if (!registers.is_tainted()) return;
  launch.machine.ReportUse(registers.GravestTaint(value, active_), site, use);
}

void Warp::Jump(LaneMask lanes, uint32_t pc) {
  if (lanes == 0) return;
  if (pc < pc_) launch.CheckWork();
  if (lanes == active_) {
    pc_ = pc;
    return;
  }
  groups_.push_back({pc, lanes});
  stop_ = std::min(stop_, pc);
  active_ &= ~lanes;
}

void Warp::Exit(LaneMask lanes) {
  live_ &= ~lanes;
  Remove(lanes);
}

void Warp::Park(const Wait& wait) {
  groups_.push_back({pc_, active_, wait});
  Remove(active_);
}

void Warp::Interrupt(const Site& site) {
  block.interrupted_at = &site;
  stop_ = 0;
}

void Warp::Remove(LaneMask lanes) {
  active_ &= ~lanes;
  if (active_ == 0) stop_ = 0;
}

void Warp::Poll(const Site& site, uint64_t seen, const MbarrierOrder* mbarrier, bool only_waits) {
  Polled& last = polls_[uint64_t{pc_} << 32 | active_];
  if (std::exchange(last.seen, seen) != seen) return;
  const uint64_t changes = launch.machine.activity().changes;
  const uint64_t own = only_waits ? 1 : registers.Fingerprint();
  const uint64_t state = Mix(Mix(own, block.barriers.passed()), changes + local_writes);
  launch.machine.Spend(only_waits ? kChoiceWork : launch.code.lasting_bytes / 4);
  const bool stuck = std::exchange(last.state, state) == state;
  Park({.cause = Wait::For::kMemory,
        .site = &site,
        .stuck_at = stuck ? std::optional(changes) : std::nullopt,
        .mbarrier = mbarrier});
}

ScratchVariable& Warp::Local(size_t variable) {
  if (const auto found = locals_.find(variable); found != locals_.end()) return found->second;
  const std::string& name = launch.code.local[variable].name;
  const int64_t size = launch.code.local[variable].size;
  if (size > kMaxLocalBytes) throw TooCostly("a thread needs too much local memory");
  ScratchVariable& local = locals_.try_emplace(variable, name, size * kWarpSize).first->second;
  local.Reset(launch.machine.settings().fill);
  launch.machine.Spend(kStartWork + 2 * size);
  return local;
}

}  // namespace kwitness::ptx
