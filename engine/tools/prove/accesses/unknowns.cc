#include "engine/tools/prove/accesses/unknowns.h"

#include <algorithm>

namespace kwitness::prove {

Term Unknowns::Next(const char* prefix, Interval range, Traits traits, Terms operands) {
  const size_t number = numbers_.size();
  const std::string name = prefix + ("#" + std::to_string(number));
  numbers_.emplace(name, number);
  return Symbol(name, range, traits, std::move(operands));
}

Word Unknowns::AnyWord(int bits, bool is_local, Terms lanes) {
  const Term value = Next("any", bits == 1 ? Interval{0, 1} : RangeOf(bits),
                          {.local = is_local, .data = true}, std::move(lanes));
  return {bits == 1 ? Equal(value, 1) : value, bits};
}

bool Unknowns::AnySince(size_t count, Term term, Term spared) const {
  return std::ranges::any_of(SymbolsOf(term), [&](Term symbol) {
    const auto found = numbers_.find(symbol->name);
    return symbol != spared && found != numbers_.end() && found->second >= count;
  });
}

}  // namespace kwitness::prove
