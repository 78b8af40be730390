// Reads contracts from comment blocks and from .kw files.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "engine/contract/contract.h"

namespace kwitness {

// Every contract in the text of `file`, whose extension (.py, .cu or .kw) says how they are
// written. Each is valid and allows at least one input. Throws UserError.
std::vector<Contract> ParseContracts(std::string_view text, const std::filesystem::path& file);

std::vector<Contract> ReadContracts(const std::filesystem::path& file);

}  // namespace kwitness
