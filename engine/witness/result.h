// The answer for one target of `check`, or one witness of `replay`.
#pragma once

#include <string>
#include <vector>

#include "engine/trial/tally.h"
#include "engine/trial/trial.h"

namespace kwitness {

// The values are the exit statuses.
enum class Verdict : uint8_t { kAccept = 0, kReject = 1, kError = 2, kUnknown = 3 };

struct SavedFailure {
  Failure failure;
  std::string witness;  // Its file; empty if it could not be saved.
};

struct Result {
  std::string target;  // "softmax.py:run"
  Verdict verdict = Verdict::kUnknown;
  std::string reason;    // For kUnknown and kError; for others, why a witness was not saved.
  SourceLocation where;  // For kError.
  Tally tally;
  double seconds = 0;
  uint64_t seed = 0;
  std::vector<SavedFailure> findings;
  std::vector<SavedFailure> warnings;  // Under --strict they are findings instead.
};

}  // namespace kwitness
