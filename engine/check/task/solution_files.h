// Which files are solutions, and which problem each one answers.
#pragma once

#include <filesystem>
#include <vector>

namespace kwitness::inline task {

struct SolutionFile {
  std::filesystem::path file;
  std::filesystem::path problem;  // It may be the same file.
};

// Whether a Python file defines a whole problem and `ModelNew`.
bool IsTaskAndSolution(const std::filesystem::path& file);

// The value of --against: one problem, or a folder of them.
class Problems {
 public:
  // Throws UserError if there is none.
  explicit Problems(const std::filesystem::path& path);

  // The Python files in a folder, but for the problems and what only helps a solution.
  std::vector<std::filesystem::path> SolutionsUnder(const std::filesystem::path& folder) const;

  // Throws UserError unless exactly one problem fits the file's name best.
  SolutionFile Match(const std::filesystem::path& file) const;

 private:
  std::filesystem::path path_;
  std::vector<std::filesystem::path> files_;
};

}  // namespace kwitness::inline task
