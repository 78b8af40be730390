#include <algorithm>

#include "engine/tools/diff/trace_diff.h"

namespace kwitness::inline diff {
namespace {

using Role = LaneSource::Role;

// Lower is more telling: what differs, then what only one run has, then data before addresses.
int Dullness(const HistoryStep& step) {
  const bool in_both = step.lanes[0] && step.lanes[1];
  const bool is_data = step.role != Role::kAddress && step.role != Role::kCondition;
  return (step.differs ? 0 : in_both ? 4 : 2) + (is_data ? 0 : 1);
}

}  // namespace

std::vector<HistoryStep> History::Behind(LanePair lanes, size_t depth, std::optional<Role> role) {
  std::vector<HistoryStep> chain;
  while (chain.size() < depth) {
    const std::vector<HistoryStep> sources = SourcesOf(lanes);
    if (sources.empty()) break;
    const bool is_directed = chain.empty() && role.has_value();
    const Role wanted = role.value_or(Role::kValue);
    const HistoryStep& chosen =
        *std::ranges::min_element(sources, {}, [&](const HistoryStep& step) {
          return std::pair(is_directed && step.role != wanted, Dullness(step));
        });
    // Where the same element was read is no part of how its value came about.
    if (!is_directed && !chosen.differs && chosen.role == Role::kAddress) break;
    const bool is_plain_constant =
        chosen.role == Role::kValue && !chosen.differs && chosen.lanes[0] && chosen.lanes[1] &&
        pair_[0].OpOf(chosen.lanes[0]->event).kind == TracedOp::Class::kConstant;
    if (is_plain_constant) break;
    lanes = chain.emplace_back(chosen).lanes;
  }
  return chain;
}

// Sources are paired by their place among those of the same role.
std::vector<HistoryStep> History::SourcesOf(const LanePair& lanes) {
  std::map<Role, std::vector<LanePair>> by_role;
  for (const int side : kSides) {
    if (!lanes[side]) continue;
    std::map<Role, size_t> counts;
    for (const auto& [at, role] : lineages_[side].SourcesOf(*lanes[side])) {
      std::vector<LanePair>& pairs = by_role[role];
      if (counts[role] == pairs.size()) pairs.emplace_back();
      pairs[counts[role]++][side] = PastMoves(side, at);
    }
  }
  std::vector<HistoryStep> steps;
  for (const auto& [role, pairs] : by_role) {
    for (const auto& [a, b] : pairs)
      steps.push_back({{a, b}, role, a && b && !HoldTheSame(pair_, *a, *b)});
  }
  return steps;
}

LaneRef History::PastMoves(int side, LaneRef at) {
  while (pair_[side].OpOf(at.event).kind == TracedOp::Class::kRearrange) {
    const std::vector<LaneSource> sources = lineages_[side].SourcesOf(at);
    if (sources.size() != 1) break;
    at = sources[0].at;
  }
  return at;
}

}  // namespace kwitness::inline diff
