// Loads, stores and atomics, with every check. Values are packed, as memory holds them, with one
// element for each lane. Dead lanes are neither read nor written. All throw Fault.
#pragma once

#include <cstddef>

#include "engine/machine/arithmetic/atomic_functions.h"
#include "engine/machine/machine.h"

namespace kwitness::inline machine {

void Load(Machine& machine, const Access& access, AccessMode mode, std::byte* values,
          LazyTaints& taints);

// A plain store. `taints` is null if the values are clean.
void Store(Machine& machine, const Access& access, const std::byte* values,
           const TaintCode* taints);

struct AtomicUpdate {
  AtomicFunction function = nullptr;  // Null replaces the element with the operand.
  AccessMode mode = {Ordering::kRelaxed};
  const std::byte* operands = nullptr;
  const TaintCode* operand_taints = nullptr;
  const std::byte* expected = nullptr;  // If not null, only elements that equal these change.
  bool is_read = true;                  // The kernel uses what the atomic finds.
};

// Updates the live lanes one after another, and gives what each found.
void Update(Machine& machine, const Access& access, const AtomicUpdate& update,
            std::byte* old_values, LazyTaints& old_taints);

// Orders the running program's accesses against its relaxed atomics, as `fence.acq_rel.gpu` does.
void Fence(Machine& machine);

}  // namespace kwitness::inline machine
