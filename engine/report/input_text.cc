// A witness's input, short enough to read.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/core/paths.h"
#include "engine/report/paragraphs.h"
#include "engine/report/printable.h"

namespace kwitness::inline report {
namespace {

// A tensor with more elements than this is elided; its file has them all.
constexpr int64_t kMostInFull = 32;
// Exceptions to a constant that are still worth listing.
constexpr size_t kMostExceptions = 4;

std::string BoolText(bool value) { return value ? "True" : "False"; }

std::string ElementText(const Tensor& tensor, int64_t flat) {
  if (tensor.type == DType::kBool) return BoolText(AsDouble(tensor.Get(flat)) != 0);
  const std::string text = ToText(tensor.Get(flat), tensor.type);
  return text == "-0" ? "-0.0" : text;
}

// Nested lists, with `edge` items at each end of the last axis and one at each end of the others.
std::string NestedText(const Tensor& tensor, size_t axis, int64_t first, int64_t edge) {
  if (axis == tensor.shape.size()) return ElementText(tensor, first);
  const int64_t size = tensor.shape[axis];
  const int64_t kept = axis + 1 == tensor.shape.size() ? edge : 1;
  const bool elide = tensor.size() > kMostInFull && size > 2 * kept;
  std::vector<std::string> items;
  for (int64_t i = 0; i < size; ++i) {
    if (elide && i == kept) {
      items.emplace_back("...");
      i = size - kept;
    }
    items.push_back(NestedText(tensor, axis + 1, first * size + i, edge));
  }
  return fmt::format("[{}]", fmt::join(items, ", "));
}

// "all 0 except [3, 17] = 1". Shrinking leaves most long tensors so, and the exceptions, which
// eliding would hide, are what matters in them.
std::optional<std::string> NearlyConstantText(const Tensor& tensor, int64_t usual) {
  const int width = SizeOf(tensor.type);
  const auto bits = [&](int64_t flat) { return std::span(&tensor.bytes[flat * width], width); };
  std::vector<std::string> exceptions;
  for (int64_t flat = 0; flat < tensor.size(); ++flat) {
    if (std::ranges::equal(bits(flat), bits(usual))) continue;
    if (exceptions.size() == kMostExceptions) return std::nullopt;
    exceptions.push_back(ToText(Unflatten(flat, tensor.shape)) + " = " + ElementText(tensor, flat));
  }
  return fmt::format("all {}{}{}", ElementText(tensor, usual), exceptions.empty() ? "" : " except ",
                     fmt::join(exceptions, ", "));
}

std::string ValuesText(const Tensor& tensor) {
  if (tensor.size() == 0) return "[]";
  if (tensor.size() < ElementCount(tensor.shape)) return "all " + ElementText(tensor, 0);
  if (tensor.size() > kMostInFull) {
    // If there are few exceptions, one of the first few elements is not among them.
    for (size_t usual = 0; usual <= kMostExceptions; ++usual) {
      if (std::optional<std::string> text = NearlyConstantText(tensor, usual)) return *text;
    }
  }
  return NestedText(tensor, 0, 0, tensor.shape.size() <= 2 ? 3 : 1);
}

std::string LayoutText(const TensorArgument& tensor) {
  const Placement& placement = tensor.placement;
  std::vector<std::string> parts;
  if (placement.strides != RowMajorStrides(tensor.values.shape)) {
    parts.push_back("strides " + ToText(placement.strides));
  }
  if (placement.offset != 0) parts.push_back(fmt::format("offset {}", placement.offset));
  if (parts.empty() && placement.storage_size > ElementCount(tensor.values.shape)) {
    parts.push_back(fmt::format("in a storage of {}", placement.storage_size));
  }
  return parts.empty() ? "" : fmt::format("   {}", fmt::join(parts, ", "));
}

// What follows an argument's name.
struct ValueText {
  std::string operator()(std::monostate /*none*/) const { return " = None"; }
  std::string operator()(bool value) const { return " = " + BoolText(value); }
  std::string operator()(int64_t value) const { return " = " + ToText(value); }
  std::string operator()(const std::string& value) const { return " = \"" + value + "\""; }
  std::string operator()(double value) const {
    const std::string text =
        ToText(value, static_cast<float>(value) == value ? DType::kF32 : DType::kF64);
    const bool looks_whole = text.find_first_not_of("-0123456789") == std::string::npos;
    return " = " + text + (looks_whole ? ".0" : "");
  }
  std::string operator()(const TensorArgument& tensor) const {
    return fmt::format(": {}{} = {}{}", NameOf(tensor.values.type), ToText(tensor.values.shape),
                       ValuesText(tensor.values), LayoutText(tensor));
  }
};

// "add[(4, 1, 1)], program 3 only"
std::string LaunchText(const SavedLaunch& launch) {
  constexpr size_t kMostNamed = 4;
  std::string text = fmt::format("{}[({})]", launch.kernel, fmt::join(launch.grid, ", "));
  const auto [x, y, z] = launch.grid;
  const std::vector<int64_t>& programs = launch.programs;
  if (programs.empty() || std::ssize(programs) == x * y * z) return text;
  const char* noun = launch.is_ptx ? "block" : "program";
  if (programs.size() > kMostNamed) return text + ", " + Counted(programs.size(), noun) + " only";
  std::vector<std::string> names;
  for (const int64_t program : programs) {
    Shape id = {program % x, program / x % y, program / x / y};
    id.resize(z > 1 ? 3 : y > 1 ? 2 : 1);
    names.push_back(id.size() == 1 ? ToText(id[0]) : fmt::format("({})", fmt::join(id, ", ")));
  }
  return fmt::format("{}, {}{} {} only", text, noun, names.size() > 1 ? "s" : "",
                     fmt::join(names, " and "));
}

std::string BufferText(const SavedLaunch& launch, const std::string& name, const Tensor& values) {
  const auto uniform = launch.uniform.find(name);
  const bool is_uniform = uniform != launch.uniform.end();
  const Shape shape = is_uniform ? Shape{uniform->second} : values.shape;
  int64_t unwritten = 0;
  if (const auto ranges = launch.unwritten.find(name); ranges != launch.unwritten.end()) {
    for (const auto& [begin, end] : ranges->second)
      unwritten += (end - begin) / SizeOf(values.type);
  }
  const std::string text = fmt::format("{}: {}{}", name, NameOf(values.type), ToText(shape));
  if (unwritten > 0 && unwritten == ElementCount(shape)) return text + ", not yet written";
  return text + " = " + (is_uniform ? "all " + ElementText(values, 0) : ValuesText(values)) +
         (unwritten > 0 ? fmt::format("   {} not yet written", Counted(unwritten, "element")) : "");
}

// A kernel may take dozens of strides, so its scalars share lines.
std::vector<std::string> LaunchLines(const Input& input, const SavedLaunch& launch) {
  constexpr size_t kWidth = 90;
  std::vector<std::string> lines = {LaunchText(launch)};
  std::string scalars;
  for (const Argument& argument : input.arguments) {
    if (const TensorArgument* tensor = argument.tensor()) {
      lines.push_back(BufferText(launch, argument.name, tensor->values));
      continue;
    }
    const std::string item = argument.name + std::visit(ValueText{}, argument.value);
    if (!scalars.empty() && scalars.size() + item.size() > kWidth)
      lines.push_back(std::exchange(scalars, ""));
    scalars += (scalars.empty() ? "" : ", ") + item;
  }
  if (!scalars.empty()) lines.push_back(scalars);
  if (launch.where.line > 0) lines.push_back("launched at " + ToText(launch.where));
  return lines;
}

}  // namespace

std::vector<std::string> InputLines(const Failure& failure, const std::vector<Argument>& built) {
  std::vector<std::string> lines;
  const auto add = [&](const std::string& line) { lines.push_back(Printable(line)); };
  const std::optional<SavedLaunch>& launch = failure.input.launch;
  if (launch) std::ranges::for_each(LaunchLines(failure.input, *launch), add);
  for (const Argument& argument : failure.input.arguments) {
    if (launch || std::ranges::count(built, argument.name, &Argument::name) > 0) continue;
    add(argument.name + std::visit(ValueText{}, argument.value));
  }
  for (const Argument& argument : built) {
    add(argument.name + std::visit(ValueText{}, argument.value) + "   after build");
  }
  for (const Argument& gradient : failure.input.upstream) {
    if (gradient.tensor() == nullptr) continue;
    add("upstream " + gradient.name + ValueText{}(*gradient.tensor()));
  }
  if (failure.input.second_backward) add("in a second backward pass, after retain_graph=True");
  const char* lead = failure.input.interleaved ? "with the backward pass after another call with"
                                               : "after a call with";
  for (const Input& earlier : failure.input.earlier_calls) {
    add(std::exchange(lead, "and then one with"));
    for (const Argument& argument : earlier.arguments) {
      add("  " + argument.name + std::visit(ValueText{}, argument.value));
    }
  }
  for (const auto& [kernel, config] : failure.configs) {
    add(fmt::format("with {} tuned to {}", kernel, config));
  }
  const Platform& platform = failure.input.platform;
  if (platform.ptx) add("in the PTX that Triton emits for this call");
  if (platform.cold_tuner) add("with a cold autotuner, which first runs other configs");
  if (platform.sm_count != Platform{}.sm_count) {
    add(fmt::format("on a GPU with an SM count of {}", platform.sm_count));
  }
  if (platform.schedule_seed != 0) {
    add(fmt::format("with the programs in another order (schedule {})", platform.schedule_seed));
  }
  if (platform.side_stream) add("called on a stream other than the default");
  if (platform.second_gpu) add("with the inputs on cuda:1, while the current device is 0");
  if (failure.input.huge) add("with only a few programs run, and only addresses checked");
  if (failure.calls > 1) add(fmt::format("on call {} with this input", failure.calls));
  return lines;
}

}  // namespace kwitness::inline report
