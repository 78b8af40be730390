// What `prove` has established about one target.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "engine/core/finding.h"

namespace kwitness::inline bugs {

struct Proof {
  enum class Status : uint8_t { kUnknown, kProved, kRefuted };

  Status bounds = Status::kUnknown;
  Status races = Status::kUnknown;
  Status overflow = Status::kUnknown;
  std::vector<std::string> assumes;  // Sentences, on which what is proved rests.
  std::vector<Mark> undecided;       // Each place that is in the way, and why.

  int64_t paths = 0;  // Through the launcher.
  int64_t launches = 0;
  int64_t accesses = 0;
  int64_t queries = 0;  // Those that went to the solver.

  static auto Fields(auto& self) {
    return std::tie(self.bounds, self.races, self.overflow, self.assumes, self.undecided,
                    self.paths, self.launches, self.accesses, self.queries);
  }
};

constexpr std::string_view NameOf(Proof::Status status) {
  if (status == Proof::Status::kUnknown) return "unknown";
  return status == Proof::Status::kProved ? "proved" : "refuted";
}

}  // namespace kwitness::inline bugs
