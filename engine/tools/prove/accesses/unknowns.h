// Makes the symbols for what a reader of kernels does not know. Each differs from all before it.
#pragma once

#include <string>
#include <unordered_map>

#include "engine/tools/prove/accesses/word.h"

namespace kwitness::prove {

class Unknowns {
 public:
  Term Next(const char* prefix, Interval range, Traits traits, Terms operands = {});
  // Any value, which may be another for other `lanes`. That of one bit is a formula.
  Word AnyWord(int bits, bool is_local, Terms lanes = {});

  size_t count() const { return numbers_.size(); }
  // Whether the term has a symbol from after the first `count`, other than `spared`.
  bool AnySince(size_t count, Term term, Term spared = 0) const;

 private:
  std::unordered_map<std::string, size_t> numbers_;
};

}  // namespace kwitness::prove
