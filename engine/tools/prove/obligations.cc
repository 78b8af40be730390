// Bounds and wraps. Races are in races.cc.
#include "engine/tools/prove/obligations.h"

#include <algorithm>

#include "engine/tools/prove/logic/facts.h"

namespace kwitness::prove {
namespace {

constexpr double kSecondsToProve = 4;
// If this fails there is another way, or a lower limit to try.
constexpr double kSecondsToTry = 1.5;

}  // namespace

Term AllSmallerThan(const Launch& launch, Wide elements) {
  Terms small;
  for (const Storage& storage : launch.storages) {
    Terms own = {Less(storage.count(), elements), Less(storage.span(), elements)};
    for (const auto& [size, stride] : storage.axes) {
      own.push_back(And(Less(size, elements), Less(stride, elements)));
    }
    small.push_back(Implies(storage.exists, All(own)));
  }
  for (const LooseStride& loose : launch.loose_strides)
    small.push_back(Less(loose.stride, elements));
  return All(small);
}

Obligations::Obligations(const Launch& launch, Solver& solver, Skips skips)
    : launch_(launch),
      solver_(solver),
      skips_(std::move(skips)),
      is_element_(launch.accesses.size()) {
  for (const Access& access : launch.accesses) {
    locations_.push_back(Locate(launch, launch.storages[access.storage], access.address));
  }
}

Term Obligations::WithFacts(Term formula, Term facts) const {
  Terms parts = {formula};
  for (const Storage& storage : launch_.storages) {
    if (storage.contents) parts.push_back(storage.contents->FactsFor(formula));
  }
  return All({All(parts), FactsAbout(All(parts), facts)});
}

bool Obligations::IsImpossible(Term formula) {
  return Satisfy(formula, kSecondsToProve) == Solver::Answer::kNever;
}

Solver::Answer Obligations::Satisfy(Term formula, double seconds) {
  return solver_.Check(WithFacts(formula, launch_.facts), seconds);
}

bool Obligations::Proves(Term given, Term goal, Term facts, double seconds) {
  const Term known = All({given, facts});
  return std::ranges::all_of(Conjuncts(goal), [&](Term part) {
    if (FollowsAtOnce(part, known)) return true;
    // Most need few of the facts, and without the rest the same question comes up again and again.
    const Term fails = All({given, Not(part)});
    const Term closely = WithFacts(All({Not(part), FactsAbout(part, given)}), Truth(true));
    return (facts == launch_.facts &&
            solver_.Check(closely, seconds / 8) == Solver::Answer::kNever) ||
           solver_.Check(WithFacts(fails, facts), seconds) == Solver::Answer::kNever;
  });
}

std::optional<Doubt> Obligations::BoundsOf(size_t number) {
  const Access& access = launch_.accesses[number];
  const Storage& storage = launch_.storages[access.storage];
  const Location& location = locations_[number];
  const auto lead = [&](Term fault) { return WithFacts(All({access.live, fault}), Truth(true)); };
  if (access.kind != Access::Kind::kLoad && storage.read_only) {
    if (IsImpossible(access.live)) return std::nullopt;
    return Doubt{Property::kBounds,
                 access.where,
                 "this does not write to the input " + storage.name,
                 {lead(Truth(true))}};
  }
  // What is known of a loaded element rests on its position, so that must be proved.
  const bool has_other_way = storage.dense && !storage.contents;
  is_element_[number] = Proves(access.live, location.is_element, launch_.facts,
                               has_other_way ? kSecondsToTry : kSecondsToProve);
  if (is_element_[number]) return std::nullopt;
  const Term is_inside =
      All({location.is_plain, InRange(location.plain_address, 0, storage.count())});
  if (has_other_way && Proves(access.live, is_inside, launch_.facts, kSecondsToProve)) {
    return std::nullopt;
  }
  Doubt doubt = {Property::kBounds,
                 access.where,
                 "this stays within the elements of " + storage.name,
                 {lead(Not(InRange(access.address, 0, storage.span())))}};
  if (!storage.dense) doubt.leads.push_back(lead(Not(location.is_element)));
  return doubt;
}

std::vector<Doubt> Obligations::Bounds() {
  std::vector<Doubt> doubts;
  for (size_t number = 0; number < launch_.accesses.size(); ++number) {
    if (skips_(Property::kBounds, launch_.accesses[number].where)) continue;
    if (std::optional<Doubt> doubt = BoundsOf(number)) doubts.push_back(*std::move(doubt));
  }
  return doubts;
}

std::vector<Doubt> Obligations::Wraps(SizeLimit& limit) {
  std::vector<Doubt> doubts;
  // Gives the facts under which the claim failed, if it fails under every limit.
  const auto settle = [&](const Claim& claim) -> std::optional<Term> {
    Term facts;
    for (const auto* bits = std::ranges::find(kLimitBits, limit.bits); bits != kLimitBits.end();
         ++bits) {
      const Wide elements = *bits == 0 ? kMostElements : PowerOfTwo(*bits);
      facts = All({launch_.facts, AllSmallerThan(launch_, elements)});
      const Term in_bounds = claim.address ? InRange(*claim.address, 0, elements) : Truth(true);
      // Only a larger input may take this path at all.
      if (!Proves(And(claim.given, in_bounds), claim.holds, facts, kSecondsToTry) &&
          solver_.Check(facts, kSecondsToTry) != Solver::Answer::kNever) {
        continue;
      }
      if (*bits != limit.bits) limit = {*bits, claim.where};
      return std::nullopt;
    }
    return WithFacts(All({claim.given, Not(claim.holds)}), facts);
  };
  for (const Claim& claim : launch_.no_wraps) {
    if (skips_(Property::kOverflow, claim.where)) continue;
    if (const std::optional<Term> lead = settle(claim)) {
      doubts.push_back({Property::kOverflow,
                        claim.where,
                        "no index here wraps or has a divisor below 1, even on small tensors",
                        {*lead}});
    }
  }
  for (const Claim& claim : launch_.hints) {
    if (skips_(Property::kBounds, claim.where)) continue;
    if (const std::optional<Term> lead = settle(claim)) {
      doubts.push_back({Property::kBounds,
                        claim.where,
                        claim.what,
                        {*lead},
                        /*needs_threads=*/true});
    }
  }
  return doubts;
}

bool Obligations::GridFits() {
  const auto& [x, y, z] = launch_.grid;
  return Proves(Truth(true),
                All({AtMost(x, INT32_MAX), AtMost(y, UINT16_MAX), AtMost(z, UINT16_MAX)}),
                All({launch_.facts, AllSmallerThan(launch_, kMostElements)}), kSecondsToTry);
}

}  // namespace kwitness::prove
