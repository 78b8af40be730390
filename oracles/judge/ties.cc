// Judges indices that come from argmax, top-k or a sort, when the contract accepts any valid
// answer.
//
// An answer is valid if no row repeats an index, and each index points at a key that could hold its
// rank, given ties and the keys' own rounding.
#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "engine/core/errors.h"
#include "engine/core/findings/results.h"
#include "oracles/judge/compare.h"

namespace kwitness::inline oracles {
namespace {

[[noreturn]] void RefuseResult(const ResultPair& indices) {
  throw Unsupported(fmt::format(
      "`ties` needs {} to be the indices of an argmax, top-k or sort, with its axes as they come",
      indices.name));
}

// One row of keys, and the interval in which the key of each rank lies.
class Row {
 public:
  explicit Row(Run keys) {
    for (int64_t i = 0; i < keys.size; ++i) {
      keys_.push_back(WithMargin(keys[i]));
      ordered_ &= !keys[i].is_nan() && !keys[i].is_unknown();
      lows_.push_back(keys_.back().lo);
      highs_.push_back(keys_.back().hi);
    }
    if (!ordered_) return;
    std::ranges::sort(lows_);
    std::ranges::sort(highs_);
  }

  bool ordered() const { return ordered_; }
  bool Has(double index) const { return index >= 0 && index < static_cast<double>(keys_.size()); }
  double KeyAt(double index) const { return keys_[static_cast<size_t>(index)].value; }

  // The first of `picks` that is out of range, repeats an earlier one or cannot have its rank.
  std::optional<size_t> FirstWrong(const std::vector<double>& picks, bool falling) const {
    std::vector<bool> taken(keys_.size());
    for (size_t rank = 0; rank < picks.size(); ++rank) {
      if (!Has(picks[rank])) return rank;
      const auto index = static_cast<size_t>(picks[rank]);
      if (taken[index]) return rank;
      taken[index] = true;
      if (!CanRank(index, rank, falling)) return rank;
    }
    return std::nullopt;
  }

  // Widens `allowance` to every index that can have this rank.
  void Widen(Allowance& allowance, size_t rank, bool falling) const {
    for (size_t index = 0; index < keys_.size(); ++index) {
      if (!CanRank(index, rank, falling)) continue;
      allowance.low = std::min(AsDouble(allowance.low), static_cast<double>(index));
      allowance.high = std::max(AsDouble(allowance.high), static_cast<double>(index));
    }
  }

 private:
  bool CanRank(size_t index, size_t rank, bool falling) const {
    const size_t place = falling ? keys_.size() - 1 - rank : rank;
    return !ordered_ || (keys_[index].hi >= lows_[place] && keys_[index].lo <= highs_[place]);
  }

  std::vector<Estimate> keys_;
  std::vector<double> lows_;
  std::vector<double> highs_;
  bool ordered_ = true;  // No key is NaN or unknown.
};

Finding Describe(const ResultPair& indices, int64_t flat, const Row& row, double truth,
                 bool repeat) {
  const double actual = AsDouble(indices.actual.Get(flat));
  return findings::WrongIndex({indices.name, indices.actual, flat, static_cast<int64_t>(truth)},
                              row.Has(actual) ? std::optional(row.KeyAt(actual)) : std::nullopt,
                              row.KeyAt(truth), repeat);
}

}  // namespace

const Node& RankingBehind(const Graph& graph, const ResultPair& indices) {
  // Exact indices, as of a stable sort of integers, depend on no node.
  std::vector<bool> behind(graph.size(), !indices.expected.view);
  if (indices.expected.view) behind[indices.expected.view->node] = true;
  for (NodeId id = graph.size(); id-- > 0;) {
    if (!behind[id]) continue;
    if (graph[id].op == Op::kArgmax || graph[id].op == Op::kSort) return graph[id];
    for (const View& operand : graph[id].operands) behind[operand.node] = true;
  }
  RefuseResult(indices);
}

Agreement CompareTies(const ResultPair& indices, const Node& ranking, const Enclosed& enclosed) {
  if (indices.actual.size() == 0) return {};
  const View& keys = ranking.operands[0];
  const int64_t length = keys.shape[ranking.axis];
  const int64_t rows = length == 0 ? 0 : keys.size() / length;
  if (rows == 0 || indices.actual.size() % rows != 0) RefuseResult(indices);
  // The result is laid out as [outer, count, inner], where the keys are [outer, length, inner].
  const int64_t count = indices.actual.size() / rows;
  const int64_t inner =
      ElementCount(Shape(keys.shape.begin() + ranking.axis + 1, keys.shape.end()));
  const Expected& expected = indices.expected;
  const std::vector<double> truths =
      expected.computed ? expected.computed->ToDoubles() : enclosed.Truths(expected.view.value());
  const std::vector<double> actuals = indices.actual.ToDoubles();
  if (indices.allowances != nullptr) indices.allowances->resize(truths.size());

  Agreement agreement;
  Cursor cursor(enclosed.nodes[keys.node], MoveAxisLast(keys, ranking.axis));
  for (int64_t number = 0; number < rows; ++number) {
    const Row row(cursor.Next(length));
    const auto flat = [&](int64_t rank) {
      return (number / inner * count + rank) * inner + number % inner;
    };
    std::vector<double> truth(count);
    std::vector<double> actual(count);
    for (int64_t rank = 0; rank < count; ++rank) {
      truth[rank] = truths[flat(rank)];
      actual[rank] = actuals[flat(rank)];
    }
    // A sort's node does not say from which end it was read, but the reference's own answer does.
    const bool falls = !row.FirstWrong(truth, true);
    const bool rises = ranking.op == Op::kSort && !row.FirstWrong(truth, false);
    if (!falls && !rises) RefuseResult(indices);
    for (int64_t rank = 0; indices.allowances != nullptr && rank < count; ++rank) {
      Allowance& allowance = indices.allowances->at(flat(rank));
      allowance = {truth[rank], truth[rank], truth[rank], false};
      if (falls) row.Widen(allowance, rank, true);
      if (rises) row.Widen(allowance, rank, false);
    }
    std::optional<size_t> wrong = row.FirstWrong(actual, falls);
    if (rises && !row.FirstWrong(actual, false)) wrong.reset();

    (row.ordered() || wrong ? agreement.judged : agreement.unjudged) += count;
    if (!wrong || agreement.finding) continue;
    const auto rank = static_cast<int64_t>(*wrong);
    const bool repeat = std::count(actual.begin(), actual.begin() + rank, actual[rank]) > 0;
    agreement.finding = Describe(indices, flat(rank), row, truth[rank], repeat);
    agreement.worst_ratio = kInfinity;
  }
  return agreement;
}

}  // namespace kwitness::inline oracles
