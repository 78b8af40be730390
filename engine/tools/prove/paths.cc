#include "engine/tools/prove/paths.h"

#include "engine/core/gpu_model.h"
#include "engine/tools/prove/logic/facts.h"

namespace kwitness::prove {

std::optional<Setting> NextSetting(const Contract& contract, int capability, size_t& number,
                                   Solver& solver) {
  constexpr size_t kMostSettings = 100'000;
  const size_t count = CountSettings(contract);
  if (count > kMostSettings) throw Unsupported("the contract's choices have too many combinations");
  while (number < count) {
    Setting setting = MakeSetting(contract, number++, GpuModelOf(capability).sm_count);
    if (solver.Check(setting.facts, 1) != Solver::Answer::kNever) return setting;
  }
  return std::nullopt;
}

void Simplify(Launch& launch, std::vector<KernelArgument>& arguments) {
  const Equalities equalities(launch.facts);
  const auto simplify = [&](Term& term) { term = equalities(term); };
  launch.facts = equalities.rest();
  std::erase_if(launch.loose_strides, [&](const LooseStride& loose) {
    return loose.stride->op != Op::kSymbol || equalities(loose.stride) != loose.stride;
  });
  for (LooseStride& loose : launch.loose_strides) {
    simplify(loose.size);
    simplify(loose.usual);
  }
  for (Term& size : launch.grid) simplify(size);
  for (Storage& storage : launch.storages) {
    for (Axis& axis : storage.axes) {
      simplify(axis.size);
      simplify(axis.stride);
    }
    if (!storage.contents) continue;
    for (Term* term : {&storage.contents->count, &storage.contents->low, &storage.contents->high}) {
      simplify(*term);
    }
  }
  for (KernelArgument& argument : arguments) {
    if (argument.value) simplify(*argument.value);
  }
  SettleLayouts(launch);
}

}  // namespace kwitness::prove
