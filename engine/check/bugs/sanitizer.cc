#include "engine/check/bugs/sanitizer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <sstream>

#include "engine/check/runner_client/cuda/toolkit.h"
#include "engine/gpu/sanitized.h"
#include "engine/os/files.h"
#include "engine/os/subprocess.h"

namespace kwitness::inline bugs {
namespace {

constexpr std::string_view kPrefix = "========= ";

struct Tool {
  Kind kind;
  std::string_view name;
  std::string_view headline;  // What the first line of a report holds.
};

constexpr auto kTools = std::to_array<Tool>({
    {Kind::kOutOfBounds, "memcheck", "Invalid __"},
    {Kind::kMisaligned, "memcheck", "Invalid __"},
    {Kind::kRace, "racecheck", "Race reported"},
    {Kind::kDeadlock, "synccheck", "Barrier error"},
});

const Tool* ToolFor(Kind kind) {
  const auto* tool = std::ranges::find(kTools, kind, &Tool::kind);
  return tool == kTools.end() ? nullptr : tool;
}

// "at kernel(float *)+0x70 in file.cu:12 [8 hazards]"
std::optional<SourceLocation> PlaceIn(const std::string& line) {
  const size_t in = line.find(" in ", line.find("+0x"));
  const size_t colon = line.rfind(':');
  if (in == std::string::npos || colon == std::string::npos || colon < in ||
      std::isdigit(static_cast<unsigned char>(line[colon + 1])) == 0) {
    return std::nullopt;
  }
  return SourceLocation{line.substr(in + 4, colon - in - 4), std::stoi(line.substr(colon + 1))};
}

}  // namespace

std::string_view SanitizerToolFor(Kind kind) {
  const Tool* tool = ToolFor(kind);
  return tool == nullptr ? "" : tool->name;
}

std::optional<Finding> ParseSanitizerReport(Kind kind, const std::string& output) {
  std::optional<Finding> finding;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    const bool is_its = line.starts_with(kPrefix) && line.size() > kPrefix.size();
    if (finding && (!is_its || line.find("Saved host backtrace") != std::string::npos)) break;
    const size_t headline = is_its ? line.find(ToolFor(kind)->headline) : std::string::npos;
    if (!finding && headline != std::string::npos) {
      const std::string claim = line.substr(headline, line.find(" between ") - headline);
      finding = {.kind = kind, .message = "compute-sanitizer says: " + claim};
    }
    if (!finding) continue;
    if (const auto place = PlaceIn(line)) finding->marks.push_back({*place});
  }
  return finding;
}

SanitizerRun Sanitize(Kind kind, const std::vector<std::string>& arguments) {
  const std::optional<std::filesystem::path> program = FindInToolkit("compute-sanitizer");
  if (!program) return {};
  std::vector<std::string> words = {"env",
                                    fmt::format("{}=1", gpu::kSanitizedVariable),
                                    *program,
                                    fmt::format("--tool={}", SanitizerToolFor(kind)),
                                    "--target-processes=all",
                                    "--report-api-errors=no",
                                    "--show-backtrace=no",
                                    "--strip-paths=no",
                                    OwnFile("kwitness")};
  words.insert(words.end(), arguments.begin(), arguments.end());
  const std::string output = RunCommand(words, ".").output;
  // On a GPU that it does not support it says so, and lets the program run unwatched.
  const bool watched = output.find("not supported") == std::string::npos &&
                       output.find("Internal Sanitizer Error") == std::string::npos;
  return {.completed = watched && output.find(R"("verdict": "accept")") != std::string::npos,
          .finding = ParseSanitizerReport(kind, output)};
}

}  // namespace kwitness::inline bugs
