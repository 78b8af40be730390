#include "engine/machine/ptx/flow/flow_facts.h"

#include <algorithm>
#include <deque>
#include <set>
#include <span>

#include "engine/machine/ptx/decode/decoder.h"

namespace kwitness::ptx {
namespace {

Class ClassOf(const Statement& statement) { return TraitsOf(statement).kind; }

StateSpace SpaceOf(const Statement& statement) {
  return IsShared(statement.space()) ? StateSpace::kShared : statement.space();
}

bool MayAlias(const Statement& a, const Statement& b) {
  if (IsShared(a.space())) return b.space() != StateSpace::kGlobal;
  return a.space() != StateSpace::kGlobal || !IsShared(b.space());
}

// The registers that may depend on a value, and the state spaces that it may have been stored in.
// Global memory is not followed.
class Dependents {
 public:
  Dependents(const Operand& first, bool through_memory)
      : names_(first.names.begin(), first.names.end()), through_memory_(through_memory) {}

  size_t size() const { return names_.size() + spaces_.size(); }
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
    for (const StateSpace space :
         {StateSpace::kShared, StateSpace::kLocal, StateSpace::kParameter}) {
      if (statement.space() != StateSpace::kGeneric && SpaceOf(statement) != space) continue;
      if (stores && depends && through_memory_) spaces_.insert(space);
      depends |= loads && spaces_.contains(space);
    }
    if (!depends || (stores && !loads)) return;
    const Operand& target = statement.operand(0);
    names_.insert(target.names.begin(), target.names.end());
    if (statement.opcode != "shfl" && !target.predicate.empty()) names_.insert(target.predicate);
  }

 private:
  std::set<std::string_view> names_;
  std::set<StateSpace> spaces_;
  bool through_memory_;
};

bool IsStrongLoad(const Statement& statement) {
  constexpr std::string_view kStrong[] = {"volatile", "relaxed", "acquire", "cv", "mmio"};
  return statement.opcode == "ld" &&
         std::ranges::any_of(kStrong, [&](std::string_view name) { return statement.Has(name); });
}

void FindPeeks(const Flow& flow, std::map<const Statement*, AccessRole>& roles) {
  constexpr size_t kLoadsInReach = 64;
  std::deque<const Statement*> loads;
  for (const BasicBlock& block : flow.blocks) {
    for (const Line& line : block.lines) {
      const Statement& statement = *line.statement;
      if (statement.opcode == "ld" && !IsStrongLoad(statement)) loads.push_back(&statement);
      if (loads.size() > kLoadsInReach) loads.pop_front();
      const AccessRole role = RoleBySuffix(statement);
      const bool corrects = role == AccessRole::kSwap || role == AccessRole::kExtreme;
      for (size_t i = 0; corrects && i < loads.size(); ++i) {
        if (MayAlias(*loads[i], statement) && !loads[i]->Has("nc"))
          roles[loads[i]] = AccessRole::kPeek;
      }
      if (corrects || ClassOf(statement) == Class::kBarrier) loads.clear();
    }
  }
}

// The blocks of the innermost loop around a block: the first, and one past the last.
std::pair<size_t, size_t> LoopAround(const Flow& flow, size_t block) {
  for (size_t last = block; flow.blocks[block].in_loop && last < flow.blocks.size(); ++last) {
    const BasicBlock& end = flow.blocks[last];
    if (end.end == BasicBlock::End::kNextTrip && end.next[0] <= block)
      return {end.next[0], last + 1};
  }
  return {};
}

// What may become of the value that a load finds.
struct LoadUses {
  bool steers = false;     // It decides a branch.
  bool ends_loop = false;  // The branch leaves the load's own loop.
  bool is_stored = false;  // To global memory, or as volatile to the space that it came from.
};

LoadUses UsesOf(const Flow& flow, size_t home, const Statement& load, bool through_memory) {
  constexpr size_t kMostLines = 50'000;
  const auto [head, end] = LoopAround(flow, home);
  size_t first = home;
  while (first > 0 && flow.blocks[first].in_loop && flow.blocks[first - 1].in_loop) --first;

  LoadUses uses;
  Dependents dependents(load.operand(0), through_memory);
  size_t lines = 0;
  for (size_t known = 0; known != dependents.size() && !uses.ends_loop;) {
    known = dependents.size();
    for (size_t index = first; index < flow.blocks.size(); ++index) {
      const BasicBlock& block = flow.blocks[index];
      lines += block.lines.size() + 1;
      if (lines > kMostLines) return {.steers = true, .ends_loop = true};
      for (const Line& line : block.lines) {
        const Statement& statement = *line.statement;
        dependents.Follow(statement);
        const bool is_seen = statement.opcode == "st" && statement.operands.size() > 1 &&
                             (statement.space() == StateSpace::kGlobal ||
                              (statement.Has("volatile") && statement.space() == load.space()));
        uses.is_stored |= is_seen && dependents.Has(statement.name(1));
      }
      const Statement* last = block.last.statement;
      const bool steers = (block.end == BasicBlock::End::kBranch && dependents.Has(last->guard)) ||
                          (block.end == BasicBlock::End::kSwitch && dependents.Has(last->name(0)));
      const auto is_inside = [head = head, end = end](size_t at) { return at >= head && at < end; };
      uses.steers |= steers;
      uses.ends_loop |= steers && is_inside(index) && !std::ranges::all_of(block.next, is_inside);
    }
  }
  return uses;
}

bool IsSameLoad(const Line& a, const Line& b) {
  const Operand& first = a.statement->operand(1);
  const Operand& second = b.statement->operand(1);
  return (first.names == second.names && first.offset == second.offset) ||
         (a.where().line != 0 && a.where() == b.where());
}

void FindPolls(const Flow& flow, std::map<const Statement*, AccessRole>& roles) {
  std::vector<Line> waits;
  std::vector<Line> steering;
  for (size_t index = 0; index < flow.blocks.size(); ++index) {
    for (const Line& line : flow.blocks[index].lines) {
      const Statement& load = *line.statement;
      if (!IsStrongLoad(load) || load.operands.size() < 2) continue;
      LoadUses uses = UsesOf(flow, index, load, /*through_memory=*/false);
      // All of a state space counts as one variable, so this sees branches that are not there.
      if (!uses.ends_loop && !uses.is_stored) uses = UsesOf(flow, index, load, true);
      if (uses.steers) (uses.ends_loop ? waits : steering).push_back(line);
      if (uses.steers && !uses.is_stored) roles[&load] = AccessRole::kTest;
    }
  }
  for (const Line& wait : waits) {
    roles[wait.statement] = AccessRole::kWait;
    // The first trip of a wait often stands before its loop.
    for (const Line& line : steering) {
      if (IsSameLoad(line, wait)) roles[line.statement] = AccessRole::kWait;
    }
  }
}

bool TestsMbarrier(const Statement& statement) {
  return statement.opcode == "mbarrier" &&
         (statement.Has("try_wait") || statement.Has("test_wait"));
}

// The registers of a loop that depend on its tests of mbarriers, and on nothing else that changes.
std::set<Symbol> OutcomesOfTests(std::span<const BasicBlock> loop) {
  std::map<Symbol, int> writes;
  std::vector<Line> lines;
  for (const BasicBlock& block : loop) {
    for (const Line& line : block.lines) {
      if (line.statement->operands.empty()) continue;
      lines.push_back(line);
      const Operand& target = line.statement->operands[0];
      for (const std::string_view name : target.names) ++writes[line.Resolve(name)];
      if (!target.predicate.empty()) ++writes[line.Resolve(target.predicate)];
    }
  }
  std::set<Symbol> outcomes;
  for (const Line& line : lines) {
    const Statement& statement = *line.statement;
    bool follows = false;
    bool varies = FindRule(statement) != nullptr;
    for (const Operand& source : std::span(statement.operands).subspan(1)) {
      for (const std::string_view name : source.names) {
        const Symbol symbol = line.Resolve(name.substr(name.starts_with('!') ? 1 : 0));
        follows |= outcomes.contains(symbol);
        varies |= writes.contains(symbol) && !outcomes.contains(symbol);
      }
    }
    const Symbol target = line.Resolve(statement.name(0));
    if (writes[target] == 1 && (TestsMbarrier(statement) || (follows && !varies))) {
      outcomes.insert(target);
    }
  }
  return outcomes;
}

bool LeadsToTrap(const Flow& flow, size_t index) {
  const BasicBlock& block = flow.blocks[index];
  const auto fails = [](const Line& line) {
    const Statement& statement = *line.statement;
    return statement.opcode == "trap" ||
           (statement.opcode == "call" && !statement.operands.empty() &&
            statement.name(0) == "__assertfail");
  };
  return std::ranges::any_of(block.lines, fails) ||
         (block.end == BasicBlock::End::kJump && block.next[0] > index &&
          LeadsToTrap(flow, block.next[0]));
}

bool IsPureWait(const Flow& flow, size_t head, size_t end) {
  const std::span loop = std::span(flow.blocks).subspan(head, end - head);
  const auto acts = [](const Line& line) {
    return HasEffect(line) && !TestsMbarrier(*line.statement);
  };
  for (const BasicBlock& block : loop) {
    if (block.end == BasicBlock::End::kExit || std::ranges::any_of(block.lines, acts)) return false;
  }
  const std::set<Symbol> outcomes = OutcomesOfTests(loop);
  const auto leaves = [&](size_t next) {
    return (next < head || next >= end) && !LeadsToTrap(flow, next);
  };
  return std::ranges::all_of(loop, [&](const BasicBlock& block) {
    if (std::ranges::none_of(block.next, leaves)) return true;
    if (block.end != BasicBlock::End::kBranch) return false;
    const std::string_view guard = block.last.statement->guard;
    return outcomes.contains(block.last.Resolve(guard.substr(guard.starts_with('!') ? 1 : 0)));
  });
}

}  // namespace

bool OnlyWaits(const Flow& flow, const BasicBlock& block) {
  const auto index = static_cast<size_t>(&block - flow.blocks.data());
  for (size_t last = index; block.in_loop && last < flow.blocks.size(); ++last) {
    const BasicBlock& latch = flow.blocks[last];
    const bool is_around = latch.end == BasicBlock::End::kNextTrip && latch.next[0] <= index;
    if (is_around && IsPureWait(flow, latch.next[0], last + 1)) return true;
  }
  return false;
}

bool HasEffect(const Line& line) {
  const Statement& statement = *line.statement;
  const Rule* rule = FindRule(statement);
  return rule != nullptr && rule->reach == Rule::kOtherThreads &&
         statement.space() != StateSpace::kLocal && statement.space() != StateSpace::kParameter;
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

AccessRole RoleBySuffix(const Statement& statement) {
  if (statement.opcode == "ld") {
    if (statement.Has("nc")) return AccessRole::kNonCoherent;
    return statement.Has("cg") ? AccessRole::kUncached : AccessRole::kData;
  }
  if (statement.opcode != "atom" && statement.opcode != "red") return AccessRole::kData;
  if (statement.Has("cas")) return AccessRole::kSwap;
  return statement.Has("min") || statement.Has("max") ? AccessRole::kExtreme : AccessRole::kData;
}

std::map<const Statement*, AccessRole> FindLoadRoles(const Flow& flow) {
  std::map<const Statement*, AccessRole> roles;
  FindPeeks(flow, roles);
  FindPolls(flow, roles);
  return roles;
}

}  // namespace kwitness::ptx
