// Words for values that a kernel may not rely on: poison from memory that holds no data, undefined
// lanes, and offsets that have wrapped.
#pragma once

#include "engine/core/finding.h"

namespace kwitness::findings {

// How a value decides what a kernel does next.
enum class Use : uint8_t {
  kAddress,
  kAssertion,
  kBranch,
  kCompareAndSwap,
  kLaneChoice,
  kLoopBound,
  kReadMask,
  kWait,
  kWriteMask,
};

enum class Source : uint8_t {
  kDeadLane,
  kBadIndex,
  kAbsentLane,
  // The rest are poison.
  kUnwrittenGlobal,
  kUnwrittenScratch,  // Shared or local memory.
  kBetweenElements,
  kInFlight,
  kRacingRead,
};

constexpr bool IsPoison(Source source) { return source >= Source::kUnwrittenGlobal; }

// The op that first gave such a value.
struct Origin {
  Source source = Source::kDeadLane;
  SourceLocation where;
  std::string storage;  // For poison.

  static auto Fields(auto& self) { return std::tie(self.source, self.where, self.storage); }
};

Finding TaintedUse(const Actor& user, Use use, const Origin& origin);

// An element of a result. `kind` is kUnwrittenOutput, kUninitialized or kUndefinedValue.
Finding TaintedResult(Kind kind, const std::string& tensor, const Shape& index,
                      const std::optional<Origin>& origin, bool is_triton);

// A 32-bit operation, and the operands with which it wrapped.
struct WrappedOp {
  SourceLocation where;
  std::string_view noun;    // "multiplication"
  std::string_view symbol;  // "*"; empty if there is one operand.
  int64_t left = 0;
  int64_t right = 0;
};

Finding WrappedUse(const Actor& user, Use use, const WrappedOp& op, bool is_triton);

}  // namespace kwitness::findings
