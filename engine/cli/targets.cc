#include "engine/cli/targets.h"

#include <algorithm>
#include <set>
#include <utility>

#include "engine/check/bugs/folder_walk.h"
#include "engine/contract/syntax/parse.h"
#include "engine/contract/syntax/spelling.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"

namespace kwitness::inline cli {
namespace {

namespace fs = std::filesystem;

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::vector<Contract> ContractsInFile(const fs::path& file) {
  if (!Exists(file)) throw UserError("there is no such file or folder", {file});
  std::vector<Contract> contracts = ReadContracts(file);
  if (contracts.empty()) {
    throw UserError(MayContain(file, "ModelNew")
                        ? "it has no contract; for a task's solution, give --against PROBLEM"
                        : "it has no contract; one begins with the line `kwitness: NAME`",
                    {file});
  }
  return contracts;
}

std::vector<Contract> ContractsOfEntry(const fs::path& file, const std::string& entry) {
  std::vector<Contract> contracts = ContractsInFile(file);
  std::set<std::string> entries;
  for (const Contract& contract : contracts) entries.insert(contract.launcher.name);
  if (!entries.contains(entry)) {
    throw UserError(UnknownWord("entry", entry, {entries.begin(), entries.end()}), {file});
  }
  std::erase_if(contracts, [&](const Contract& other) { return other.launcher.name != entry; });
  return contracts;
}

class TaskList {
 public:
  void AddTarget(const std::string& target) {
    Attempt(target, [&] {
      const size_t colon = target.rfind(':');
      if (target.empty()) throw UserError("a target cannot be empty");
      if (!Exists(target) && colon != std::string::npos && colon > 0) {
        Add(ContractsOfEntry(target.substr(0, colon), target.substr(colon + 1)));
      } else if (fs::is_directory(target)) {
        AddFolder(target);
      } else {
        Add(ContractsInFile(target));
      }
    });
  }

  std::vector<Task> Take() { return std::exchange(tasks_, {}); }

 private:
  void Attempt(const std::string& name, const std::function<void()>& work) {
    std::optional<Result> error = ErrorOf(name, work);
    if (!error) return;
    tasks_.emplace_back(*std::move(error));
    ++met_;
  }

  void AddFolder(const fs::path& folder) {
    const size_t met_before = met_;
    for (const fs::path& file : FilesUnder(folder)) {
      Attempt(DisplayPath(file), [&] { Add(ContractsIfAny(file)); });
    }
    if (met_ == met_before) throw UserError("there is no contract in this folder", {folder});
  }

  void Add(std::vector<Contract> contracts) {
    met_ += contracts.size();
    for (Contract& contract : contracts) {
      if (seen_.insert({ContractPath(contract.where.file), contract.where.line}).second) {
        tasks_.emplace_back(std::move(contract));
      }
    }
  }

  std::vector<Task> tasks_;
  std::set<SourceLocation> seen_;
  size_t met_ = 0;  // Contracts and errors, repeats included.
};

std::vector<Target> SolutionsAgainst(const std::vector<std::string>& targets,
                                     const fs::path& against) {
  std::optional<Problems> problems;
  if (auto error = ErrorOf(against, [&] { problems.emplace(against); })) return {*std::move(error)};
  std::vector<Target> found;
  std::set<fs::path> seen;
  const auto attempt = [&](const fs::path& path, const std::function<void()>& work) {
    if (auto error = ErrorOf(DisplayPath(path), work)) found.emplace_back(*std::move(error));
  };
  const auto add = [&](const fs::path& file) {
    if (!seen.insert(AbsolutePath(file)).second) return;
    attempt(file, [&] { found.emplace_back(problems->Match(file)); });
  };
  for (const std::string& target : targets) {
    attempt(target, [&] {
      if (!fs::is_directory(target)) return add(target);
      const std::vector<fs::path> files = problems->SolutionsUnder(target);
      if (files.empty()) throw UserError("no file in this folder defines ModelNew", {target});
      std::ranges::for_each(files, add);
    });
  }
  return found;
}

}  // namespace

std::vector<Contract> ContractsIfAny(const fs::path& file) {
  if (!MayHoldContracts(file)) return {};
  try {
    return ReadContracts(file);
  } catch (const UserError& error) {
    // A huge generated file is no error unless it has to do with us.
    if (error.where().line == 0 && !MayContain(file, "kwitness")) return {};
    throw;
  }
}

std::vector<Task> ResolveTargets(const std::vector<std::string>& targets) {
  TaskList list;
  for (const std::string& target : targets) list.AddTarget(target);
  return list.Take();
}

std::vector<Target> ResolveWithSolutions(const std::vector<std::string>& targets,
                                         const fs::path& against) {
  if (!against.empty()) return SolutionsAgainst(targets, against);
  std::vector<Target> found;
  TaskList list;
  for (const std::string& target : targets) {
    bool is_solution = false;
    ErrorOf("", [&] { is_solution = IsTaskAndSolution(target) && ContractsIfAny(target).empty(); });
    if (is_solution) {
      found.emplace_back(SolutionFile{target, target});
      continue;
    }
    list.AddTarget(target);
    for (Task& task : list.Take()) {
      std::visit([&](auto& held) { found.emplace_back(std::move(held)); }, task);
    }
  }
  return found;
}

}  // namespace kwitness::inline cli
