#include "generators/shapes.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/contract/solve/solver.h"
#include "engine/core/errors.h"
#include "generators/parts.h"

namespace kwitness::inline generators {
namespace {

// Half a gigabyte as float64, of which the oracle holds several copies.
constexpr int64_t kMaxSmallestCase = int64_t{1} << 26;

// The solver favours the first dim, so each gets a turn at being first.
Example FindSmallest(const Rules& rules) {
  Example best = FindExample(rules).value();
  Query query{Sizes(best.sizes.size(), 0), best.types, BoxOf(rules.contract())};
  for (size_t dim = 1; dim < best.sizes.size(); ++dim) {
    query.first = {dim};
    const std::optional<Sizes> sizes = Solve(rules, rules.conditions(), query).sizes;
    if (sizes && rules.TotalElements(*sizes) < rules.TotalElements(best.sizes)) best.sizes = *sizes;
  }
  return best;
}

}  // namespace

Shapes::Shapes(const Contract& contract) : rules_(contract), smallest_(FindSmallest(rules_)) {
  const int64_t elements = rules_.TotalElements(smallest_.sizes);
  if (elements > kMaxSmallestCase) {
    throw Unsupported(fmt::format(
        "the smallest input that the contract allows has {} elements, and the limit is {}",
        elements, kMaxSmallestCase));
  }
  for (const Dim& dim : contract.dims) {
    std::vector<Formula>& formulas = choices_.emplace_back();
    for (const Expression& choice : dim.choices) formulas.emplace_back(choice, contract.dims);
  }
}

int64_t Shapes::ElementLimit(const SizeLimit& limit) const {
  const int64_t least = rules_.TotalElements(smallest_.sizes);
  return std::max(limit.elements, least + std::min(3 * least, int64_t{1} << 20));
}

int64_t Shapes::Floor(size_t dim) const {
  return std::max<int64_t>(rules_.contract().dims[dim].min, 0);
}

int64_t Shapes::Cap(size_t dim, const SizeLimit& limit) const {
  const int64_t cap = limit.dims.empty() ? kMaxDimSize : limit.dims[dim];
  return std::min(
      {std::max(cap, smallest_.sizes[dim]), rules_.contract().dims[dim].max, kMaxDimSize});
}

int64_t Shapes::Room(size_t dim, Sizes sizes, const SizeLimit& limit) const {
  const int64_t elements = ElementLimit(limit);
  // Beside an empty dim, any size would fit. Kernels still loop over it.
  for (int64_t& size : sizes) size += size == 0 ? 1 : 0;
  int64_t low = Floor(dim);
  int64_t high = std::min(Cap(dim, limit), std::max(kLongestDrawn, 4 * smallest_.sizes[dim]));
  while (low < high) {
    sizes[dim] = std::min(low + (high - low + 1) / 2, 16 * low + 16);
    if (rules_.TotalElements(sizes) <= elements) {
      low = sizes[dim];
    } else {
      high = sizes[dim] - 1;
    }
  }
  return low;
}

int64_t Shapes::DrawChoice(size_t dim, const Sizes& sizes, Random& random) const {
  const std::optional<Number> choice = random.Pick(choices_[dim]).Evaluate(sizes);
  return choice && choice->index() == 0 ? std::get<int64_t>(*choice) : sizes[dim];
}

// Makes the first few of `dims` large and the rest small, within the limit on elements.
void Shapes::DrawFreeDims(std::vector<size_t> dims, Sizes& sizes, Random& random,
                          const SizeLimit& limit) const {
  constexpr Weighted<size_t> kLargeCounts[] = {{9, 1}, {6, 2}, {2, 3}, {2, kMaxDims}};
  const size_t large = std::min(dims.size(), random.PickWeighted(kLargeCounts).value);
  // When every size differs, using one dim for another cannot go unnoticed.
  const bool distinct = random.Chance(0.3);
  const bool equal = !distinct && random.Chance(0.2);
  std::vector<int64_t> taken;
  for (size_t left = dims.size(); left > 0; --left) {
    const size_t dim = dims[left - 1];
    const int64_t low = Floor(dim);
    const int64_t room = Room(dim, sizes, limit);
    int64_t size = 0;
    if (left > large) {
      size = DrawSmallSize(random, low, room);
    } else if (left == 1 && random.Chance(0.6)) {
      size = DrawSize(random, std::max(low, room / 8), room);
    } else {
      size = DrawSize(random, low, left == 1 ? room : std::max(low, (room + 1) / 2));
    }
    if (equal && !taken.empty()) size = std::clamp(taken.back(), low, room);
    while (distinct && size < room && (size < 2 || std::ranges::count(taken, size) != 0)) ++size;
    taken.push_back(sizes[dim] = size);
  }
}

void Shapes::DrawScalarDims(Wish& wish, const Types& types, Random& random) const {
  const std::vector<Dim>& dims = rules_.contract().dims;
  for (size_t dim = 0; dim < dims.size(); ++dim) {
    if (!dims[dim].parameter || !choices_[dim].empty()) continue;
    if (std::ranges::count(wish.first, dim) != 0) continue;
    if (const auto domain = rules_.DomainOf(*dims[dim].parameter, wish.sizes, types)) {
      wish.sizes[dim] = std::get<int64_t>(DrawScalar(random, *domain));
    }
  }
}

Shapes::Wish Shapes::Draw(Random& random, const Types& types, const SizeLimit& limit) const {
  const Contract& contract = rules_.contract();
  Wish wish{smallest_.sizes};
  std::vector<size_t> free;
  for (size_t dim = 0; dim < wish.sizes.size(); ++dim) {
    if (!choices_[dim].empty()) {
      const int64_t before = std::exchange(wish.sizes[dim], DrawChoice(dim, wish.sizes, random));
      if (rules_.TotalElements(wish.sizes) > ElementLimit(limit)) wish.sizes[dim] = before;
    } else if (const auto scalar = contract.dims[dim].parameter;
               !scalar || (!contract.parameters[*scalar].range && contract.dims[dim].min >= 0)) {
      if (contract.dims[dim].min < contract.dims[dim].max) free.push_back(dim);
    }
  }
  random.Shuffle(free);
  DrawFreeDims(free, wish.sizes, random, limit);
  wish.first = std::move(free);
  // A choice that names another dim could not be known until now.
  for (size_t dim = 0; dim < wish.sizes.size(); ++dim) {
    if (std::ranges::any_of(choices_[dim], &Formula::dims)) {
      wish.sizes[dim] = DrawChoice(dim, wish.sizes, random);
    } else if (!choices_[dim].empty()) {
      wish.first.insert(wish.first.begin(), dim);
    }
  }
  DrawScalarDims(wish, types, random);
  if (random.Chance(0.3)) random.Shuffle(wish.first);
  return wish;
}

Shapes::Wish Shapes::Mutate(const Sizes& from, Random& random, const SizeLimit& limit) const {
  Wish wish{from};
  if (from.empty()) return wish;
  const size_t dim = random.Next() % from.size();
  const size_t other = random.Next() % from.size();
  int64_t& size = wish.sizes[dim];
  wish.first = {dim};
  if (!choices_[dim].empty()) {
    size = DrawChoice(dim, from, random);
  } else if (from[dim] != from[other] && random.Chance(0.2)) {
    size = from[other];
    if (random.Chance(0.5)) wish.sizes[other] = from[dim];
  } else if (size < 0 || (rules_.contract().dims[dim].min < 0 && random.Chance(0.3))) {
    size = random.Between(-8, 8);
  } else {
    // Now and then it may take its room from the others.
    const int64_t room = Room(dim, random.Chance(0.3) ? smallest_.sizes : from, limit);
    size = MutateSize(random, size, Floor(dim), room);
  }
  return wish;
}

std::optional<Sizes> Shapes::Fit(Wish wish, const Types& types, const SizeLimit& limit,
                                 std::optional<size_t> pinned) const {
  Query query{std::move(wish.sizes), types, BoxOf(rules_.contract()), std::move(wish.first)};
  for (size_t dim = 0; dim < query.box.size(); ++dim) {
    Interval& range = query.box[dim];
    const auto size = static_cast<double>(query.wish[dim]);
    range = dim == pinned ? Interval{std::max(range.low, size), std::min(range.high, size)}
                          : Interval{range.low, static_cast<double>(Cap(dim, limit))};
  }
  while (true) {
    std::optional<Sizes> sizes = Solve(rules_, rules_.conditions(), query).sizes;
    if (sizes && rules_.TotalElements(*sizes) <= ElementLimit(limit)) return sizes;
    // Halves the wish that is furthest above its smallest size; the first dim's counts for less.
    const auto excess = [&](size_t dim) {
      const int64_t above = dim == pinned ? 0 : query.wish[dim] - smallest_.sizes[dim];
      return !query.first.empty() && dim == query.first[0] ? above : above * 16;
    };
    size_t largest = 0;
    for (size_t dim = 0; dim < query.wish.size(); ++dim) {
      query.wish[dim] = std::clamp<int64_t>(query.wish[dim], -kMaxDimSize - 1, kMaxDimSize);
      if (excess(dim) > excess(largest)) largest = dim;
    }
    if (query.wish.empty() || excess(largest) <= 0) return std::nullopt;
    const int64_t above = query.wish[largest] - smallest_.sizes[largest];
    query.wish[largest] = smallest_.sizes[largest] + above / (sizes ? 2 : 16);
  }
}

std::optional<Sizes> Shapes::Nearest(const Wish& wish, const Types& types) const {
  const Query query{wish.sizes, types, BoxOf(rules_.contract()), wish.first};
  return Solve(rules_, rules_.conditions(), query).sizes;
}

}  // namespace kwitness::inline generators
