// The few calls of NVIDIA's driver that kwitness makes. The library is loaded at run time, so
// kwitness builds and starts without it. A process that has made one of these calls may not fork.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>

namespace kwitness::gpu {

using DeviceAddress = uint64_t;

// what() is the driver's description, such as "an illegal memory access was encountered".
struct DriverError : std::runtime_error {
  DriverError(int code, const char* text) : std::runtime_error(text), code(code) {}
  int code;
};

// As in CUresult.
inline constexpr int kOutOfMemory = 2;
inline constexpr int kIllegalAddress = 700;
inline constexpr int kLaunchTimeout = 702;
inline constexpr int kAssertion = 710;
inline constexpr int kStackError = 714;
inline constexpr int kMisalignedAddress = 716;
inline constexpr int kInvalidAddressSpace = 717;
inline constexpr int kLaunchFailed = 719;

struct Description {
  std::string name;
  int capability = 0;  // 90 for sm_90.
};

// All of them are about the first visible GPU, and throw DriverError.
Description Describe();
// Makes this thread use the context that the CUDA runtime and torch use.
void Attach();
DeviceAddress Allocate(size_t size);
void Free(DeviceAddress address);
// Has ended when it returns, and waits for none of the launcher's streams.
void Upload(DeviceAddress to, std::span<const std::byte> from);
void Download(std::span<std::byte> to, DeviceAddress from);
// Waits for every stream.
void Synchronize();

}  // namespace kwitness::gpu
