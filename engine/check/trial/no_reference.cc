#include "engine/check/trial/no_reference.h"

#include "engine/core/findings/results.h"

namespace kwitness::inline trial {

Judgement JudgeSignatures(const Contract& contract, const Input& input, const Results& results) {
  const std::vector<Output>& outputs = contract.outputs;
  if (!outputs.empty() && results.returned.size() != outputs.size()) {
    return {.finding = findings::WrongResultCount(results.returned.size(), outputs.size())};
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    // Only a reference could say whether None is right.
    const std::optional<Tensor>& actual = results.returned[i];
    if (!actual || outputs[i].ignored) continue;
    const findings::Signature declared = {ResolveType(outputs[i].type, input.types),
                                          ResolveShape(outputs[i].type, input.dims)};
    if (actual->type == declared.type && actual->shape == declared.shape) continue;
    const findings::Signature given = {actual->type, actual->shape};
    return {.finding = findings::WrongSignature(outputs[i].name, given, declared), .result = i};
  }
  return {};
}

}  // namespace kwitness::inline trial
