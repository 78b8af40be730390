// Words for what only `kwitness run` meets: launches that no contract speaks of.
#pragma once

#include "engine/core/finding.h"

namespace kwitness::findings {

// A warning, as a tensor may be given only for its address. `position` counts from the storage.
Finding WriteOutsideView(const SourceLocation& store, const SourceLocation& launch,
                         const std::string& buffer, int64_t position);

// For a race of one store with itself, in place of the usual advice. Empty for any other finding.
std::string FixForSharedSlot(const Finding& undiagnosed);

}  // namespace kwitness::findings
