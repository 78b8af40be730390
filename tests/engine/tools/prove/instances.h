// Counts what the IR says that a small launch does, for comparison with an interpreter.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <functional>
#include <set>

#include "engine/tools/prove/accesses/launch.h"

namespace kwitness::prove {

// Each access of a test's kernel adds 1 to one of these, so that memory counts them.
inline constexpr int kCells = 61;
using Cells = std::array<int32_t, kCells>;

// Gives each symbol in turn every value that it can have in these small launches, and calls `note`
// with those of `wanted` wherever `live` then holds.
inline void ForEachInstance(Term live, const Terms& wanted, Terms symbols,
                            const std::function<void(const Terms&)>& note) {
  if (live == Truth(false)) return;
  if (symbols.empty()) {
    ASSERT_TRUE(live == Truth(true) && wanted[0].constant()) << ToText(live) << ToText(wanted[0]);
    return note(wanted);
  }
  const Term symbol = symbols.back();
  symbols.pop_back();
  for (Wide value = std::max<Wide>(symbol->range.low, -2);
       value <= std::min<Wide>(symbol->range.high, 7); ++value) {
    Terms known = wanted;
    for (Term& term : known) term = Substitute(term, symbol, value);
    ForEachInstance(Substitute(live, symbol, value), known, symbols, note);
  }
}

// `concrete` puts in the launch's sizes.
inline Cells PredictedCells(const Launch& launch, const std::function<Term(Term)>& concrete) {
  Cells cells{};
  for (const Access& access : launch.accesses) {
    Terms wanted = {concrete(access.address), ProgramId(launch, 0), access.lanes[0]};
    wanted.insert(wanted.end(), access.point.trips.begin(), access.point.trips.end());
    const Term live = concrete(access.live);
    Terms roots = wanted;
    roots.push_back(live);
    Terms symbols = NodesOf(roots);
    std::erase_if(symbols, [](Term node) { return node->op != Op::kSymbol; });
    std::ranges::reverse(symbols);
    std::set<Terms> instances;
    ForEachInstance(live, wanted, symbols, [&](const Terms& one) { instances.insert(one); });
    for (const Terms& one : instances) ++cells.at(static_cast<size_t>(one[0]->constant));
  }
  return cells;
}

// Past a wrap that the IR does not claim to follow, it need not be right.
inline bool MayBeExact(const Launch& launch, const std::function<Term(Term)>& concrete) {
  return std::ranges::all_of(
      launch.no_wraps, [&](const Claim& claim) { return concrete(claim.holds) != Truth(false); });
}

}  // namespace kwitness::prove
