// Everything that a report or a reproducer says of one witness, gathered by running it today.
#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "engine/check/bugs/replay.h"
#include "oracles/judge/allowance.h"

namespace kwitness::inline report {

// One result, as it should be and as it is.
struct ShownResult {
  AllowedResult allowed;
  std::optional<Tensor> actual;  // Only if the launcher returned one of the right shape.

  // Row-major positions.
  std::vector<int64_t> WrongElements() const;
};

struct ReportData {
  Result replay;
  // Today's failure, or else the one that the file records. Empty if the file cannot be read.
  std::optional<SavedFailure> saved;
  bool fails_today = false;

  // These are filled in only if the code loads.
  std::optional<Contract> contract;
  int capability = 0;
  NvccFlags nvcc;
  std::vector<ShownResult> results;
  std::string no_results;  // Why the reference gave none, if it did not.

  const Failure& failure() const { return saved.value().failure; }
  const Finding& finding() const { return failure().finding; }
};

// Errors come back as the replay's verdict.
ReportData MakeReportData(const std::filesystem::path& witness, const ReplayOptions& options,
                          ForkServer& server);

// How the witness stands today: "fails", "warns", "fixed", "unknown" or "error".
std::string_view StatusOf(const ReportData& data);

// "3 witnesses: 2 fail, 1 fixed"
std::string StatusSummary(std::span<const ReportData> all_data);

// The diagnosis's filled-in parts, each with its heading.
std::vector<std::pair<std::string_view, std::string>> DiagnosisRows(const ReportData& data);

// "kwitness replay witnesses/softmax.run/mismatch-1f3a.json"
std::string ReplayCommandOf(const ReportData& data);

// One element's numbers, as Markdown and HTML reports show them.

// "y[0, 2]"
inline std::string ElementName(const std::string& tensor, const Shape& shape, int64_t flat) {
  return shape.empty() ? tensor : tensor + ToText(Unflatten(flat, shape));
}

inline std::string NumberText(const Tensor& tensor, int64_t flat) {
  return ToText(tensor.Get(flat), tensor.type);
}

inline std::string TruthText(const Allowance& allowance) {
  const double* truth = std::get_if<double>(&allowance.truth);
  return truth != nullptr && std::isfinite(*truth) ? fmt::format("{:.9g}", *truth + 0.0)
                                                   : ToText(allowance.truth);
}

// The error over its limit: at most 1 if the element is right, and above 1 if it is wrong.
inline double MissInLimits(const Allowance& allowance, const Number& actual) {
  const double truth = AsDouble(allowance.truth);
  const double error = AsDouble(actual) - truth;
  const double limit = AsDouble(error > 0 ? allowance.high : allowance.low) - truth;
  const double miss = std::fabs(error / limit);
  if (allowance.Admits(actual)) return miss <= 1 ? miss : 0;
  return miss > 1 ? miss : kInfinity;
}

inline bool AllowsAnything(const Allowance& allowance) {
  return AsDouble(allowance.low) == -kInfinity && AsDouble(allowance.high) == kInfinity;
}

// How far from the truth the element may be: "±1.3e-06", "exact" or "not judged".
inline std::string LimitText(const Allowance& allowance) {
  const double below = AsDouble(allowance.truth) - AsDouble(allowance.low);
  const double above = AsDouble(allowance.high) - AsDouble(allowance.truth);
  if (AsDouble(allowance.low) >= AsDouble(allowance.high)) return "exact";
  if (AllowsAnything(allowance)) return "not judged";
  const std::string down = fmt::format("{:.2g}", below);
  const std::string up = fmt::format("{:.2g}", above);
  return down == up ? "±" + up : fmt::format("-{} +{}", down, up);
}

}  // namespace kwitness::inline report
