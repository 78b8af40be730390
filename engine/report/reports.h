// A run's results, for people, for scripts and for CI.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/check/bugs/result.h"
#include "engine/report/printable.h"

namespace kwitness::inline report {

// The report for people: the claim, the input, the place, the next step.
struct ReportOptions {
  Palette palette;
  // The words of the command to suggest after a rejection; empty for none.
  std::vector<std::string> next_command;
  bool diagnoses = false;  // Whether each finding is followed by its diagnosis in full.
};

std::string TerminalReport(const Result& result, const ReportOptions& options = {});

// "5 targets: 3 accept, 2 reject"
std::string Summary(std::span<const Result> results, std::string_view noun);

// The result's reason; for an error, with "file:line:column: " before it.
std::string LocatedReason(const Result& result);

// The cause, or where that is not known, the kind.
std::string TitleOf(const Finding& finding);

// The report for scripts. docs/reference/json.md lists its keys: add to them, but never rename
// one.
std::string JsonReport(std::span<const Result> results);

// For a command that writes files.
std::string JsonReport(std::span<const Result> results,
                       std::span<const std::filesystem::path> files);

// A reject is a <failure>. An unknown is an <error>, because dashboards show <skipped> as a pass.
std::string JunitReport(std::span<const Result> results);

}  // namespace kwitness::inline report
