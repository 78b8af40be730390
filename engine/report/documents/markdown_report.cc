// The report to paste into a pull request.
#include <fmt/format.h>

#include <algorithm>

#include "engine/core/paths.h"
#include "engine/report/documents/pages.h"
#include "engine/report/documents/report_data.h"
#include "engine/report/paragraphs.h"
#include "engine/report/printable.h"
#include "engine/report/reports.h"

namespace kwitness::inline report {
namespace {

// A comment on GitHub holds 65,536 characters.
constexpr size_t kMostBytes = 65'000;
constexpr size_t kMostTableBytes = kMostBytes / 3;
constexpr size_t kMostWrongElements = 5;

// More backticks than the text has in a row, so that it cannot close them.
std::string Backticks(std::string_view text, size_t least) {
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  return std::string(least, '`');  // NOLINT(modernize-return-braced-init-list)
}

std::string Code(std::string_view raw) {
  const std::string text = Printable(raw);
  if (text.empty()) return "";
  const std::string ticks = Backticks(text, 1);
  return fmt::format("{0}{1}{2}{1}{0}", ticks, ticks.size() > 1 ? " " : "", text);
}

// In a table a bar ends the cell, even inside backticks. After a backslash renderers disagree.
std::string CodeCell(std::string_view raw) {
  std::string text;
  for (const char c : raw)
    text += c != '|' ? std::string(1, c) : text.ends_with('\\') ? "x7c" : "\\|";
  return Code(text);
}

std::string Block(const std::string& printable_lines, std::string_view language = "text") {
  return fmt::format("{0}{1}\n{2}{0}\n\n", Backticks(printable_lines, 3), language,
                     printable_lines);
}

// Sentences stay sentences if they hold nothing that Markdown, HTML or GitHub's links act on.
// Backticks that come in pairs mark code, as they do in the terminal.
std::string Prose(std::string_view text) {
  const auto is_inert = [](std::string_view word) {
    return word.find_first_of("\\`*_[]<>&~#@$/") == std::string_view::npos &&
           word.find("www.") == std::string_view::npos;
  };
  const bool paired = std::ranges::count(text, '`') % 2 == 0;
  std::string out;
  while (!text.empty()) {
    const bool quoted = paired && text[0] == '`';
    const size_t end = quoted ? text.find('`', 1) : text.find_first_of(paired ? " `" : " ");
    const std::string_view word = quoted ? text.substr(1, end - 1) : text.substr(0, end);
    if (!word.empty()) {
      const std::string piece = quoted || !is_inert(Printable(word)) ? Code(word) : Printable(word);
      // Two spans in a row would run their backticks together.
      out += (out.ends_with('`') && piece.starts_with('`') ? " " : "") + piece;
    }
    if (end == std::string_view::npos) break;
    if (text[end] == ' ') out += ' ';
    text.remove_prefix(quoted || text[end] == ' ' ? end + 1 : end);
  }
  return out;
}

std::string WrongElementsTable(const ReportData& data) {
  std::string rows;
  size_t count = 0;
  for (const ShownResult& result : data.results) {
    for (const int64_t flat : result.WrongElements()) {
      if (++count > kMostWrongElements) continue;
      const Allowance& allowance = result.allowed.elements[flat];
      rows += fmt::format("| {} | {} | {} | {} |\n",
                          CodeCell(ElementName(result.allowed.name, result.allowed.shape, flat)),
                          NumberText(result.actual.value(), flat), TruthText(allowance),
                          LimitText(allowance));
    }
  }
  if (count == 0) return "";
  return "| Element | Actual | Expected | Limit |\n|---|---|---|---|\n" + rows + "\n" +
         (count > kMostWrongElements ? fmt::format("{} elements are wrong.\n\n", count) : "");
}

std::string Section(const ReportData& data) {
  std::string out = fmt::format("### {} {}", Code(data.replay.target), StatusOf(data));
  if (data.saved) out += ": " + Code(TitleOf(data.finding()));
  out += "\n\n";
  const std::string reason = LocatedReason(data.replay);
  if (!reason.empty()) out += Block(PrintableLines(reason, "") + "\n");
  if (!data.saved) return out;

  if (!data.fails_today) out += "When it was found:\n\n";
  std::string lines;
  for (const std::string& line : InputLines(data.failure(), data.saved->built))
    lines += "  " + line + "\n";
  lines += "  " + PrintableLines(data.finding().message, "  ") + "\n";
  // Today's source no longer has the old lines.
  if (data.fails_today) lines += "\n" + MarksText(data.finding().marks, {});
  out += Block(lines);
  std::string list;
  for (const auto& [heading, text] : DiagnosisRows(data)) {
    list += fmt::format("- **{}:** {}\n", heading, Prose(text));
  }
  if (!list.empty()) out += list + "\n";
  return out + WrongElementsTable(data) + Block(Printable(ReplayCommandOf(data)) + "\n", "sh");
}

std::string Overview(std::span<const ReportData> all_data) {
  std::string out = "| Today | Target | Finding | Witness |\n|---|---|---|---|\n";
  for (const ReportData& data : all_data) {
    if (out.size() > kMostTableBytes) return out + "| … | | | |\n\n";
    out += fmt::format("| {} | {} | {} | {} |\n", StatusOf(data), CodeCell(data.replay.target),
                       data.saved ? CodeCell(TitleOf(data.finding())) : "",
                       CodeCell(DisplayPath(data.replay.replayed)));
  }
  return out + "\n";
}

std::string SearchTable(std::span<const SearchRecord> searches) {
  std::string out = "| Verdict | Target | Search | Lines never reached |\n|---|---|---|---|\n";
  for (const SearchRecord& search : searches) {
    if (out.size() > kMostTableBytes) return out + "| … | | | |\n\n";
    out += fmt::format("| {} | {} | {} | {} |\n", CodeCell(search.verdict), CodeCell(search.target),
                       search.reason.empty() ? EffortText(search) : CodeCell(search.reason),
                       search.tally.UnreachedLines().size());
  }
  return out + "\n";
}

}  // namespace

std::string MarkdownReport(std::span<const ReportData> all_data,
                           std::span<const SearchRecord> searches) {
  std::string out = fmt::format("## kwitness: {}\n\n", StatusSummary(all_data));
  if (!searches.empty()) out += SearchTable(searches);
  if (all_data.size() > 1) out += Overview(all_data);
  size_t left_out = 0;
  for (const ReportData& data : all_data) {
    const std::string section = Section(data);
    if (out.size() + section.size() <= kMostBytes || all_data.size() == 1) {
      out += section;
    } else {
      ++left_out;
    }
  }
  if (left_out > 0) {
    out += fmt::format("{} more did not fit. An `.html` report shows them all.\n\n", left_out);
  }
  out.pop_back();
  return out;
}

}  // namespace kwitness::inline report
