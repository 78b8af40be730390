// Questions about a kernel's flow, whose answers keep correct idioms from raising alarms.
#pragma once

#include <map>

#include "engine/machine/ptx/flow/flow.h"
#include "engine/machine/races/access_mode.h"

namespace kwitness::ptx {

// Whether the statement waits at a barrier, or does what another thread could see.
bool HasEffect(const Line& line);

// Whether the arms of the branch that ends this block only compute values until they meet again.
// The maths library branches on its argument in this way, also for lanes whose result is dropped.
bool OnlyComputes(const Flow& flow, size_t block);

// Whether a loop around the block has no effect, and ends only when a test of an mbarrier says so,
// or with a trap. It may count its trips or read the clock, as cuda::barrier does to back off.
bool OnlyWaits(const Flow& flow, const BasicBlock& block);

// The role of a load or an atomic, as far as the statement itself tells it.
AccessRole RoleBySuffix(const Statement& statement);
// The loads whose role comes from the code around them: peeks, waits and tests.
std::map<const Statement*, AccessRole> FindLoadRoles(const Flow& flow);

}  // namespace kwitness::ptx
