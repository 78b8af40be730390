#include "engine/check/runner_client/cuda/reference_call.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/check/runner_client/cuda/call_text.h"
#include "engine/contract/syntax/tokens.h"
#include "engine/core/errors.h"

namespace kwitness::inline runner_client {
namespace {

// By name: whether it may hold floats.
using Tensors = std::map<std::string, bool>;

Tensors TensorsOf(const Contract& contract) {
  Tensors tensors;
  const auto add = [&](const auto& tensor) {
    tensors[tensor.name] = std::ranges::any_of(ChoicesOf(tensor.type, contract), IsFloat);
  };
  for (const Parameter& parameter : contract.parameters) {
    if (parameter.form == Parameter::Form::kTensor) add(parameter);
  }
  std::ranges::for_each(contract.outputs, add);
  return tensors;
}

// The tensor that an argument passes, or "". A cast of floats, as in (const float4*)x, is the
// launcher's own business.
std::string TensorIn(const std::string& argument, const Tensors& tensors) {
  if (tensors.contains(argument)) return argument;
  std::string last;
  bool cast = false;
  for (const Token& token : Tokenize(argument)) {
    if (token.Is(")") || token.kind == Token::Kind::kEnd) continue;
    cast |= token.Is("*");
    last = token.text;
  }
  return cast && tensors.contains(last) && tensors.at(last) ? last : "";
}

std::string Attempt(const std::string& callee, const std::vector<std::string>& arguments,
                    const Tensors& tensors, std::string_view passing) {
  std::vector<std::string> passed;
  for (const std::string& argument : arguments) {
    const std::string tensor = TensorIn(argument, tensors);
    passed.push_back(tensor.empty()
                         ? argument
                         : fmt::format("kwitness_real::{}(kwitness_tag, {})", passing, tensor));
  }
  return fmt::format("[&](auto kwitness_tag) -> decltype(void({0}({1}))) {{ {0}({1}); }}, ", callee,
                     fmt::join(passed, ", "));
}

}  // namespace

// With this, NAME<Real>(...) parses even if the user's function is no template.
std::string ReferenceDeclaration(const Contract& contract) {
  const std::string& name = contract.reference->name;
  if (name.find_first_of(":<") != std::string::npos) return "";
  return fmt::format("template <class = void> void {}(kwitness_real::Never*);\n", name);
}

std::string ReferenceCall(const Contract& contract, const Call& call) {
  const std::optional<PlainCall> split = SplitCall(call.text);
  if (!split) {
    throw UserError("a reference takes the arguments of `call`, so that must be one plain call",
                    call.where);
  }
  const Tensors tensors = TensorsOf(contract);
  std::string outer;
  std::string inner = "using Real = kwitness_real::Real; ";
  for (const auto& [name, floats] : tensors) {
    outer += fmt::format("auto* kwitness_of_{0} = kwitness_real::Tensor({0}); ", name);
    inner += fmt::format("auto* {0} = kwitness_of_{0}; ", name);
  }
  for (const TypeVariable& type : contract.types) {
    outer += fmt::format("using kwitness_of_{0} = kwitness_real::Traced<{0}>; ", type.name);
    inner += fmt::format("using {0} = kwitness_of_{0}; ", type.name);
  }

  // Deduced; with the number type named, so that a scalar converts to it; or as the launcher is.
  const std::string& name = contract.reference->name;
  std::vector<std::string> callees = {name};
  if (!name.ends_with('>')) {
    callees.push_back(name + "<Real>");
    const size_t open = split->callee.find('<');
    if (open != std::string::npos) callees.push_back(name + split->callee.substr(open));
  }
  // The reference may leave the caller's stream out.
  std::vector<std::vector<std::string>> lists = {split->arguments};
  if (UsesCallersStream(contract, call) && std::ranges::count(lists[0], "stream") > 0) {
    std::erase(lists.emplace_back(split->arguments), "stream");
  }
  std::string attempts;
  for (const std::string_view passing : {"AsGiven", "AsAsked"}) {
    for (const std::string& callee : callees) {
      for (const auto& arguments : lists) attempts += Attempt(callee, arguments, tensors, passing);
    }
  }
  return fmt::format(
      "{}{{ {}kwitness_real::FirstThatFits({}[](auto kwitness_tag) {{ static_assert(sizeof "
      "kwitness_tag == 0, "
      "\"no function {} takes the arguments of the call with its own number type for the floats, "
      "as "
      "in "
      "template <class Real> void reference(const Real* x, Real* y, int n)\"); }}); }}\n",
      outer, inner, attempts, name);
}

}  // namespace kwitness::inline runner_client
