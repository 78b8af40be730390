// The library that stands in for NVIDIA's libcuda.so.1. See engine/runner/libcuda.
#pragma once

namespace kwitness::inline protocol {

// Both lie in the Python package's folder.
inline constexpr const char* kDriverLibrary = "libkwitness_driver.so";
inline constexpr const char* kRunnerLibrary = "libkwitness_runner.so";

// What the first calls in the second, as a program that `run` watches loads each of its files.
inline constexpr const char* kProgramEntry = "kwitness_watch_program";

}  // namespace kwitness::inline protocol
