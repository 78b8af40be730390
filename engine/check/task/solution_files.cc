#include "engine/check/task/solution_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <string>
#include <string_view>

#include "engine/check/bugs/folder_walk.h"
#include "engine/check/bugs/task_contract.h"
#include "engine/contract/contract.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"

namespace kwitness::inline task {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

bool IsInName(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

bool Mentions(std::string_view text, std::string_view name) {
  for (size_t at = 0; (at = text.find(name, at)) != std::string_view::npos; at += name.size()) {
    const size_t end = at + name.size();
    if ((at == 0 || !IsInName(text[at - 1])) && (end == text.size() || !IsInName(text[end])))
      return true;
  }
  return false;
}

// Empty for a file that is no Python, or cannot be read.
std::string SourceOf(const fs::path& file) {
  try {
    return file.extension() == ".py" ? ReadTextFile(file, kMaxSourceBytes) : "";
  } catch (const UserError&) {
    return "";
  }
}

bool IsProblem(std::string_view text) {
  return Mentions(text, "Model") && Mentions(text, "get_inputs") &&
         Mentions(text, "get_init_inputs");
}

// "level2/007_ReLU" gives level, 2, 7 and relu.
Words WordsOf(std::string_view text) {
  Words words;
  int last_class = 0;
  for (const unsigned char c : text) {
    const int own_class = std::isdigit(c) != 0 ? 1 : std::isalpha(c) != 0 || c >= 0x80 ? 2 : 0;
    if (own_class != 0 && own_class != last_class) words.emplace_back();
    if (own_class == 1 && words.back() == "0") words.back().clear();
    if (own_class != 0) words.back() += static_cast<char>(std::tolower(c));
    last_class = own_class;
  }
  return words;
}

// The word after the last `key`, as 2 is after "level" in "level_2".
std::optional<std::string> WordAfter(const Words& words, std::string_view key) {
  for (size_t at = words.size(); at-- > 1;) {
    if (words[at - 1] == key) return words[at];
  }
  return std::nullopt;
}

// Higher is better, and 0 is no fit.
size_t Fit(const fs::path& solution, const fs::path& problem) {
  constexpr size_t kByNumber = 1;
  constexpr size_t kInFileName = 1000;
  const Words name = WordsOf(problem.stem().native());
  const Words own = WordsOf(solution.stem().native());
  const Words whole = WordsOf(solution.native());
  const auto level = WordAfter(whole, "level");
  const auto problems_level = WordAfter(WordsOf(problem.parent_path().native()), "level");
  if (name.empty() || (level && problems_level && level != problems_level)) return 0;

  size_t fit = 0;
  if (!std::ranges::search(own, name).empty()) {
    fit = kInFileName + name.size();
  } else if (WordsOf(solution.parent_path().filename().native()) == name) {
    fit = kByNumber + name.size();
  } else if (WordAfter(whole, "problem") == name[0]) {
    fit = kByNumber;
  }
  // Of two namesakes, the one in a folder of the same name.
  const bool is_beside = solution.parent_path().filename() == problem.parent_path().filename();
  return fit == 0 ? 0 : 2 * fit + (is_beside ? 1 : 0);
}

}  // namespace

bool IsTaskAndSolution(const fs::path& file) {
  const std::string text = SourceOf(file);
  return IsProblem(text) && Mentions(text, kSolutionClass);
}

Problems::Problems(const fs::path& path) : path_(path) {
  if (!fs::exists(path)) throw UserError("there is no such file or folder", {path});
  if (!fs::is_directory(path)) {
    files_ = {path};
    return;
  }
  for (const fs::path& file : FilesUnder(path)) {
    if (IsProblem(SourceOf(file))) files_.push_back(AbsolutePath(file));
  }
  // Solutions may lie among their problems, and often repeat them.
  const auto is_solved = [](const fs::path& file) { return IsTaskAndSolution(file); };
  if (!std::ranges::all_of(files_, is_solved)) std::erase_if(files_, is_solved);
  if (files_.empty()) {
    throw UserError("no file in it defines Model, get_inputs and get_init_inputs", {path});
  }
}

std::vector<fs::path> Problems::SolutionsUnder(const fs::path& folder) const {
  std::vector<fs::path> files = FilesUnder(folder);
  std::erase_if(files, [&](const fs::path& file) {
    if (file.extension() != ".py") return true;
    const std::string text = SourceOf(file);
    if (Mentions(text, kSolutionClass)) return false;
    // An answer that was cut short still needs its result.
    const fs::path absolute = AbsolutePath(file);
    const auto fits = [&](const fs::path& problem) { return Fit(absolute, problem) > 0; };
    return IsProblem(text) || std::ranges::none_of(files_, fits);
  });
  return files;
}

SolutionFile Problems::Match(const fs::path& file) const {
  if (!fs::exists(file)) throw UserError("there is no such file or folder", {file});
  if (!fs::is_directory(path_)) return {file, path_};
  const fs::path absolute = AbsolutePath(file);
  std::vector<fs::path> best;
  size_t best_fit = 1;
  for (const fs::path& problem : files_) {
    const size_t fit = Fit(absolute, problem);
    if (fit > best_fit) best.clear();
    if (fit >= best_fit) best.push_back(problem);
    best_fit = std::max(best_fit, fit);
  }
  if (best.size() == 1) return {file, best[0]};
  if (best.empty()) {
    throw UserError(
        fmt::format("no problem in {} has a name that is part of this one's", DisplayPath(path_)),
        {file});
  }
  throw UserError(
      fmt::format("its name fits both {} and {}", DisplayPath(best[0]), DisplayPath(best[1])),
      {file});
}

}  // namespace kwitness::inline task
