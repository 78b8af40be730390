// From a shim to the library, the PTX and the stubs that a CUDA runner loads.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/core/source_location.h"
#include "engine/target/backend.h"

namespace kwitness {

enum class Optimizer : uint8_t { kOn, kOff };

struct CompiledShim {
  std::filesystem::path folder;
  std::vector<std::string> library_folders;  // Code under these is not the user's.
  Descriptor hold;                           // As in Compiled.
};

// `source` is the user's file, which the shim includes. Errors that name no file are placed at
// `contract`. Throws UserError.
CompiledShim CompileShim(const std::string& shim, const std::filesystem::path& source,
                         Device device, int capability, const NvccFlags& flags, Optimizer optimizer,
                         const SourceLocation& contract);

}  // namespace kwitness
