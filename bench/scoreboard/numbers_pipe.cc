// numbers_pipe PYTHON
//
// Lends the interpreters to a test that looks only at numbers, so that it runs as fast as kwitness
// does. Each line of JSON gets one in answer:
//   {"load": FILE}        what its contract lets a test choose
//   {"standard": true}    the arguments of the fixed-shape test
//   {"dims": [...], ...}  how far that case's results lie from the float64 reference

#include <algorithm>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "engine/check/trial/backward.h"
#include "engine/check/trial/poison.h"
#include "engine/check/trial/writable.h"
#include "engine/contract/syntax/parse.h"
#include "engine/core/errors.h"
#include "engine/tools/corpus/standard_test.h"
#include "generators/materialize.h"
#include "generators/ordinary.h"
#include "generators/parts.h"
#include "generators/shapes.h"
#include "oracles/judge/allowance.h"

namespace kwitness {
namespace {

using nlohmann::json;

constexpr int64_t kMostElements = 1 << 16;
constexpr double kLauncherSeconds = 10;

// As a share of the largest expected value, or of 1 if that is more. What kwitness itself would
// admit counts as no error where a plain difference means nothing: integers and overflows.
double ScaledError(const AllowedResult& expected, const Tensor& actual) {
  if (actual.shape != expected.shape) return kInfinity;
  double largest = 1;
  double error = 0;
  for (int64_t i = 0; i < actual.size(); ++i) {
    const double truth = AsDouble(expected.elements[i].truth);
    const double distance = std::fabs(AsDouble(actual.Get(i)) - truth);
    if (IsFloat(actual.type) && std::isfinite(distance)) {
      largest = std::max(largest, std::fabs(truth));
      error = std::max(error, distance);
    } else if (!expected.elements[i].Admits(actual.Get(i))) {
      return kInfinity;
    }
  }
  return error / largest;
}

void Choose(const json& choice, const Slot& slot, const LayoutSpace& layouts, Operand& operand) {
  if (!slot.tensor()) {
    if (!slot.parameter.range && slot.parameter.form != Parameter::Form::kBool) return;
    const double value =
        std::lerp(AsDouble(slot.domain.low), AsDouble(slot.domain.high), choice.at("share"));
    operand.scalar = slot.domain.Clamp(value);
    return;
  }
  operand.recipe.seed = choice.at("seed");
  if (IsFloat(slot.domain.type)) {
    operand.recipe.scale = choice.at("scale");
    operand.recipe.center = choice.at("center");
  }
  if (!slot.domain.extras.empty() && choice.at("extras")) operand.recipe.extra_share = 64;
  if (layouts.dense_only) return;
  if (choice.at("transposed") && layouts.rank > 1) {
    for (size_t axis = layouts.rank; axis-- > 0;) operand.layout.order.push_back(axis);
  }
  if (const int axis = choice.at("sliced"); axis >= 0 && layouts.rank > 0) {
    operand.layout.stepped_axis = axis % layouts.rank;
    operand.layout.step = 2;
  }
}

class NumbersTest {
 public:
  NumbersTest(const std::string& file, ForkServer& server)
      : contract_(ReadContracts(file).at(0)),
        shapes_(contract_),
        backend_(MakeBackend(contract_, DeviceKind::kCpu, 90, {}, server)),
        target_(contract_, *backend_) {
    target_.Start();
  }

  json Describe() const {
    json types = json::array();
    for (const TypeVariable& variable : contract_.types) types.push_back(variable.choices.size());
    return {{"dims", contract_.dims.size()},
            {"types", types},
            {"parameters", contract_.parameters.size()}};
  }

  json StandardArguments() const {
    json arguments = json::array();
    for (const Argument& argument : StandardInput(contract_).arguments) {
      const auto spell = [&]<typename T>(const T& value) -> json {
        if constexpr (std::is_same_v<T, TensorArgument>) {
          return {{"dtype", TorchNameOf(value.values.type)},
                  {"shape", value.values.shape},
                  {"values", value.values.ToDoubles()},
                  {"grad", std::ranges::count(contract_.gradients, argument.name) > 0}};
        } else if constexpr (std::is_same_v<T, std::monostate>) {
          return nullptr;
        } else {
          return value;
        }
      };
      arguments.push_back(std::visit(spell, argument.value));
    }
    return arguments;
  }

  // With no "error", the case says nothing.
  json Try(const json& choices) {
    json answer = json::object();
    const double compiled = target_.compile_seconds();
    if (const std::optional<Case> source = CaseFor(choices)) {
      Input input = MakeInput(shapes_.rules(), *source);
      answer["elements"] = ElementCount(input);
      try {
        Measure(std::move(input), answer);
      } catch (const TooCostly&) {
        answer.erase("error");
      }
    }
    answer["compile_seconds"] = target_.compile_seconds() - compiled;
    return answer;
  }

 private:
  std::optional<Case> CaseFor(const json& choices) const {
    const Rules& rules = shapes_.rules();
    Types types;
    for (const TypeVariable& variable : contract_.types) {
      types.push_back(variable.choices.at(choices.at("types").at(types.size())));
    }
    const std::optional<Sizes> sizes = shapes_.Fit({choices.at("dims")}, types, {kMostElements});
    if (!sizes) return std::nullopt;
    Case made = OrdinaryCase(rules, *sizes, types, Floats::kNormal);
    // What a GPU would decide for itself.
    const uint32_t luck = choices.at("luck");
    made.platform = {.tuner_choice = luck, .cold_tuner = luck % 2 == 0, .schedule_seed = luck};
    for (size_t index = 0; index < made.operands.size(); ++index) {
      if (!HasValues(rules, made, index)) continue;
      const Parameter& parameter = contract_.parameters[index];
      const json& choice = choices.at("operands").at(index);
      Choose(choice, Slot::Of(rules, made, index), LayoutSpace::Of(parameter, contract_),
             made.operands[index]);
      made.operands[index].absent = parameter.optional && choice.at("absent");
    }
    return made;
  }

  Reply Run(const Input& input) {
    Request request = {.input = input, .fill = kFills[0], .ignore_races = true};
    NameWritable(contract_, request);
    return target_.Run(request, kLauncherSeconds);
  }

  // A fault counts as an infinite error, even one that a GPU would run past.
  void Measure(Input input, json& answer) {
    Reply reply = Run(input);
    if (!reply.stop && !contract_.gradients.empty()) {
      const Contract contract = UpstreamContractOf(contract_, input, reply);
      const Rules rules(contract);
      input.upstream = MakeInput(rules, OrdinaryCase(rules, {}, {}, Floats::kNormal)).arguments;
      reply = Run(input);
    }
    if (reply.stop && reply.stop->cause != Stop::Cause::kFinding) return;
    double error = reply.stop ? kInfinity : 0;
    if (!reply.stop) {
      for (const AllowedResult& expected :
           AllowedResults(contract_, input, reply.recording, reply.results, ObservedPrecision{})) {
        if (expected.ignored || !expected.type) continue;
        const std::optional<Tensor>& actual = reply.results.At(expected.number);
        error = std::max(error, actual ? ScaledError(expected, *actual) : kInfinity);
        if (actual) answer["types"].push_back(NameOf(actual->type));
      }
    }
    for (const auto& [name, type] : input.types) answer["types"].push_back(NameOf(type));
    answer["error"] = std::min(error, 1e300);
  }

  Contract contract_;
  Shapes shapes_;
  std::unique_ptr<Backend> backend_;
  RunnerClient target_;
};

void Serve(const char* python) {
  ForkServer server(python);
  std::optional<NumbersTest> test;
  for (std::string line; std::getline(std::cin, line);) {
    const json request = json::parse(line);
    const json answer = request.contains("load") ? test.emplace(request["load"], server).Describe()
                        : request.contains("standard") ? test.value().StandardArguments()
                                                       : test.value().Try(request);
    std::cout << answer << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace kwitness

int main(int argc, char** argv) try {
  if (argc != 2) throw kwitness::UserError("usage: numbers_pipe PYTHON");
  kwitness::Serve(argv[1]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
