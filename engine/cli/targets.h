// From the targets on the command line to contracts.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "engine/check/bugs/result.h"
#include "engine/check/task/solution_files.h"
#include "engine/contract/contract.h"

namespace kwitness::inline cli {

// A contract to check, or the error that stands in its place.
using Task = std::variant<Contract, Result>;

// None for a file of another type, or with no contract. Throws UserError.
std::vector<Contract> ContractsIfAny(const std::filesystem::path& file);

// In the order given, each contract once. Every target gives a contract or an error.
std::vector<Task> ResolveTargets(const std::vector<std::string>& targets);

// For the commands that take the solutions of tasks too.
using Target = std::variant<Contract, SolutionFile, Result>;

// With `against`, every target is a solution or a folder of them. Without it, only a named file is
// one, if it holds a task and its solution and no contract.
std::vector<Target> ResolveWithSolutions(const std::vector<std::string>& targets,
                                         const std::filesystem::path& against);

}  // namespace kwitness::inline cli
