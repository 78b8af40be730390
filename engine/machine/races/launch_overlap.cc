#include "engine/machine/races/launch_overlap.h"

#include <utility>

namespace kwitness::inline machine {

using findings::Touch;

void LaunchOverlap::BeginLaunch(AccessId next_access) {
  if (!std::exchange(allows_next_, false) || first_own_ == 0) {
    first_rival_ = next_access;
  } else if (!triggers_early_) {
    first_rival_ = first_own_;
  }
  first_own_ = next_access;
  triggers_early_ = false;
  rival_triggers_ = std::exchange(triggers_, {});
  waits_.clear();
}

void LaunchOverlap::LaunchDependents(int64_t program, AccessId next_access, bool has_waited) {
  // The dependent starts once every block has called this, so one block that waited is enough.
  triggers_early_ = !has_waited && (triggers_early_ || triggers_.empty());
  triggers_.try_emplace(program, next_access);
}

std::optional<LaunchOverlap::Rival> LaunchOverlap::FindRival(const Memory& memory,
                                                             const Place& place, int size,
                                                             Touch touch, AccessMode mode) const {
  const Shadow& shadow = place.allocation->shadow;
  const int64_t last = (place.offset + size - 1) >> shadow.shift;
  for (int64_t cell = place.offset >> shadow.shift; cell <= last; ++cell) {
    if (IsRival(shadow.writer.At(cell))) return Rival{shadow.writer.At(cell), Touch::kWrite};
    const AccessId update = shadow.updater.At(cell);
    if (!mode.is_strong() && IsRival(update)) return Rival{update, Touch::kUpdate};
    if (touch == Touch::kRead) continue;
    for (const AccessId read : {shadow.reader.At(cell), shadow.second_reader.At(cell)}) {
      if (!IsRival(read)) continue;
      const auto trigger = rival_triggers_.find(memory.logged(read).program);
      if (trigger != rival_triggers_.end() && read >= trigger->second) {
        return Rival{read, Touch::kRead};
      }
    }
  }
  return std::nullopt;
}

}  // namespace kwitness::inline machine
