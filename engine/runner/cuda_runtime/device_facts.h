// What the stand-in GPU says of itself, through the runtime and the driver API alike.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

#include "engine/core/gpu_model.h"

namespace kwitness::cuda {

inline constexpr int kCudaVersion = 13000;
inline constexpr const char* kDeviceName = "kwitness stand-in";
inline constexpr std::string_view kDeviceUuid = "kwitness-standin";

// The one attribute that changes from case to case.
inline constexpr int kMultiProcessorCount = 16;

// By cudaDeviceAttr, which CUdevice_attribute agrees with. Empty for the one above, and for one
// that CUDA 13.0 does not have.
std::optional<int> DeviceAttribute(const GpuModel& gpu, int attribute);

// Fills a cudaDeviceProp of this release, which is given as CUDART_VERSION.
void WriteDeviceProperties(std::byte* properties, int toolkit,
                           const std::function<int(int attribute)>& value_of);

}  // namespace kwitness::cuda
