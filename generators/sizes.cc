#include <algorithm>
#include <bit>

#include "generators/parts.h"

namespace kwitness::inline generators {
namespace {

bool IsPrime(int64_t n) {
  for (int64_t divisor = 2; divisor * divisor <= n; ++divisor) {
    if (n % divisor == 0) return false;
  }
  return n > 1;
}

int64_t PowerOfTwoBelow(int64_t n) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(n, 1))));
}

// Each moves a size to a nearby one at which kernels tend to break.
using Rounding = int64_t (*)(Random&, int64_t);

int64_t AsDrawn(Random& /*random*/, int64_t size) { return size; }

int64_t Prime(Random& /*random*/, int64_t size) {
  while (size > 2 && !IsPrime(size)) --size;
  return size;
}

int64_t BlockEdge(Random& random, int64_t size) {
  constexpr int64_t kOffsets[] = {-1, 0, 0, 1, 1};
  return PowerOfTwoBelow(size + size / 2) + random.Pick(kOffsets);
}

// A whole number of blocks or vectors, or one element either side of it.
int64_t Multiple(Random& random, int64_t size) {
  constexpr int64_t kOffsets[] = {-1, 0, 0, 0, 1};
  const int64_t block = std::max<int64_t>(PowerOfTwoBelow(size) >> random.Between(1, 4), 2);
  return size / block * block + random.Pick(kOffsets);
}

constexpr Weighted<Rounding> kRoundings[] = {
    {3, AsDrawn}, {2, Prime}, {5, BlockEdge}, {3, Multiple}};

}  // namespace

int64_t DrawSize(Random& random, int64_t low, int64_t high) {
  if (high == low || random.Chance(0.04)) return low;
  if (random.Chance(0.05)) return high;
  const int64_t size = random.LogBetween(std::max<int64_t>(low, std::min<int64_t>(high, 2)), high);
  const int64_t rounded = random.PickWeighted(kRoundings).value(random, size);
  return rounded >= low && rounded <= high ? rounded : size;
}

int64_t DrawSmallSize(Random& random, int64_t low, int64_t high) {
  constexpr Weighted<int64_t> kSteps[] = {{8, 0}, {7, 1}, {6, 2}, {2, 3}, {2, 4}, {1, 6}, {1, 7}};
  // An empty tensor hides everything else about a case, so 0 is rarer than 1.
  if (low == 0 && high > 0 && random.Chance(0.8)) low = 1;
  return std::min(low + random.PickWeighted(kSteps).value, high);
}

int64_t MutateSize(Random& random, int64_t size, int64_t low, int64_t high) {
  const int64_t block = PowerOfTwoBelow(size);
  const int64_t related[] = {size + 1,    size - 1,  size + random.Between(-8, 8),
                             size * 2,    size / 2,  size * 3,
                             block,       block * 2, block * 2 + 1,
                             size + block};
  const int64_t changed = random.Pick(related);
  const bool usable = changed >= low && changed <= high && changed != size;
  return usable && random.Chance(0.7) ? changed : DrawSize(random, low, high);
}

std::vector<int64_t> SmallerSizes(int64_t size, int64_t low) {
  // Below this every size is tried, so a small witness is an exact minimum in each dim.
  constexpr int64_t kExhaustive = 10;
  // A divisor keeps whatever a remainder was, and these many are enough to find one that does.
  constexpr int64_t kLargestFactor = 16;
  std::vector<int64_t> sizes;
  sizes.reserve(kExhaustive);
  for (int64_t step = 0; step < kExhaustive; ++step) sizes.push_back(low + step);
  for (int64_t block = 8; block <= size; block *= 2) {
    sizes.insert(sizes.end(), {block, block + 1, block + size % block, size - block});
  }
  for (int64_t factor = 2; factor <= kLargestFactor; ++factor) {
    if (size % factor == 0) sizes.insert(sizes.end(), {factor, size / factor});
  }
  // A multiple that must also pass a threshold comes down one divisor at a time.
  for (int64_t factor = 3; factor <= 4 * kLargestFactor; ++factor) {
    if (size % factor == 0) sizes.push_back(size - size / factor);
  }
  for (int64_t gap = (size - low) / 2; gap > 0; gap /= 2) sizes.push_back(size - gap);
  sizes.push_back(size - 2);
  std::erase_if(sizes, [&](int64_t candidate) { return candidate < low || candidate >= size; });
  std::ranges::sort(sizes);
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes;
}

}  // namespace kwitness::inline generators
