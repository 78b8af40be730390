#include "engine/machine/ptx/flow_facts.h"

#include <algorithm>
#include <iterator>
#include <span>

namespace kwitness::ptx {
namespace {

bool IsBarrier(const Statement& statement) {
  return statement.opcode == "bar" || statement.opcode == "barrier";
}

bool MayAlias(const Statement& a, const Statement& b) {
  return !(a.Has("shared") && b.Has("global")) && !(a.Has("global") && b.Has("shared"));
}

// The registers that may depend on a value, by name. A state space counts as one register.
class Dependents {
 public:
  explicit Dependents(const Operand& first) : names_(first.names.begin(), first.names.end()) {}

  size_t size() const { return names_.size(); }
  bool Has(std::string_view name) const {
    return names_.contains(name.substr(name.starts_with('!') ? 1 : 0));
  }

  void Follow(const Statement& statement) {
    const bool loads = statement.opcode == "ld" || statement.opcode == "atom";
    const bool stores =
        statement.opcode == "st" || statement.opcode == "atom" || statement.opcode == "red";
    bool depends = false;
    for (size_t i = 1; i < statement.operands.size(); ++i) {
      for (std::string_view name : statement.operands[i].names) depends |= Has(name);
    }
    constexpr std::string_view kSpaces[] = {"shared", "local", "param", "global", "const"};
    const auto has = [&](std::string_view space) { return statement.Has(space); };
    const bool is_generic = std::ranges::none_of(kSpaces, has);
    for (std::string_view space : std::span(kSpaces).first(3)) {
      if (!is_generic && !has(space)) continue;
      if (stores && depends) names_.insert(space);
      depends |= loads && Has(space);
    }
    if (!depends || (stores && !loads)) return;
    const Operand& target = statement.operand(0);
    names_.insert(target.names.begin(), target.names.end());
    if (statement.opcode != "shfl" && !target.predicate.empty()) names_.insert(target.predicate);
  }

 private:
  std::set<std::string_view> names_;
};

}  // namespace

bool HasEffect(const Line& line) {
  const Statement& statement = *line.statement;
  if (statement.opcode == "st") return !statement.Has("local") && !statement.Has("param");
  constexpr std::string_view kEffects[] = {"atom", "red", "cp", "mbarrier", "call", "trap"};
  return IsBarrier(statement) || std::ranges::count(kEffects, statement.opcode) > 0 ||
         statement.Has("store");
}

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
      if (Corrects(statement)) {
        std::ranges::copy_if(loads, std::inserter(peeks, peeks.end()),
                             [&](const Statement* load) { return MayAlias(*load, statement); });
      }
      if (Corrects(statement) || IsBarrier(statement)) loads.clear();
    }
  }
  return peeks;
}

bool MaySteer(const Flow& flow, const Statement& load) {
  constexpr size_t kMostLines = 50'000;
  auto first = std::ranges::find_if(flow.blocks, [&](const BasicBlock& block) {
    return std::ranges::count(block.lines, &load, &Line::statement) > 0;
  });
  while (first != flow.blocks.begin() && first->in_loop && std::prev(first)->in_loop) --first;

  Dependents dependents(load.operand(0));
  size_t lines = 0;
  for (size_t known = 0; known != dependents.size();) {
    known = dependents.size();
    for (const BasicBlock& block : std::span(first, flow.blocks.end())) {
      lines += block.lines.size() + 1;
      if (lines > kMostLines) return true;
      for (const Line& line : block.lines) dependents.Follow(*line.statement);
      const Statement* last = block.last.statement;
      if (block.end == BasicBlock::End::kBranch && dependents.Has(last->guard)) return true;
      if (block.end == BasicBlock::End::kSwitch && dependents.Has(last->name(0))) return true;
    }
  }
  return false;
}

}  // namespace kwitness::ptx
