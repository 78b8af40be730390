// The user's source as an HTML table, with what ran and what a finding points at.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/report/documents/pages.h"
#include "engine/report/paragraphs.h"
#include "engine/report/printable.h"

namespace kwitness::inline report {
namespace {

constexpr size_t kMostSourceBytes = 16 << 20;
constexpr size_t kMostLinesInFull = 120;
constexpr size_t kMostLineBytes = 400;
constexpr size_t kMostFiles = 8;
constexpr int kContextLines = 3;

struct LineNotes {
  bool ran = false;
  bool could_run = false;
  uint8_t mask_states = 0;
  std::vector<const Mark*> marks;
  bool matters = false;  // A long file keeps the lines around it.
};

using FileNotes = std::map<int, LineNotes>;

std::vector<std::string_view> SplitLines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.push_back(line);
  }
  return lines;
}

// Printable would make one space of a tab, and so lose the indentation.
std::string WithoutTabs(std::string_view line) {
  std::string out;
  for (const char c : line) out += c == '\t' ? "    " : std::string(1, c);
  return out;
}

std::string MaskText(uint8_t states) {
  std::vector<std::string_view> seen;
  if ((states & Reach::kAllLive) != 0) seen.emplace_back("all");
  if ((states & Reach::kSomeLive) != 0) seen.emplace_back("some");
  if ((states & Reach::kNoneLive) != 0) seen.emplace_back("no");
  return seen.empty() ? "" : fmt::format("  <small>{} lanes live</small>", fmt::join(seen, " or "));
}

std::string LineRows(int number, std::string_view line, const LineNotes& notes) {
  const std::string_view style = notes.ran ? "ran" : notes.could_run ? "missed" : "";
  std::string out = fmt::format(
      "<tr class=\"{}{}\"><th>{}<td>{}{}{}\n", style, notes.marks.empty() ? "" : " marked", number,
      EscapeMarkup(WithoutTabs(line.substr(0, kMostLineBytes))),
      line.size() > kMostLineBytes ? "…" : "", MaskText(notes.mask_states));
  for (const Mark* mark : notes.marks) {
    const size_t indent = std::min(line.find_first_not_of(" \t"), line.size());
    const size_t caret = std::max<size_t>(std::max(mark->where.column - 1, 0), indent);
    const size_t column =
        Width(Printable(WithoutTabs(line.substr(0, std::min(caret, kMostLineBytes)))));
    out += fmt::format("<tr class=\"label\"><th><td style=\"--column:{}\">^ {}\n", column,
                       EscapeMarkup(mark->label));
  }
  return out;
}

bool IsNearANote(const FileNotes& notes, int number) {
  return std::any_of(notes.lower_bound(number - kContextLines),
                     notes.upper_bound(number + kContextLines),
                     [](const auto& line) { return line.second.matters; });
}

std::string CoverageText(const FileNotes& notes) {
  const auto count = [&](bool LineNotes::*flag) {
    return std::ranges::count_if(notes, [&](const auto& line) { return line.second.*flag; });
  };
  if (count(&LineNotes::could_run) == 0) return "";
  return fmt::format("{} of {} lines ran", count(&LineNotes::ran), count(&LineNotes::could_run));
}

std::string SourceTable(const std::string& file, const FileNotes& notes,
                        std::string_view coverage) {
  std::string out = fmt::format("<h3><code>{}</code> <small>{}</small></h3>\n",
                                EscapeMarkup(DisplayPath(file)), coverage);
  std::string text;
  try {
    text = ReadTextFile(file, kMostSourceBytes);
  } catch (const UserError& error) {
    return out + "<p>" + EscapeMarkup(error.what()) + "</p>\n";
  }
  const std::vector<std::string_view> lines = SplitLines(text);
  out += "<div class=\"scroll\"><table class=\"source\">\n";
  bool skipping = false;
  for (int number = 1; number <= std::ssize(lines); ++number) {
    const bool skip = lines.size() > kMostLinesInFull && !IsNearANote(notes, number);
    if (skip && !skipping) out += "<tr><th>⋮<td>\n";
    skipping = skip;
    if (skip) continue;
    const auto found = notes.find(number);
    out += LineRows(number, lines[number - 1], found == notes.end() ? LineNotes{} : found->second);
  }
  return out + "</table></div>\n";
}

}  // namespace

std::string AnnotatedSources(const Tally& tally, std::span<const Mark> marks) {
  std::map<std::string, FileNotes> notes;
  std::vector<std::string> shown;
  const auto note = [&](const SourceLocation& where, bool show) -> LineNotes& {
    const std::string file = AbsolutePath(where.file);
    if (show && std::ranges::count(shown, file) == 0) shown.push_back(file);
    LineNotes& line = notes[file][where.line];
    line.matters |= show;
    return line;
  };
  for (const Mark& mark : marks) {
    if (!mark.where.file.empty()) note(mark.where, true).marks.push_back(&mark);
  }
  for (const auto& [where, reach] : tally.reach) {
    LineNotes& line = note(where, reach.reached != 0);
    line.could_run = true;
    line.ran |= reach.reached != 0;
    line.mask_states |= reach.reached;
  }

  std::string out;
  for (size_t i = 0; i < std::min(shown.size(), kMostFiles); ++i) {
    out += SourceTable(shown[i], notes[shown[i]], CoverageText(notes[shown[i]]));
  }
  if (shown.size() > kMostFiles) {
    out += fmt::format("<p>Code ran in {} more files.</p>\n", shown.size() - kMostFiles);
  }
  return out;
}

std::string UnreachedSources(const Tally& tally) {
  std::map<std::string, FileNotes> notes;
  for (const SourceLocation& where : tally.UnreachedLines()) {
    notes[where.file][where.line] = {.could_run = true, .matters = true};
  }
  std::string out;
  size_t shown = 0;
  for (const auto& [file, lines] : notes) {
    if (++shown > kMostFiles) break;
    out += SourceTable(file, lines, Counted(std::ssize(lines), "line") + " never reached");
  }
  return out;
}

}  // namespace kwitness::inline report
