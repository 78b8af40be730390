// Any `= EXPR` is refused, or gives a reference that results can be judged by.
#include <fmt/core.h>

#include "engine/contract/syntax/parse.h"
#include "fuzz/harness.h"
#include "fuzz/oracle_scene.h"
#include "oracles/front_ends.h"

namespace kwitness {
namespace {

// The sum gives every expression the shape that its line declares.
std::string ContractWith(std::string_view expression) {
  std::string text = "kwitness: k.py:run\n";
  for (const Argument& argument : SceneInput().arguments) {
    const TensorArgument* tensor = argument.tensor();
    text += tensor == nullptr
                ? fmt::format("in {}: float\n", argument.name)
                : fmt::format("in {}: {}{}\n", argument.name, NameOf(tensor->values.type),
                              ToText(tensor->values.shape));
  }
  return text + fmt::format("out r: f32[] = sum({})\n", expression);
}

}  // namespace

void Fuzz(std::string_view input) {
  JudgeScene(input, [&](Contract& contract) {
    contract = ParseContracts(ContractWith(input.substr(0, input.find('\n'))), "k.kw").at(0);
    CheckExpressions(contract);
    Reference reference;
    AddExpressions(contract, SceneInput(), reference);
    return reference;
  });
}

}  // namespace kwitness
