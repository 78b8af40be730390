// Prints each result as it comes, and the reports that need them all at the end.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/cli/arguments.h"

namespace kwitness {

// The replay that fails as this check did. Empty for other commands.
std::vector<std::string> NextCommand(const Arguments& arguments);

class Printer {
 public:
  explicit Printer(const Arguments& arguments);

  void Add(Result result);

  // Returns the exit status.
  int Finish();

 private:
  void Print(const std::string& report);
  void WriteJunit();

  const Arguments& arguments_;
  std::vector<Result> results_;
  bool printed_ = false;
  bool printed_block_ = false;  // Whether the last report had several lines.
};

}  // namespace kwitness
