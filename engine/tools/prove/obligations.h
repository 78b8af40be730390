// What has to hold of a launch, as formulas, and the attempt to prove each.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/tools/prove/accesses/launch.h"
#include "engine/tools/prove/logic/solver.h"

namespace kwitness::prove {

enum class Property : uint8_t { kBounds, kRaces, kOverflow };

// No GPU holds a tensor of this many elements, so it is a limit that needs no mention.
inline constexpr Wide kMostElements = PowerOfTwo(40);

// The limits on sizes that a proof may assume, as in SizeLimit. Below the last, a wrap is within
// reach of ordinary inputs.
inline constexpr std::array kLimitBits = {0, 31, 30, 28, 24, 20};

// An obligation that was not proved.
struct Doubt {
  Property property = Property::kBounds;
  SourceLocation where;
  std::string what;  // Completes "it is not proved that ...".
  // Formulas whose models may be failing inputs, the most promising first.
  Terms leads;
  bool needs_threads = false;  // Only a run as PTX could show it.
};

// The size below which no index wraps, over all the launches so far.
struct SizeLimit {
  int bits = 0;          // Tensors span less than 2^bits elements. 0 if no limit is needed.
  SourceLocation where;  // What has made it that low.
};

class Obligations {
 public:
  // `skips` says which properties and places are no longer worth the time.
  using Skips = std::function<bool(Property, const SourceLocation&)>;

  // The launch and the solver must outlive it.
  Obligations(const Launch& launch, Solver& solver, Skips skips);

  // Each live access is to an element of its own tensor, which it may write to if it does.
  std::vector<Doubt> Bounds();
  // After Bounds, and only worth something if that has no doubts.
  std::vector<Doubt> Races();
  // No index wraps, and the kernel's hints are true. This too rests on Bounds. It lowers the limit
  // as far as it must.
  std::vector<Doubt> Wraps(SizeLimit& limit);
  bool GridFits();

 private:
  // With all that is known of its symbols.
  Term WithFacts(Term formula, Term facts) const;
  Solver::Answer Satisfy(Term formula, double seconds);
  bool IsImpossible(Term formula);
  bool Proves(Term given, Term goal, Term facts, double seconds);

  std::optional<Doubt> BoundsOf(size_t access);
  std::optional<Doubt> RaceOf(size_t first, size_t second, bool in_one_program);
  bool StaysInThread(const Access& load, const Access& store) const;
  bool NeverMeet(Term meeting, const std::function<Term(Term)>& other);
  bool IsUniform(const Barrier& barrier);
  // These two take the second access in the symbols of another thread of the same program.
  Term OrderedByBarrier(const Point& first, const Point& second, bool of_warp) const;
  Term OrderedInProgram(const Access& first, const Access& second) const;

  const Launch& launch_;
  Solver& solver_;
  Skips skips_;
  std::vector<Location> locations_;
  std::vector<bool> is_element_;   // For each access, whether its location has been proved.
  std::vector<Barrier> barriers_;  // Those that can be relied on.
};

// Says that every tensor of the launch spans less than this many elements, as does each stride.
Term AllSmallerThan(const Launch& launch, Wide elements);

}  // namespace kwitness::prove
