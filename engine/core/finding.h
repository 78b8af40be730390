// Everything that kwitness can hold against a kernel.
//
// A detector passes what it has seen to a function in findings/, which returns the Finding with its
// words. The words are for people: code decides on the typed members, and never searches the text.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/cause.h"
#include "engine/core/source_location.h"
#include "engine/core/tensor.h"

namespace kwitness::inline core {

// What was observed. The cause, where it is known, is a finding's `cause`.
enum class Kind : uint8_t {
  kMismatch,
  kNonFinite,
  kOutOfBounds,
  kMisaligned,
  kUninitialized,
  kUnwrittenOutput,
  kInputModified,
  kResultModified,
  kWrongSignature,
  kRace,
  kDeadlock,
  kHang,
  kLaunchError,
  kException,
  kCrash,
  kBypass,
  kIndexOverflow,
  kShapeSpecific,
  kUndefinedValue,
  kFalseHint,
};

std::string_view NameOf(Kind kind);
std::optional<Kind> KindNamed(std::string_view name);

// A warning is not known to go wrong on today's hardware at ordinary sizes.
constexpr bool IsWarning(Kind kind) { return kind >= Kind::kIndexOverflow; }

// Which of the oracle's three tests a wrong number has failed.
enum class Criterion : uint8_t {
  kInterval,  // Rounding cannot explain the element.
  kWideRun,   // It is wrong even if the kernel narrows nothing.
  kAccuracy,  // The whole result is far less accurate than the reference as it is written.
};

std::string_view NameOf(Criterion criterion);
std::optional<Criterion> CriterionNamed(std::string_view name);

// The state of the memory behind a finding, where that decides its cause or whether a real GPU
// would show it.
enum class MemoryState : uint8_t {
  kOther,
  kNull,
  kFreed,
  kUnwrittenGlobal,  // Global memory that nothing has written; not shared or local memory.
  kInFlight,         // The target of an asynchronous copy that nothing has waited for.
};

std::string_view NameOf(MemoryState state);
std::optional<MemoryState> MemoryStateNamed(std::string_view name);

// Whatever runs a faulty line: "program 2", "thread 5 of block 0" or "cudaMemcpy".
struct Actor {
  std::string name;
  SourceLocation where;
};

// A place in the source, and the words under its caret.
struct Mark {
  SourceLocation where;
  std::string label;

  bool operator==(const Mark&) const = default;
  static auto Fields(auto& self) { return std::tie(self.where, self.label); }
};

struct Finding {
  Kind kind = Kind::kMismatch;
  std::string message;      // The claim, as one sentence without a full stop.
  std::vector<Mark> marks;  // The first is the finding's site. A race has two.

  // For a finding about one element: the tensor's name, as in the contract, and the values.
  std::string tensor;
  std::optional<Shape> index;
  std::optional<Number> expected;
  std::optional<Number> actual;

  Cause cause = Cause::kUnknown;
  std::string fix;  // What to try next; may be empty.

  bool warning = false;  // Makes the finding a warning, even if its kind is an error.
  bool error = false;    // Makes it an error, even if its kind is a warning.
  Criterion criterion = Criterion::kInterval;
  MemoryState memory = MemoryState::kOther;
  bool writes = false;        // For kOutOfBounds: the access is known to be a write.
  bool fails_launch = false;  // For kIndexOverflow: the grid is one that CUDA refuses.
  std::string triton_error;   // For kLaunchError: Triton's own words, if it refused the kernel.
  std::string actor;          // For the use of a tainted value: the Actor's name.

  static auto Fields(auto& self) {
    return std::tie(self.kind, self.message, self.marks, self.tensor, self.index, self.expected,
                    self.actual, self.cause, self.fix, self.warning, self.error, self.criterion,
                    self.memory, self.writes, self.fails_launch, self.triton_error, self.actor);
  }
};

inline bool IsWarning(const Finding& finding) {
  return finding.warning || (IsWarning(finding.kind) && !finding.error);
}

}  // namespace kwitness::inline core
