// A contract that was derived from a task. No file holds it, so its witnesses do.
#pragma once

#include <filesystem>
#include <string>

#include "engine/contract/contract.h"

namespace kwitness::inline bugs {

inline constexpr const char* kSolutionClass = "ModelNew";

// `lines` declare its inputs and constrain its dims. With none, its runners can only describe the
// task. Throws UserError.
Contract TaskContract(const std::filesystem::path& solution, TaskLink task,
                      const std::string& lines);

}  // namespace kwitness::inline bugs
