// Turns the operands that a launcher and its kernels compare into cases.
//
// When a case has shown `a == 1371`, the next ones set each dim so that `a` would be 1371, on the
// guess that `a` is that dim, or linear in it. A new operand is followed up
// at once and in order; after that it stays on hand for random mutation. It can miss a size that
// reaches the comparison through a hash or any other function that is not close to linear.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "engine/check/search/size_schedule.h"
#include "engine/core/feedback.h"
#include "generators/case_space.h"

namespace kwitness::inline search {

class Dictionary {
 public:
  struct Lead {
    size_t dim = 0;
    int64_t size = 0;
    std::optional<Case> base;  // The case to resize. If empty, a fresh one is drawn.
    bool lone_end = false;     // The fresh one comes from CaseSpace::RedrawLoneEnd.

    bool operator==(const Lead&) const = default;
    static auto Fields(auto& self) {
      return std::tie(self.dim, self.size, self.base, self.lone_end);
    }
  };

  // The last time that an equality test failed: one side was `seen`, and the other `wanted`.
  struct Miss {
    std::vector<int64_t> dims;
    int64_t seen = 0;
    int64_t wanted = 0;
    int lines_drawn = 0;

    static auto Fields(auto& self) {
      return std::tie(self.dims, self.seen, self.wanted, self.lines_drawn);
    }
  };

  struct Entry {
    Comparison::Op op = Comparison::Op::kEquality;
    Number value;

    bool operator==(const Entry&) const = default;
    static auto Fields(auto& self) { return std::tie(self.op, self.value); }
  };

  // All that the dictionary has learnt, in a form that can pass to the next search.
  struct Notes {
    std::map<uint64_t, std::vector<Number>> by_operand;  // By site and side.
    std::map<uint64_t, Miss> misses;
    std::vector<Entry> entries;
    std::map<size_t, std::vector<int64_t>> tried;  // Sizes, by dim.
    std::vector<Lead> fruitful;
    std::vector<Lead> leads;

    static auto Fields(auto& self) {
      return std::tie(self.by_operand, self.misses, self.entries, self.tried, self.fruitful,
                      self.leads);
    }
  };

  Dictionary(const Contract& contract, const CaseSpace& space, const SizeSchedule& sizes);

  // `novel` says whether the case reached something new.
  void Learn(const Case& source, const std::vector<Comparison>& comparisons, bool novel);

  // The next follow-up, in the smallest size class that has room for it.
  std::optional<Case> NextLead(Random& random);

  // `from` with a known operand as one of its dims, scalars or elements.
  std::optional<Case> Apply(const Case& from, Random& random, const SizeLimit& limit) const;

  // The integers that stay the same from case to case, such as block sizes and chunk lengths.
  std::vector<int64_t> Constants() const;

  Notes& notes() { return notes_; }

 private:
  void Extrapolate(const Case& source, Miss& last, int64_t seen, int64_t wanted);
  void LearnOperand(const Case& source, const Comparison& comparison, bool right);
  void Follow(const Case& source, Comparison::Op op, int64_t seen, int64_t wanted);
  void AddLead(const Case& source, size_t dim, int64_t size);
  void Exploit(const Case& source, const Lead& lead, const std::vector<Comparison>& comparisons);

  const Contract& contract_;
  const CaseSpace& space_;
  const SizeSchedule& sizes_;

  Notes notes_;
  std::optional<Lead> running_;
};

}  // namespace kwitness::inline search
