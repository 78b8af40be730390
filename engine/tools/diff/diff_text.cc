#include <fmt/format.h>

#include <algorithm>

#include "engine/core/append.h"
#include "engine/core/paths.h"
#include "engine/report/paragraphs.h"
#include "engine/report/printable.h"
#include "engine/tools/diff/contrast.h"
#include "engine/tools/diff/views.h"

namespace kwitness::inline diff {
namespace {

using Cells = std::vector<std::string>;

constexpr int64_t kReportRows = 8;
constexpr size_t kReportSites = 8;
constexpr size_t kNamedStrands = 4;

InkedLines Tabulated(const std::vector<Cells>& rows) {
  InkedLines lines;
  for (std::string& text : InColumns(rows)) lines.push_back({std::move(text)});
  return lines;
}

std::string PlaceText(const SourceLocation& where) {
  return where.line == 0 ? "" : Printable(ToText(where));
}

// The file's name alone, where a table has little room.
std::string ShortPlace(const SourceLocation& where) {
  if (where.line == 0) return "";
  return Printable(
      fmt::format("{}:{}", std::filesystem::path(where.file).filename().string(), where.line));
}

// The line in A, and in B too if it reads otherwise there.
InkedLines SourceLines(const TraceDiff& diff, const Sides<SourceLocation>& where) {
  std::vector<Cells> rows;
  size_t caret = 0;
  for (const int side : kSides) {
    if (where[side].line == 0) continue;
    const auto& excerpts = diff.pair.runs[side].excerpts;
    const auto found = excerpts.find(where[side]);
    const Excerpt excerpt = found == excerpts.end() ? Excerpt{} : found->second;
    if (!rows.empty() && rows[0].back() == excerpt.text) continue;
    rows.push_back({kSideNames[side], PlaceText(where[side]), excerpt.text});
    caret = excerpt.caret;
  }
  if (rows.empty()) return {};
  if (where[0].line != 0 && rows.size() == 1) rows[0].erase(rows[0].begin());
  InkedLines lines = Tabulated(rows);
  const size_t margin = Width(lines.back().text) - Width(rows.back().back());
  lines.push_back({std::string(margin + caret, ' ') + "^", Ink::kRed});
  return lines;
}

std::string AffectedText(const TraceDiff& diff, const Divergence& divergence) {
  const bool warps = StrandName(diff.pair, divergence.firsts[0]).warp.has_value();
  return Counted(divergence.firsts.size(), warps ? "warp" : "program");
}

InkedLines WhoLines(const TraceDiff& diff, const Divergence& divergence,
                    const Occurrence& occurrence) {
  InkedLines lines = {{"in " + Printable(occurrence.Place())}};
  if (divergence.firsts.size() == 1) return lines;
  Cells names;
  const uint32_t launch = StrandName(diff.pair, divergence.firsts[0]).launch;
  for (size_t i = 0; i < std::min(kNamedStrands, divergence.firsts.size()); ++i) {
    const StrandName name(diff.pair, divergence.firsts[i]);
    names.push_back(name.Text() +
                    (name.launch == launch ? "" : fmt::format(" (launch {})", name.launch + 1)));
  }
  if (divergence.firsts.size() > kNamedStrands) names.emplace_back("...");
  lines.push_back(
      {fmt::format("it affects {}: {}", AffectedText(diff, divergence), fmt::join(names, ", "))});
  return lines;
}

// Adjacent lanes that read the same become one row, such as "1-7".
LaneTable WithRunsJoined(const LaneTable& table, const std::string& focus) {
  LaneTable joined = {table.columns};
  std::string first;
  for (const LaneTable::Row& row : table.rows) {
    if (!joined.rows.empty() && first != focus && row.lane != focus &&
        row.cells == joined.rows.back().cells) {
      joined.rows.back().lane = first + "-" + row.lane;
    } else {
      first = joined.rows.emplace_back(row).lane;
    }
  }
  return joined;
}

InkedLines TableLines(const LaneTable& table, const std::string& focus) {
  std::vector<Cells> rows = {{"  lane"}};
  for (const LaneTable::Row& row : table.rows) {
    rows.push_back({(row.lane == focus ? "> " : row.differs ? "* " : "  ") + row.lane});
  }
  for (const int side : kSides) {
    if (table.columns[side].empty()) continue;
    rows[0].push_back(fmt::format("| {}:", kSideNames[side]));
    Append(rows[0], table.columns[side]);
    for (size_t i = 0; i < table.rows.size(); ++i) {
      Cells cells = table.rows[i].cells[side];
      if (cells.empty()) cells = {"-"};
      cells.resize(table.columns[side].size());
      rows[i + 1].emplace_back("|");
      Append(rows[i + 1], cells);
    }
  }
  InkedLines lines = Tabulated(rows);
  lines[0].ink = Ink::kFaint;
  for (size_t i = 0; i < table.rows.size(); ++i) {
    if (table.rows[i].differs) lines[i + 1].ink = Ink::kYellow;
  }
  return lines;
}

// Triton gives a variable's name to every op of the statement that assigns it.
std::string OpText(const Execution& execution, EventId event) {
  const uint32_t id = execution.events[event].op;
  const TracedOp& op = execution.ops[id];
  const bool is_part = id + 1 < execution.ops.size() && execution.ops[id + 1].label == op.label &&
                       execution.ops[id + 1].where.line == op.where.line;
  const std::string text = op.name + (op.detail.empty() ? "" : " " + op.detail);
  const bool is_numbered = op.kind == TracedOp::Class::kParameter && !op.detail.empty();
  return Printable((op.label.empty() || is_part ? "" : op.label + " = ") +
                   (is_numbered ? "parameter " + op.detail : text));
}

InkedLines HistoryLines(const TraceDiff& diff, const std::vector<HistoryStep>& steps,
                        const std::string& lane) {
  std::vector<Cells> rows = {{"  history of lane " + lane, "", "A", "B"}};
  for (const HistoryStep& step : steps) {
    const int side = step.lanes[0] ? 0 : 1;
    const TracedOp& op = diff.pair[side].OpOf(step.lanes[side]->event);
    Cells& row = rows.emplace_back(Cells{(step.differs ? "* " : "  ") + ShortPlace(op.where),
                                         OpText(diff.pair[side], step.lanes[side]->event)});
    if (step.role != LaneSource::Role::kValue && op.name != NameOf(step.role))
      row[1] += fmt::format(" ({})", NameOf(step.role));
    for (const int own : kSides)
      row.push_back(step.lanes[own] ? LaneText(diff.pair, own, step.lanes[own]) : "-");
    if (side == 1 || !step.lanes[1]) continue;
    const TracedOp& other = diff.pair[1].OpOf(step.lanes[1]->event);
    if (other.name != op.name)
      row.push_back(fmt::format("from {} {}", OpText(diff.pair[1], step.lanes[1]->event),
                                ShortPlace(other.where)));
  }
  InkedLines lines = Tabulated(rows);
  lines[0].ink = Ink::kFaint;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].differs) lines[i + 1].ink = Ink::kYellow;
  }
  return lines;
}

}  // namespace

InkedLines RunLines(const TraceDiff& diff, int side, bool with_input) {
  const TracedRun& run = diff.pair.runs[side];
  InkedLines lines = {{fmt::format("{}  {}", kSideNames[side], Printable(run.origin)), Ink::kBold}};
  for (size_t i = 0; with_input && i < run.input.size(); ++i)
    lines.push_back({"   " + Printable(run.input[i])});
  const std::string outcome = run.outcome + (run.message.empty() ? "" : ": " + run.message);
  lines.push_back({"   " + Printable(outcome), run.outcome == "passes" ? Ink::kGreen : Ink::kRed});
  return lines;
}

InkedLines SiteLines(const TraceDiff& diff, size_t first, size_t most) {
  std::vector<Cells> rows;
  for (size_t i = first; i < std::min(first + most, diff.divergences.size()); ++i) {
    const Divergence& site = diff.divergences[i];
    const int side = site.where[0].line != 0 ? 0 : 1;
    rows.push_back({ShortPlace(site.where[side]), std::string(NameOf(site.aspect)),
                    site.firsts.empty() ? "" : AffectedText(diff, site),
                    Printable(diff.MessageOf(site))});
  }
  return Tabulated(rows);
}

InkedLines DetailLines(const TraceDiff& diff, const DiffFocus& focus, int64_t rows) {
  const Divergence& site = diff.divergences[focus.site];
  const auto claim = [&](const std::string& message, const InkedLines& who) {
    InkedLines lines = {{Printable(message), Ink::kBold}};
    Append(lines, who);
    lines.emplace_back();
    Append(lines, SourceLines(diff, site.where));
    return lines;
  };
  if (site.firsts.empty()) return claim(site.message, {});
  const Occurrence occurrence(diff.pair, site, focus.strand);
  InkedLines lines = claim(occurrence.Message(), WhoLines(diff, site, occurrence));
  if (occurrence.op().kind == TracedOp::Class::kBarrier) return lines;

  const int64_t lane = focus.lane.value_or(occurrence.telling_lane());
  const std::string name = LaneName(occurrence.contrast().shape(), lane);
  const LaneTable table = TabulateLanes(diff.pair, occurrence.events(), site.aspect, lane, rows);
  Append(lines, TableLines(WithRunsJoined(table, name), name));
  const std::vector<HistoryStep> steps = occurrence.Behind(diff.history, lane, focus.depth);
  if (steps.empty()) return lines;
  lines.emplace_back();
  Append(lines, HistoryLines(diff, steps, name));
  return lines;
}

std::string DiffReport(const TraceDiff& diff, Palette paint) {
  const auto& [a, b] = diff.pair.runs;
  InkedLines lines = RunLines(diff, 0, true);
  Append(lines, RunLines(diff, 1, !diff.pair.same_input() || a.input != b.input));
  lines.emplace_back();
  const size_t sites = diff.divergences.size();
  if (sites > 0) Append(lines, DetailLines(diff, {.depth = diff.depth}, kReportRows));
  if (sites == 0)
    lines.push_back(
        {"no difference in " + Counted(diff.pair.alignment.matched(), "matched event")});
  if (sites > 1) {
    lines.insert(lines.end(), {{}, {"they also differ at", Ink::kFaint}});
    Append(lines, SiteLines(diff, 1, kReportSites));
  }
  if (sites > kReportSites + 1) {
    lines.push_back(
        {fmt::format("and {} more; --tui and --json show all", sites - kReportSites - 1),
         Ink::kFaint});
  }
  for (const std::string& caveat : diff.Caveats())
    lines.push_back({"note: " + caveat, Ink::kYellow});

  const TraceDiff::Answer answer = diff.answer();
  const Ink ink = answer == TraceDiff::Answer::kSame ? Ink::kGreen
                  : sites > 0                        ? Ink::kRed
                                                     : Ink::kYellow;
  const std::string counts =
      fmt::format("{} and {} events", a.execution.events.size(), b.execution.events.size());
  std::string out = fmt::format(
      "{} {}   {}\n\n", paint(ink, fmt::format("{:<7}", NameOf(answer))),
      paint(Ink::kBold, Printable(a.target == b.target ? a.target : a.target + " and " + b.target)),
      paint(Ink::kFaint, counts));
  for (const auto& [text, own_ink] : lines) {
    out += text.empty() ? "\n" : "  " + (own_ink ? paint(*own_ink, text) : text) + "\n";
  }
  return out;
}

}  // namespace kwitness::inline diff
