#include "engine/core/finding.h"

#include <algorithm>
#include <array>

namespace kwitness {
namespace {

constexpr auto kNames = std::to_array<std::string_view>(
    {"mismatch", "non_finite", "out_of_bounds", "misaligned", "uninitialized", "unwritten_output",
     "input_modified", "wrong_signature", "race", "deadlock", "hang", "launch_error", "exception",
     "crash", "index_overflow", "undefined_value", "false_hint"});
static_assert(kNames.size() == static_cast<size_t>(Kind::kFalseHint) + 1);

}  // namespace

std::string_view NameOf(Kind kind) { return kNames.at(static_cast<size_t>(kind)); }

std::optional<Kind> KindNamed(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<Kind>(found - kNames.begin());
}

}  // namespace kwitness
