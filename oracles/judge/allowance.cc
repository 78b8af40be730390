#include "oracles/judge/allowance.h"

#include <algorithm>

namespace kwitness::inline oracles {
namespace {

using Role = AllowedResult::Role;
using Tensors = std::vector<std::optional<Tensor>>;

// Stand-in results: those `seen` where they fit the reference's signature, and otherwise zeros.
Tensors ModelOf(const std::vector<std::optional<Expected>>& expected, const Tensors& seen) {
  Tensors model(expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    if (!expected[i]) continue;
    const bool fits = seen.size() == expected.size() && seen[i] &&
                      seen[i]->shape == expected[i]->shape && IsFloat(seen[i]->type) &&
                      IsFloat(expected[i]->type);
    model[i] = fits ? seen[i] : Tensor::Zeros(expected[i]->type, expected[i]->shape);
  }
  return model;
}

Results ModelOf(const Contract& contract, const Input& input, const Reference& reference,
                const Results& seen) {
  Results model = {ModelOf(reference.returned, seen.returned),
                   ModelOf(reference.updated, seen.updated),
                   ModelOf(reference.gradients, seen.gradients)};
  for (size_t i = 0; i < std::min(contract.outputs.size(), model.returned.size()); ++i) {
    std::optional<Tensor>& tensor = model.returned[i];
    if (!tensor || contract.outputs[i].ignored) continue;
    const DType declared = ResolveType(contract.outputs[i].type, input.types);
    if (tensor->type != declared) tensor = Tensor::Zeros(declared, tensor->shape);
  }
  return model;
}

Role RoleOf(const Results& results, ResultNumber number) {
  if (number < results.returned.size()) return Role::kReturned;
  return number < results.size() - results.gradients.size() ? Role::kUpdated : Role::kGradient;
}

bool AddsFloats(const Node& node) {
  const Op op = node.op;
  return IsFloat(node.type) &&
         (op == Op::kAdd || op == Op::kSub || op == Op::kDot || IsAlongAxis(op));
}

}  // namespace

std::vector<AllowedResult> AllowedResults(const Contract& contract, const Input& input,
                                          std::span<const std::byte> recording, const Results& seen,
                                          std::optional<ObservedPrecision> observed) {
  uint64_t work = 0;
  Reference reference = ReadReference(contract, input, recording, seen,
                                      observed.value_or(ObservedPrecision::OfTensorCores()), work);
  if (!observed) {
    const bool adds = std::ranges::any_of(reference.graph.nodes(), AddsFloats);
    observed = adds ? ObservedPrecision::OfTensorCores() : ObservedPrecision{};
  }
  const Results model = ModelOf(contract, input, reference, seen);
  std::vector<std::vector<Allowance>> allowances(model.size());
  JudgeAndList(contract, input, std::move(reference), model, Precision::kFloat64, {*observed},
               &allowances);

  std::vector<AllowedResult> allowed;
  for (ResultNumber number = 0; number < model.size(); ++number) {
    allowed.push_back({ResultName(contract, model, number), RoleOf(model, number), number,
                       IsIgnored(contract, number)});
    AllowedResult& result = allowed.back();
    const std::optional<Tensor>& tensor = model.At(number);
    if (!tensor || result.ignored) continue;
    result.type = tensor->type;
    result.any_float =
        result.role == Role::kReturned && contract.outputs.empty() && IsFloat(tensor->type);
    result.shape = tensor->shape;
    result.elements = std::move(allowances[number]);
    // Nothing is judged where rounding could send a kernel down another path.
    result.elements.resize(tensor->size(), {kNaN});
  }
  return allowed;
}

}  // namespace kwitness::inline oracles
