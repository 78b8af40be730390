// Words for races between torch's streams. Each takes what RaceOfStreams has said of the two sides.
#pragma once

#include "engine/core/finding.h"

namespace kwitness::findings {

Finding RaceOfTorchStreams(Finding race);
// The later side is the host, on pinned memory.
Finding HostDoesNotWait(const Finding& race);
// The later side writes a new tensor, to which torch's allocator may give a freed one's memory.
Finding MemoryReusedEarly(const Finding& race);

}  // namespace kwitness::findings
