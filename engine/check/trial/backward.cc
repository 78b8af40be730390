#include "engine/check/trial/backward.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/contract/contract.h"
#include "generators/materialize.h"
#include "generators/operands.h"
#include "oracles/judge/judge.h"

namespace kwitness::inline trial {

Contract UpstreamContractOf(const Contract& contract, const Input& input, const Reply& forward) {
  std::vector<GradientPort> ports;
  for (size_t result = 0; result < forward.results.returned.size(); ++result) {
    const std::optional<Tensor>& tensor = forward.results.returned[result];
    const bool takes_one =
        tensor && IsFloat(tensor->type) && std::ranges::count(forward.differentiable, result) > 0;
    ports.push_back(
        {ResultName(contract, forward.results, result) + ".grad", takes_one ? &*tensor : nullptr});
  }
  return UpstreamContract(contract, ports, input);
}

std::vector<Argument> MakeUpstream(const Contract& upstream, const Case& source) {
  const Rules rules(upstream);
  return MakeInput(rules, UpstreamCase(rules, source)).arguments;
}

std::string GradientDoubt(const Contract& contract, const Tally& tally) {
  if (!contract.gradients.empty() && contract.host == HostLanguage::kCuda) {
    return "`grad` needs a Python launcher, whose backward pass autograd can run";
  }
  if (!tally.values_checked) {
    const bool is_missing = !contract.gradients.empty() && tally.backward_passes == 0;
    return is_missing ? "no result requires grad, so no backward pass ran" : "";
  }
  for (const std::string& name : contract.gradients) {
    const auto found = tally.results.find(name + ".grad");
    if (found == tally.results.end() && !contract.reference) {
      return fmt::format(
          "PyTorch gets no gradient of {} from `= EXPR`; `grad` then needs a `ref` line", name);
    }
    if (found == tally.results.end()) {
      return fmt::format(
          "the reference never gave {0} a gradient other than zero; do its returned "
          "results depend on {0} itself, and not on a detached copy?",
          name);
    }
  }
  return "";
}

}  // namespace kwitness::inline trial
