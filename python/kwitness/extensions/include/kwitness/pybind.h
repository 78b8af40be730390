// In place of pybind11, for modules of plain functions. Classes and Python's own objects need the
// real headers.
#pragma once

#include <kwitness/functions.h>

namespace pybind11 {

// It can only be passed on.
using object = kwitness::Object;
template <typename T>
object cast(const T& value) {
  return kwitness::To(value);
}

struct none {};
struct kw_only {};
struct gil_scoped_release {
  gil_scoped_release() {}
};
using gil_scoped_acquire = gil_scoped_release;
template <typename...>
struct call_guard {};
enum class return_value_policy { automatic, copy, move, reference };

struct arg {
  explicit arg(const char* name) : name(name) {}
  template <typename T>
  arg& operator=(const T& value) {
    if constexpr (std::is_same_v<T, none> || std::is_null_pointer_v<T>) {
      fallback = kwitness::Object::Tuple({kwitness::Object::None()});
    } else {
      fallback = kwitness::Object::Tuple({kwitness::To(value)});
    }
    return *this;
  }
  arg& noconvert(bool = true) { return *this; }

  const char* name;
  kwitness::Object fallback = kwitness::Object::Tuple(0);  // Holds the default, if there is one.
};

namespace literals {
inline arg operator""_a(const char* name, size_t) { return arg(name); }
}  // namespace literals

class module_ {
 public:
  struct Attribute {
    template <typename T>
    void operator=(const T& value) const {
      kwitness::Ask("set_attribute", {owner, kwitness::To(name), kwitness::To(value)});
    }

    kwitness::Object owner;
    const char* name;
  };

  explicit module_(kwitness::Object object) : object_(object) {}

  template <typename Callable, typename... Extras>
  module_& def(const char* name, Callable callable, const Extras&... extras) {
    using kwitness::Object;
    kwitness::Ask("define_function", {object_, kwitness::To(name), kwitness::Bind(callable),
                                      Object::Tuple({Describe(extras)...})});
    return *this;
  }
  Attribute attr(const char* name) const { return {object_, name}; }
  Attribute doc() const { return attr("__doc__"); }
  module_ def_submodule(const char* name, const char* /*doc*/ = nullptr) {
    return module_(kwitness::Ask("define_submodule", {object_, kwitness::To(name)}));
  }

 private:
  static kwitness::Object Describe(const arg& parameter) {
    return kwitness::Object::Tuple({kwitness::To(parameter.name), parameter.fallback});
  }
  template <typename Other>
  static kwitness::Object Describe(const Other&) {
    return kwitness::Object::None();
  }

  kwitness::Object object_;
};
using module = module_;

}  // namespace pybind11

namespace py = pybind11;

namespace torch {

template <typename Callable>
Callable wrap_pybind_function(Callable callable) {
  return callable;
}

}  // namespace torch

#define PYBIND11_MODULE(name, variable, ...) KWITNESS_MODULE(name, variable)
#define KWITNESS_MODULE(name, variable)                                                     \
  static void kwitness_define_##name(::pybind11::module_&);                                 \
  static ::kwitness::Registration kwitness_module_##name([] {                               \
    ::pybind11::module_ defined(::kwitness::Ask("define_module", {::kwitness::To(#name)})); \
    kwitness_define_##name(defined);                                                        \
  });                                                                                       \
  void kwitness_define_##name(::pybind11::module_& variable)
