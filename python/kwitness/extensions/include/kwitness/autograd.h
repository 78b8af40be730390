// In place of torch/autograd.h. A C++ autograd function runs inside one of Python's.
#pragma once

#include <kwitness/functions.h>

#include <map>
#include <memory>

namespace c10 {

class IValue {
 public:
  IValue() = default;
  template <typename T>
  IValue(const T& value) : object_(kwitness::To(value)) {}

  template <typename T>
  T to() const {
    TORCH_CHECK(object_.raw() != nullptr, "this IValue holds nothing");
    const auto type = kwitness::To(kwitness::Converter<T>::Type());
    return kwitness::From<T>(kwitness::Ask("as_type", {object_, type}));
  }
  bool isNone() const { return object_.raw() == nullptr || object_.is_none(); }
  bool toBool() const { return to<bool>(); }
  int64_t toInt() const { return to<int64_t>(); }
  double toDouble() const { return to<double>(); }
  Scalar toScalar() const { return to<Scalar>(); }
  ScalarType toScalarType() const { return to<ScalarType>(); }
  Device toDevice() const { return to<Device>(); }
  std::string toStringRef() const { return to<std::string>(); }
  at::Tensor toTensor() const { return isNone() ? at::Tensor() : to<at::Tensor>(); }
  std::vector<int64_t> toIntVector() const { return to<std::vector<int64_t>>(); }
  std::vector<double> toDoubleVector() const { return to<std::vector<double>>(); }

 private:
  kwitness::Object object_;
};

}  // namespace c10

namespace torch::autograd {

using Variable = at::Tensor;
using variable_list = std::vector<Variable>;
using tensor_list = variable_list;

struct AutogradContext {
  void save_for_backward(const variable_list& saved) { Tell("save_for_backward", saved); }
  void mark_dirty(const variable_list& inputs) { Tell("mark_dirty", inputs); }
  void mark_non_differentiable(const variable_list& outputs) {
    Tell("mark_non_differentiable", outputs);
  }
  void set_materialize_grads(bool flag) { Tell("set_materialize_grads", std::tuple<bool>(flag)); }
  variable_list get_saved_variables() const { return Get<variable_list>("saved_tensors"); }
  // Only tensors are counted. Python's function has the two passes before them.
  bool needs_input_grad(size_t input) const {
    return Get<std::vector<bool>>("needs_input_grad").at(input + 2);
  }

  std::map<std::string, c10::IValue> saved_data;

  // Python's context, while a pass runs. Keeping it for longer would make a cycle.
  const kwitness::Object* python = nullptr;

 private:
  template <typename Values>
  void Tell(const char* method, const Values& values) const {
    kwitness::Ask("tell_context", {*python, kwitness::To(method), kwitness::To(values)});
  }
  template <typename T>
  T Get(const char* name) const {
    return kwitness::From<T>(kwitness::Ask("attribute", {*python, kwitness::To(name)}));
  }
};

// The arguments of a forward pass, with lists spread out. The backward pass has a result for each.
struct ForwardArguments {
  template <typename T>
  void Add(const T& value) {
    if constexpr (std::is_same_v<T, Variable>) {
      is_tensor.push_back(true);
      tensors.push_back(value);
    } else if constexpr (std::is_same_v<T, std::optional<Variable>>) {
      if (value && value->defined()) return Add(*value);
      is_tensor.push_back(false);
    } else if constexpr (std::is_same_v<T, at::TensorList>) {
      for (const Variable& item : value) Add(item);
    } else {
      is_tensor.push_back(false);
    }
  }

  std::vector<bool> is_tensor;
  variable_list tensors;
};

// As CppNode::apply, in torch/csrc/autograd/custom_function.h.
inline variable_list GradientsOfTensors(variable_list all, const std::vector<bool>& is_tensor) {
  while (all.size() > is_tensor.size() && !all.back().defined()) all.pop_back();
  TORCH_CHECK(all.size() == is_tensor.size(),
              "the function returned an incorrect number of gradients (expected ", is_tensor.size(),
              ", got ", all.size(), ")");
  variable_list kept;
  for (size_t i = 0; i < all.size(); ++i) {
    if (is_tensor[i]) kept.push_back(all[i]);
    TORCH_CHECK(is_tensor[i] || !all[i].defined(),
                "the function returned a gradient different than None at position ", i + 1,
                ", but the corresponding forward input was not a Variable");
  }
  return kept;
}

template <typename Derived>
struct Function {
  template <typename Self = Derived, typename... Arguments>
  static auto apply(Arguments&&... arguments) {
    using kwitness::Object;
    using Result = decltype(Self::forward(nullptr, std::forward<Arguments>(arguments)...));
    constexpr bool is_single = std::is_same_v<Result, Variable>;

    ForwardArguments given;
    (given.Add(arguments), ...);
    const auto context = std::make_shared<AutogradContext>();
    const auto forward = [&](const Object& python) -> variable_list {
      context->python = &python;
      Result result = Self::forward(context.get(), std::forward<Arguments>(arguments)...);
      if constexpr (is_single) {
        return {result};
      } else {
        return variable_list(result.begin(), result.end());
      }
    };
    const auto backward = [context, is_tensor = given.is_tensor](
                              const Object& python, const Object& upstream) -> variable_list {
      context->python = &python;
      return GradientsOfTensors(
          Self::backward(context.get(), kwitness::From<variable_list>(upstream)), is_tensor);
    };
    const Object results = kwitness::Ask(
        "apply_function",
        {kwitness::Bind(forward), kwitness::Bind(backward), kwitness::To(given.tensors)});
    return kwitness::From<Result>(is_single ? results[0] : results);
  }
};

}  // namespace torch::autograd
