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

// `other` gives a term in the symbols of the second access.
Term Obligations::OrderedByBarrier(const Point& first, const Point& second,
                                   const std::function<Term(Term)>& other) const {
  const size_t shared = SharedLoops(first, second);
  Terms second_trips;
  for (const Term trip : second.trips) second_trips.push_back(other(trip));
  Terms ways;
  for (const Point& barrier : launch_.barriers) {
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

  const Terms ids = {ProgramId(launch_, 0), ProgramId(launch_, 1), ProgramId(launch_, 2)};
  const auto other = [&](Term term) {
    return Rewrite(term, [&](Term symbol) {
      if (!symbol->own.local || (in_one_program && std::ranges::count(ids, symbol) > 0))
        return symbol;
      return Symbol(symbol->name + "'", symbol->range, symbol->own, symbol->operands);
    });
  };
  const auto others = [&](Terms terms) {
    std::ranges::transform(terms, terms.begin(), other);
    return terms;
  };

  Terms unordered = {a.live, other(b.live)};
  if (!in_one_program) {
    unordered.push_back(Not(SameIn(ids, others(ids), ids.size())));
  } else {
    const Terms trips = others(b.point.trips);
    unordered.push_back(Not(OrderedByBarrier(a.point, b.point, other)));
    const bool keeps_its_thread = first == second || launch_.lanes_are_threads;
    if (keeps_its_thread || StaysInThread(a, b)) {
      const size_t loops = keeps_its_thread ? 0 : SharedLoops(a.point, b.point);
      unordered.push_back(Not(All({SameIn(a.lanes, others(b.lanes), a.lanes.size()),
                                   SameIn(a.point.trips, trips, loops)})));
    }
  }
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
                here.axes == there.axes ? SameIn(here.index, others(there.index), here.index.size())
                                        : Equal(here.position, other(there.position))});
  } else if (storage.dense) {
    meet = Any({Equal(here.plain_address, other(there.plain_address)), Not(here.is_plain),
                Not(other(there.is_plain))});
  }
  if (IsImpossible(All({All(unordered), meet}))) return std::nullopt;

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
