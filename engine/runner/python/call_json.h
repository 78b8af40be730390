// The JSON that crosses the C ABI.
#pragma once

#include <string>
#include <string_view>

#include "engine/core/gpu_model.h"
#include "engine/machine/memory/extents.h"
#include "engine/protocol/messages.h"

namespace kwitness::inline python_host {

// Everything about a request but its tensors' values.
std::string DescribeCall(const Request& request);

// As `Gpu` in python/kwitness/standin/device.py.
std::string DescribeGpu(const GpuModel& gpu);

// The stop, warnings and suspicions, for callers that have no engine to send them to.
std::string DescribeReply(const Reply& reply);

// {"host_has_read", "reached": [...]}, whose items are as `_Reached` in
// python/kwitness/tasks/gaps.py.
std::string DescribeExtents(const Extents& extents);

// {"cause": a finding's kind, "unsupported", "too_costly" or "user_error",
//  "message", "fix", "label", "where": [file, line, column] or null}
Stop ParseStop(std::string_view json);

// {"launcher": [file, line, column], "library_folders": [...]}
void ParseLoaded(std::string_view json, Reply& reply);

}  // namespace kwitness::inline python_host
