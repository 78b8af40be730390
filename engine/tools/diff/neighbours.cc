#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "engine/contract/admit/admit.h"
#include "engine/core/errors.h"
#include "engine/tools/diff/other_inputs.h"

namespace kwitness::inline diff {
namespace {

constexpr int kFreshInputs = 32;
constexpr int64_t kFreshElements = 256;

// What becomes of a value, as `scale * value + shift`.
struct ValueChange {
  const char* words;
  double scale;
  double shift;
};
constexpr ValueChange kSlightChanges[] = {{"halved", 0.5, 0}, {"negated", -1, 0}};
constexpr ValueChange kLargeChanges[] = {
    {"divided by 16", 0x1p-4, 0}, {"divided by 1024", 0x1p-10, 0},
    {"raised by 1", 1, 1},        {"doubled", 2, 0},
    {"set to 1", 0, 1},           {"set to 0", 0, 0}};

void Change(Value& value, const ValueChange& change) {
  const auto changed = [&](double old) {
    return change.scale == 0 ? change.shift : change.scale * old + change.shift;
  };
  const auto whole = [&](int64_t old) {
    return static_cast<int64_t>(std::clamp(changed(old), -0x1p62, 0x1p62));
  };
  if (auto* real = std::get_if<double>(&value)) *real = changed(*real);
  if (auto* integer = std::get_if<int64_t>(&value)) *integer = whole(*integer);
  auto* tensor = std::get_if<TensorArgument>(&value);
  for (int64_t flat = 0; tensor != nullptr && flat < tensor->values.size(); ++flat) {
    tensor->values.Set(flat, changed(AsDouble(tensor->values.Get(flat))));
  }
}

void MakeDense(Argument& argument) {
  if (auto* tensor = std::get_if<TensorArgument>(&argument.value)) {
    tensor->placement = Placement::Dense(tensor->values.shape);
  }
}

class Neighbourhood {
 public:
  Neighbourhood(const Contract& contract, const Failure& failure,
                const std::function<bool(const Neighbour&)>& visit)
      : contract_(contract),
        failure_(failure),
        input_(failure.input),
        resizer_(contract),
        visit_(visit) {}

  bool Platforms(uint32_t configs) {
    bool found =
        Try("the first call alone", [](Failure& call) { call.calls = 1; }) ||
        Try("no earlier call",
            [](Failure& call) {
              if (!call.input.earlier_calls.empty()) call.configs.clear();
              call.input.earlier_calls.clear();
              call.input.interleaved = false;
            }) ||
        Try("one backward pass", [](Failure& call) { call.input.second_backward = false; }) ||
        Try("a warm autotuner", [](Failure& call) { call.input.platform.cold_tuner = false; }) ||
        Try("the programs in order",
            [](Failure& call) { call.input.platform.schedule_seed = 0; }) ||
        Try("the usual SM count",
            [](Failure& call) { call.input.platform.sm_count = Platform{}.sm_count; });
    for (uint32_t choice = 0; !found && configs > 1 && choice < configs; ++choice) {
      found = Try("another autotune config", [choice](Failure& call) {
        call.configs.clear();
        call.input.platform.tuner_choice = choice;
      });
    }
    return found;
  }

  bool Layouts() {
    for (size_t i = 0; i < input_.arguments.size(); ++i) {
      if (Try(input_.arguments[i].name + " dense",
              [i](Failure& call) { MakeDense(call.input.arguments[i]); }))
        return true;
    }
    return Try("every tensor dense", [](Failure& call) {
      std::ranges::for_each(call.input.arguments, MakeDense);
      std::ranges::for_each(call.input.upstream, MakeDense);
    });
  }

  bool Values(std::span<const ValueChange> changes) {
    for (const ValueChange& change : changes) {
      for (size_t i = 0; i < input_.arguments.size(); ++i) {
        const std::string& name = input_.arguments[i].name;
        if (IndexOf(contract_.dims, name)) continue;
        if (Try(name + " " + change.words,
                [&](Failure& call) { Change(call.input.arguments[i].value, change); }))
          return true;
      }
    }
    return false;
  }

  bool SizesAndTypes() {
    const std::function<int64_t(int64_t)> steps[] = {
        [](int64_t n) { return n + 1; },
        [](int64_t n) { return n - 1; },
        [](int64_t n) { return std::bit_ceil<uint64_t>(std::max<int64_t>(n, 0) + 1); },
        [](int64_t n) { return std::bit_floor<uint64_t>(std::max<int64_t>(n, 1) - 1); },
        [](int64_t n) { return n / 2; },
        [](int64_t n) { return n + (-n & 31); },
        [](int64_t n) { return n + (-n & 255); },
        [](int64_t n) { return n + (-n & 1023); }};
    for (const auto& step : steps) {
      for (const auto& [name, size] : input_.dims) {
        if (std::abs(static_cast<double>(size)) > INT32_MAX) continue;
        if (TryResized(fmt::format("{} = {} in place of {}", name, step(size), size),
                       {{name, step(size)}}, {}))
          return true;
      }
    }
    for (const int64_t tile : {16, 32, 64, 128}) {
      Dims whole_tiles;
      for (const Dim& dim : contract_.dims) {
        if (!dim.choices.empty() || dim.parameter || !input_.dims.contains(dim.name)) continue;
        const int64_t size = input_.dims.at(dim.name);
        if (size + (-size & (tile - 1)) <= dim.max)
          whole_tiles[dim.name] = size + (-size & (tile - 1));
      }
      if (TryResized(fmt::format("the sizes rounded up to multiples of {}", tile), whole_tiles, {}))
        return true;
    }
    for (const TypeVariable& variable : contract_.types) {
      for (const DType type : variable.choices) {
        if (TryResized(fmt::format("{} = {}", variable.name, NameOf(type)), {},
                       {{variable.name, type}}))
          return true;
      }
    }
    return false;
  }

  bool Fresh() {
    Random random(0);
    for (int i = 0; i < kFreshInputs; ++i) {
      Input input = resizer_.space().Materialize(resizer_.space().Draw(random, {kFreshElements}));
      input.platform = {};
      if (Try("a fresh input, since no nearer one passes",
              [&](Failure& call) { call.input = input; }))
        return true;
    }
    return false;
  }

 private:
  bool TryResized(const std::string& change, const Dims& dims,
                  const std::map<std::string, DType>& types) {
    Input input;
    try {
      input = resizer_.Resize(input_, dims, types);
    } catch (const UserError&) {
      return false;
    }
    return Try(change, [&](Failure& call) { call.input = std::move(input); });
  }

  bool Try(const std::string& change, const std::function<void(Failure&)>& edit) {
    Failure call = {failure_.input, {}, failure_.configs, failure_.calls};
    edit(call);
    const auto is_call = [&](const Failure& other) {
      return other.input == call.input && other.configs == call.configs &&
             other.calls == call.calls;
    };
    if (Admit(contract_, call.input) || is_call(failure_) || std::ranges::any_of(tried_, is_call))
      return false;
    return visit_({tried_.emplace_back(std::move(call)), change});
  }

  const Contract& contract_;
  const Failure& failure_;
  const Input& input_;
  Resizer resizer_;
  const std::function<bool(const Neighbour&)>& visit_;
  std::vector<Failure> tried_;
};

}  // namespace

bool VisitNeighbours(const Contract& contract, const Failure& failure, uint32_t configs,
                     const std::function<bool(const Neighbour&)>& visit) {
  Neighbourhood near(contract, failure, visit);
  return near.Platforms(configs) || near.Layouts() || near.Values(kSlightChanges) ||
         near.SizesAndTypes() || near.Values(kLargeChanges) || near.Fresh();
}

}  // namespace kwitness::inline diff
