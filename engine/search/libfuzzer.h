// libFuzzer as the keeper and scheduler of cases. It never changes a byte itself.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "engine/core/case.h"

namespace kwitness {

struct FuzzerHooks {
  // Runs a case and sets the counters. libFuzzer's own first inputs are no cases.
  std::function<void(const std::optional<Case>&)> run;
  // The case to run next, given the one that libFuzzer has picked from those it keeps.
  std::function<Case(const std::optional<Case>&)> next;
};

// libFuzzer neither returns nor survives an exception: `run` has to end the process.
[[noreturn]] void RunLibFuzzer(FuzzerHooks hooks, std::span<uint8_t> counters, uint64_t seed);

}  // namespace kwitness
