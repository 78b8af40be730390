// The witness of a single launch has no contract, and all that runs an input needs one.
#pragma once

#include <filesystem>
#include <string>

#include "engine/contract/contract.h"

namespace kwitness::inline bugs {

// Allows just this input, which has a launch. The kernel may leave anything in any buffer.
Contract ContractOfLaunch(const std::filesystem::path& file, const std::string& entry,
                          const Input& input);

}  // namespace kwitness::inline bugs
