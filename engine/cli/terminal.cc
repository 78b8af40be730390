#include "engine/cli/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

#include "engine/report/paragraphs.h"
#include "engine/report/printable.h"

namespace kwitness::inline cli {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";

size_t Columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

bool TakesEscapes(std::FILE* stream) {
  const char* term = std::getenv("TERM");
  return isatty(fileno(stream)) != 0 && (term == nullptr || std::string_view(term) != "dumb");
}

Palette PaletteFor(std::FILE* stream) {
  const char* no_color = std::getenv("NO_COLOR");
  return {.colour = TakesEscapes(stream) && (no_color == nullptr || *no_color == '\0')};
}

std::string ProgressText(const Progress& progress) {
  switch (progress.stage) {
    case Progress::Stage::kLoading:
      return "loading";
    case Progress::Stage::kSearching:
      return fmt::format("searching  {:.1f} s, {}, {}", progress.seconds,
                         Counted(progress.cases, "case"), Counted(progress.features, "feature"));
    case Progress::Stage::kShrinking:
      return fmt::format("shrinking  {:.1f} s, {}", progress.seconds,
                         Counted(progress.elements, "element"));
    case Progress::Stage::kConfirming:
      break;
  }
  return "confirming";
}

void EraseProgressLine() {
  if (TakesEscapes(stderr)) std::fputs(kEraseLine, stderr);
}

ProgressLine::~ProgressLine() {
  if (!shown_.empty()) std::fputs(kEraseLine, stderr);
}

void ProgressLine::Show(const std::string& activity, const std::string& subject) {
  if (!TakesEscapes(stderr)) return;
  // A line that wrapped could not be erased.
  const std::string line = CutToColumns(Printable(activity + "   " + subject), Columns() - 1);
  if (line == shown_) return;
  shown_ = line;
  std::fputs((kEraseLine + line).c_str(), stderr);
}

}  // namespace kwitness::inline cli
