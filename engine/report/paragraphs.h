// The parts that reports for people are made of.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/check/bugs/proof.h"
#include "engine/check/trial/tally.h"
#include "engine/check/trial/trial.h"
#include "engine/core/finding.h"
#include "engine/report/printable.h"

namespace kwitness::inline report {

// A line of the user's source, with a caret under the place that matters.
struct Excerpt {
  std::string text;  // Printable, without its indentation, and cut if it is long.
  size_t caret = 0;  // In terminal columns from the start of `text`.
};

// Columns count bytes. Empty if the file or the line cannot be read.
std::optional<Excerpt> ExcerptAt(const SourceLocation& where);

//   softmax.py:9   x = tl.load(x_ptr + cols, mask=cols < n, other=0.0)
//                      ^ 1 of 4 lanes is masked off
std::string MarksText(std::span<const Mark> marks, Palette paint);

// A line for each argument, such as "x: f32[1, 3] = [[0, 0, 0]]", and one for each choice of the
// platform that is not the plain one. What was `built` stands in place of the argument of its
// name. The lines are printable.
std::vector<std::string> InputLines(const Failure& failure,
                                    const std::vector<Argument>& built = {});

// "1 case", "2 cases"
std::string Counted(int64_t count, std::string_view noun);

// "  saved   witnesses/...": a label, and printable text in a column of its own.
std::string Row(std::string_view label, std::string_view text);

// Of "all", "some" and "none": how many lanes were never seen live at this access.
std::vector<std::string_view> MissingMaskStates(const Reach& reach);

// What was not decided, a row for each property, and the assumptions.
std::string ProofText(const Proof& proof, Palette paint);

// The lines that never ran, and the masks that never went both ways. Each list opens with an empty
// line.
std::string UnreachedText(const Tally& tally);

// `more_rows` follow its own.
std::string TallyText(const Tally& tally, const std::string& more_rows = "");

}  // namespace kwitness::inline report
