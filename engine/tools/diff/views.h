// The ways to show a diff: as text, as JSON, or in a browser on the terminal.
#pragma once

#include "engine/report/printable.h"
#include "engine/tools/diff/trace_diff.h"

namespace kwitness::inline diff {

// A diff as lines of text, for the terminal report and for the browser.
struct InkedLine {
  std::string text;  // Printable.
  std::optional<Ink> ink;
};
using InkedLines = std::vector<InkedLine>;

// What to show of a divergence.
struct DiffFocus {
  size_t site = 0;
  size_t strand = 0;            // An index into Divergence::firsts.
  std::optional<int64_t> lane;  // If empty, Occurrence::telling_lane().
  size_t depth = 0;             // How many steps of the lane's history to show.
};

// Where a run's input came from, the input itself if asked for, and how it ended.
InkedLines RunLines(const TraceDiff& diff, int side, bool with_input);
// One line for each divergence from `first` on, up to `most`, in columns.
InkedLines SiteLines(const TraceDiff& diff, size_t first, size_t most);
// The source, who is affected, up to `rows` lanes, and one lane's history.
InkedLines DetailLines(const TraceDiff& diff, const DiffFocus& focus, int64_t rows);

std::string DiffReport(const TraceDiff& diff, Palette paint);

// What `diff --json` prints. docs/reference/json.md lists its keys.
std::string DiffJson(const TraceDiff& diff);

// Throws UserError unless stdin and stdout are a terminal.
void RequireTerminal();

// Takes the terminal until the user quits. There must be a divergence. Throws UserError.
void Browse(const TraceDiff& diff, bool colour);

}  // namespace kwitness::inline diff
