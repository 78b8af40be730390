#include "engine/check/search/rapidcheck.h"

#include <rapidcheck/Gen.h>
#include <rapidcheck/Random.h>
#include <rapidcheck/shrinkable/Create.h>
#include <rapidcheck/shrinkable/Operations.h>

#include <string_view>
#include <unordered_set>

#include "generators/operands.h"

namespace kwitness::inline search {
namespace {

// A pass's candidates as a RapidCheck sequence.
struct CandidateSequence {
  rc::Maybe<Case> operator()() const {
    std::optional<Case> next = (*give_up)() ? std::nullopt : candidates();
    if (!next) return rc::Nothing;
    return std::move(*next);
  }

  CaseSpace::Candidates candidates;
  const std::function<bool()>* give_up;
};

}  // namespace

Case DrawCase(const CaseSpace& space, const SizeLimit& limit, uint64_t seed, uint64_t index) {
  const rc::Gen<Case> cases = [&](rc::Random stream, int /*size*/) {
    Random random(stream.next());
    return rc::shrinkable::just(space.Draw(random, limit));
  };
  return cases(rc::Random({seed, index, 0, 0})).value();
}

Case Shrink(const PassList& passes, Case failing, const std::function<bool(const Case&)>& fails,
            const std::function<bool()>& give_up) {
  // Passes start again after each success, and offer much that has been tried.
  std::unordered_set<uint64_t> tried;
  const auto newly_fails = [&](const Case& candidate) {
    return tried.insert(Fingerprint(candidate)).second && fails(candidate);
  };

  for (bool shrunk = true; shrunk;) {
    shrunk = false;
    for (const CaseSpace::ShrinkPass& pass : passes) {
      const auto tree = rc::shrinkable::shrinkRecur(failing, [&](const Case& from) {
        return rc::Seq<Case>(CandidateSequence{pass.candidates(from), &give_up});
      });
      auto [minimum, steps] = rc::shrinkable::findLocalMin(tree, newly_fails);
      shrunk |= steps > 0;
      failing = std::move(minimum);
    }
  }
  return failing;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): `fails` may replace the caller's contract.
bool ShrinkUpstream(Contract upstream, Case& failing, const std::function<bool(const Case&)>& fails,
                    const std::function<bool()>& give_up) {
  const Case first = UpstreamCase(Rules(upstream), failing);
  const auto fails_with = [&](const Case& gradients) {
    Case whole = failing;
    whole.upstream = gradients.operands;
    return fails(whole);
  };
  const CaseSpace space(upstream);
  const Case last = Shrink(space.ShrinkPasses(), first, fails_with, give_up);
  failing.upstream = last.operands;
  return last != first;
}

}  // namespace kwitness::inline search
