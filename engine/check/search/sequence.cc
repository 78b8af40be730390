#include "engine/check/search/sequence.h"

#include <algorithm>
#include <bit>

namespace kwitness::inline search {
namespace {

// A long history loses its older part, but not its first calls, which set most state up.
constexpr size_t kLongestHistory = 1 << 15;
constexpr size_t kFirstCallsKept = 256;

// The shares of cases that a sequence follows.
constexpr double kShareIfTunerNarrows = 0.4;
constexpr double kShareIfStateful = 0.1;
constexpr double kShareOtherwise = 0.02;
constexpr double kShareOfBackwardPasses = 0.08;
// The first backward passes have small gradients, for which a second pass is soon run.
constexpr uint64_t kFirstBackwardPasses = 24;

// A launcher that keeps state is loaded anew after this many cases, and 8 times as many, and so on.
constexpr uint64_t kCasesBeforeRestart = 48;
constexpr int kDrawsOfFirstCall = 4;

constexpr int64_t kMostElementsInSequence = 1 << 15;
constexpr int64_t kLargestBlock = 1024;
// Compilers, and code that picks a vector width, treat a multiple of this as a special case.
constexpr int64_t kRoundSize = 16;

void FollowWhereEqual(auto& items, const auto& from, const auto& to) {
  for (size_t i = 0; i < items.size(); ++i) {
    if (items[i] == from[i]) items[i] = to[i];
  }
}

}  // namespace

Input InputOf(const CaseSpace& space, const Case& source, const Sequence& sequence) {
  Input input = space.Materialize(source);
  for (const Case& earlier : sequence.earlier_calls) {
    input.earlier_calls.push_back(space.Materialize(earlier));
  }
  input.interleaved = sequence.interleaved && !input.earlier_calls.empty();
  input.second_backward = sequence.second_backward;
  return input;
}

Sequence Following(const CaseSpace& space, Sequence sequence, const Case& from, const Case& to) {
  for (Case& earlier : sequence.earlier_calls) {
    Case moved = earlier;
    FollowWhereEqual(moved.dims, from.dims, to.dims);
    FollowWhereEqual(moved.types, from.types, to.types);
    FollowWhereEqual(moved.operands, from.operands, to.operands);
    if (space.Contains(moved)) earlier = std::move(moved);
  }
  return sequence;
}

void CallHistory::Add(const Case& source) {
  if (calls_.size() == kLongestHistory) {
    calls_.erase(calls_.begin() + kFirstCallsKept, calls_.begin() + kLongestHistory / 2);
  }
  calls_.push_back(source);
}

SequenceChooser::SequenceChooser(const Contract& contract, const CaseSpace& space, uint64_t seed)
    : contract_(contract),
      space_(space),
      limit_{kMostElementsInSequence + space.Elements(space.Smallest())},
      random_(~seed) {}

std::optional<SequenceChooser::Choice> SequenceChooser::After(const Case& source,
                                                              const Outcome& outcome) {
  // A tuner reuses its choice for every call with the same key. That matters for a call like this
  // one, which would have ruled some configs out.
  if (outcome.tuning.narrowed && random_.Chance(kShareIfTunerNarrows)) {
    return Choice{source, {{Neighbour(source)}}};
  }
  if (source.ordinary || outcome.status != Outcome::Status::kJudged ||
      space_.Elements(source) > limit_.elements) {
    return std::nullopt;
  }

  // The new case comes last. Were it first, a cache would still hold what is right for this one.
  if (std::has_single_bit(++cases_)) return Choice{WithOtherValues(source), {{source}}};
  // Much is decided by the first call in a process, and a search starts with the smallest.
  if (keeps_state_ && cases_ >= kCasesBeforeRestart << 3 * restarts_) {
    ++restarts_;
    return Choice{source, {{LargeFirstCall()}}, /*needs_fresh_runner=*/true};
  }
  if (!outcome.upstream.empty() &&
      (++backward_passes_ <= kFirstBackwardPasses || random_.Chance(kShareOfBackwardPasses))) {
    if (AllowsSecondBackward(contract_) && random_.Chance(0.5)) {
      return Choice{source, {.second_backward = true}};
    }
    return Choice{Neighbour(source), {.earlier_calls = {source}, .interleaved = true}};
  }
  if (!random_.Chance(keeps_state_ ? kShareIfStateful : kShareOtherwise)) return std::nullopt;
  return Choice{Neighbour(source), {{source}}};
}

// Only state can make one input take a branch that it did not take the time before.
void SequenceChooser::Learn(const Outcome& first, const Outcome& outcome) {
  if (keeps_state_ || first.tuning.narrowed) return;
  keeps_state_ = std::ranges::any_of(outcome.earlier_features, [&](uint32_t feature) {
    return std::ranges::count(first.feedback.features, feature) == 0;
  });
}

Case SequenceChooser::WithOtherValues(const Case& from) {
  Case other = space_.Redraw(from, random_);
  other.platform = from.platform;
  return other;
}

Case SequenceChooser::WithOtherSize(const Case& from) {
  const size_t dim = random_.Next() % from.dims.size();
  // Configs are mostly ruled out by how a size compares with a block, or divides by it.
  int64_t size = random_.LogBetween(1, std::max(kLargestBlock, 2 * from.dims[dim]));
  if (random_.Chance(0.5)) size = static_cast<int64_t>(std::bit_floor<uint64_t>(size));
  return space_.WithDim(from, dim, size, limit_).value_or(from);
}

// It differs in one dim, one argument, the types, or all values and layouts.
Case SequenceChooser::Neighbour(const Case& from) {
  if (!from.dims.empty() && random_.Chance(0.55)) return WithOtherSize(from);
  if (!from.types.empty() && random_.Chance(0.25)) {
    Case other = from;
    other.types = space_.Draw(random_, limit_).types;
    if (other.types != from.types && space_.Contains(other)) return other;
  }
  Case redrawn = WithOtherValues(from);
  if (from.operands.empty() || random_.Chance(0.3)) return redrawn;
  Case other = from;
  const size_t position = random_.Next() % from.operands.size();
  other.operands[position] = std::move(redrawn.operands[position]);
  return other;
}

Case SequenceChooser::LargeFirstCall() {
  Case large = space_.Draw(random_, limit_);
  for (int draw = 1; draw < kDrawsOfFirstCall; ++draw) {
    Case other = space_.Draw(random_, limit_);
    if (space_.Elements(other) > space_.Elements(large)) large = std::move(other);
  }
  if (restarts_ % 2 == 0) return large;
  for (Operand& operand : large.operands) operand.layout = {};
  for (size_t dim = 0; dim < large.dims.size(); ++dim) {
    const auto size = std::bit_floor<uint64_t>(std::max(large.dims[dim], kRoundSize));
    large = space_.WithDim(large, dim, static_cast<int64_t>(size), limit_).value_or(large);
  }
  return large;
}

}  // namespace kwitness::inline search
