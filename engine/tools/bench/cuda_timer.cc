#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <sstream>

#include "engine/check/runner_client/cuda/call_text.h"
#include "engine/check/runner_client/cuda/nvcc.h"
#include "engine/check/runner_client/cuda/shim.h"
#include "engine/os/subprocess.h"
#include "engine/tools/bench/cuda_program.h"
#include "engine/tools/bench/timers.h"

namespace kwitness::inline bench {
namespace {

std::string ValueWord(auto value) {
  return fmt::format("value {}", std::bit_cast<uint64_t>(value));
}

std::string ArgumentWord(const Parameter& parameter, const Value& value, int64_t offset) {
  if (const auto* real = std::get_if<double>(&value)) return ValueWord(*real);
  if (const auto* integer = std::get_if<int64_t>(&value)) return ValueWord(*integer);
  if (const auto* truth = std::get_if<bool>(&value)) return ValueWord(int64_t{*truth ? 1 : 0});
  const auto* tensor = std::get_if<TensorArgument>(&value);
  if (tensor == nullptr) return ValueWord(int64_t{0});
  return fmt::format("{} {} {}", parameter.inout || parameter.overwritten ? "inout" : "in", offset,
                     BytesOf(tensor->values.type, tensor->values.shape));
}

// The rest of the last line that starts with `word`. The launcher may have printed others.
std::optional<std::string> LineAfter(const std::string& output, const std::string& word) {
  const size_t line = output.rfind("\n" + word + " ");
  if (line == std::string::npos) return std::nullopt;
  const size_t from = line + word.size() + 2;
  return output.substr(from, output.find('\n', from) - from);
}

Timing ReadOutput(const std::string& output) {
  if (const auto times = LineAfter(output, "kwitness-times")) {
    std::istringstream numbers(*times);
    return Timing::Of({std::istream_iterator<double>(numbers), {}});
  }
  if (const auto failure = LineAfter(output, "kwitness-failure")) return {.failure = *failure};
  const std::string said = output.substr(0, output.find_last_not_of('\n') + 1);
  const std::string last_line = said.substr(said.rfind('\n') + 1);
  return {.failure = "it ends the program" + (last_line.empty() ? "" : ", saying " + last_line)};
}

}  // namespace

CudaTimer::CudaTimer(const Contract& contract, int capability, const NvccFlags& flags)
    : contract_(contract),
      variants_(VariantsOf(contract, CallOf(contract))),
      compiled_(
          CompileProgram(WriteBareShim(contract), kCudaTimerMain, capability, flags, contract)) {}

Timing CudaTimer::Time(const Staging& staging, const StagedInput& staged) const {
  const Input& input = staged.input;
  const auto variant =
      std::ranges::find_if(variants_, [&](const Variant& other) { return other.Fits(input); });
  if (variant == variants_.end()) return {.failure = "the call was not compiled for this input"};
  std::vector<std::string> words = {compiled_.folder / "program",
                                    std::to_string(variant - variants_.begin()),
                                    std::to_string(staging.descriptor())};
  for (size_t i = 0; i < input.arguments.size(); ++i) {
    words.push_back(
        ArgumentWord(contract_.parameters[i], input.arguments[i].value, staged.offsets[i]));
  }
  for (const Output& output : contract_.outputs) {
    words.push_back(fmt::format("out 0 {}", BytesOf(ResolveType(output.type, input.types),
                                                    ResolveShape(output.type, input.dims))));
  }
  for (const Dim& dim : contract_.dims) words.push_back(ValueWord(input.dims.at(dim.name)));
  return ReadOutput(RunCommand(words, ".").output);
}

}  // namespace kwitness::inline bench
