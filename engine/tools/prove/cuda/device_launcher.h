// Compiles a CUDA launcher as device code, so that one reader of PTX can follow it and its kernels.
//
// There `kernel<<<grid, block>>>(...)` becomes calls of CUDA's device runtime, with the sizes and
// arguments in plain sight. Nothing that is compiled here is ever run.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/check/runner_client/cuda/variants.h"
#include "engine/core/target_options.h"

namespace kwitness::prove {

// The source with each host function that `call` can reach made a device function too, and with
// the calls of CUDA's host API renamed. Its lines stay where they are.
std::string AsDeviceCode(std::string_view source, std::string_view call);

// The PTX has a kernel of this name for each variant. It takes the contract's parameters, outputs
// and dims in order, each in 8 bytes, and then a stream.
std::string EntryName(size_t variant);

// Throws Unsupported if the launcher does something that device code cannot.
std::string CompileAsDeviceCode(const Contract& contract, const std::vector<Variant>& variants,
                                int capability, const NvccFlags& flags);

// Only once that has found nvcc.
std::string ToolkitFolder();

}  // namespace kwitness::prove
