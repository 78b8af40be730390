// Values that descend from a 32-bit operation that has wrapped. Only a huge case has them, and they
// take over the taint codes of undefined values, which such a case does not track.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/machine/arithmetic/late_trips.h"
#include "engine/machine/machine.h"
#include "engine/machine/memory/extents.h"

namespace kwitness::inline machine {

constexpr bool IsWrap(TaintCode code) { return code >= kFirstUndefined && !IsPoison(code); }

// The code for an origin that is not poison: none in a huge case.
inline TaintCode UndefinedCode(Machine& machine, const TaintOrigin& origin) {
  return machine.settings().huge ? kClean : machine.memory().origins().CodeOf(origin);
}

// An operation, and the operands with which it first wrapped.
struct WrapOrigin {
  const Site* site = nullptr;
  std::string_view noun;    // "multiplication"
  std::string_view symbol;  // "*"; empty if there is one operand.
  int64_t left = 0;
  int64_t right = 0;
};

struct Wrap {
  enum class Grade : uint8_t {
    kSuspect,  // The wrap may be deliberate, as in a hash.
    kCounted,  // The exact value is greater by `turns` times 2^32.
    kWrong,    // The exact value differs, by an unknown amount.
  };

  Grade grade = Grade::kSuspect;
  int turns = 0;
  size_t origin = 0;

  bool operator==(const Wrap&) const = default;
};

class Wraps {
 public:
  size_t Remember(const WrapOrigin& origin);
  // Graver grades have greater codes. Once a grade's codes run out, its wraps are only suspect.
  TaintCode CodeOf(const Wrap& wrap);
  const Wrap& operator[](TaintCode code) const { return wraps_[code]; }

  // As Machine::ReportUse. A suspect value is only noted.
  void ReportUse(Machine& machine, TaintCode code, const Site& site, findings::Use use);
  // The access at `site` is out of bounds. If it is far out, a suspect address was wrong.
  void ReportStray(Machine& machine, const Site& site, const Place& place) const;

  // `runner` numbers a program or a warp.
  LateTrips& LateTripsOf(const void* loop, int64_t runner) { return late_trips_[{loop, runner}]; }

  std::unique_ptr<Extents> extents;  // Null unless the case has asked for them.
  bool are_watched() const { return !extents || !extents->runs_all(); }

 private:
  void Warn(Machine& machine, const Wrap& wrap, const Site& site, findings::Use use) const;

  std::vector<WrapOrigin> origins_;
  std::array<Wrap, kFirstPoison> wraps_;  // By code.
  std::array<int, 3> codes_taken_{};      // By grade.
  const Site* suspect_user_ = nullptr;
  TaintCode suspect_ = kClean;
  std::map<std::pair<const void*, int64_t>, LateTrips> late_trips_;
};

inline Extents* ExtentsOf(Machine& machine) {
  return machine.settings().huge ? machine.wraps().extents.get() : nullptr;
}

}  // namespace kwitness::inline machine
