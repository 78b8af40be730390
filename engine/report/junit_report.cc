// The report for CI dashboards: a test case for each result.

#include <fmt/core.h>

#include "engine/core/paths.h"
#include "engine/report/printable.h"
#include "engine/report/reports.h"

namespace kwitness::inline report {
namespace {

std::string Element(std::string_view tag, std::string_view type, std::string_view message,
                    const Result& result) {
  return fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)", tag, type, EscapeMarkup(message),
                     EscapeMarkup(TerminalReport(result)));
}

std::string TestCaseBody(const Result& result) {
  if (result.verdict == Verdict::kAccept || result.verdict == Verdict::kProved) {
    return fmt::format("<system-out>{}</system-out>", EscapeMarkup(TerminalReport(result)));
  }
  if (result.verdict == Verdict::kKnown) {
    return Element("skipped", "known", result.known.at(0).failure.finding.message, result);
  }
  if (result.verdict == Verdict::kReject) {
    const Finding& finding = result.findings.at(0).failure.finding;
    return Element("failure", NameOf(finding.kind), finding.message, result);
  }
  return Element("error", NameOf(result.verdict), LocatedReason(result), result);
}

std::string TestCase(const Result& result) {
  const bool replay = !result.replayed.empty();
  return fmt::format(
      "    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">\n      {}\n    </testcase>\n",
      EscapeMarkup(replay ? result.target : "kwitness"),
      EscapeMarkup(replay ? DisplayPath(result.replayed) : result.target), result.seconds,
      TestCaseBody(result));
}

}  // namespace

std::string JunitReport(std::span<const Result> results) {
  std::string cases;
  int failures = 0;
  int errors = 0;
  int skipped = 0;
  double seconds = 0;
  for (const Result& result : results) {
    cases += TestCase(result);
    failures += result.verdict == Verdict::kReject;
    errors += result.verdict == Verdict::kError || result.verdict == Verdict::kUnknown;
    skipped += result.verdict == Verdict::kKnown;
    seconds += result.seconds;
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="kwitness" tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}">
{}  </testsuite>
</testsuites>
)",
                     results.size(), failures, errors, skipped, seconds, cases);
}

}  // namespace kwitness::inline report
