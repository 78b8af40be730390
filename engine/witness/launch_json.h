// The `launch` key of a witness.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <vector>

#include "engine/core/input.h"
#include "engine/witness/json_node.h"

namespace kwitness::inline witness {

// `folder` is the witness's own.
nlohmann::ordered_json LaunchJson(const SavedLaunch& launch, const std::filesystem::path& folder);

// Refuses whatever lies outside the grid, or outside the buffers among `arguments`.
SavedLaunch ReadLaunch(const JsonNode& node, const std::vector<Argument>& arguments,
                       const std::filesystem::path& folder);

}  // namespace kwitness::inline witness
