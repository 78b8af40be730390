// Writes the call at the end of templates/reproducer.cu.

#include <fmt/format.h>

#include <cmath>

#include "engine/check/runner_client/cuda/call_text.h"
#include "engine/check/runner_client/cuda/cuda_types.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/report/documents/reproducer.h"
#include "engine/report/documents/template_text.h"
#include "engine/report/printable.h"

namespace kwitness::inline report {
namespace {

namespace fs = std::filesystem;

std::string CudaNumbers(const std::vector<NumberRun>& runs) {
  std::vector<std::string> items;
  items.reserve(runs.size());
  for (const auto& [text, count] : runs) {
    items.push_back(count > 1 ? fmt::format("{}*{}", text, count) : text);
  }
  return '"' + Wrapped(items, " ", " \"\n      \"") + '"';
}

std::string Braced(const Shape& shape) { return fmt::format("{{{}}}", fmt::join(shape, ", ")); }

std::string OffsetArgument(int64_t offset) {
  return offset == 0 ? "" : fmt::format(", /*offset=*/{}", offset);
}

struct CppScalar {
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(int64_t value) const {
    return value == INT64_MIN ? "INT64_MIN" : std::to_string(value);
  }
  std::string operator()(double value) const {
    if (std::isnan(value)) return "__builtin_nan(\"\")";
    if (std::isinf(value)) return value < 0 ? "-__builtin_inf()" : "__builtin_inf()";
    return fmt::format("{:#}", value);
  }
  std::string operator()(const std::string& value) const { return CppString(value); }
  std::string operator()(const auto& /*none*/) const { return "nullptr"; }
};

std::string Constant(std::string_view type, const std::string& name, const std::string& value) {
  return fmt::format("  [[maybe_unused]] constexpr {} {} = {};\n", type, name, value);
}

std::string Declaration(const Parameter& parameter, const Argument& argument, const Input& input) {
  using Form = Parameter::Form;
  if (parameter.form != Form::kTensor) {
    const std::string_view type = parameter.form == Form::kLiteral ? "auto"
                                  : parameter.form == Form::kFloat ? "float"
                                  : parameter.form == Form::kBool  ? "bool"
                                                                   : "::int64_t";
    return Constant(type, parameter.name, std::visit(CppScalar{}, argument.value));
  }
  const bool writable = parameter.inout || parameter.overwritten;
  const TensorArgument* tensor = argument.tensor();
  // A type variable that only absent tensors have may be anything.
  const auto* variable = std::get_if<std::string>(&parameter.type.element);
  const std::string type =
      variable != nullptr ? *variable
                          : std::string(CudaTypeOf(ResolveType(parameter.type, input.types)).name);
  const std::string value =
      tensor == nullptr
          ? "nullptr"
          : fmt::format("repro::{}<{}>({}, {}, {}{})", writable ? "Writable" : "Input", type,
                        CppString(parameter.name), Braced(tensor->values.shape),
                        CudaNumbers(RunsOf(tensor->values)),
                        OffsetArgument(tensor->placement.offset));
  return fmt::format("  [[maybe_unused]] {}{}* {} = {};\n", writable ? "" : "const ", type,
                     parameter.name, value);
}

std::string Expectation(const AllowedResult& result) {
  if (!result.type) return "";
  const LimitRuns runs = RunsOf(result.elements);
  return fmt::format(
      "  repro::Expect({}, {}, {}, {{\n      /*values=*/{},\n      /*low=*/{},\n"
      "      /*high=*/{},\n      /*nan=*/{}}});\n",
      CppString(result.name), result.name, Braced(result.shape), CudaNumbers(runs.values),
      CudaNumbers(runs.low), CudaNumbers(runs.high), CudaNumbers(runs.nan));
}

// `body` is what the function does first.
std::string CallFunction(const std::string& function, std::string body, const Contract& contract,
                         const Input& input, std::span<const ShownResult> results) {
  for (const auto& [name, type] : input.types) {
    body += fmt::format("  using {} = {};\n", name, CudaTypeOf(type).name);
  }
  for (const Dim& dim : contract.dims) {
    if (!dim.parameter)
      body += Constant("::int64_t", dim.name, CppScalar{}(input.dims.at(dim.name)));
  }
  for (size_t i = 0; i < contract.parameters.size(); ++i) {
    body += Declaration(contract.parameters[i], input.arguments[i], input);
  }
  for (const Output& output : contract.outputs) {
    body += fmt::format("  {0}* {1} = repro::Output<{0}>({2}, {3}{4});\n",
                        CudaTypeOf(ResolveType(output.type, input.types)).name, output.name,
                        CppString(output.name), Braced(ResolveShape(output.type, input.dims)),
                        OffsetArgument(OffsetOf(output, input)));
  }
  for (const ShownResult& result : results) body += Expectation(result.allowed);
  if (UsesCallersStream(contract, CallOf(contract))) {
    body +=
        "  cudaStream_t stream;\n  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);\n";
  }
  const std::string call = CallOf(contract).text;
  return fmt::format("static void {}() {{\n{}  repro::Ready();\n  {}{};\n}}\n", function, body,
                     call, call.ends_with('}') ? "" : ", repro::Returned()");
}

std::string CallFunctions(const ReportData& data, const Contract& contract) {
  const Input& input = data.failure().input;
  std::string functions;
  std::string calls;
  for (size_t i = 0; i < input.earlier_calls.size(); ++i) {
    const std::string name = fmt::format("repro_earlier_call_{}", i + 1);
    functions += CallFunction(name, "", contract, input.earlier_calls[i], {}) + "\n";
    calls += fmt::format("  {}();\n", name);
  }
  return functions + CallFunction("repro_call", calls, contract, input, data.results);
}

// In the call, the contract's names hide the file's macros.
std::string Preamble(const Contract& contract) {
  std::set<std::string_view> headers;
  for (const TypeVariable& variable : contract.types) {
    for (const DType type : variable.choices) headers.insert(CudaTypeOf(type).header);
  }
  std::string undefines;
  const auto add = [&](const auto& list) {
    for (const auto& item : list) {
      undefines += fmt::format("#undef {}\n", item.name);
      if constexpr (requires { item.type; }) {
        const auto* type = std::get_if<DType>(&item.type.element);
        if (type != nullptr) headers.insert(CudaTypeOf(*type).header);
      }
    }
  };
  add(contract.types), add(contract.dims), add(contract.parameters), add(contract.outputs);
  std::string text;
  for (const std::string_view header : headers) text += fmt::format("#include <{}>\n", header);
  return text + undefines + "\n";
}

std::string WitnessText(const ReportData& data, const HardwarePlan& plan) {
  const Finding& finding = data.finding();
  std::vector<std::string_view> fences;
  fences.reserve(plan.fences.size());
  for (const std::string& end : plan.fences) {
    fences.emplace_back(end == "start" ? "repro::kStart" : "repro::kEnd");
  }
  return fmt::format(
      "\nstatic const repro::Witness repro_witness = {{\n    {},\n    /*runs=*/{},\n"
      "    /*fences=*/{{{}}},\n    /*blind=*/{},\n    /*note=*/{},\n    repro_call}};\n\n"
      "int main() {{ return repro::Main(repro_witness, /*seconds=*/{}); }}\n",
      CppString(fmt::format("{}: {}", NameOf(finding.kind), Printable(finding.message))), plan.runs,
      fmt::join(fences, ", "), CppString(Printable(plan.blind)), CppString(plan.note),
      plan.seconds);
}

std::string SourceText(const ReportData& data, const Contract& contract, const fs::path& file) {
  std::string text;
  for (std::string definition : data.nvcc.definitions) {
    const size_t equals = definition.find('=');
    if (Printable(definition) != definition || definition.ends_with('\\')) {
      throw Unsupported("a -D option of the witness cannot be written as a #define");
    }
    const std::string name = definition.substr(0, definition.find_first_of("=("));
    if (equals == std::string::npos) definition += " 1";
    if (equals != std::string::npos) definition[equals] = ' ';
    text += fmt::format("#ifndef {}\n#define {}\n#endif\n", name, definition);
  }
  // The preprocessor has no escapes in the name of an included file.
  const std::string source =
      SourcePath(contract.launcher.file).lexically_relative(AbsolutePath(file).parent_path());
  if (source.find_first_of("\"\r\n") != std::string::npos) {
    throw Unsupported("nvcc cannot include a path with a quotation mark or a line break");
  }
  return text +
         fmt::format("#ifdef REPRO_SOURCE\n#include REPRO_SOURCE\n#else\n#include \"{}\"\n#endif\n",
                     source);
}

}  // namespace

std::string CudaReproducerCommand(const ReportData& data, const fs::path& file,
                                  const fs::path& working_folder) {
  const auto word = [&](const fs::path& path) {
    const std::string relative =
        AbsolutePath(path).lexically_relative(AbsolutePath(working_folder));
    return ShellWord(relative.starts_with('.') ? relative : "./" + relative);
  };
  std::string flags = fmt::format("-arch=sm_{}{} --expt-relaxed-constexpr --extended-lambda",
                                  data.capability, data.nvcc.arch_suffix);
  for (const fs::path& folder : data.nvcc.include_folders) {
    flags += " -I" + (folder.is_absolute() ? ShellWord(folder.string()) : word(folder));
  }
  for (const LinkedSource& source : data.contract.value().sources) {
    if (source.file != data.contract.value().launcher.file) flags += " " + word(source.file);
  }
  return fmt::format("nvcc {0} {1} -o {2} && {2}", flags, word(file),
                     word(fs::path(file).replace_extension()));
}

std::string CudaReproducer(const ReportData& data, const fs::path& file) {
  const Contract& contract = data.contract.value();
  const Input& input = data.failure().input;
  const HardwarePlan plan = PlanFor(data);
  std::set<std::string> parts;
  if (!plan.fences.empty()) parts.insert("fences");
  if (plan.poison_shared) parts.insert("shared");
  if (input.platform.sm_count != Platform{}.sm_count) parts.insert("sm_count");
  // It ends in a shell word, so never in the backslash that would carry a comment on.
  const std::string usage = CudaReproducerCommand(data, file, AbsolutePath(file).parent_path());
  return FillTemplate(
      kCudaTemplate,
      {{"usage", "//     " + Printable(usage) + "\n"},
       {"sm_count", fmt::format("constexpr int repro_sm_count = {};\n", input.platform.sm_count)},
       {"source", SourceText(data, contract, file)},
       {"witness", Preamble(contract) + CallFunctions(data, contract) + WitnessText(data, plan)}},
      parts);
}

}  // namespace kwitness::inline report
