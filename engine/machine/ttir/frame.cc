#include "engine/machine/ttir/frame.h"

#include <algorithm>

namespace kwitness::ttir {

Frame::Frame(Machine& machine, const Code& code)
    : machine_(machine),
      code_(code),
      offsets_(code.offsets.data()),
      tainted_(code.offsets.size()) {}

void Frame::BeginLaunch() {
  lanes_ = machine_.Registers(2 * code_.frame_bytes);
  if (any_taint_) std::ranges::fill(tainted_, 0);
  any_taint_ = false;
  next_ = 0;
  work_limit = machine_.settings().work_limit;
}

Stop Frame::RunUntil(size_t end) {
  const Instruction* instructions = code_.instructions.data();
  stop_ = Stop::kEnded;
  for (end_ = end; next_ < end_;) {
    const Instruction& instruction = instructions[next_++];
    machine_.Spend(instruction.work);
    if (any_taint_ && instruction.spread) instruction.spread(*this);
    instruction.run(*this);
  }
  return stop_;
}

void Frame::Pause(Stop why, const Site& loop) {
  stop_ = why;
  paused_in_ = &loop;
  end_ = 0;
}

Frame::Snapshot Frame::Save() const {
  return {next_, {lanes_, lanes_ + code_.frame_bytes * (any_taint_ ? 2 : 1)}, tainted_};
}

void Frame::Restore(const Snapshot& snapshot) {
  next_ = snapshot.position;
  std::ranges::copy(snapshot.registers, lanes_);
  tainted_ = snapshot.tainted;
}

}  // namespace kwitness::ttir
