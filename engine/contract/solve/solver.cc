#include "engine/contract/solve/solver.h"

#include <algorithm>
#include <cmath>

namespace kwitness::inline contract {
namespace {

// Conditions that share dims, directly or through one another.
struct Group {
  DimSet dims = 0;
  std::vector<const Condition*> conditions;
};

bool Contains(DimSet dims, size_t dim) { return (dims >> dim & 1) != 0; }

std::vector<Group> GroupByDims(std::span<const Condition> conditions) {
  std::vector<Group> groups;
  for (const Condition& condition : conditions) {
    Group joined{condition.dims, {&condition}};
    std::erase_if(groups, [&](const Group& group) {
      if ((group.dims & condition.dims) == 0) return false;
      joined.dims |= group.dims;
      joined.conditions.insert(joined.conditions.end(), group.conditions.begin(),
                               group.conditions.end());
      return true;
    });
    groups.push_back(std::move(joined));
  }
  return groups;
}

bool Propagate(const Group& group, Box& box, int64_t& effort) {
  // M < N and N < M would otherwise push each other along one size at a time.
  constexpr int kMaxRounds = 32;
  for (int round = 0; round < kMaxRounds; ++round) {
    const Box before = box;
    for (const Condition* condition : group.conditions) {
      effort -= std::ssize(condition->formula.nodes());
      if (!Narrow(condition->formula, box)) return false;
    }
    if (box == before || effort < 0) break;
  }
  return true;
}

class Search {
 public:
  Search(const Rules& rules, const Group& group, const Query& query, Sizes& sizes)
      : rules_(rules), group_(group), query_(query), sizes_(sizes), effort_(query.effort) {}

  bool gave_up() const { return gave_up_; }

  bool Run() {
    if (Satisfied()) return true;
    DimSet left = group_.dims;
    const auto enlist = [&](size_t dim) {
      if (Contains(left, dim)) order_.push_back(dim);
      left &= ~(DimSet{1} << dim);
    };
    std::ranges::for_each(query_.first, enlist);
    for (size_t dim = 0; dim < sizes_.size(); ++dim) enlist(dim);

    for (patience_ = 8; effort_ >= 0; patience_ *= 8) {
      gave_up_ = false;
      if (Assign(0, query_.box)) return true;
      if (!gave_up_) return false;
    }
    return false;
  }

 private:
  bool Satisfied() const {
    return std::ranges::all_of(group_.conditions, [this](const Condition* condition) {
      return rules_.Holds(*condition, sizes_, query_.types);
    });
  }

  // Chooses the dims from order_[next] on.
  bool Assign(size_t next, Box box) {
    if (effort_ < 0) {
      gave_up_ = true;
      return false;
    }
    if (!Propagate(group_, box, effort_)) return false;
    if (next == order_.size()) return Satisfied();
    const size_t dim = order_[next];
    const auto [low, high] = box[dim];
    const double wish = std::clamp(static_cast<double>(query_.wish[dim]), low, high);
    return Try(next, box, wish) || Walk(next, box, {low, wish - 1}, -1) ||
           Walk(next, box, {wish + 1, high}, 1);
  }

  bool Try(size_t next, Box box, double size) {
    box[order_[next]] = {size, size};
    sizes_[order_[next]] = static_cast<int64_t>(size);
    return Assign(next + 1, std::move(box));
  }

  // Tries the sizes in `range`, starting from the end nearest to the wish.
  bool Walk(size_t next, Box box, Interval range, int direction) {
    Interval& rest = box[order_[next]] = range;
    double& nearest = direction > 0 ? rest.low : rest.high;
    for (int64_t steps = 1; rest.low <= rest.high && Propagate(group_, box, effort_); ++steps) {
      if (Try(next, box, nearest)) return true;
      gave_up_ |= steps >= patience_ || effort_ < 0;
      if (effort_ < 0) break;
      // Out of patience, it still visits the powers of two, which bit tests tend to ask for.
      if (steps < patience_) {
        nearest += direction;
      } else if (nearest > 1) {
        nearest = std::ldexp(1, direction > 0 ? std::ilogb(nearest) + 1 : std::ilogb(nearest - 1));
      } else {
        break;
      }
    }
    return false;
  }

  const Rules& rules_;
  const Group& group_;
  const Query& query_;
  Sizes& sizes_;
  std::vector<size_t> order_;
  int64_t effort_;
  int64_t patience_ = 0;
  bool gave_up_ = false;
};

}  // namespace

Box BoxOf(const Contract& contract) {
  Box box;
  box.reserve(contract.dims.size());
  for (const Dim& dim : contract.dims) {
    box.push_back(
        {static_cast<double>(dim.min), static_cast<double>(std::min(dim.max, kMaxDimSize))});
  }
  return box;
}

bool Propagate(std::span<const Condition> conditions, Box& box) {
  int64_t effort = kThoroughEffort;
  return std::ranges::all_of(GroupByDims(conditions),
                             [&](const Group& group) { return Propagate(group, box, effort); });
}

Solution Solve(const Rules& rules, std::span<const Condition> conditions, const Query& query) {
  Sizes sizes = query.wish;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    const auto [low, high] = query.box[dim];
    if (low > high) return {};
    sizes[dim] = static_cast<int64_t>(std::clamp(static_cast<double>(sizes[dim]), low, high));
  }
  const auto holds = [&](const Condition& c) { return rules.Holds(c, sizes, query.types); };
  if (std::ranges::all_of(conditions, holds)) return {sizes};
  for (const Group& group : GroupByDims(conditions)) {
    Search search(rules, group, query, sizes);
    if (!search.Run()) return {std::nullopt, search.gave_up()};
  }
  return {sizes};
}

}  // namespace kwitness::inline contract
