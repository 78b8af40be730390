#include <fmt/format.h>

#include <algorithm>

#include "engine/core/paths.h"
#include "engine/report/documents/pages.h"
#include "engine/report/documents/template_text.h"
#include "engine/report/paragraphs.h"
#include "engine/report/printable.h"
#include "engine/report/reports.h"

namespace kwitness::inline report {
namespace {

// With more witnesses than this, the page starts as a list.
constexpr size_t kMostOpen = 3;

std::string Preformatted(std::string_view text) {
  return "<pre>" + EscapeMarkup(text) + "</pre>\n";
}

std::string LanguageOf(const ReportData& data) {
  if (!data.contract) return "";
  return data.contract->host == HostLanguage::kCuda ? "CUDA" : "Triton";
}

std::string DiagnosisList(const ReportData& data) {
  std::string rows;
  for (const auto& [heading, text] : DiagnosisRows(data)) {
    rows += fmt::format("<dt>{}<dd>{}\n", heading, EscapeMarkup(text));
  }
  return rows.empty() ? "" : "<dl>\n" + rows + "</dl>\n";
}

std::string ValuesRemark(const ReportData& data) {
  const auto has_actual = [](const ShownResult& result) { return result.actual.has_value(); };
  if (!data.no_results.empty()) return "No expected values: " + data.no_results;
  if (data.results.empty() || std::ranges::any_of(data.results, has_actual)) return "";
  return "The call gave no results to compare.";
}

// A CUDA call is compiled as if it stood on the contract's lines, which are comments.
Tally CoverageOf(const ReportData& data) {
  Tally tally = data.replay.tally;
  if (!data.contract || data.contract->text.empty()) return tally;
  const SourceLocation& first = data.contract->where;
  const std::string& text = data.contract->text;
  const auto last = first.line + std::count(text.begin(), text.end() - 1, '\n');
  std::erase_if(tally.reach, [&](const auto& site) {
    const auto& [file, line, column] = site.first;
    return line >= first.line && line <= last && AbsolutePath(file) == AbsolutePath(first.file);
  });
  return tally;
}

// The claim and the values, beside the source.
std::string Body(const ReportData& data) {
  const std::string reason = LocatedReason(data.replay);
  std::string facts = reason.empty() ? "" : Preformatted(reason);
  if (!data.saved) return "<section>\n" + facts + "</section>\n";
  facts += fmt::format(
      "<p class=\"claim\">{}{}</p>\n",
      data.fails_today ? "" : "When it was found: ", EscapeMarkup(data.finding().message));
  facts += Preformatted(
      fmt::format("{}", fmt::join(InputLines(data.failure(), data.saved->built), "\n")));
  facts += DiagnosisList(data) + HeatMaps(data);
  if (const std::string remark = ValuesRemark(data); !remark.empty()) {
    facts += "<p><small>" + EscapeMarkup(remark) + "</small></p>\n";
  }
  if (data.contract && !data.contract->text.empty()) {
    facts += "<h3>Contract</h3>\n" + Preformatted(data.contract->text);
  }
  facts += "<h3>To run it again</h3>\n" + Preformatted(ReplayCommandOf(data));

  // Today's source no longer has the lines that an old finding points at.
  const std::span<const Mark> marks = data.finding().marks;
  return fmt::format(
      "<section>\n{}</section>\n<section>\n{}</section>\n", facts,
      AnnotatedSources(CoverageOf(data), marks.first(data.fails_today ? marks.size() : 0)));
}

std::string Card(const ReportData& data, bool open) {
  const Finding none;
  const Finding& finding = data.saved ? data.finding() : none;
  return fmt::format(
      "<details class=\"card\" data-status=\"{0}\" data-kind=\"{1}\" data-cause=\"{2}\" "
      "data-language=\"{3}\"{4}>\n<summary><b class=\"status {0}\">{0}</b> <code>{5}</code> "
      "<b>{8}</b> <span>{1}</span> <small>{6}</small></summary>\n<div class=\"body\">\n{7}</div>\n"
      "</details>\n",
      StatusOf(data), data.saved ? NameOf(finding.kind) : "", NameOf(finding.cause),
      LanguageOf(data), open ? " open" : "", EscapeMarkup(data.replay.target),
      EscapeMarkup(data.saved ? finding.message : data.replay.reason), Body(data),
      NameOf(finding.cause) == NameOf(finding.kind) ? "" : NameOf(finding.cause));
}

std::string Card(const SearchRecord& search, bool open) {
  return fmt::format(
      "<details class=\"card\" data-status=\"{0}\"{1}>\n<summary><b class=\"status {0}\">{0}</b> "
      "<code>{2}</code> <span>{3}</span></summary>\n<div "
      "class=\"body\">\n<section>\n{4}</section>\n"
      "<section>\n{5}</section>\n</div>\n</details>\n",
      EscapeMarkup(search.verdict), open ? " open" : "", EscapeMarkup(search.target),
      EffortText(search),
      Preformatted((search.reason.empty() ? "" : search.reason + "\n") + TallyText(search.tally)),
      UnreachedSources(search.tally));
}

}  // namespace

std::string HtmlReport(std::span<const ReportData> all_data,
                       std::span<const SearchRecord> searches) {
  std::string cards;
  const bool open = all_data.size() + searches.size() <= kMostOpen;
  for (const SearchRecord& search : searches) cards += Card(search, open);
  for (const ReportData& data : all_data) cards += Card(data, open);
  const std::string summary = StatusSummary(all_data);
  return FillTemplate(kPageTemplate,
                      {{"title", fmt::format("<title>kwitness: {}</title>\n", summary)},
                       {"heading", fmt::format("<h1>kwitness <small>{}</small></h1>\n", summary)},
                       {"cards", cards}});
}

}  // namespace kwitness::inline report
