#include "engine/check/bugs/task_contract.h"

#include <utility>

#include "engine/contract/syntax/parse.h"
#include "engine/core/errors.h"

namespace kwitness::inline bugs {

Contract TaskContract(const std::filesystem::path& solution, TaskLink task,
                      const std::string& lines) {
  Contract contract;
  try {
    const std::string text = "kwitness: solution.py:ModelNew\nref Model\n" + lines;
    if (!lines.empty()) contract = ParseContracts(text, "task.kw").at(0);
  } catch (const UserError& error) {
    throw UserError(std::string("the contract of its task is not valid: ") + error.what(),
                    {task.problem});
  }
  contract.where = {solution};
  contract.text = lines;
  contract.launcher = {.file = solution, .name = kSolutionClass, .where = {solution}};
  contract.reference = {.file = task.problem, .name = "Model", .where = {task.problem}};
  contract.task = std::move(task);
  return contract;
}

}  // namespace kwitness::inline bugs
