#include <fmt/core.h>

#include <algorithm>

#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/report/paragraphs.h"
#include "engine/report/printable.h"

namespace kwitness::inline report {
namespace {

// Bytes shown on each side of the caret.
constexpr size_t kContext = 120;
constexpr size_t kGap = 3;
// A longer path, as of generated code, would push every other line off the screen too.
constexpr size_t kWidestAlignedPlace = 80;

std::optional<std::string> ReadLine(const SourceLocation& where) {
  std::vector<std::string> lines = ReadFirstLines(where.file, where.line);
  if (lines.empty() || std::ssize(lines) < where.line) return std::nullopt;
  return std::move(lines.back());
}

}  // namespace

std::optional<Excerpt> ExcerptAt(const SourceLocation& where) {
  const std::optional<std::string> line = ReadLine(where);
  const size_t indent = line ? line->find_first_not_of(" \t") : std::string::npos;
  if (indent == std::string::npos) return std::nullopt;
  const size_t caret = std::clamp<size_t>(std::max(where.column - 1, 0), indent, line->size());
  const size_t start = caret - std::min(caret - indent, kContext);
  const std::string before =
      (start > indent ? "..." : "") + Printable(line->substr(start, caret - start));
  const std::string after =
      Printable(line->substr(caret, kContext)) + (line->size() > caret + kContext ? "..." : "");
  return Excerpt{before + after, Width(before)};
}

std::string MarksText(std::span<const Mark> marks, Palette paint) {
  const auto place_of = [](const Mark& mark) { return Printable(ToText(mark.where)); };
  size_t common_margin = 0;
  for (const Mark& mark : marks) {
    const size_t width = Width(place_of(mark));
    if (width <= kWidestAlignedPlace) common_margin = std::max(common_margin, width + kGap);
  }

  std::string out;
  for (const Mark& mark : marks) {
    const std::string place = place_of(mark);
    const size_t margin = std::max(common_margin, Width(place) + kGap);
    const std::string gap(margin - Width(place), ' ');
    const std::string label = Printable(mark.label);
    out += "  " + paint(Ink::kBold, place);
    if (const std::optional<Excerpt> excerpt = ExcerptAt(mark.where)) {
      out += fmt::format("{}{}\n{:{}}{}", gap, excerpt->text, "", 2 + margin + excerpt->caret,
                         paint(Ink::kRed, label.empty() ? "^" : "^ " + label));
    } else if (!label.empty()) {
      out += gap + label;
    }
    out += '\n';
  }
  return out;
}

}  // namespace kwitness::inline report
