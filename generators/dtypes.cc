#include <algorithm>
#include <array>

#include "generators/parts.h"

namespace kwitness::inline generators {

Types DrawTypes(Random& random, const Contract& contract) {
  Types types;
  types.reserve(contract.types.size());
  for (const TypeVariable& variable : contract.types)
    types.push_back(random.Pick(variable.choices));
  return types;
}

Types MutateTypes(Random& random, const Types& from, const Contract& contract) {
  Types types = from;
  if (types.empty()) return types;
  const size_t variable = random.Next() % types.size();
  types[variable] = random.Pick(contract.types[variable].choices);
  return types;
}

int Complexity(DType type) {
  using enum DType;
  constexpr std::array kOrder = {kF32, kF16, kBF16, kF64, kF8E4M3, kF8E5M2, kI32, kI64,
                                 kI16, kI8,  kU32,  kU64, kU16,    kU8,     kBool};
  static_assert(kOrder.size() == kAllDTypes.size());
  return static_cast<int>(std::ranges::find(kOrder, type) - kOrder.begin());
}

std::vector<DType> ChoicesBySimplicity(const TypeVariable& variable) {
  std::vector<DType> choices = variable.choices;
  std::ranges::sort(choices, {}, [](DType type) { return Complexity(type); });
  return choices;
}

}  // namespace kwitness::inline generators
