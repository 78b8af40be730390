#include "engine/machine/ptx/flow_facts.h"

#include <algorithm>

namespace kwitness::ptx {
namespace {

bool IsBarrier(const Statement& statement) {
  return statement.opcode == "bar" || statement.opcode == "barrier";
}

bool HasEffect(const Line& line) {
  const Statement& statement = *line.statement;
  if (statement.opcode == "st") return !statement.Has("local") && !statement.Has("param");
  constexpr std::string_view kEffects[] = {"atom", "red", "cp", "mbarrier", "call", "trap"};
  return IsBarrier(statement) || std::ranges::count(kEffects, statement.opcode) > 0 ||
         statement.Has("store");
}

}  // namespace

bool OnlyComputes(const Flow& flow, size_t block) {
  const std::vector<size_t>& arms = flow.blocks[block].next;
  std::set<size_t> frontier(arms.begin(), arms.end());
  std::set<size_t> seen;
  while (frontier.size() > 1) {
    const size_t first = frontier.extract(frontier.begin()).value();
    seen.insert(first);
    if (std::ranges::any_of(flow.blocks[first].lines, HasEffect)) return false;
    for (size_t next : flow.blocks[first].next) {
      if (!seen.contains(next)) frontier.insert(next);
    }
  }
  return true;
}

bool Corrects(const Statement& statement) {
  return (statement.opcode == "atom" || statement.opcode == "red") &&
         (statement.Has("cas") || statement.Has("min") || statement.Has("max"));
}

std::set<const Statement*> FindPeeks(const Flow& flow) {
  constexpr size_t kLoadsInReach = 64;
  std::set<const Statement*> peeks;
  std::deque<const Statement*> loads;
  for (const BasicBlock& block : flow.blocks) {
    for (const Line& line : block.lines) {
      const Statement& statement = *line.statement;
      if (statement.opcode == "ld") loads.push_back(&statement);
      if (loads.size() > kLoadsInReach) loads.pop_front();
      if (Corrects(statement)) peeks.insert(loads.begin(), loads.end());
      if (Corrects(statement) || IsBarrier(statement)) loads.clear();
    }
  }
  return peeks;
}

}  // namespace kwitness::ptx
