// How the light headers reach Python, where every tensor really is and every op really runs.
// Each request is a function of python/kwitness/extensions/requests.py.
#pragma once

#include <kwitness/values.h>

namespace kwitness {

// Python's stable ABI, under names of our own so that the user may include Python.h too.
namespace python {

struct Raw;
void Retain(Raw*) __asm__("Py_IncRef");
void Release(Raw*) __asm__("Py_DecRef");
int IsRunning() __asm__("Py_IsInitialized");
Raw* Import(const char*) __asm__("PyImport_ImportModule");
Raw* Attribute(Raw*, const char*) __asm__("PyObject_GetAttrString");
Raw* Call(Raw*, Raw*) __asm__("PyObject_CallObject");
Raw* Build(const char*, ...) __asm__("Py_BuildValue");
Raw* NewBool(long) __asm__("PyBool_FromLong");
Raw* NewString(const char*, long, const char*) __asm__("PyUnicode_DecodeUTF8");
Raw* NewTuple(long) __asm__("PyTuple_New");
int SetItem(Raw*, long, Raw*) __asm__("PyTuple_SetItem");
Raw* Item(Raw*, long) __asm__("PySequence_GetItem");
long Size(Raw*) __asm__("PySequence_Size");
unsigned long long Integer(Raw*) __asm__("PyLong_AsUnsignedLongLongMask");
double Real(Raw*) __asm__("PyFloat_AsDouble");
const char* Bytes(Raw*) __asm__("PyBytes_AsString");
const char* Text(Raw*, long*) __asm__("PyUnicode_AsUTF8AndSize");
void Fetch(Raw**, Raw**, Raw**) __asm__("PyErr_Fetch");
void Normalize(Raw**, Raw**, Raw**) __asm__("PyErr_NormalizeException");

}  // namespace python

// Owns a reference to a Python object.
class Object {
 public:
  Object() = default;
  explicit Object(python::Raw* owned) : raw_(owned) {}
  Object(const Object& other) : raw_(other.Share()) {}
  Object& operator=(Object other) {
    std::swap(raw_, other.raw_);
    return *this;
  }
  // A static tensor outlives Python.
  ~Object() {
    if (raw_ != nullptr && python::IsRunning()) python::Release(raw_);
  }

  static Object None() { return Object(python::Build("")); }
  static Object Tuple(size_t size) { return Object(python::NewTuple(size)); }
  static Object Tuple(std::initializer_list<Object> items) {
    Object tuple = Tuple(items.size());
    for (size_t i = 0; i < items.size(); ++i) tuple.Set(i, items.begin()[i]);
    return tuple;
  }

  python::Raw* raw() const { return raw_; }
  python::Raw* Share() const {
    if (raw_ != nullptr) python::Retain(raw_);
    return raw_;
  }
  bool is_none() const { return raw_ == None().raw_; }
  size_t size() const { return python::Size(raw_); }
  Object operator[](size_t i) const { return Object(python::Item(raw_, i)); }
  void Set(size_t i, const Object& item) { python::SetItem(raw_, i, item.Share()); }

 private:
  python::Raw* raw_ = nullptr;
};

// An error of torch's, which is raised again if it gets back to Python.
struct TorchError : c10::Error {
  TorchError(std::string message, Object error) : Error(std::move(message)), error(error) {}
  Object error;
};

// The case has ended, or the like. It is no std::exception, so that few handlers take it.
struct Interruption {
  Object error;
};

inline Object CallPython(const char* request, const Object& arguments) {
  static python::Raw* const requests = python::Import("kwitness.extensions.requests");
  const Object function(python::Attribute(requests, request));
  return Object(python::Call(function.raw(), arguments.raw()));
}

inline Object Ask(const char* request, std::initializer_list<Object> arguments = {}) {
  const Object answer = CallPython(request, Object::Tuple(arguments));
  if (answer.raw() != nullptr) return answer;
  python::Raw *type, *value, *traceback;
  python::Fetch(&type, &value, &traceback);
  python::Normalize(&type, &value, &traceback);
  const Object owned[] = {Object(value), Object(type), Object(traceback)};
  const Object text = CallPython("message_of", Object::Tuple({owned[0]}));
  if (text.is_none()) throw Interruption{owned[0]};
  throw TorchError(python::Text(text.raw(), nullptr), owned[0]);
}

// Each has Type(), which is JSON for python/kwitness/extensions/arguments.py; To(); and From(),
// which is given only what fits that type.
template <typename T, typename = void>
struct Converter;

template <typename T>
Object To(const T& value) {
  return Converter<std::decay_t<const T>>::To(value);
}

template <typename T>
auto From(const Object& object) {
  return Converter<std::decay_t<T>>::From(object);
}

template <typename... Types>
std::string TypeList(const char* kind) {
  return (c10::str("[\"", kind, "\"") + ... + ("," + Converter<std::decay_t<Types>>::Type())) + "]";
}

template <>
struct Converter<void> {
  static std::string Type() { return "[\"tuple\"]"; }
};

template <>
struct Converter<Object> {
  static std::string Type() { return "\"object\""; }
  static Object To(const Object& value) { return value; }
  static Object From(const Object& object) { return object; }
};

template <>
struct Converter<std::nullopt_t> {
  static Object To(std::nullopt_t) { return Object::None(); }
};

template <typename T>
struct Converter<T, std::enable_if_t<std::is_arithmetic_v<T>>> {
  static std::string Type() {
    if (std::is_same_v<T, bool>) return "\"bool\"";
    const char* kind = std::is_floating_point_v<T> ? "float" : std::is_signed_v<T> ? "int" : "uint";
    return c10::str("\"", kind, 8 * sizeof(T), "\"");
  }
  static Object To(T value) {
    if constexpr (std::is_same_v<T, bool>) return Object(python::NewBool(value));
    if constexpr (std::is_floating_point_v<T>) return Object(python::Build("d", double(value)));
    return Object(python::Build(std::is_signed_v<T> ? "L" : "K", static_cast<long long>(value)));
  }
  static T From(const Object& object) {
    if constexpr (std::is_floating_point_v<T>) return static_cast<T>(python::Real(object.raw()));
    return static_cast<T>(python::Integer(object.raw()));
  }
};

template <>
struct Converter<std::string> {
  static std::string Type() { return "\"str\""; }
  static Object To(std::string_view text) {
    return Object(python::NewString(text.data(), text.size(), "replace"));
  }
  static std::string From(const Object& object) {
    long size = 0;
    const char* text = python::Text(object.raw(), &size);
    return std::string(text, size);
  }
};
template <>
struct Converter<std::string_view> : Converter<std::string> {};
template <>
struct Converter<const char*> {
  static std::string Type() { return Converter<std::string>::Type(); }
  static Object To(const char* text) { return Converter<std::string>::To(text); }
};

template <typename T>
struct Converter<std::optional<T>> {
  using Held = std::optional<decltype(kwitness::From<T>(Object()))>;

  static std::string Type() { return TypeList<T>("optional"); }
  static Object To(const std::optional<T>& value) {
    return value ? kwitness::To(*value) : Object::None();
  }
  static Held From(const Object& object) {
    return object.is_none() ? Held() : Held(kwitness::From<T>(object));
  }
};

template <typename T>
struct Converter<std::vector<T>> {
  static std::string Type() { return TypeList<T>("list"); }
  template <typename Items>
  static Object To(const Items& items) {
    Object tuple = Object::Tuple(items.size());
    for (size_t i = 0; i < items.size(); ++i) tuple.Set(i, kwitness::To<T>(items[i]));
    return Ask("as_list", {tuple});
  }
  static std::vector<T> From(const Object& object) {
    std::vector<T> items;
    for (size_t i = 0; i < object.size(); ++i) items.push_back(kwitness::From<T>(object[i]));
    return items;
  }
};
template <typename T>
struct Converter<c10::ArrayRef<T>> : Converter<std::vector<T>> {};
template <typename T>
struct Converter<c10::OptionalArrayRef<T>> : Converter<std::optional<c10::ArrayRef<T>>> {};

template <typename T, size_t N>
struct Converter<std::array<T, N>> : Converter<std::vector<T>> {
  static std::string Type() { return c10::str("[\"list\",", Converter<T>::Type(), ",", N, "]"); }
  static std::array<T, N> From(const Object& object) {
    std::array<T, N> items;
    for (size_t i = 0; i < N; ++i) items[i] = kwitness::From<T>(object[i]);
    return items;
  }
};

template <typename Tuple, typename... Items>
struct TupleConverter {
  static std::string Type() { return TypeList<Items...>("tuple"); }
  static Object To(const Tuple& tuple) {
    return std::apply([](const auto&... items) { return Object::Tuple({kwitness::To(items)...}); },
                      tuple);
  }
  static Tuple From([[maybe_unused]] const Object& object) {
    [[maybe_unused]] size_t next = 0;
    return Tuple{kwitness::From<Items>(object[next++])...};
  }
};
template <typename... Items>
struct Converter<std::tuple<Items...>> : TupleConverter<std::tuple<Items...>, Items...> {};
template <typename A, typename B>
struct Converter<std::pair<A, B>> : TupleConverter<std::pair<A, B>, A, B> {};

// Python has objects of its own for these.
#define KWITNESS_ENUM_CONVERTER(Name)                                            \
  template <>                                                                    \
  struct Converter<c10::Name> {                                                  \
    static std::string Type() { return "\"" #Name "\""; }                        \
    static Object To(c10::Name value) {                                          \
      return Ask("enumerator", {kwitness::To(#Name), kwitness::To(int(value))}); \
    }                                                                            \
    static c10::Name From(const Object& object) {                                \
      return c10::Name(kwitness::From<int>(Ask("enumerator_number", {object}))); \
    }                                                                            \
  };
KWITNESS_ENUM_CONVERTER(ScalarType)
KWITNESS_ENUM_CONVERTER(MemoryFormat)
KWITNESS_ENUM_CONVERTER(Layout)

template <>
struct Converter<c10::Device> {
  static std::string Type() { return "\"Device\""; }
  static Object To(const c10::Device& device) {
    return Ask("device_named", {kwitness::To(device.str())});
  }
  static c10::Device From(const Object& object) {
    return kwitness::From<std::string>(Ask("as_text", {object}));
  }
};

template <>
struct Converter<c10::Scalar> {
  static std::string Type() { return "\"Scalar\""; }
  static Object To(const c10::Scalar& value) {
    if (value.isFloatingPoint()) return kwitness::To(value.toDouble());
    return value.isBoolean() ? kwitness::To(value.toBool()) : kwitness::To(value.toLong());
  }
  static c10::Scalar From(const Object& object) {
    const auto type = kwitness::From<c10::ScalarType>(Ask("type_of_scalar", {object}));
    if (type == c10::kDouble) return kwitness::From<double>(object);
    if (type == c10::kBool) return kwitness::From<bool>(object);
    return kwitness::From<int64_t>(object);
  }
};

template <>
struct Converter<c10::TensorOptions> {
  static Object To(const c10::TensorOptions& options) {
    using kwitness::To;
    return Object::Tuple({To(options.dtype_), To(options.device_), To(options.requires_grad_),
                          To(options.pinned_memory_), To(options.memory_format_)});
  }
};

// Holds one of torch's context managers, such as no_grad.
class ContextManager {
 public:
  ContextManager(const char* name, bool flag) : manager_(Ask("enter", {To(name), To(flag)})) {}
  ContextManager(const ContextManager&) = delete;
  ~ContextManager() { CallPython("leave", Object::Tuple({manager_})); }

 private:
  Object manager_;
};

}  // namespace kwitness
