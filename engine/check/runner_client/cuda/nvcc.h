// From a shim to the library, the PTX and the stubs that a CUDA runner loads.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/check/runner_client/backend.h"
#include "engine/check/runner_client/cuda/compile_cache.h"
#include "engine/contract/contract.h"
#include "engine/core/errors.h"

namespace kwitness::inline runner_client {

enum class Optimizer : uint8_t { kOn, kOff };

struct CompiledShim {
  std::filesystem::path folder;
  std::vector<std::string> library_folders;  // Code under these is not the user's.
  Descriptor hold;                           // As in Compiled.
};

struct ToolError : UserError {
  ToolError(const UserError& error, std::string all) : UserError(error), output(std::move(all)) {}
  std::string output;  // The tool's own words.
};

// The files on the contract's `sources` lines, each once and without the launcher's own. Throws
// UserError.
std::vector<std::string> LinkedSources(const Contract& contract);

// The contract gives the sources to link, and the place of errors that name no file. Throws
// ToolError, or another UserError.
CompiledShim CompileShim(const std::string& shim, DeviceKind device, int capability,
                         const NvccFlags& flags, Optimizer optimizer, const Contract& contract);

// Links a shim, the real runtime and `main`, host code that defines __wrap_main, into a program for
// one GPU. It is the file `program` in the result's folder. Throws UserError.
Compiled CompileProgram(const std::string& shim, std::string_view main, int capability,
                        const NvccFlags& flags, const Contract& contract);

}  // namespace kwitness::inline runner_client
