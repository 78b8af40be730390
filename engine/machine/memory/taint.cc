#include "engine/machine/memory/taint.h"

#include <algorithm>
#include <span>

#include "engine/core/vectorize.h"

namespace kwitness::inline machine {

void TaintOrigins::Clear() {
  undefined_.clear();
  poison_.clear();
  races_.clear();
}

TaintCode TaintOrigins::CodeOf(const TaintOrigin& origin) {
  constexpr size_t kMostOfAKind = kFirstPoison - kFirstUndefined;
  const bool poison = findings::IsPoison(origin.source);
  std::vector<TaintOrigin>& known = poison ? poison_ : undefined_;
  const size_t index = std::ranges::find(known, origin) - known.begin();
  if (index == known.size() && index < kMostOfAKind) known.push_back(origin);
  return (poison ? kFirstPoison : kFirstUndefined) + std::min(index, kMostOfAKind - 1);
}

const TaintOrigin& TaintOrigins::operator[](TaintCode code) const {
  return IsPoison(code) ? poison_[code - kFirstPoison] : undefined_[code - kFirstUndefined];
}

const Finding* TaintOrigins::RaceBehind(TaintCode code) const {
  const auto race = races_.find(code);
  return race == races_.end() ? nullptr : &race->second;
}

void LazyTaints::Set(int64_t lane, TaintCode taint) {
  if (taint == kClean) return;
  Use();
  taints_[lane] = std::max(taints_[lane], taint);
}

void LazyTaints::Merge(const TaintCode* taints, const uint8_t* except) {
  if (taints == nullptr) return;
  Use();
  if (except == nullptr) return MergeTaints(taints_, taints, lanes_);
  for (TaintCode& own : std::span(taints_, lanes_)) {
    own = std::max<TaintCode>(own, *taints++ & (*except++ - 1));
  }
}

void LazyTaints::Merge(TaintCode taint, const uint8_t* except) {
  Use();
  for (TaintCode& own : std::span(taints_, lanes_)) {
    own = std::max<TaintCode>(own, taint & (*except++ - 1));
  }
}

void LazyTaints::Use() {
  if (!in_use_) std::fill_n(taints_, lanes_, kClean);
  in_use_ = true;
}

KWITNESS_VECTORIZED void MergeTaints(TaintCode* __restrict into, const TaintCode* __restrict from,
                                     int64_t lanes) {
  for (int64_t i = 0; i < lanes; ++i) into[i] = into[i] < from[i] ? from[i] : into[i];
}

KWITNESS_VECTORIZED TaintCode GravestTaint(const TaintCode* taints, const uint8_t* live,
                                           int64_t lanes) {
  TaintCode gravest = kClean;
  if (live == nullptr) {
    for (int64_t i = 0; i < lanes; ++i) gravest = gravest < taints[i] ? taints[i] : gravest;
    return gravest;
  }
  for (int64_t i = 0; i < lanes; ++i) {
    const TaintCode taint = taints[i] & -live[i];
    gravest = gravest < taint ? taint : gravest;
  }
  return gravest;
}

}  // namespace kwitness::inline machine
