// What can be done with a list of facts before a solver is asked.
#pragma once

#include "engine/tools/prove/logic/term.h"

namespace kwitness::prove {

// The symbols that facts such as `stride == N` define in terms of older ones.
class Equalities {
 public:
  explicit Equalities(Term facts);

  // The term without those symbols.
  Term operator()(Term term) const;
  // Holds for the other symbols exactly when some values of these make the facts hold.
  Term rest() const { return rest_; }
  // Says what each of these symbols is.
  Term definitions() const;

 private:
  Terms symbols_;
  Terms values_;
  Term rest_;
};

// The facts that share a symbol with `subject`, directly or through other facts.
Term FactsAbout(Term subject, Term facts);

// The conjuncts of `a` that `b` lacks. Where exactly one of them holds, it says whether that is
// `a`.
Term Apart(Term a, Term b);
// `a or b`, in which what both say stays a plain list of facts.
Term Either(Term a, Term b);

// Whether one of the facts, with the intervals of the symbols, is enough for the goal.
bool FollowsAtOnce(Term goal, Term facts);

}  // namespace kwitness::prove
