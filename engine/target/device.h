#pragma once

#include <cstdint>

#include "engine/gpu/driver.h"

namespace kwitness {

// Where kernels run: on the interpreters, or on a real GPU.
enum class Device : uint8_t { kCpu, kCuda };

constexpr const char* NameOf(Device device) { return device == Device::kCpu ? "cpu" : "cuda"; }

// The GPU that runners will use. A child asks the driver, so that this process can still fork.
// Throws Unsupported if there is none.
const gpu::Description& RequireGpu();

}  // namespace kwitness
