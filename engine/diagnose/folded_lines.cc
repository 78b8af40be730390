#include "engine/diagnose/folded_lines.h"

#include <algorithm>
#include <fstream>

namespace kwitness::diagnose {
namespace {

constexpr int kMostLinesUp = 6;
constexpr size_t kMostMarks = 3;

// By line number: whether a line is more than blanks, braces or a comment.
std::vector<bool> LinesWithCode(const SourceLocation& until) {
  std::vector<bool> has_code = {false};
  std::ifstream file(until.file);
  for (std::string line; std::ssize(has_code) < until.line && std::getline(file, line);) {
    const size_t first = line.find_first_not_of(" \t\r{}");
    has_code.push_back(first != std::string::npos && line[first] != '#' && line[first] != '/');
  }
  return has_code;
}

}  // namespace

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
  const std::vector<bool> has_code = LinesWithCode(below);
  // What lies above the first op may be the kernel's signature.
  const int top = std::max(std::ranges::min(with_ops), below.line - kMostLinesUp);
  std::vector<Mark> marks;
  for (int line = std::ssize(has_code) - 1; line >= top && marks.size() < kMostMarks; --line) {
    if (!has_code[line] || std::ranges::count(with_ops, line) > 0) continue;
    marks.push_back({{below.file, line}, "it may be set here: this line compiles to a constant"});
  }
  return marks;
}

}  // namespace kwitness::diagnose
