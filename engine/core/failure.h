// What a search gives, and what a witness stores.
#pragma once

#include <optional>

#include "engine/core/finding.h"
#include "engine/core/input.h"

namespace kwitness::inline core {

// Autotuned kernel name -> its config, as in "BLOCK=32, num_warps=4".
using Configs = std::map<std::string, std::string>;

// An input with a finding that a fresh runner has confirmed.
struct Failure {
  Input input;
  Finding finding;  // It has at least one mark.
  Configs configs;  // The autotuners' winners.
  int calls = 1;    // 2 if only a second call with this input fails.
  // For a wrong number: "multiprecision", or "float64" and why. Otherwise empty.
  std::string confirmed_in;
  // For a solution of a task: whether the task's own inputs and weights show it too.
  std::optional<bool> on_task_inputs;

  static auto Fields(auto& self) {
    return std::tie(self.input, self.finding, self.configs, self.calls, self.confirmed_in,
                    self.on_task_inputs);
  }
};

}  // namespace kwitness::inline core
