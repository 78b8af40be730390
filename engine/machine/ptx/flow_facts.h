// Two questions about a kernel's flow, whose answers keep correct idioms from raising alarms.
#pragma once

#include <set>

#include "engine/machine/ptx/flow.h"

namespace kwitness::ptx {

// Whether the arms of the branch that ends this block only compute values until they meet again.
// The maths library branches on its argument in this way, also for lanes whose result is dropped.
bool OnlyComputes(const Flow& flow, size_t block);

// The plain loads that look at an element just before a compare-and-swap, min or max of it. The
// atomic puts a stale value right, so they do not race with other atomics.
std::set<const Statement*> FindPeeks(const Flow& flow);

}  // namespace kwitness::ptx
