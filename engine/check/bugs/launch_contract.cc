#include "engine/check/bugs/launch_contract.h"

namespace kwitness::inline bugs {
namespace {

TensorType ExactType(DType element, const Shape& shape) {
  TensorType type = {element};
  for (const int64_t size : shape) type.shape.push_back({.value = size});
  return type;
}

}  // namespace

Contract ContractOfLaunch(const std::filesystem::path& file, const std::string& entry,
                          const Input& input) {
  const SavedLaunch& launch = input.launch.value();
  Contract contract = {
      .where = {file},
      .host = launch.is_ptx ? HostLanguage::kCuda : HostLanguage::kPython,
      .launcher = {launch.module.empty() ? file.string() : "", launch.module, entry, {file}},
      .launch = launch};
  for (const Argument& argument : input.arguments) {
    Parameter& parameter = contract.parameters.emplace_back(Parameter{argument.name});
    if (const TensorArgument* tensor = argument.tensor()) {
      parameter.type = ExactType(tensor->values.type, tensor->values.shape);
      parameter.contiguous = parameter.overwritten = true;
    } else {
      parameter.form = Parameter::Form::kLiteral;
      parameter.literal = argument.value;
    }
  }
  if (const std::optional<BufferView>& view = launch.result) {
    contract.outputs.push_back({view->buffer, ExactType(view->type, view->shape)});
  }
  return contract;
}

}  // namespace kwitness::inline bugs
