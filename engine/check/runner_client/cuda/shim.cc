#include "engine/check/runner_client/cuda/shim.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "engine/check/runner_client/cuda/call_text.h"
#include "engine/check/runner_client/cuda/cuda_types.h"
#include "engine/check/runner_client/cuda/gpu_support.h"
#include "engine/check/runner_client/cuda/real_support.h"
#include "engine/check/runner_client/cuda/reference_call.h"
#include "engine/check/runner_client/cuda/shim_support.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/protocol/cuda_call.h"

namespace kwitness::inline runner_client {
namespace {

using Form = Parameter::Form;

std::string Quoted(std::string_view text) {
  std::string quoted;
  for (const unsigned char c : text) {
    quoted += c < ' ' || c == '"' || c == '\\' ? fmt::format("\\{:03o}", c) : std::string(1, c);
  }
  return '"' + quoted + '"';
}

// The compiler takes the next line to stand at this place.
std::string At(const SourceLocation& where) {
  return fmt::format("#line {} {}\n{:{}}", where.line, Quoted(AbsolutePath(where.file).native()),
                     "", std::max(where.column - 1, 0));
}

std::string InShim() { return fmt::format("#line 1 \"{}\"\n", kShimName); }

struct LiteralText {
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(int64_t value) const { return std::to_string(value); }
  std::string operator()(double value) const {
    if (std::isnan(value)) return "__builtin_nan(\"\")";
    if (std::isinf(value)) return value < 0 ? "-__builtin_inf()" : "__builtin_inf()";
    return fmt::format("{:a}", value);
  }
  std::string operator()(const std::string& value) const { return Quoted(value); }
  std::string operator()(const auto& /*none*/) const { return "nullptr"; }
};

// Declares the contract's names, each from its slot.
class Declarations {
 public:
  Declarations(const Contract& contract, const Variant& variant) : variant_(variant) {
    for (const TypeVariable& type : contract.types) {
      text_ += fmt::format("{}using {} = {};\n", At(type.where), type.name,
                           CudaTypeOf(variant.types.at(type.name)).name);
    }
    for (const Parameter& parameter : contract.parameters) AddParameter(parameter);
    for (const Output& output : contract.outputs) AddTensor(output, "");
    for (const Dim& dim : contract.dims) {
      if (!dim.parameter) AddInteger(dim, "::int64_t");
      ++slot_;
    }
  }

  const std::string& text() const { return text_; }
  bool IsInteger(const std::string& name) const { return integers_.contains(name); }

 private:
  void AddParameter(const Parameter& parameter) {
    if (parameter.form == Form::kTensor)
      return AddTensor(parameter, parameter.inout || parameter.overwritten ? "" : "const ");
    if (parameter.optional) {
      throw UserError("in CUDA only a tensor can be optional: it is passed as nullptr",
                      parameter.where);
    }
    if (parameter.form == Form::kLiteral) {
      const Value& value =
          parameter.choices.empty() ? parameter.literal : variant_.choices.at(parameter.name);
      Add(parameter, "constexpr auto", std::visit(LiteralText(), value));
    } else if (parameter.form == Form::kFloat) {
      Add(parameter, "float", Slot("real"));
    } else {
      AddInteger(parameter, parameter.form == Form::kBool ? "bool" : "::int64_t");
    }
    ++slot_;
  }

  void AddTensor(const auto& tensor, std::string_view qualifier) {
    const std::string pointer =
        fmt::format("{}{}*", qualifier, CudaTypeOf(ResolveType(tensor.type, variant_.types)).name);
    Add(tensor, pointer, fmt::format("({}){}", pointer, Slot("pointer")));
    ++slot_;
  }

  void AddInteger(const auto& item, const std::string& type) {
    integers_.insert(item.name);
    const auto constant = variant_.constants.find(item.name);
    if (constant == variant_.constants.end()) return Add(item, type, Slot("integer"));
    Add(item, "constexpr " + type, std::to_string(constant->second));
  }

  void Add(const auto& item, std::string_view type, std::string_view value) {
    text_ += fmt::format("{}{} {} = {};\n", At(item.where), type, item.name, value);
  }

  std::string Slot(std::string_view member) const {
    return fmt::format("kwitness_slots[{}].kwitness_{}", slot_, member);
  }

  const Variant& variant_;
  std::string text_;
  std::set<std::string> integers_;
  size_t slot_ = 0;
};

// C++ narrows an integer to its parameter's type without a word. This asks whether each one fits.
std::string NarrowingGuard(const Call& call, const Declarations& declarations) {
  const std::optional<PlainCall> split = SplitCall(call.text);
  if (!split) return "";
  std::string values;
  for (const std::string& argument : split->arguments) {
    values +=
        declarations.IsInteger(argument) ? fmt::format("{{\"{0}\", {0}}}, ", argument) : "{}, ";
  }
  // A macro has no address.
  return fmt::format(
      "#ifndef {}\n{}kwitness_shim::Guard([](auto kwitness_tag) -> "
      "decltype(kwitness_shim::ParametersOf(kwitness_tag, {})) {{ return {{}}; }}, {{{}}}, 0);\n"
      "#endif\n",
      split->callee.starts_with(':') ? "kwitness_shim"
                                     : split->callee.substr(0, split->callee.find_first_of(":<")),
      At(call.where), split->callee, values);
}

std::string StreamDeclaration(const Contract& contract, const Call& call, std::string_view value) {
  return UsesCallersStream(contract, call)
             ? fmt::format("{}cudaStream_t stream = {};\n", InShim(), value)
             : "";
}

std::string Function(const Contract& contract, const Call& call, const Variant& variant,
                     size_t number) {
  const Declarations declarations(contract, variant);
  return fmt::format(
      "{}static void kwitness_variant_{}(const kwitness_shim::Slot* kwitness_slots, "
      "kwitness_shim::Status& kwitness_status) {{\n{}{}{}{}{};\n{}}}\n",
      InShim(), number,
      declarations.text() + StreamDeclaration(contract, call, "kwitness_shim::CallersStream()"),
      NarrowingGuard(call, declarations), At(call.where), call.text,
      call.text.ends_with('}') ? "" : ", kwitness_status", InShim());
}

// Runs the reference. Its slots point to the host.
std::string ReferenceFunction(const Contract& contract, const Call& call, const Variant& variant,
                              size_t number) {
  return fmt::format(
      "{}static void kwitness_reference_{}(const kwitness_shim::Slot* kwitness_slots) "
      "{{\n{}{}{}{}}}\n",
      InShim(), number,
      Declarations(contract, variant).text() + StreamDeclaration(contract, call, "nullptr"),
      At(contract.reference->where), ReferenceCall(contract, call), InShim());
}

std::string Include(const FunctionName& function) {
  const std::string source = SourcePath(function.file);
  if (source.find_first_of("\"\n") != std::string::npos) {
    throw UserError("nvcc cannot include a file with a quotation mark or a line break in its path",
                    {source});
  }
  return fmt::format("{}#include \"{}\"\n", At(function.where), source);
}

std::string Includes(std::span<const ShimEntry> entries) {
  const Contract& first = entries[0].contract;
  std::string sources = Include(first.launcher);
  if (first.reference && AbsolutePath(first.reference->file) != AbsolutePath(first.launcher.file)) {
    sources += Include(*first.reference);
  }
  std::set<std::string_view> headers;
  for (const ShimEntry& entry : entries) {
    const Contract& contract = entry.contract;
    const auto note = [&](const TensorType& tensor) {
      for (const DType type : ChoicesOf(tensor, contract)) headers.insert(CudaTypeOf(type).header);
    };
    for (const Parameter& parameter : contract.parameters) note(parameter.type);
    for (const Output& output : contract.outputs) note(output.type);
    for (const TypeVariable& type : contract.types) note({type.name});
  }
  return fmt::format("{}{}#include <{}>\n", sources, InShim(), fmt::join(headers, ">\n#include <"));
}

// In its own code, a contract's names hide the file's macros as they hide its variables.
std::string WithoutMacros(const Contract& contract, const std::string& code) {
  std::string before, after;
  const auto hide = [&](const auto& list) {
    for (const auto& item : list) {
      before += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", item.name);
      after += fmt::format("#pragma pop_macro(\"{}\")\n", item.name);
    }
  };
  hide(contract.parameters);
  hide(contract.outputs);
  hide(contract.dims);
  hide(contract.types);
  return before + code + after;
}

std::string ShimWith(std::string_view support, std::span<const ShimEntry> entries) {
  const bool has_reference = entries[0].contract.reference.has_value();
  // The support comes first, where the file's macros cannot reach it.
  std::string shim = InShim() + std::string(kShimSupport) + std::string(support) +
                     std::string(has_reference ? kRealSupport : "") + Includes(entries);
  std::string calls, references;
  std::set<std::string> declared;
  for (size_t number = 0; const auto& [contract, call, variants] : entries) {
    std::string code;
    if (has_reference && declared.insert(contract.reference->name).second)
      code += At(contract.reference->where) + ReferenceDeclaration(contract) + "\n";
    for (const Variant& variant : variants) {
      code += Function(contract, call, variant, number);
      if (has_reference) code += ReferenceFunction(contract, call, variant, number);
      const std::string chosen = fmt::format("  if (kwitness_variant == {}) ", number);
      calls +=
          fmt::format("{}kwitness_variant_{}(kwitness_slots, kwitness_status);\n", chosen, number);
      references += fmt::format("{}kwitness_reference_{}(kwitness_slots);\n", chosen, number++);
    }
    shim += WithoutMacros(contract, code);
  }
  constexpr std::string_view kEntry =
      "extern \"C\" __attribute__((visibility(\"default\"))) {}(unsigned kwitness_variant, "
      "const kwitness_shim::Slot* kwitness_slots) {{\n{}}}\n";
  if (has_reference) shim += fmt::format(kEntry, "void kwitness_reference", references);
  return shim + fmt::format(kEntry, "int kwitness_call",
                            "  kwitness_shim::Status kwitness_status;\n" + calls +
                                "  return kwitness_status.kwitness_error;\n");
}

}  // namespace

ShimEntry::ShimEntry(const Contract& contract)
    : contract(contract), call(CallOf(contract)), variants(VariantsOf(contract, call)) {}

std::string WriteShim(std::span<const ShimEntry> entries, DeviceKind device) {
  if (device == DeviceKind::kCpu) return ShimWith(kStandInSupport, entries);
  return ShimWith(
      std::string(kGpuSupport) + fmt::format(kRealStreamSupport, "cudaStreamNonBlocking"), entries);
}

std::string WriteBareShim(Contract contract) {
  contract.reference.reset();
  const ShimEntry entry(contract);
  // The timer's events are on the default stream, which waits only for a blocking one.
  return ShimWith(fmt::format(kRealStreamSupport, "cudaStreamDefault"), {&entry, 1});
}

}  // namespace kwitness::inline runner_client
