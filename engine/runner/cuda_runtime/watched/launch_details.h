// What a saved launch of PTX keeps in SavedLaunch::details.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/core/bytes.h"
#include "engine/runner/cuda_runtime/launch_limits.h"

namespace kwitness::cuda {

struct LaunchDetails {
  // Eight bytes of a parameter that point into a buffer.
  struct Pointer {
    size_t at = 0;
    std::string buffer;
    int64_t offset = 0;
  };

  struct Parameter {
    Bytes bytes;
    std::string scalar;  // If it is a number: the argument that has its value.
    std::vector<Pointer> pointers;
  };

  std::string symbol;
  uint64_t code_hash = 0;  // Tells apart static kernels of one name.
  Grid block{1, 1, 1};
  int64_t shared_bytes = 0;
  bool cooperative = false;
  Grid cluster{};
  KernelSettings settings;
  std::vector<Parameter> parameters;
  std::map<std::string, std::string> variables;  // The buffers that are such, and their symbols.
  std::vector<std::string> freed;                // The buffers that the program had freed.
  // For code that was made at run time: the user's files that it came from, and their hashes.
  std::map<std::string, uint64_t> sources;
};

std::string ToJson(const LaunchDetails& details);
// Throws UserError.
LaunchDetails ParseLaunchDetails(const std::string& json);

}  // namespace kwitness::cuda
