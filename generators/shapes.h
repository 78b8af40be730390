// The sizes of all of a contract's dims together.
//
// Sizes are first wished for one by one, with no regard for the constraints. The contract's solver
// then moves them as little as it can.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/contract/solve/rules.h"
#include "engine/contract/solve/solver.h"
#include "generators/random.h"

namespace kwitness::inline generators {

// Past the largest vocabularies and block sizes in common use, 2^17. Longer rows only cost more.
inline constexpr int64_t kLongestDrawn = (int64_t{1} << 17) + 4099;

// How large a case may be. A limit that the contract's smallest case nearly fills, or exceeds, is
// raised to a few times that case, so that there is still some variety.
struct SizeLimit {
  int64_t elements = 0;       // Over all inputs and declared outputs.
  std::vector<int64_t> dims;  // A cap for each of the contract's dims, or empty for none.
};

class Shapes {
 public:
  // Throws Unsupported if even the smallest case is too large.
  explicit Shapes(const Contract& contract);

  const Rules& rules() const { return rules_; }
  const Example& smallest() const { return smallest_; }
  int64_t ElementLimit(const SizeLimit& limit) const;

  // Desired sizes, for Fit. The dims in `first` get theirs before the others do.
  struct Wish {
    Sizes sizes;
    std::vector<size_t> first;
  };
  Wish Draw(Random& random, const Types& types, const SizeLimit& limit) const;
  Wish Mutate(const Sizes& from, Random& random, const SizeLimit& limit) const;

  // Allowed sizes near the wish and within the limit. The `pinned` dim gets its wish, whatever its
  // cap, or there is no result.
  std::optional<Sizes> Fit(Wish wish, const Types& types, const SizeLimit& limit,
                           std::optional<size_t> pinned = std::nullopt) const;

  // Allowed sizes near the wish, however large.
  std::optional<Sizes> Nearest(const Wish& wish, const Types& types) const;

 private:
  int64_t Floor(size_t dim) const;
  int64_t Cap(size_t dim, const SizeLimit& limit) const;
  // The largest size that the dim can have, with the others as they are.
  int64_t Room(size_t dim, Sizes sizes, const SizeLimit& limit) const;
  int64_t DrawChoice(size_t dim, const Sizes& sizes, Random& random) const;
  void DrawFreeDims(std::vector<size_t> dims, Sizes& sizes, Random& random,
                    const SizeLimit& limit) const;
  void DrawScalarDims(Wish& wish, const Types& types, Random& random) const;

  Rules rules_;
  Example smallest_;
  std::vector<std::vector<Formula>> choices_;  // For each dim.
};

}  // namespace kwitness::inline generators
