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

// The address operand of a load or an atomic, followed back through copies.
std::pair<Symbol, int64_t> AddressOf(const Line& line, const std::map<Symbol, Symbol>& originals) {
  const Operand& address = line.statement->operand(line.statement->opcode == "red" ? 0 : 1);
  const Symbol symbol = line.Resolve(address.names[0]);
  const auto original = originals.find(symbol);
  return {original == originals.end() ? symbol : original->second, address.offset};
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

std::set<const Statement*> FindPeeks(const Flow& flow) {
  constexpr size_t kLoadsInReach = 64;
  std::set<const Statement*> peeks;
  std::map<Symbol, Symbol> originals;
  std::deque<Line> loads;
  for (const BasicBlock& block : flow.blocks) {
    for (const Line& line : block.lines) {
      const Statement& statement = *line.statement;
      const std::string_view opcode = statement.opcode;
      if (IsBarrier(statement)) loads.clear();
      if (statement.operands.size() < 2) continue;
      if (opcode == "mov" || opcode == "cvta") {
        originals[line.Resolve(statement.name(0))] = AddressOf(line, originals).first;
      } else if (opcode == "ld") {
        loads.push_back(line);
        if (loads.size() > kLoadsInReach) loads.pop_front();
      } else if ((opcode == "atom" || opcode == "red") &&
                 (statement.Has("cas") || statement.Has("min") || statement.Has("max"))) {
        const auto address = AddressOf(line, originals);
        for (const Line& load : loads) {
          if (AddressOf(load, originals) == address) peeks.insert(load.statement);
        }
      }
    }
  }
  return peeks;
}

}  // namespace kwitness::ptx
