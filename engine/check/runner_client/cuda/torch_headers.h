// The headers with which a raw launcher's file compiles, although it includes torch's.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/core/source_location.h"
#include "engine/core/target_options.h"

namespace kwitness::inline runner_client {

// Whether a compiler's output says that it has not found one of torch's headers.
bool LacksTorchHeader(const std::string& output);

// The flags, with what `files` need of the torch that `python` has. Throws UserError.
NvccFlags WithTorchHeaders(NvccFlags flags, const std::vector<std::string>& files,
                           const std::filesystem::path& python, const SourceLocation& contract);

}  // namespace kwitness::inline runner_client
