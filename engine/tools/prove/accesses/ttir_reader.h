// From a Triton kernel's TTIR to its accesses.
#pragma once

#include <span>
#include <string_view>

#include "engine/machine/ttir/syntax.h"
#include "engine/tools/prove/accesses/launch.h"

namespace kwitness::prove {

// Adds the accesses, barriers and claims to a launch that has its grid and storages. Places under
// `library_folder` count as those of their callers. Throws NotModelled.
void ReadTtir(const ttir::Module& module, std::string_view library_folder,
              std::span<const KernelArgument> parameters, Launch& launch);

}  // namespace kwitness::prove
