#include "engine/core/finding.h"

#include <algorithm>
#include <array>

namespace kwitness::inline core {
namespace {

constexpr auto kNames = std::to_array<std::string_view>(
    {"mismatch",         "non_finite",     "out_of_bounds",   "misaligned",      "uninitialized",
     "unwritten_output", "input_modified", "result_modified", "wrong_signature", "race",
     "deadlock",         "hang",           "launch_error",    "exception",       "crash",
     "bypass",           "index_overflow", "shape_specific",  "undefined_value", "false_hint"});
static_assert(kNames.size() == static_cast<size_t>(Kind::kFalseHint) + 1);

constexpr auto kCriterionNames =
    std::to_array<std::string_view>({"interval", "wide_run", "accuracy"});

constexpr auto kMemoryStateNames =
    std::to_array<std::string_view>({"other", "null", "freed", "unwritten_global", "in_flight"});

template <typename Enum>
std::optional<Enum> Named(const auto& names, std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string_view NameOf(Kind kind) { return kNames.at(static_cast<size_t>(kind)); }

std::optional<Kind> KindNamed(std::string_view name) { return Named<Kind>(kNames, name); }

std::string_view NameOf(Criterion criterion) {
  return kCriterionNames.at(static_cast<size_t>(criterion));
}

std::optional<Criterion> CriterionNamed(std::string_view name) {
  return Named<Criterion>(kCriterionNames, name);
}

std::optional<Cause> CauseNamed(std::string_view name) { return Named<Cause>(kCauseNames, name); }

std::string_view NameOf(MemoryState state) {
  return kMemoryStateNames.at(static_cast<size_t>(state));
}

std::optional<MemoryState> MemoryStateNamed(std::string_view name) {
  return Named<MemoryState>(kMemoryStateNames, name);
}

}  // namespace kwitness::inline core
