// Values that a kernel has no right to rely on, and where they came from.
//
// A lane's taint is one byte that names its origin. Graver (more severe) origins have greater
// codes, so a result's taint is the greatest of its operands'. Taint is not tracked bit by bit.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/core/findings/values.h"
#include "engine/machine/trace/coverage.h"

namespace kwitness::inline machine {

using TaintCode = uint8_t;

inline constexpr TaintCode kClean = 0;
inline constexpr TaintCode kGap = 1;  // Marks shadow memory between a view's elements.
inline constexpr TaintCode kFirstUndefined = 2;
inline constexpr TaintCode kFirstPoison = 128;

constexpr bool IsPoison(TaintCode code) { return code >= kFirstPoison; }

struct TaintOrigin {
  findings::Source source = findings::Source::kDeadLane;
  const Site* site = nullptr;
  std::string tensor;  // For poison.

  bool operator==(const TaintOrigin&) const = default;

  findings::Origin Facts() const { return {source, site->where, tensor}; }
};

class TaintOrigins {
 public:
  void Clear();

  // Once the codes run out, later origins share the last one.
  TaintCode CodeOf(const TaintOrigin& origin);
  const TaintOrigin& operator[](TaintCode code) const;

  // For the poison of a racing read: the race to report if it is used. Null for any other code.
  const Finding* RaceBehind(TaintCode code) const;
  void NoteRace(TaintCode code, Finding race) { races_.emplace(code, std::move(race)); }

 private:
  std::vector<TaintOrigin> undefined_;
  std::vector<TaintOrigin> poison_;
  std::map<TaintCode, Finding> races_;
};

// The taints of a result, which are not written at all unless some lane has one.
class LazyTaints {
 public:
  LazyTaints(TaintCode* taints, int64_t lanes) : taints_(taints), lanes_(lanes) {}

  // Each keeps the graver of a lane's old and new taints.
  void Set(int64_t lane, TaintCode taint);
  // `taints` may be null. Lanes that are true in `except`, if it is not null, are left alone.
  void Merge(const TaintCode* taints, const uint8_t* except);
  void Merge(TaintCode taint, const uint8_t* except);

  bool in_use() const { return in_use_; }

 private:
  void Use();

  TaintCode* taints_;
  int64_t lanes_;
  bool in_use_ = false;
};

// into[i] = max(into[i], from[i])
void MergeTaints(TaintCode* into, const TaintCode* from, int64_t lanes);

// The greatest code among the live lanes. All are live if `live` is null.
TaintCode GravestTaint(const TaintCode* taints, const uint8_t* live, int64_t lanes);

}  // namespace kwitness::inline machine
