#include "engine/contract/syntax/parse.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/contract/admit/domain.h"
#include "engine/contract/solve/solver.h"
#include "engine/contract/syntax/draft.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"

namespace kwitness::inline contract {
namespace {

void Require(bool holds, const std::string& cause, const SourceLocation& where) {
  if (!holds) throw UserError(cause, where);
}

void ValidateResult(const auto& result, const Contract& contract) {
  Require(
      result.reference || contract.reference || !ChecksValues(contract),
      fmt::format("'{}' has no reference: add '= EXPR' here, or a 'ref NAME' line", result.name),
      result.where);
  if (!result.within) return;
  const std::optional<Number> bound = Evaluate(*result.within, {});
  Require(!bound || AsDouble(*bound) >= 0, "a bound cannot be negative", result.within->where);
}

void ValidateOffsets(const Parameter& parameter, const Contract& contract) {
  const SourceLocation& where = parameter.offsets_total->where;
  const auto counts = [](DType type) { return !IsFloat(type) && type != DType::kBool; };
  Require(std::ranges::all_of(ChoicesOf(parameter.type, contract), counts),
          "offsets need an integer type", where);
  Require(!parameter.range && parameter.allowed.empty(),
          "offsets run from 0 to their total, so they take no 'range' or 'allow'", where);
  Require(!parameter.unique || parameter.type.shape.size() == 1,
          "offsets can be unique only on one axis, since every row starts at 0", where);
}

void ValidateParameter(const Parameter& parameter, const Contract& contract) {
  const SourceLocation& where = parameter.where;
  if (parameter.inout) ValidateResult(parameter, contract);
  Require(!parameter.overwritten || contract.host == HostLanguage::kPython,
          "a CUDA input is const; a scratch buffer is 'out ... ignored'", where);
  if (parameter.sorted || parameter.offsets_total) {
    Require(!parameter.type.shape.empty(),
            fmt::format("'{}' has no axis to be ordered along", parameter.name), where);
  }
  if (parameter.offsets_total) ValidateOffsets(parameter, contract);
  for (const Number& value : parameter.allowed) {
    const std::vector<DType> types = parameter.form == Parameter::Form::kTensor
                                         ? ChoicesOf(parameter.type, contract)
                                         : std::vector{ScalarType(parameter)};
    const auto holds = [&](DType type) { return InType(type, value).has_value(); };
    Require(std::ranges::any_of(types, holds),
            fmt::format("'{}' allows {}, which {} cannot hold", parameter.name, ToText(value),
                        NameOf(types[0])),
            where);
  }
}

void ValidateOutput(const Output& output, const Contract& contract) {
  Require(output.alignment == 0 || contract.host == HostLanguage::kCuda,
          "a Python launcher allocates its results, so they cannot be 'aligned'", output.where);
  Require(!output.overwritten || contract.host == HostLanguage::kPython,
          "a CUDA output is the caller's buffer, so it cannot be 'overwritten'", output.where);
  if (output.ignored) {
    return Require(
        !output.reference && !output.within && !output.ties,
        fmt::format("'{}' is ignored, so it takes no '= EXPR', 'within' or 'ties'", output.name),
        output.where);
  }
  ValidateResult(output, contract);
  Require(!output.ties ||
              (!output.within && std::ranges::none_of(ChoicesOf(output.type, contract), IsFloat)),
          "'ties' is for indices: it needs an integer type, and no 'within'", output.where);
}

void ValidateUpstream(const Parameter& upstream, const Contract& contract) {
  Require(!contract.gradients.empty(), "'upstream' needs a line such as 'grad x'", upstream.where);
  if (!upstream.range) return;
  const std::optional<Number> low = Evaluate(upstream.range->low, {});
  const std::optional<Number> high = Evaluate(upstream.range->high, {});
  Require(low && high && AsDouble(*low) <= AsDouble(*high),
          "an upstream gradient's range is two numbers, the lower one first",
          upstream.range->low.where);
}

// A formula names the generated inputs, and would know nothing of what was built from them.
void ValidateBuilds(const Contract& contract) {
  const auto has_formula = [](const auto& result) { return result.reference.has_value(); };
  Require(contract.host == HostLanguage::kPython &&
              std::ranges::none_of(contract.outputs, has_formula) &&
              std::ranges::none_of(contract.parameters, has_formula),
          "'build' needs a Python launcher, and a 'ref' line in place of any '= EXPR'",
          contract.builds[0].where);
}

// Checks that a contract's lines make sense together: that everything has a reference to be judged
// by, and that each modifier suits its tensor.
void Validate(const Contract& contract) {
  for (const Parameter& parameter : contract.parameters) ValidateParameter(parameter, contract);
  for (const Output& output : contract.outputs) ValidateOutput(output, contract);
  if (contract.upstream) ValidateUpstream(*contract.upstream, contract);
  if (!contract.builds.empty()) ValidateBuilds(contract);
  const bool has_result = !std::ranges::all_of(contract.outputs, &Output::ignored) ||
                          std::ranges::any_of(contract.parameters, &Parameter::inout);
  if (contract.reference && !contract.outputs.empty()) {
    Require(has_result, "every result is ignored, which leaves nothing to compare",
            contract.outputs[0].where);
  }
  Require(contract.reference || !contract.parameters.empty() || !contract.outputs.empty(),
          "this contract is empty: add a line such as 'in x: f32[N]'", contract.where);
  if (contract.host == HostLanguage::kCuda) {
    Require(has_result || !contract.outputs.empty(),
            "a CUDA contract needs an 'out' or 'inout' line", contract.where);
  }
  for (const std::optional<FunctionName>& hook : {contract.setup, contract.reset}) {
    if (!hook) continue;
    Require(contract.host == HostLanguage::kPython && !IsCudaFile(hook->file),
            "'setup' and 'reset' are Python functions, for a Python launcher", hook->where);
  }
  if (const std::optional<FunctionName>& reference = contract.reference) {
    const bool cuda = contract.host == HostLanguage::kCuda;
    Require(ReferenceKindOf(contract) == (cuda ? ReferenceKind::kCpp : ReferenceKind::kTorch),
            cuda ? "a CUDA contract's reference is a C++ function template, or `= EXPR`"
                 : "a Python contract's reference is a PyTorch function, or `= EXPR`",
            reference->where);
  }
}

}  // namespace

std::filesystem::path ContractPath(const std::filesystem::path& file) {
  return SyntaxOf(file) == Syntax::kPython ? AbsolutePath(file) : SourcePath(file);
}

std::vector<Contract> ParseContracts(std::string_view text, const std::filesystem::path& file) {
  if (!MayHoldContracts(file)) {
    FailAt({file}, "contracts are read from .py, .cu and .kw files, and C++ sources and headers");
  }
  const Syntax syntax = *SyntaxOf(file);
  if (text.size() > kMaxSourceBytes) {
    FailAt({file}, "it has {} bytes, and the limit is {}", text.size(), kMaxSourceBytes);
  }
  std::vector<Contract> contracts;
  for (const Block& block : FindBlocks(text, syntax, file)) {
    const Draft draft = ParseBlock(block, syntax);
    Contract& contract = contracts.emplace_back(ResolveNames(draft));
    Validate(contract);
    BoundDims(contract);
    for (const TryDraft& line : draft.tries) contract.tries.push_back(ResolveTry(line, contract));
  }
  return contracts;
}

std::vector<Contract> ReadContracts(const std::filesystem::path& file) {
  return ParseContracts(ReadTextFile(file, kMaxSourceBytes), file);
}

}  // namespace kwitness::inline contract
