// Programmatic dependent launch: a kernel that may start before the one ahead of it has ended.
//
// Launches still run one after another here. Until a thread has run griddepcontrol.wait, what the
// kernel ahead wrote counts as unordered, even if that kernel never called launch_dependents. So
// does what it read after that call.
//
// Follows the PTX ISA on griddepcontrol.
#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/core/findings/races.h"
#include "engine/machine/memory/memory.h"

namespace kwitness::inline machine {

class LaunchOverlap {
 public:
  // For the host: the next launch has the attribute, and follows the last one in its stream with
  // no other work or wait between them.
  void AllowNext() { allows_next_ = true; }

  void BeginLaunch(AccessId next_access);

  // Whether the running launch may overlap an earlier one.
  bool is_open() const { return first_rival_ < first_own_; }
  bool IsRival(AccessId id) const { return id >= first_rival_ && id < first_own_; }

  // `program` is as in LoggedAccess.
  void LaunchDependents(int64_t program, AccessId next_access, bool has_waited);
  // `id` is an access that stands for the wait. Whatever follows it need not wait too.
  void NoteWait(AccessId id) { waits_.push_back(id); }
  std::span<const AccessId> waits() const { return waits_; }

  struct Rival {
    AccessId id = 0;
    findings::Touch touch = findings::Touch::kRead;
  };
  // An earlier launch's access that this one conflicts with, unless it has waited.
  std::optional<Rival> FindRival(const Memory& memory, const Place& place, int size,
                                 findings::Touch touch, AccessMode mode) const;

 private:
  using Triggers = std::unordered_map<int64_t, AccessId>;

  bool allows_next_ = false;
  AccessId first_rival_ = 0;
  AccessId first_own_ = 0;
  // The running launch lets its dependent start before it has itself waited, so three can overlap.
  bool triggers_early_ = false;
  Triggers triggers_;
  Triggers rival_triggers_;
  std::vector<AccessId> waits_;
};

}  // namespace kwitness::inline machine
