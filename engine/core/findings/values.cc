#include "engine/core/findings/values.h"

#include <fmt/core.h>

#include <array>

namespace kwitness::findings {
namespace {

const char* VerbOf(Use use) {
  constexpr std::array kVerbs = {
      "computes an address from", "asserts",        "branches on",
      "compares and swaps on",    "picks lanes by", "bounds a loop with",
      "masks a read with",        "waits on",       "masks a write with"};
  return kVerbs.at(static_cast<size_t>(use));
}

struct OriginWords {
  std::string noun;
  const char* label = nullptr;  // If null, "reads" and the noun.
  MemoryState memory = MemoryState::kOther;
};

OriginWords WordsFor(const Origin& origin) {
  switch (origin.source) {
    case Source::kDeadLane:
      return {"a masked-off lane of a load that has no `other`",
              "its masked-off lanes are undefined"};
    case Source::kBadIndex:
      return {"a gather whose index is out of range",
              "lanes whose index is out of range are undefined"};
    case Source::kAbsentLane:
      return {"a shuffle from a lane that takes no part in it",
              "reads a lane that is absent or not in the mask"};
    case Source::kUnwrittenGlobal:
    case Source::kUnwrittenScratch:
      return {"memory of " + origin.storage + " that nothing has written", nullptr,
              origin.source == Source::kUnwrittenGlobal ? MemoryState::kUnwrittenGlobal
                                                        : MemoryState::kOther};
    case Source::kInFlight:
      return {"an asynchronous copy into " + origin.storage + " that nothing waited for",
              "this copy is read before it is waited for", MemoryState::kInFlight};
    case Source::kRacingRead:
      return {"a read of " + origin.storage + " that races with a write"};
    case Source::kBetweenElements:
      break;
  }
  return {"a gap between the elements of " + origin.storage};
}

void AddOrigin(Finding& finding, const Origin& origin) {
  const auto [noun, label, memory] = WordsFor(origin);
  finding.marks.push_back({origin.where, label != nullptr ? label : "reads " + noun});
  finding.memory = memory;
}

}  // namespace

Finding TaintedUse(const Actor& user, Use use, const Origin& origin) {
  Finding finding = {
      .kind = IsPoison(origin.source) ? Kind::kUninitialized : Kind::kUndefinedValue,
      .message = fmt::format("{} {} a value that comes from {}", user.name, VerbOf(use),
                             WordsFor(origin).noun),
      .marks = {{user.where, "the value is used here"}},
      .tensor = origin.storage,
      .fix = origin.source == Source::kDeadLane ? "give the load an `other` value" : "",
      .actor = user.name};
  AddOrigin(finding, origin);
  return finding;
}

Finding TaintedResult(Kind kind, const std::string& tensor, const Shape& index,
                      const std::optional<Origin>& origin, bool is_triton) {
  Finding finding = {
      .kind = kind, .message = tensor + ToText(index), .tensor = tensor, .index = index};
  if (kind == Kind::kUnwrittenOutput) {
    finding.message += " is never written";
  } else if (kind == Kind::kUninitialized) {
    finding.message += " depends on memory that is uninitialised or belongs to no input";
  } else if (is_triton) {
    finding.message += " depends on masked-off lanes of a load with no `other`";
    finding.fix = "other=0, which is what today's GPUs give but do not promise";
  } else {
    finding.message += " depends on a shuffle from a lane that takes no part in it";
    finding.fix = "keep all 32 lanes running, and give the spare ones a neutral value";
  }
  if (origin) AddOrigin(finding, *origin);
  return finding;
}

Finding WrappedUse(const Actor& user, Use use, const WrappedOp& op, bool is_triton) {
  const auto& [where, noun, symbol, left, right] = op;
  const std::string value =
      symbol.empty() ? std::to_string(left) : fmt::format("{} {} {}", left, symbol, right);
  Finding finding = {
      .kind = Kind::kIndexOverflow,
      .message =
          fmt::format("{} {} the result of a 32-bit {} that wraps", user.name, VerbOf(use), noun),
      .marks = {{where, fmt::format("this {} wraps at {}", noun, value)}},
      .cause = Cause::kIndexOverflow,
      .fix = symbol.empty() ? "keep the value in 64 bits"
             : is_triton
                 ? fmt::format("widen an operand with .to(tl.int64) before the {}", noun)
                 : fmt::format(
                       "cast an operand to int64_t before the {}, and keep the result in 64 bits",
                       noun)};
  if (user.where.file != where.file || user.where.line != where.line) {
    finding.marks.push_back({user.where, "the result is used here"});
  }
  return finding;
}

}  // namespace kwitness::findings
