// Witnesses and searches as a page of HTML or Markdown.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "engine/check/trial/tally.h"
#include "engine/core/finding.h"
#include "engine/report/documents/report_data.h"

namespace kwitness::inline report {

// One target.
struct SearchRecord {
  std::string target;
  std::string verdict;
  std::string reason;
  double seconds = 0;
  Tally tally;  // Its `reach` has only what was never reached.
  std::vector<std::filesystem::path> witnesses;
};

bool HoldsSearchRecords(const std::filesystem::path& path);

// The paths in it count from the working directory, as when it was written. Throws UserError.
std::vector<SearchRecord> ReadSearchRecords(const std::filesystem::path& file);

// "412 cases in 0.4 s, 2 witnesses"
std::string EffortText(const SearchRecord& record);

// One page that needs no other file. Its script only filters, so it reads the same without one.
std::string HtmlReport(std::span<const ReportData> all_data,
                       std::span<const SearchRecord> searches);

// It stays short enough for one comment on GitHub, and says how many witnesses it left out.
std::string MarkdownReport(std::span<const ReportData> all_data,
                           std::span<const SearchRecord> searches);

// A table for each file that has a mark or a kernel that ran, those with marks first. A long file
// is cut down to the lines around those.
std::string AnnotatedSources(const Tally& tally, std::span<const Mark> marks);

// The same for a tally that lists only what a search never reached.
std::string UnreachedSources(const Tally& tally);

// The inputs and upstream gradients; then expected, actual and error for each result.
std::string HeatMaps(const ReportData& data);

}  // namespace kwitness::inline report
