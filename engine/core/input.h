// One call of a launcher, with every value spelled out: what a runner runs and a witness stores.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/core/saved_launch.h"
#include "engine/core/tensor.h"

namespace kwitness::inline core {

inline constexpr int32_t kAllSms = 1 << 16;

// What a real GPU leaves open. A correct kernel is correct under every choice.
struct Platform {
  // Each autotuner's winner is its config number `tuner_choice`, modulo how many it has.
  uint32_t tuner_choice = 0;
  // A cold tuner first runs every config on the caller's own tensors.
  bool cold_tuner = false;
  // The launcher sees this many SMs, or all that the GPU of --arch has if those are fewer.
  int32_t sm_count = kAllSms;
  // Orders the programs of a launch. 0 runs them first to last.
  uint32_t schedule_seed = 0;
  // The caller makes the inputs and reads the outputs on a non-blocking stream of its own.
  bool side_stream = false;
  // A launcher that guards its device is also given inputs on GPU 1, while the current one is 0.
  bool second_gpu = false;
  // Triton's kernels run as the PTX that its compiler emits for these very arguments, not as TTIR.
  bool ptx = false;

  bool operator==(const Platform&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.tuner_choice, self.cold_tuner, self.sm_count, self.schedule_seed,
                    self.side_stream, self.second_gpu, self.ptx);
  }
};

// In a huge input, a tensor with a larger storage is unbacked: it has addresses but no memory.
inline constexpr int64_t kMostHeldElements = 1 << 20;

struct TensorArgument {
  Tensor values;  // Equal along any axis whose stride is 0.
  Placement placement;

  // In a huge input, a tensor that is too large to hold has one value, which every element takes.
  bool unbacked() const { return values.size() < ElementCount(values.shape); }

  bool operator==(const TensorArgument&) const = default;
  static auto Fields(auto& self) { return std::tie(self.values, self.placement); }
};

// std::monostate is None.
using Value = std::variant<std::monostate, bool, int64_t, double, std::string, TensorArgument>;

struct Argument {
  std::string name;
  Value value;

  const TensorArgument* tensor() const { return std::get_if<TensorArgument>(&value); }

  bool operator==(const Argument&) const = default;
  static auto Fields(auto& self) { return std::tie(self.name, self.value); }
};

// The most that an input has of Input::earlier_calls.
inline constexpr size_t kMostEarlierCalls = 16;

struct Input {
  std::map<std::string, int64_t> dims;
  std::map<std::string, DType> types;  // The type variables, such as T.
  std::vector<Argument> arguments;     // One for each of the contract's parameters, in order.
  Platform platform;
  // The gradient that flows back into each returned result, or None. Empty for a call that has no
  // backward pass.
  std::vector<Argument> upstream;
  // Calls that come first, in the same process and on the same platform. They are not judged. With
  // a `grad` line each has a backward pass, of ones.
  std::vector<Input> earlier_calls;
  // The earlier calls come between this one's forward and backward passes, and run forward only.
  bool interleaved = false;
  // The backward pass runs twice through one graph, and the second is judged.
  bool second_backward = false;
  // Only a few programs run, and only their addresses are checked.
  bool huge = false;
  // Where a launch or the reference would cost too much, only a sample is run and judged.
  bool sampled = false;
  // The values resemble a real workload's, so the accuracy test applies.
  bool ordinary = false;
  // Set if the call is one launch of a kernel, and no launcher's.
  std::optional<SavedLaunch> launch;

  // Arguments are numbered through `arguments`, then `upstream`.
  const Argument& At(size_t position) const {
    return position < arguments.size() ? arguments[position]
                                       : upstream.at(position - arguments.size());
  }

  bool operator==(const Input&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.dims, self.types, self.arguments, self.platform, self.upstream,
                    self.earlier_calls, self.interleaved, self.second_backward, self.huge,
                    self.sampled, self.ordinary, self.launch);
  }
};

// The elements of all tensor arguments, without the upstream gradients.
inline int64_t ElementCount(const Input& input) {
  int64_t count = 0;
  for (const Argument& argument : input.arguments) {
    if (const TensorArgument* tensor = argument.tensor()) {
      count += ElementCount(tensor->values.shape);
    }
  }
  return count;
}

// What a call produced. An empty optional is None.
struct Results {
  std::vector<std::optional<Tensor>> returned;  // Flattened, in order. Scalars have rank 0.
  std::vector<std::optional<Tensor>> updated;   // The `inout` parameters after the call, in order.
  std::vector<std::optional<Tensor>>
      gradients;  // As in Contract::gradients, after a backward pass.

  // Results are numbered through `returned`, `updated` and `gradients`.
  size_t size() const { return returned.size() + updated.size() + gradients.size(); }
  const std::optional<Tensor>& At(size_t result) const {
    if (result < returned.size()) return returned[result];
    result -= returned.size();
    return result < updated.size() ? updated[result] : gradients.at(result - updated.size());
  }

  static auto Fields(auto& self) { return std::tie(self.returned, self.updated, self.gradients); }
};

// With this bit in the schedule seed, a program yields to the others after an atomic. Otherwise it
// runs until it ends or waits, so no program would ever find a lock taken.
inline constexpr uint32_t kInterruptingSchedule = 1 << 16;

}  // namespace kwitness::inline core
