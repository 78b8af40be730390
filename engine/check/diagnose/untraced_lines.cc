// Marks on lines that leave no op in a trace, found by reading the source.
#include <algorithm>
#include <set>

#include "engine/check/diagnose/rules.h"
#include "engine/contract/syntax/tokens.h"
#include "engine/core/text_file.h"

namespace kwitness::diagnose {
namespace {

using Names = std::set<std::string_view>;

constexpr int kLongestLauncher = 40;
constexpr int kLongestLaunch = 30;
constexpr size_t kMostHostMarks = 2;

class Launcher {
 public:
  explicit Launcher(const SourceLocation& launch)
      : launch_(launch), lines_(ReadFirstLines(launch.file, launch.line + kLongestLaunch)) {}

  // Those in the grid's brackets, or else those in the arguments.
  Names NamesInLaunch(bool in_grid) const {
    Names names;
    int depth = 0;
    int angles = 0;
    bool in_arguments = false;
    for (size_t line = launch_.line - 1; line < lines_.size(); ++line) {
      for (const Token& token : Tokenize(lines_[line])) {
        if (depth == 0) angles += static_cast<int>(std::ranges::count(token.text, '<'));
        if (depth == 0) angles -= static_cast<int>(std::ranges::count(token.text, '>'));
        in_arguments |= depth == 0 && angles == 0 && token.Is("(");
        depth += token.Nesting();
        const bool wanted = in_grid ? !in_arguments && depth + angles > 0 : in_arguments;
        if (wanted && token.IsPlainName()) names.insert(token.text);
      }
      if (depth <= 0 && in_arguments) break;
    }
    return names;
  }

  // Visits the lines above the launch, upwards to the start of its function.
  void ForEachLineAbove(const auto& visit) const {
    const int top = std::max(launch_.line - kLongestLauncher, 1);
    for (int line = std::min<int>(launch_.line - 1, lines_.size()); line >= top; --line) {
      const std::string& text = lines_[line - 1];
      if (!text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0) return;
      visit(SourceLocation{launch_.file, line}, Tokenize(text));
    }
  }

 private:
  SourceLocation launch_;
  std::vector<std::string> lines_;
};

// `a, b = ...`, `int a = ...` or `dim3 a(...)`.
std::span<const Token> AssignedIn(std::span<const Token> line) {
  const auto end =
      std::ranges::find_if(line, [](const Token& token) { return token.Is("=") || token.Is("("); });
  if (end == line.end() || line[0].Is("#") || line[0].text.starts_with('/')) return {};
  return {line.begin(), end};
}

bool HasAny(std::span<const Token> tokens, const Names& names) {
  return std::ranges::any_of(tokens,
                             [&](const Token& token) { return names.contains(token.text); });
}

bool Computes(std::span<const Token> line) {
  return std::ranges::any_of(line, [](const Token& token) {
    return token.text.starts_with('/') || token.Is(">>") || token.Is("cdiv") || token.Is("min") ||
           token.Is("*") || token.Is("-");
  });
}

bool MakesMemory(std::span<const Token> line) {
  return std::ranges::any_of(line, [](const Token& token) {
    constexpr std::string_view kWords[] = {"empty", "zero",   "ones",  "full",
                                           "fill",  "Memset", "Malloc"};
    return std::ranges::any_of(
        kWords, [&](std::string_view word) { return token.text.find(word) != std::string::npos; });
  });
}

constexpr int kMostLinesUp = 6;
constexpr size_t kMostMarks = 3;

enum class Content : uint8_t { kNothing, kCode, kOpensBlock };

// By line number. Blanks, braces and comments are nothing.
std::vector<Content> ContentsAbove(const SourceLocation& until) {
  std::vector<Content> contents = {Content::kNothing};
  for (const std::string& line : ReadFirstLines(until.file, until.line - 1)) {
    const size_t first = line.find_first_not_of(" \t{}");
    const size_t last = line.find_last_not_of(" \t");
    const bool has_code = first != std::string::npos && line[first] != '#' && line[first] != '/';
    const bool opens = last != std::string::npos && (line[last] == '{' || line[last] == ':');
    contents.push_back(opens      ? Content::kOpensBlock
                       : has_code ? Content::kCode
                                  : Content::kNothing);
  }
  return contents;
}

}  // namespace

// Host code leaves no trace, so the lines that prepare a launch are found by reading upwards from
// it for the names that it uses. They only add marks: no cause rests on them.
std::vector<Mark> LinesBehindGrid(const SourceLocation& launch) {
  const Launcher launcher(launch);
  Names names = launcher.NamesInLaunch(true);
  std::vector<Mark> marks;
  launcher.ForEachLineAbove([&](const SourceLocation& where, std::span<const Token> line) {
    const std::span<const Token> assigned = AssignedIn(line);
    if (!HasAny(assigned, names) || marks.size() == kMostHostMarks) return;
    if (Computes(line)) marks.push_back({where, "its grid is computed here"});
    for (const Token& token : line.subspan(assigned.size())) {
      if (token.IsPlainName()) names.insert(token.text);
    }
  });
  return marks;
}

std::vector<Mark> LinesBehindMemory(const SourceLocation& launch) {
  const Launcher launcher(launch);
  const Names names = launcher.NamesInLaunch(false);
  std::vector<Mark> marks;
  launcher.ForEachLineAbove([&](const SourceLocation& where, std::span<const Token> line) {
    if (marks.size() < kMostHostMarks && MakesMemory(line) && HasAny(line, names)) {
      marks.push_back({where, "the launch's memory is prepared here"});
    }
  });
  return marks;
}

// Finds lines that may set an accumulator's start value. Compilers merge equal constants and forget
// their lines, so such a line has code but no op in the trace.
std::vector<Mark> FoldedLinesAbove(const Execution& execution, const TracedOp& op) {
  const SourceLocation& below = op.loop == kAbsent ? op.where : execution.ops[op.loop].where;
  std::vector<int> with_ops;
  for (const TracedOp& other : execution.ops) {
    const bool computes =
        VerbOf(other) > Verb::kParameter && other.kind != TracedOp::Class::kLoopStart;
    if (computes && other.kernel == op.kernel && other.where.file == below.file) {
      with_ops.push_back(other.where.line);
    }
  }
  if (with_ops.empty()) return {};
  const std::vector<Content> contents = ContentsAbove(below);
  const int top = std::max(1, below.line - kMostLinesUp);
  std::vector<Mark> marks;
  for (int line = std::ssize(contents) - 1; line >= top && marks.size() < kMostMarks; --line) {
    // Above the first op, that is the kernel's signature.
    if (contents[line] == Content::kOpensBlock && line < std::ranges::min(with_ops)) break;
    if (contents[line] != Content::kCode || std::ranges::count(with_ops, line) > 0) continue;
    marks.push_back({{below.file, line}, "it may be set here: this line compiles to a constant"});
  }
  return marks;
}

}  // namespace kwitness::diagnose
