// In place of torch/library.h. Operators are registered through Python's torch.library.
#pragma once

#include <kwitness/functions.h>

namespace c10 {

#define KWITNESS_DISPATCH_KEYS(_) \
  _(CompositeImplicitAutograd)    \
  _(CompositeExplicitAutograd) _(CPU) _(CUDA) _(Meta) _(Autograd) _(AutogradCPU) _(AutogradCUDA)
#define KWITNESS_KEY(name) name,
enum class DispatchKey { KWITNESS_DISPATCH_KEYS(KWITNESS_KEY) CatchAll = 0 };
constexpr DispatchKey kAutograd = DispatchKey::Autograd;

inline const char* toString(DispatchKey key) {
#define KWITNESS_KEY_NAME(name) #name,
  const char* const names[] = {KWITNESS_DISPATCH_KEYS(KWITNESS_KEY_NAME)};
  return names[static_cast<int>(key)];
}

template <typename Signature>
struct TypedOperatorHandle;

template <typename Result, typename... Parameters>
struct TypedOperatorHandle<Result(Parameters...)> {
  Result call(Parameters... arguments) const {
    using namespace kwitness;
    const Object result = Ask("run_operator", {handle, Object::Tuple({To(arguments)...})});
    ++epoch;
    if constexpr (!std::is_void_v<Result>) return From<Result>(result);
  }

  kwitness::Object handle;
};

struct OperatorHandle {
  template <typename Signature>
  TypedOperatorHandle<Signature> typed() const {
    return {handle};
  }

  kwitness::Object handle;
};

struct Dispatcher {
  static Dispatcher singleton() { return {}; }
  OperatorHandle findSchemaOrThrow(const char* name, const char* overload) const {
    return {kwitness::Ask("find_operator", {kwitness::To(name), kwitness::To(overload)})};
  }
};

}  // namespace c10

namespace at {

// They only guide torch.compile.
enum class Tag {
  pt2_compliant_tag,
  needs_fixed_stride_order,
  needs_exact_strides,
  needs_contiguous_strides,
  flexible_layout,
  nondeterministic_seeded,
  cudagraph_unsafe,
};

}  // namespace at

namespace torch {

struct CppFunction {
  template <typename Callable, typename = decltype(kwitness::Bind(std::declval<Callable>()))>
  CppFunction(Callable callable) : function(kwitness::Bind(callable)) {}

  kwitness::Object function;
  std::optional<DispatchKey> key;
};

inline CppFunction dispatch(DispatchKey key, CppFunction function) {
  function.key = key;
  return function;
}
inline CppFunction dispatch(DeviceType device, CppFunction function) {
  using Key = DispatchKey;
  return dispatch(device == kCUDA ? Key::CUDA : device == kCPU ? Key::CPU : Key::Meta, function);
}

class Library {
 public:
  Library(const char* space, DispatchKey key) : space_(space), key_(key) {}

  Library& def(const std::string& schema, std::initializer_list<Tag> = {}) {
    kwitness::Ask("define_operator", {kwitness::To(space_), kwitness::To(schema)});
    return *this;
  }
  // With a bare name, the schema follows from the function's type.
  Library& def(const std::string& schema, const CppFunction& body,
               std::initializer_list<Tag> = {}) {
    kwitness::Ask("define_operator", {kwitness::To(space_), kwitness::To(schema), body.function});
    return impl(schema.substr(0, schema.find('(')), body);
  }

  Library& impl(const std::string& name, const CppFunction& body) {
    using kwitness::To;
    const char* key = toString(body.key.value_or(key_));
    kwitness::Ask("implement_operator", {To(space_), To(name), To(key), body.function});
    return *this;
  }
  template <typename Key>
  Library& impl(const std::string& name, Key key, const CppFunction& body) {
    return impl(name, dispatch(key, body));
  }

  Library& set_python_module(const char*, const char* = "") { return *this; }
  Library& impl_abstract_pystub(const char*, const char* = "") { return *this; }

 private:
  const char* space_;
  DispatchKey key_;
};

}  // namespace torch

#define TORCH_FN(function) function
#define TORCH_SELECTIVE_NAME(name) name
#define TORCH_SELECTIVE_SCHEMA(schema) schema

#define TORCH_LIBRARY(space, m) TORCH_LIBRARY_IMPL(space, CatchAll, m)
#define TORCH_LIBRARY_FRAGMENT(space, m) TORCH_LIBRARY_IMPL(space, CatchAll, m)
#define TORCH_LIBRARY_IMPL(space, key, m) \
  KWITNESS_LIBRARY(#space, key, m, C10_CONCATENATE(kwitness_library_, __COUNTER__))
#define KWITNESS_LIBRARY(space, key, m, block)                        \
  static void block(::torch::Library&);                               \
  static ::kwitness::Registration C10_CONCATENATE(block, _entry)([] { \
    ::torch::Library library(space, ::c10::DispatchKey::key);         \
    block(library);                                                   \
  });                                                                 \
  void block(::torch::Library& m)
