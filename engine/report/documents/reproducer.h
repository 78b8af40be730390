// A witness as a program that needs no kwitness. templates/ holds the part that never changes.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/report/documents/report_data.h"
#include "oracles/judge/allowance.h"

namespace kwitness::inline report {

// The first line of every reproducer has these words.
inline constexpr std::string_view kReproducerMark = "A reproducer written by kwitness";

// Each takes data with a contract in its language, and the file that the text is for: the
// source is named relative to that. They throw Unsupported.
std::string PythonReproducer(const ReportData& data, const std::filesystem::path& file);
std::string CudaReproducer(const ReportData& data, const std::filesystem::path& file);

// The shell command that builds and runs it.
std::string CudaReproducerCommand(const ReportData& data, const std::filesystem::path& file,
                                  const std::filesystem::path& working_folder);

// What it takes for real hardware to show a finding, where there is no checked memory, and how far
// it can be trusted to.
struct HardwarePlan {
  int runs = 3;     // Each fill once; a race gets many more.
  int seconds = 0;  // A call that takes longer hangs. 0 for no limit.
  // Further runs, with unmapped addresses before the "start" or past the "end" of each buffer.
  std::vector<std::string> fences;
  bool poison_shared = false;
  // If set, a run in which nothing goes wrong is `unknown`, for this reason.
  std::string blind;
  std::string note;  // If set, a pass comes with this doubt.
};

HardwarePlan PlanFor(const ReportData& data);

// A string literal with the same bytes in C++. In Python it has the same text, or for a path that
// is not UTF-8, the same file name.
std::string CppString(std::string_view text);
std::string PythonString(std::string_view text);

// A number that occurs `count` times in a row. NaN and the infinities are nan, inf and -inf.
struct NumberRun {
  std::string text;
  int64_t count = 0;
};

std::vector<NumberRun> RunsOf(const Tensor& tensor);

struct LimitRuns {
  std::vector<NumberRun> values;
  std::vector<NumberRun> low;
  std::vector<NumberRun> high;
  std::vector<NumberRun> nan;  // 1 where NaN is allowed.
};

LimitRuns RunsOf(std::span<const Allowance> allowances);

// Joins items with `separator`, and with `line_break` where a line is full.
std::string Wrapped(std::span<const std::string> items, std::string_view separator,
                    std::string_view line_break);

// `path` as seen from the folder of `file`.
std::string BesideFile(const std::filesystem::path& path, const std::filesystem::path& file);

}  // namespace kwitness::inline report
