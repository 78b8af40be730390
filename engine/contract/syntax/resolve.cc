// Works out what each name in a contract stands for.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "engine/contract/admit/strides.h"
#include "engine/contract/solve/arithmetic.h"
#include "engine/contract/syntax/draft.h"
#include "engine/contract/syntax/grammar.h"
#include "engine/contract/syntax/spelling.h"
#include "engine/core/errors.h"

namespace kwitness::inline contract {
namespace {

using Form = Expression::Form;
using Names = std::vector<std::string>;

Names NamesOf(const auto&... lists) {
  Names names;
  const auto add = [&](const auto& list) {
    for (const auto& item : list) names.push_back(item.name);
  };
  (add(lists), ...);
  return names;
}

void ForEachName(const Expression& expression, const auto& visit) {
  ForEachNode(expression, [&](const Expression& node) {
    if (node.form == Form::kName && !ConstantNamed(node.text)) visit(node);
  });
}

std::string UnknownType(const std::string& name) {
  Names spellings = ElementTypeNames();
  for (DType type : kAllDTypes) spellings.emplace_back(TorchNameOf(type));
  return UnknownWord("type", name,
                     LikelySpelling(name, spellings) ? spellings : ElementTypeNames());
}

// F.relu(x) is read as relu(F, x), since F could have been a tensor.
void DropModuleF(Expression& node) {
  std::vector<Expression>& operands = node.operands;
  if (node.form == Form::kCall && !operands.empty() && operands[0].form == Form::kName &&
      operands[0].text == "F" && operands[0].where < node.where) {
    operands.erase(operands.begin());
  }
  std::ranges::for_each(operands, DropModuleF);
}

class Resolver {
 public:
  explicit Resolver(Draft& draft) : draft_(draft), contract_(draft.contract) {}

  void Run() {
    for (const Parameter& parameter : contract_.parameters)
      Declare(parameter.name, parameter.where);
    for (const Output& output : contract_.outputs) Declare(output.name, output.where);
    ResolveModules();
    for (const Mention& variable : draft_.type_variables) AddTypeVariable(variable);
    for (const Parameter& parameter : contract_.parameters) AddDimsOf(parameter.type);
    for (const Output& output : contract_.outputs) AddDimsOf(output.type);
    SeparateLayoutConstraints(contract_);
    for (const Expression& constraint : contract_.layout_constraints) {
      layout_arithmetic_.push_back(WithOnesForStrides(constraint));
    }
    AddDimsWithoutTensors();
    for (const ChoiceLine& line : draft_.choices) AddSizeChoices(line);
    for (const Parameter& parameter : contract_.parameters) CheckBounds(parameter);
    for (const Expression& constraint : contract_.constraints) CheckArithmetic(constraint);
    for (const Expression& constraint : layout_arithmetic_) CheckArithmetic(constraint);
    for (const Output& output : contract_.outputs) AddOffsetDim(output);
    for (const TryDraft& line : draft_.tries) {
      for (const auto& [name, value] : line.settings) {
        if (IndexOf(contract_.parameters, name.name)) AddDim(name.name, name.where);
      }
    }
    CheckReferences();
    for (const Build& build : contract_.builds) CheckBuild(build);
    for (const Mention& gradient : draft_.gradients) AddGradient(gradient);
  }

 private:
  void Declare(const std::string& name, const SourceLocation& where) {
    if (ConstantNamed(name) || name == "None") {
      FailAt(where, "'{}' is a constant, and cannot be a name", name);
    }
    const auto [earlier, added] = declared_.emplace(name, where.line);
    if (added) return;
    FailAt(where, "'{}' is already declared on line {}", name, earlier->second);
  }

  void ResolveModules() {
    const std::optional<size_t> input = IndexOf(contract_.parameters, "F");
    if (IndexOf(contract_.outputs, "F") ||
        (input && contract_.parameters[*input].form == Parameter::Form::kTensor)) {
      return;
    }
    const auto resolve = [](auto& target) {
      if (target.reference) DropModuleF(*target.reference);
    };
    std::ranges::for_each(contract_.parameters, resolve);
    std::ranges::for_each(contract_.outputs, resolve);
  }

  const ChoiceLine* ChoicesFor(const std::string& name) const {
    const ChoiceLine* found = nullptr;
    for (const ChoiceLine& line : draft_.choices) {
      if (line.subject.name != name) continue;
      if (found != nullptr) {
        FailAt(line.subject.where, "'{}' already has choices on line {}", name,
               found->subject.where.line);
      }
      found = &line;
    }
    return found;
  }

  void AddTypeVariable(const Mention& use) {
    if (IndexOf(contract_.types, use.name)) return;
    const ChoiceLine* line = ChoicesFor(use.name);
    if (line == nullptr) RefuseUndefinedType(use);
    Declare(use.name, use.where);
    TypeVariable variable{.name = use.name, .where = line->subject.where};
    for (const Expression& item : line->items) {
      const auto type = item.form == Form::kName ? ElementTypeNamed(item.text) : std::nullopt;
      if (!type) throw UserError(UnknownType(ToText(item)), item.where);
      if (std::ranges::count(variable.choices, *type) == 0) variable.choices.push_back(*type);
    }
    contract_.types.push_back(std::move(variable));
  }

  [[noreturn]] void RefuseUndefinedType(const Mention& use) const {
    Names variables;
    for (const ChoiceLine& line : draft_.choices) variables.push_back(line.subject.name);
    if (LikelySpelling(use.name, variables)) {
      throw UserError(UnknownWord("type", use.name, variables), use.where);
    }
    if (use.name.size() > 2) throw UserError(UnknownType(use.name), use.where);
    FailAt(use.where, "unknown type '{0}'; give its choices in a line such as '{0} in f16 f32'",
           use.name);
  }

  void AddDim(const std::string& name, const SourceLocation& where) {
    if (IndexOf(contract_.dims, name)) return;
    Dim dim{.name = name, .where = where, .parameter = IndexOf(contract_.parameters, name)};
    if (dim.parameter) {
      const Parameter& scalar = contract_.parameters[*dim.parameter];
      const bool whole =
          scalar.form == Parameter::Form::kInt || scalar.form == Parameter::Form::kBool;
      if (!whole || scalar.optional || !scalar.allowed.empty()) {
        FailAt(where,
               "'{}' cannot be used here: only dims can, and int or bool "
               "scalars without 'optional' and 'allow'",
               name);
      }
    } else {
      Declare(name, where);
    }
    if (contract_.dims.size() == kMaxDims) {
      FailAt(where, "a contract may have at most {} dims", kMaxDims);
    }
    contract_.dims.push_back(std::move(dim));
  }

  void AddDimsOf(const TensorType& type) {
    for (const Expression& axis : type.shape) {
      if (axis.text == "..." && axis.form == Form::kName) {
        FailAt(axis.where, "a shape lists every axis; write one contract for each rank");
      }
      ForEachName(axis, [&](const Expression& name) { AddDim(name.text, name.where); });
      CheckArithmetic(axis);
    }
  }

  Expression WithOnesForStrides(Expression node) const {
    const auto is_its_stride = [&](const Parameter& tensor) { return HasStrideOf(node, tensor); };
    if (node.form == Form::kName && std::ranges::any_of(contract_.parameters, is_its_stride)) {
      return {.value = int64_t{1}, .where = node.where};
    }
    for (Expression& operand : node.operands) operand = WithOnesForStrides(operand);
    return node;
  }

  void AddOffsetDim(const Output& output) {
    if (output.alignment == 0) return;
    const std::string name = OffsetDimOf(output);
    if (declared_.contains(name)) {
      FailAt(output.where, "an aligned '{}' needs the name '{}'", output.name, name);
    }
    AddDim(name, output.where);
    contract_.dims.back().is_offset = true;
    contract_.dims.back().choices = {{.value = int64_t{0}}, {.value = int64_t{1}}};
  }

  // A name in no shape is taken for a typo, unless the contract both limits and uses it.
  void AddDimsWithoutTensors() {
    std::set<std::string> passed;
    if (contract_.call) {
      for (const Token& token : Tokenize(contract_.call->text)) passed.emplace(token.text);
    }
    for (const Build& build : contract_.builds) {
      for (const Token& token : Tokenize(build.text)) passed.emplace(token.text);
    }
    std::set<std::string> used = passed;
    const auto note = [&](const Expression& expression) {
      ForEachName(expression, [&](const Expression& name) { used.insert(name.text); });
    };
    for (const Parameter& parameter : contract_.parameters) {
      if (parameter.range) note(parameter.range->low), note(parameter.range->high);
      if (parameter.offsets_total) note(*parameter.offsets_total);
      if (parameter.reference) note(*parameter.reference);
    }
    for (const Output& output : contract_.outputs) {
      if (output.reference) note(*output.reference);
    }
    std::ranges::for_each(layout_arithmetic_, note);
    for (const Expression& constraint : contract_.constraints) {
      note(constraint);
      ForEachName(constraint, [&](const Expression& name) {
        if (passed.contains(name.text)) AddDim(name.text, name.where);
      });
    }
    for (const auto& [subject, items] : draft_.choices) {
      if (IndexOf(contract_.types, subject.name)) continue;
      if (used.contains(subject.name)) AddDim(subject.name, subject.where);
    }
  }

  size_t FindDim(const std::string& name, const SourceLocation& where) {
    if (IndexOf(contract_.parameters, name)) AddDim(name, where);
    if (const std::optional<size_t> index = IndexOf(contract_.dims, name)) return *index;
    if (declared_.contains(name)) FailAt(where, "'{}' is not a dim", name);
    const Names dims = NamesOf(contract_.dims);
    std::string message = UnknownWord("dim", name, dims);
    if (!LikelySpelling(name, dims)) message += fmt::format(" (no tensor's shape uses {})", name);
    throw UserError(message, where);
  }

  void AddSizeChoices(const ChoiceLine& line) {
    const auto& [name, where] = line.subject;
    if (IndexOf(contract_.types, name)) return;
    if (line.items[0].form == Form::kName && ElementTypeNamed(line.items[0].text)) {
      throw UserError(UnknownWord("type variable", name, NamesOf(contract_.types)) +
                          fmt::format(" (no tensor has the type {})", name),
                      where);
    }
    const size_t dim = FindDim(name, where);
    for (const Expression& item : line.items) CheckArithmetic(item);
    contract_.dims[dim].choices = ChoicesFor(name)->items;
  }

  void CheckArithmetic(const Expression& expression) {
    ForEachName(expression, [&](const Expression& name) { FindDim(name.text, name.where); });
    ForEachNode(expression, [](const Expression& node) {
      if (node.form == Form::kNumber || node.form == Form::kName || OperationOf(node)) return;
      const Names functions = {"min", "max", "cdiv", "abs"};
      if (node.form != Form::kCall) FailAt(node.where, "expected arithmetic over dims");
      if (std::ranges::count(functions, node.text) == 0) {
        throw UserError(UnknownWord("function", node.text, functions), node.where);
      }
      FailAt(node.where, "{} takes {}", node.text,
             node.text == "abs" ? "one argument" : "two arguments");
    });
  }

  void CheckBounds(const Parameter& parameter) {
    if (parameter.range) {
      CheckArithmetic(parameter.range->low);
      CheckArithmetic(parameter.range->high);
    }
    if (parameter.offsets_total) CheckArithmetic(*parameter.offsets_total);
  }

  // `= EXPR` sees every input, and the outputs above it.
  void CheckReferences() {
    const auto check = [this](const auto& target) {
      if (target.within) CheckArithmetic(*target.within);
      if (!target.reference) return;
      Names known = NamesOf(contract_.parameters, contract_.dims);
      for (const Output& output : contract_.outputs) {
        if (output.where.line < target.where.line) known.push_back(output.name);
      }
      ForEachName(*target.reference, [&](const Expression& name) { CheckKnown(name, known); });
    };
    std::ranges::for_each(contract_.parameters, check);
    std::ranges::for_each(contract_.outputs, check);
  }

  void CheckKnown(const Expression& name, const Names& known) const {
    const std::string& text = name.text;
    if (std::ranges::count(known, text) != 0 || text == "None" || text == "..." || text == "pi" ||
        text == "e" || IndexOf(contract_.types, text) || ElementTypeNamed(text)) {
      return;
    }
    if (IndexOf(contract_.outputs, text)) {
      FailAt(name.where, "'{}' has no value yet: only earlier outputs can be used", text);
    }
    throw UserError(UnknownWord("name", text, known), name.where);
  }

  // A `build` line may replace an `in` argument, or define a new name.
  void CheckBuild(const Build& build) {
    for (const std::string& name : build.names) {
      const std::optional<size_t> index = IndexOf(contract_.parameters, name);
      if (!index && !built_.contains(name)) Declare(name, build.where);
      if (index && contract_.parameters[*index].inout) {
        FailAt(build.where, "'{}' is compared after the call, so it cannot be replaced", name);
      }
      built_.insert(name);
    }
  }

  void AddGradient(const Mention& mention) {
    if (!built_.contains(mention.name)) CheckFloatInput(mention);
    if (std::ranges::count(contract_.gradients, mention.name) == 0) {
      contract_.gradients.push_back(mention.name);
    }
  }

  void CheckFloatInput(const Mention& mention) const {
    const auto& [name, where] = mention;
    const std::optional<size_t> index = IndexOf(contract_.parameters, name);
    if (!index) throw UserError(UnknownWord("input", name, NamesOf(contract_.parameters)), where);
    const Parameter& parameter = contract_.parameters[*index];
    if (parameter.form != Parameter::Form::kTensor ||
        !std::ranges::all_of(ChoicesOf(parameter.type, contract_), IsFloat)) {
      FailAt(where, "'{}' has no gradient: it is not a float tensor", name);
    }
  }

  Draft& draft_;
  Contract& contract_;
  std::map<std::string, int> declared_;  // With the line of each.
  std::set<std::string> built_;
  std::vector<Expression> layout_arithmetic_;  // What the layout constraints say of dims.
};

}  // namespace

Contract ResolveNames(Draft draft) {
  Resolver(draft).Run();
  return std::move(draft.contract);
}

}  // namespace kwitness::inline contract
