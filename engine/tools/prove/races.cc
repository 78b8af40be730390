// Two accesses race if both are live, they meet at an element, one writes, and nothing orders them.
//
// Each pair is put to the solver with two sets of local symbols, as GPUVerify does with two threads
// (Betts et al., OOPSLA 2012). Nothing orders two programs: a lock or a counter is not understood.
// Within a program a barrier does, and so does being in one thread.
#include <algorithm>

#include "engine/tools/prove/logic/facts.h"
#include "engine/tools/prove/obligations.h"

namespace kwitness::prove {
namespace {

constexpr double kSecondsForStep = 1;

Wide LaneCount(const Access& access) {
  Wide count = 1;
  for (const Term lane : access.lanes) count *= lane->range.high + 1;
  return count;
}

Term SameIn(const Terms& ours, const Terms& theirs, size_t count) {
  Terms same;
  for (size_t i = 0; i < count; ++i) same.push_back(Equal(ours[i], theirs[i]));
  return All(same);
}

size_t SharedLoops(const Point& a, const Point& b) {
  return std::ranges::mismatch(a.trips, b.trips).in1 - a.trips.begin();
}

Terms ProgramIds(const Launch& launch) {
  return {ProgramId(launch, 0), ProgramId(launch, 1), ProgramId(launch, 2)};
}

// Gives terms as another thread sees them: it has local symbols of its own, but for `shared`.
struct OtherThread {
  Terms shared;

  Term operator()(Term term) const {
    return Rewrite(term, [&](Term symbol) {
      if (!symbol->own.local || std::ranges::count(shared, symbol) > 0) return symbol;
      return Symbol(symbol->name + "'", symbol->range, symbol->own, symbol->operands);
    });
  }

  Terms operator()(Terms terms) const {
    for (Term& term : terms) term = (*this)(term);
    return terms;
  }
};

}  // namespace

// A lane's store comes after its load if it stores something computed from it. But a block with
// fewer lanes than threads is loaded by the spare threads too, perhaps after the store, and they
// put their copies to use if the value reaches a block of another shape.
bool Obligations::StaysInThread(const Access& load, const Access& store) const {
  const auto position = static_cast<size_t>(load.point.position);
  if (load.kind != Access::Kind::kLoad || store.kind == Access::Kind::kLoad ||
      load.lanes != store.lanes || load.point.position > store.point.position ||
      position >= store.uses.size() || !store.uses[position]) {
    return false;
  }
  return LaneCount(load) >= launch_.threads ||
         std::ranges::all_of(launch_.accesses, [&](const Access& other) {
           return !other.uses[position] || other.lanes == load.lanes || LaneCount(other) == 1;
         });
}

// Whether the threads that it should wait for agree on each condition on the way to it.
bool Obligations::IsUniform(const Barrier& barrier) {
  if (!launch_.lanes_are_threads) return true;
  OtherThread other = {ProgramIds(launch_)};
  other.shared.insert(other.shared.end(), barrier.trips.begin(), barrier.trips.end());
  const Term are_partners =
      All({launch_.thread_exists, other(launch_.thread_exists),
           barrier.of_warp ? Equal(launch_.warp, other(launch_.warp)) : Truth(true)});
  return !barrier.is_partial && std::ranges::all_of(Conjuncts(barrier.reached), [&](Term part) {
    return Proves(And(are_partners, part), other(part), launch_.facts, kSecondsForStep);
  });
}

Term Obligations::OrderedByBarrier(const Point& first, const Point& second, bool of_warp) const {
  const OtherThread other = {ProgramIds(launch_)};
  const size_t shared = SharedLoops(first, second);
  const Terms second_trips = other(second.trips);
  Terms ways;
  for (const Barrier& barrier : barriers_) {
    if (barrier.of_warp != of_warp) continue;
    // Whether it runs in the same trips of its loops as each access does.
    const size_t depth = barrier.trips.size();
    const Term with_first = SharedLoops(barrier, first) == depth ? barrier.reached : Truth(false);
    const Term with_second =
        SharedLoops(barrier, second) == depth ? other(barrier.reached) : Truth(false);
    const bool follows_first = barrier.position > first.position;
    const bool precedes_second = barrier.position < second.position;
    const auto either = [&](bool by_first, bool by_second) {
      return Any({All({Truth(by_first), with_first}), All({Truth(by_second), with_second})});
    };
    if (follows_first && precedes_second) {
      ways.push_back(All({either(true, true), SameIn(first.trips, second_trips, shared)}));
    }
    for (size_t loop = 0; loop < std::min(shared, depth); ++loop) {
      const Term outer = SameIn(first.trips, second_trips, loop);
      ways.push_back(All({outer, Less(first.trips[loop], second_trips[loop]),
                          either(follows_first, precedes_second)}));
      ways.push_back(All({outer, Less(second_trips[loop], first.trips[loop]),
                          either(!follows_first, !precedes_second)}));
    }
  }
  return Any(ways);
}

Term Obligations::OrderedInProgram(const Access& first, const Access& second) const {
  const OtherThread other = {ProgramIds(launch_)};
  const Term in_one_trip =
      SameIn(first.point.trips, other(second.point.trips), SharedLoops(first.point, second.point));
  const Term in_one_warp = Equal(launch_.warp, other(launch_.warp));
  Terms ways = {OrderedByBarrier(first.point, second.point, /*of_warp=*/false),
                And(in_one_warp, OrderedByBarrier(first.point, second.point, /*of_warp=*/true))};
  const bool is_one_op = &first == &second;
  const auto in_one_lane = [&] {
    return SameIn(first.lanes, other(second.lanes), first.lanes.size());
  };
  if (first.is_by_warp || second.is_by_warp) {
    if (is_one_op) ways.push_back(And(in_one_warp, in_one_trip));
  } else if (is_one_op || launch_.lanes_are_threads) {
    ways.push_back(in_one_lane());
  } else if (StaysInThread(first, second)) {
    ways.push_back(And(in_one_lane(), in_one_trip));
  }
  // No barrier makes a cached load see a write, so it must come before (PTX ISA, ld.global.nc).
  if (second.is_cached) return Truth(false);
  return And(Any(ways), first.is_cached ? in_one_trip : Truth(true));
}

// Grouped tiles divide the program's number by something that depends on an earlier quotient. Once
// that is shown to be the same on both sides, so is the divisor, and ProductLemmas apply.
bool Obligations::NeverMeet(Term meeting, const std::function<Term(Term)>& other) {
  using enum Solver::Answer;
  if (const Solver::Answer answer = Satisfy(meeting, kSecondsForStep); answer != kUnknown) {
    return answer == kNever;
  }
  Terms ours;
  Terms theirs;
  Terms same;
  const auto joined = [&](Term term) { return Substitute(term, theirs, ours); };
  for (const Term node : NodesOf({meeting})) {
    if (node->op != Op::kQuotient) continue;
    const Term twin = joined(other(node));
    if (twin == node || twin->op != Op::kQuotient || !Mentions(joined(meeting), twin)) continue;
    const Term known = And(joined(meeting), All(same));
    if (Satisfy(And(known, Not(Equal(node, twin))), kSecondsForStep) != kNever) continue;
    ours.push_back(node);
    theirs.push_back(twin);
    same.push_back(Equal(node, twin));
    if (Satisfy(And(joined(meeting), All(same)), kSecondsForStep) == kNever) return true;
  }
  return IsImpossible(And(joined(meeting), All(same)));
}

std::optional<Doubt> Obligations::RaceOf(size_t first, size_t second, bool in_one_program) {
  const Access& a = launch_.accesses[first];
  const Access& b = launch_.accesses[second];
  const Storage& storage = launch_.storages[a.storage];
  if (storage.per_thread || (storage.per_block && !in_one_program)) return {};
  const bool are_atomic = a.kind == Access::Kind::kAtomic && b.kind == Access::Kind::kAtomic;
  if (are_atomic && (in_one_program || (!a.is_block_scoped && !b.is_block_scoped))) return {};
  // Thread 0 makes all of a program's scalar writes.
  const bool are_scalar_writes = a.kind != Access::Kind::kLoad && b.kind != Access::Kind::kLoad &&
                                 LaneCount(a) == 1 && LaneCount(b) == 1;
  if (are_scalar_writes && in_one_program) return {};

  const Terms ids = ProgramIds(launch_);
  const OtherThread other = {in_one_program ? ids : Terms{}};
  Terms unordered = {
      a.live, other(b.live),
      Not(in_one_program ? OrderedInProgram(a, b) : SameIn(ids, other(ids), ids.size()))};
  // Programs may all store the same scalar.
  if (are_scalar_writes && a.stored && b.stored) {
    unordered.push_back(Not(Equal(*a.stored, other(*b.stored))));
  }

  const Location& here = locations_[first];
  const Location& there = locations_[second];
  const Term meet_at_address = Equal(a.address, other(b.address));
  Term meet = meet_at_address;
  if (a.storage != b.storage) {
    meet = Truth(true);
  } else if (is_element_[first] && is_element_[second] && !storage.may_overlap) {
    meet = All({here.is_element, other(there.is_element),
                here.axes == there.axes ? SameIn(here.index, other(there.index), here.index.size())
                                        : Equal(here.position, other(there.position))});
  } else if (storage.dense) {
    meet = Any({Equal(here.plain_address, other(there.plain_address)), Not(here.is_plain),
                Not(other(there.is_plain))});
  }
  if (NeverMeet(And(All(unordered), meet), other)) return std::nullopt;

  const std::string rival = first == second ? "" : " and line " + std::to_string(a.where.line);
  return Doubt{Property::kRaces,
               b.where,
               std::string(in_one_program              ? "two threads"
                           : launch_.lanes_are_threads ? "two blocks"
                                                       : "two programs") +
                   " do not meet in " + storage.name + " at this line" + rival,
               {WithFacts(All({All(unordered), meet_at_address}), Truth(true))},
               in_one_program && !launch_.lanes_are_threads};
}

std::vector<Doubt> Obligations::Races() {
  // Threads that wait at different barriers would let each other pass, so it is all or none.
  barriers_ = launch_.barriers;
  for (const bool of_warp : {false, true}) {
    const auto is_of_kind = [&](const Barrier& barrier) { return barrier.of_warp == of_warp; };
    const auto may_diverge = [&](const Barrier& one) { return is_of_kind(one) && !IsUniform(one); };
    if (std::ranges::any_of(barriers_, may_diverge)) std::erase_if(barriers_, is_of_kind);
  }
  std::vector<Doubt> doubts;
  const std::vector<Access>& accesses = launch_.accesses;
  for (const bool in_one_program : {false, true}) {
    for (size_t second = 0; second < accesses.size(); ++second) {
      for (size_t first = 0; first <= second; ++first) {
        const Access& a = accesses[first];
        const Access& b = accesses[second];
        if ((a.kind == Access::Kind::kLoad && b.kind == Access::Kind::kLoad) ||
            launch_.storages[a.storage].family != launch_.storages[b.storage].family ||
            skips_(Property::kRaces, b.where)) {
          continue;
        }
        if (std::optional<Doubt> doubt = RaceOf(first, second, in_one_program)) {
          doubts.push_back(*std::move(doubt));
          break;
        }
      }
    }
  }
  return doubts;
}

}  // namespace kwitness::prove
