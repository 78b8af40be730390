// Prints each result as it comes, and the reports that need them all at the end.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/check/bugs/result.h"

namespace kwitness::inline cli {

// To stderr.
void PrintError(const Result& error);

struct PrintOptions {
  bool json = false;
  std::filesystem::path junit;
  std::vector<std::string> next_command;  // What a rejection's report suggests.
  std::string counted = "targets";        // What the summary calls the results.
  bool diagnoses = false;                 // As in ReportOptions.
};

class Printer {
 public:
  explicit Printer(PrintOptions options) : options_(std::move(options)) {}

  void Add(Result result);

  // Returns the exit status.
  int Finish();

 private:
  void Print(const std::string& report);

  PrintOptions options_;
  std::vector<Result> results_;
  bool printed_ = false;
  bool printed_block_ = false;  // Whether the last report had several lines.
};

// The end of a command whose job is to write files.
struct Written {
  std::vector<std::filesystem::path> files;
  std::string text;             // For the terminal.
  std::vector<Result> results;  // Of what it ran on the way. Only errors bear on the exit status.
};

// `cut_short` is what stopped the command, if anything did. Returns the exit status.
int PrintWritten(Written written, const std::optional<Result>& cut_short, bool json);

}  // namespace kwitness::inline cli
