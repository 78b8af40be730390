#include "engine/tools/prove/cuda/ptx_flow.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/tools/prove/cuda/ptx_values.h"
#include "engine/tools/prove/logic/facts.h"

namespace kwitness::prove {
namespace {

constexpr int kMostUnrolledTrips = 12;
constexpr int64_t kMostStatements = 400'000;
// No tensor is long enough for a loop that walks it to get this far.
constexpr Wide kMostTrips = PowerOfTwo(48);

bool EndsBlock(const ptx::Statement& statement) {
  const std::string_view opcode = statement.opcode;
  return opcode == "bra" || opcode == "ret" || opcode == "exit" || opcode == "trap";
}

}  // namespace

// Blocks are named by their first statements, and `end` stands for a return.
struct PtxFlow::Graph {
  explicit Graph(const ptx::Body& function) : body(function), end(function.statements.size()) {
    starts = {0, end};
    for (size_t i = 0; i < end; ++i) {
      if (EndsBlock(body.statements[i])) starts.insert({i + 1, TargetOf(body.statements[i])});
    }
    std::vector<size_t> open;
    Visit(0, open);
    std::ranges::reverse(order);
    for (const auto& [from, header] : back_edges) {
      std::set<size_t>& loop = loops[header];
      loop.insert(header);
      for (std::vector<size_t> todo = {from}; !todo.empty();) {
        const size_t block = todo.back();
        todo.pop_back();
        if (!loop.insert(block).second) continue;
        if (block == 0) throw Unsupported("a loop with two ways in is not modelled");
        todo.insert(todo.end(), sources[block].begin(), sources[block].end());
      }
    }
  }

  size_t TargetOf(const ptx::Statement& last) const {
    if (last.opcode != "bra") return end;
    const ptx::Declaration* label = body.Find(last.scope, last.name(0));
    if (label == nullptr) ptx::ThrowNotModelled(last);
    return label->statement;
  }
  size_t After(size_t block) const { return *starts.upper_bound(block); }

  void Visit(size_t block, std::vector<size_t>& open) {
    if (block == end || std::ranges::count(order, block) > 0) return;
    open.push_back(block);
    const ptx::Statement& last = body.statements[After(block) - 1];
    std::vector<size_t> targets;
    if (EndsBlock(last)) targets.push_back(TargetOf(last));
    if (!EndsBlock(last) || !last.guard.empty()) targets.push_back(After(block));
    for (const size_t target : targets) {
      sources[target].push_back(block);
      if (std::ranges::count(open, target) > 0) {
        back_edges.emplace_back(block, target);
      } else {
        Visit(target, open);
      }
    }
    open.pop_back();
    order.push_back(block);
  }

  const ptx::Body& body;
  size_t end;
  std::set<size_t> starts;
  std::vector<size_t> order;  // Each after all that lead to it, other than round a loop.
  std::map<size_t, std::vector<size_t>> sources;
  std::vector<std::pair<size_t, size_t>> back_edges;
  std::map<size_t, std::set<size_t>> loops;  // By header.
};

struct PtxFlow::Arrival {
  // A branch on the way here. Once the ways from it have all met again, their shares add up to 1,
  // and they are reached exactly when it was.
  struct Fork {
    int number;
    Term reached;
    double share;
  };

  Term reached;
  Registers registers;
  std::vector<Fork> forks;

  Arrival Taking(Term condition, int fork, double share) const {
    Arrival next = *this;
    next.reached = All({reached, condition});
    next.forks.push_back({fork, reached, 1});
    for (Fork& earlier : next.forks) earlier.share *= share;
    return next;
  }
};

std::string KeyOf(const ptx::Body& body, const ptx::Statement& statement, std::string_view name) {
  size_t scope = statement.scope;
  const ptx::Declaration* declaration = body.Find(scope, name);
  while (scope != 0 && body.Find(body.scopes[scope].parent, name) == declaration) {
    scope = body.scopes[scope].parent;
  }
  return scope == 0 ? std::string(name) : fmt::format("{}:{}", scope, name);
}

PtxFlow::Arrival PtxFlow::Merge(std::vector<Arrival> arrivals) {
  Arrival merged = std::move(arrivals.back());
  arrivals.pop_back();
  for (const Arrival& other : arrivals) {
    const Term is_other = Apart(other.reached, merged.reached);
    std::erase_if(merged.registers, [&](const auto& entry) {
      const auto found = other.registers.find(entry.first);
      return found == other.registers.end() || found->second.bits != entry.second.bits;
    });
    for (auto& [name, ours] : merged.registers)
      ours = ChooseWord(is_other, other.registers.at(name), ours);
    merged.reached = Either(merged.reached, other.reached);
    size_t shared = 0;
    for (; shared < std::min(merged.forks.size(), other.forks.size()) &&
           merged.forks[shared].number == other.forks[shared].number;
         ++shared) {
      merged.forks[shared].share += other.forks[shared].share;
    }
    merged.forks.resize(shared);
  }
  // Past this many, a double would lose the smallest share.
  constexpr size_t kMostForks = 40;
  const auto whole = std::ranges::find(merged.forks, 1.0, &Arrival::Fork::share);
  if (merged.forks.size() > kMostForks) throw Unsupported("the branches are nested too deeply");
  if (whole != merged.forks.end()) merged.reached = whole->reached;
  merged.forks.erase(whole, merged.forks.end());
  return merged;
}

PtxFlow::Arrivals PtxFlow::RunBlock(const Graph& graph, size_t block, Arrival arrival) {
  const size_t next = graph.After(block);
  for (size_t i = block; i < next; ++i) {
    if (++statements_run_ > kMostStatements) throw Unsupported("the kernel is too large");
    const ptx::Statement& statement = graph.body.statements[i];
    here_.reached = arrival.reached;
    const Term guard = GuardOf(graph.body, statement, arrival.registers);
    if (guard == Truth(false)) continue;
    if (EndsBlock(statement)) {
      if (guard == Truth(true)) return {{graph.TargetOf(statement), {std::move(arrival)}}};
      Arrivals ways;
      ways[graph.TargetOf(statement)].push_back(arrival.Taking(guard, ++branches_, 0.5));
      ways[next].push_back(arrival.Taking(Not(guard), branches_, 0.5));
      return ways;
    }
    here_.reached = All({arrival.reached, guard});
    if (guard == Truth(true)) {
      Execute(graph.body, statement, arrival.registers);
      continue;
    }
    Arrival taken = arrival.Taking(guard, ++branches_, 0.5);
    Arrival skipped = arrival.Taking(Not(guard), branches_, 0.5);
    Execute(graph.body, statement, taken.registers);
    arrival = Merge({std::move(taken), std::move(skipped)});
  }
  return {{next, {std::move(arrival)}}};
}

// Gives the ways out of these blocks, and those back to the first.
PtxFlow::Arrivals PtxFlow::RunBlocks(const Graph& graph, size_t first,
                                     const std::set<size_t>& blocks, Arrival entry) {
  Arrivals waiting = RunBlock(graph, first, std::move(entry));
  for (const size_t block : graph.order) {
    if (block == first || !blocks.contains(block) || !waiting.contains(block)) continue;
    Arrival arrival = Merge(std::move(waiting.extract(block).mapped()));
    Arrivals ways = graph.loops.contains(block) ? RunLoop(graph, block, arrival)
                                                : RunBlock(graph, block, std::move(arrival));
    for (auto& [target, arrivals] : ways) {
      std::ranges::move(arrivals, std::back_inserter(waiting[target]));
    }
  }
  for (const auto& [block, arrivals] : waiting) {
    if (block != first && blocks.contains(block))
      throw Unsupported("a loop with two ways in is not modelled");
  }
  return waiting;
}

std::function<void()> PtxFlow::Checkpoint() {
  return [this, position = here_.position, accesses = launch_.accesses.size(),
          barriers = launch_.barriers.size(), claims = launch_.no_wraps.size(),
          ended = ended_loops_.size()] {
    here_.position = position;
    launch_.accesses.resize(accesses);
    launch_.barriers.resize(barriers);
    launch_.no_wraps.resize(claims);
    ended_loops_.resize(ended);
  };
}

std::optional<PtxFlow::Arrivals> PtxFlow::Unroll(const Graph& graph, size_t header,
                                                 const Arrival& entry) {
  const std::function<void()> undo = Checkpoint();
  Arrivals exits = {{header, {entry}}};
  for (int trip = 0; trip < kMostUnrolledTrips && exits.contains(header); ++trip) {
    Arrival arrival = Merge(std::move(exits.extract(header).mapped()));
    for (auto& [target, arrivals] :
         RunBlocks(graph, header, graph.loops.at(header), std::move(arrival))) {
      std::ranges::move(arrivals, std::back_inserter(exits[target]));
    }
  }
  if (!exits.contains(header)) return exits;
  undo();
  return std::nullopt;
}

// What follows from the loop's having gone on after each trip before this one.
Term PtxFlow::WentOn(Term goes_on, Term trip, size_t known) {
  Terms facts;
  for (const Term part : Conjuncts(goes_on)) {
    if (unknowns_.AnySince(known, part, trip)) {
      // Threads need not agree on it.
      facts.push_back(
          Equal(unknowns_.Next("went_on", {0, 1}, {.local = is_local_, .data = true}), 1));
      continue;
    }
    facts.push_back(All({Substitute(part, trip, 0), Substitute(part, trip, trip - 1)}));
    if (part->op != Op::kIsNotZero) continue;
    // A counter that has not met its end has not passed it either.
    const auto [step, start] = DividePolynomial(part->operands[0], trip);
    if (!step.constant() || step == 0 || Mentions(start, trip)) continue;
    facts.push_back(
        Not(All({Equal(Modulo(-start, step), 0), InRange(FloorDivide(-start, step), 0, trip)})));
  }
  return Any({Equal(trip, 0), All(facts)});
}

PtxFlow::Arrivals PtxFlow::RunLoop(const Graph& graph, size_t header, const Arrival& entry) {
  const std::set<size_t>& blocks = graph.loops.at(header);
  const size_t known = unknowns_.count();
  // Gives the way back to the header, and forgets the trip's accesses.
  const auto rehearse = [&](const Registers& registers) {
    const std::function<void()> undo = Checkpoint();
    Arrivals ways = RunBlocks(graph, header, blocks, {Truth(true), registers});
    undo();
    return ways.contains(header) ? Merge(std::move(ways[header])) : Arrival{Truth(false)};
  };

  Registers before = entry.registers;
  for (const size_t block : blocks) {
    for (size_t i = block; i < graph.After(block); ++i) {
      const ptx::Statement& statement = graph.body.statements[i];
      const bool writes_first = statement.opcode != "st" && statement.opcode != "red";
      if (statement.operands.empty() || !writes_first) continue;
      std::vector<std::string_view> names = statement.operands[0].names;
      names.push_back(statement.operands[0].predicate);
      for (const std::string_view name : names) {
        const auto found = before.find(KeyOf(graph.body, statement, name));
        if (found == before.end()) continue;
        // A pointer keeps its storage.
        const Word& first = entry.registers.at(found->first);
        found->second = unknowns_.AnyWord(first.bits, is_local_);
        if (first.bits != kPredicate && HasAddress(first.value))
          found->second.value = found->second.value + first.value;
      }
    }
  }
  const Arrival after = rehearse(before);
  const Term trip = unknowns_.Next("trip", {0, kMostTrips}, {.local = is_local_});
  Registers during;
  std::vector<std::string> inductions;
  bool counts_otherwise = false;
  for (const auto& [name, first] : entry.registers) {
    const Word& old = before.at(name);
    const auto now = after.registers.find(name);
    if (now == after.registers.end()) continue;
    if (now->second.value == old.value) {
      during[name] = first;
      if (now->second.exact != old.exact) inductions.push_back(name);
    } else if (first.bits > 1 && !unknowns_.AnySince(known, now->second.value - old.value)) {
      during[name] = {first.value + (now->second.value - old.value) * trip, first.bits,
                      first.exact};
      inductions.push_back(name);
    } else {
      const bool is_small = first.bits != kPredicate && !first.value->traits.local &&
                            first.value->range.Within({0, PowerOfTwo(kMostUnrolledTrips)});
      counts_otherwise |=
          (first.value.constant() || is_small) && Mentions(after.reached, old.value);
    }
  }
  if (counts_otherwise || after.reached == Truth(false)) {
    if (std::optional<Arrivals> exits = Unroll(graph, header, entry)) return *std::move(exits);
  }

  const Term runs = WentOn(rehearse(during).reached, trip, known);
  here_.trips.push_back(trip);
  Arrivals ways = RunBlocks(graph, header, blocks, {All({entry.reached, runs}), during});
  here_.trips.pop_back();
  for (const Arrival& back : ways[header]) {
    for (const std::string& name : inductions) {
      const auto next = back.registers.find(name);
      if (next == back.registers.end() || next->second.exact == Truth(true)) continue;
      launch_.no_wraps.push_back(
          {WithEndedLoops(back.reached, next->second.exact), next->second.exact, launch_.where});
    }
  }
  ways.erase(header);

  // The loop is left at some trip, which is a symbol of its own. Where one ends at all, it is
  // by exactly one of these ways.
  const Term last = unknowns_.Next("last_trip", {0, kMostTrips}, {.local = is_local_});
  Terms leaves;
  double share = 1;
  const int fork = ++branches_;
  for (auto& [target, arrivals] : ways) {
    Arrival exit = Merge(std::move(arrivals));
    leaves.push_back(Substitute(exit.reached, trip, last));
    for (auto& [name, word] : exit.registers) {
      if (is_local_ && !word.value->traits.local && word.exact == Truth(true)) continue;
      word = {Substitute(word.value, trip, last), word.bits, Substitute(word.exact, trip, last)};
    }
    if (leaves.size() < ways.size()) share /= 2;
    arrivals = {ways.size() == 1 ? entry : entry.Taking(leaves.back(), fork, share)};
    arrivals[0].registers = std::move(exit.registers);
  }
  ended_loops_.push_back({last, Implies(entry.reached, Any(leaves))});
  return ways;
}

Term PtxFlow::WithEndedLoops(Term formula, Term also_about) const {
  for (auto loop = ended_loops_.rbegin(); loop != ended_loops_.rend(); ++loop) {
    if (Mentions(formula, loop->last_trip) || Mentions(also_about, loop->last_trip))
      formula = All({formula, loop->fact});
  }
  return formula;
}

Registers PtxFlow::RunBody(const ptx::Body& body, Registers registers) {
  if (body.statements.empty()) return registers;
  const Graph graph(body);
  if (graph.loops.contains(0))
    throw Unsupported("a function that begins with a loop is not modelled");
  const Term entered = here_.reached;
  Arrivals ways = RunBlocks(graph, 0, {graph.order.begin(), graph.order.end()},
                            {entered, std::move(registers)});
  here_.reached = entered;
  return ways.contains(graph.end) ? Merge(std::move(ways[graph.end])).registers : Registers{};
}

}  // namespace kwitness::prove
