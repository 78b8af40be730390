// What a stream can show, and the line that shows progress.
#pragma once

#include <cstdio>
#include <string>

#include "engine/check/driver/check.h"
#include "engine/report/printable.h"

namespace kwitness::inline cli {

bool TakesEscapes(std::FILE* stream);
Palette PaletteFor(std::FILE* stream);

// "searching  1.2 s, 412 cases, 96 features"
std::string ProgressText(const Progress& progress);

// One line on stderr that shows work going on. It is silent unless stderr is a terminal.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  // Erases the line.
  ~ProgressLine();

  void Show(const std::string& activity, const std::string& subject);

 private:
  std::string shown_;
};

// For a command that ends while a ProgressLine is alive.
void EraseProgressLine();

}  // namespace kwitness::inline cli
