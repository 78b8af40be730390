// Runs inputs again with their narrowing taken out, for as long as that works.
#pragma once

#include <optional>

#include "engine/check/runner_client/runner_client.h"

namespace kwitness::inline trial {

class WideRuns {
 public:
  // Only an interpreter can run wide. `target` must outlive this.
  explicit WideRuns(RunnerClient& target) : runner_(&target) {}

  // False on a GPU, and once the kernels have shown that they cannot run wide.
  bool are_possible() const;

  // The wide twin of a request.
  static Request Widened(Request request);
  // Empty if the launcher does not get to its end, or relies on a value that was already rounded.
  std::optional<Results> Run(Request request, double launcher_seconds, Feedback& feedback);

  bool was_partial() const { return was_partial_; }  // The last run, as in Reply.

 private:
  RunnerClient* runner_;
  int failures_in_a_row_ = 0;
  bool was_partial_ = false;
};

}  // namespace kwitness::inline trial
