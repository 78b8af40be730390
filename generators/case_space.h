// The cases that one contract allows. Every Case returned here satisfies the contract, and depends
// only on the arguments and the state of the Random.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/contract/contract.h"
#include "engine/core/case.h"
#include "generators/random.h"
#include "generators/shapes.h"

namespace kwitness::inline generators {

class CaseSpace {
 public:
  // The contract must outlive the space. Throws Unsupported if even its smallest case is too large.
  explicit CaseSpace(const Contract& contract);

  // The first case in the order of Simpler, or close to it.
  Case Smallest() const;

  // A fresh case. Under a large limit it is usually extreme in one or two dims (a long row, many
  // blocks) and small in the others.
  Case Draw(Random& random, const SizeLimit& limit) const;

  // A case that differs from `from` in one or a few respects.
  Case Mutate(const Case& from, Random& random, const SizeLimit& limit) const;

  // Draw and Mutate for the accuracy test. Only these two give cases with `ordinary` set.
  Case DrawWorkload(Random& random, const SizeLimit& limit) const;
  Case MutateWorkload(const Case& from, Random& random, const SizeLimit& limit) const;

  // `from` with one thing set as asked, and others changed only as the contract and the limit on
  // elements demand. Empty if that cannot be done. Indices are into the contract's lists.
  std::optional<Case> WithDim(const Case& from, size_t dim, int64_t size,
                              const SizeLimit& limit) const;
  // Sets a scalar, or some elements of a tensor.
  std::optional<Case> WithValue(const Case& from, size_t parameter, const Number& value,
                                Random& random) const;

  // Whether a case from elsewhere, such as saved search state, belongs to this space. The other
  // functions take only those that do.
  bool Contains(const Case& candidate) const;

  // `from`'s dims and types with fresh scalars, layouts and values.
  Case Redraw(Case from, Random& random) const;
  // The same, with values on which one term too few or too many shows in a sum of any length.
  Case RedrawLoneEnd(Case from, Random& random) const;

  // The case's elements, counted as for SizeLimit::elements.
  int64_t Elements(const Case& source) const { return rules().TotalElements(source.dims); }

  Input Materialize(const Case& source) const;

  // The total order that shrinking follows: fewer elements, plainer layout, simpler values.
  bool Simpler(const Case& a, const Case& b) const;

  // One kind of simplification. Each yields candidates that are Simpler than the case it was
  // given, the boldest first, one at each call and then nothing.
  using Candidates = std::function<std::optional<Case>()>;
  struct ShrinkPass {
    std::string_view name;
    std::function<Candidates(const Case&)> candidates;
    bool is_long_shot = false;  // It has many candidates, of which few fail.
  };
  // In the order in which to try them. They refer to this space. Those that `keep_values` leave an
  // ordinary case ordinary.
  std::vector<ShrinkPass> ShrinkPasses(bool keep_values = false) const;

 private:
  const Rules& rules() const { return shapes_.rules(); }

  Shapes shapes_;
};

}  // namespace kwitness::inline generators
