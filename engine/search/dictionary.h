// Turns the operands that a launcher and its kernels compare into cases.
//
// When a case has shown `a == 1371`, the next ones set each dim so that `a` would be 1371, on the
// guess that `a` is that dim, or linear in it. A new operand is followed up
// at once and in order; after that it stays on hand for random mutation. It can miss a size that
// reaches the comparison through a hash or any other function that is not close to linear.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "engine/core/feedback.h"
#include "engine/search/size_schedule.h"
#include "generators/case_space.h"

namespace kwitness {

class Dictionary {
 public:
  Dictionary(const Contract& contract, const CaseSpace& space, const SizeSchedule& sizes);

  // `novel` says whether the case reached something new.
  void Learn(const Case& source, const std::vector<Comparison>& comparisons, bool novel);

  // The next follow-up, in the smallest size class that has room for it.
  std::optional<Case> NextLead(Random& random);

  // `from` with a known operand as one of its dims, scalars or elements.
  std::optional<Case> Apply(const Case& from, Random& random, const SizeLimit& limit) const;

 private:
  struct Lead {
    size_t dim;
    int64_t size;
    std::optional<Case> base;  // Otherwise a fresh draw.
  };

  // The last time that an operand was `seen` where `wanted` would have made it equal.
  struct Miss {
    std::vector<int64_t> dims;
    int64_t seen = 0;
    int64_t wanted = 0;
    int lines_drawn = 0;
  };

  void Extrapolate(const Case& source, Miss& last, int64_t seen, int64_t wanted);
  void LearnOperand(const Case& source, const Comparison& comparison, bool right);
  void Follow(const Case& source, Comparison::Op op, int64_t seen, int64_t wanted);
  void AddLead(const Case& source, size_t dim, int64_t size);
  void Exploit(const Case& source, const Lead& lead, const std::vector<Comparison>& comparisons);

  const Contract& contract_;
  const CaseSpace& space_;
  const SizeSchedule& sizes_;

  std::map<std::pair<uint32_t, bool>, std::vector<Number>> by_operand_;
  std::map<std::pair<uint32_t, bool>, Miss> misses_;
  std::vector<std::pair<Comparison::Op, Number>> operands_;
  std::set<std::pair<size_t, int64_t>> tried_;
  std::vector<std::pair<size_t, int64_t>> fruitful_;
  std::deque<Lead> leads_;
  std::optional<Lead> running_;
};

}  // namespace kwitness
