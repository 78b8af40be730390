// In place of ATen/ATen.h. A Tensor is a handle to Python's, and its ops are torch's own.
//
// The ops that a file names are declared as torch's headers declare them, in generated/.
#pragma once

#include <kwitness/accessors.h>
#include <kwitness/python.h>

#if KWITNESS_LEVEL >= 1
#include <ATen/Dispatch.h>
#endif

namespace kwitness {

// Goes up whenever a tensor's shape may have changed.
inline uint64_t epoch = 1;

// What all handles to one tensor share, so that sizes() lasts for as long as any of them does.
struct TensorState {
  Object object;
  int handles = 0;
  uint64_t read_at = 0;
  c10::ScalarType type = c10::ScalarType::Undefined;
  c10::Device device = c10::kCPU;
  int64_t offset = 0;
  bool is_contiguous = true;
  std::vector<int64_t> sizes = {0};
  std::vector<int64_t> strides = {1};
  TensorState* next = nullptr;

  static inline TensorState* first = nullptr;

  static TensorState* Of(const Object& object) {
    for (TensorState* state = first; state != nullptr; state = state->next) {
      if (state->object.raw() == object.raw()) return state;
    }
    auto* state = new TensorState{object};
    state->next = std::exchange(first, state);
    return state;
  }

  void Drop() {
    if (--handles > 0) return;
    TensorState** link = &first;
    while (*link != this) link = &(*link)->next;
    *link = next;
    delete this;
  }

  const TensorState& Current() {
    if (read_at == epoch) return *this;
    const Object packed = Ask("describe", {object});
    const auto* facts = reinterpret_cast<const int64_t*>(python::Bytes(packed.raw()));
    type = c10::ScalarType(facts[0]);
    device = c10::Device(c10::DeviceType(facts[1]), c10::DeviceIndex(facts[2]));
    offset = facts[3];
    is_contiguous = facts[4] != 0;
    const int64_t rank = facts[5];
    sizes.assign(facts + 6, facts + 6 + rank);
    strides.assign(facts + 6 + rank, facts + 6 + 2 * rank);
    read_at = epoch;
    return *this;
  }
};

// `names` are those of the arguments in the op's schema.
inline Object Aten(const char* op, const char* names, std::initializer_list<Object> arguments) {
  const Object result = Ask("run_op", {To(op), To(names), Object::Tuple(arguments)});
  ++epoch;
  return result;
}

}  // namespace kwitness

namespace at {

class Tensor;
using TensorBase = Tensor;
using TensorList = ArrayRef<Tensor>;
using ITensorListRef = TensorList;

namespace Reduction {
enum Reduction { None, Mean, Sum };
}

namespace indexing {
struct TensorIndex;
}

// Only the default generator can be meant, since none can be made.
struct Generator {
  Generator() = delete;
};

struct DeprecatedTypeProperties {
  bool is_cuda() const { return where.is_cuda(); }
  bool is_sparse() const { return false; }
  DeviceType device_type() const { return where.type(); }
  ScalarType scalarType() const { return type; }
  TensorOptions options() const { return dtype(type).device(where.type()); }
  operator TensorOptions() const { return options(); }
  std::string toString() const { return c10::str(is_cuda() ? "CUDA" : "CPU", type, "Type"); }
  bool operator==(const DeprecatedTypeProperties& other) const {
    return type == other.type && is_cuda() == other.is_cuda();
  }
  bool operator!=(const DeprecatedTypeProperties& other) const { return !(*this == other); }

  ScalarType type;
  Device where;
};

class Tensor {
 public:
  Tensor() = default;
  Tensor(const Tensor& other) : state_(other.state_) {
    if (defined()) ++state_->handles;
  }
  Tensor(Tensor&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  ~Tensor() { reset(); }

  Tensor& operator=(const Tensor& other) & { return *this = Tensor(other); }
  Tensor& operator=(Tensor&& other) & noexcept {
    Tensor taken(std::move(other));
    std::swap(state_, taken.state_);
    return *this;
  }
  // As in `x[0] = y`.
  Tensor& operator=(const Tensor& other) && { return Update("copy_", other.ToPython()); }
  Tensor& operator=(Tensor&& other) && { return Update("copy_", other.ToPython()); }
  Tensor& operator=(const Scalar& value) && { return Update("fill_", kwitness::To(value)); }

  static Tensor FromPython(const kwitness::Object& object) {
    Tensor tensor;
    if (object.is_none()) return tensor;
    tensor.state_ = kwitness::TensorState::Of(object);
    ++tensor.state_->handles;
    return tensor;
  }
  kwitness::Object ToPython() const {
    return defined() ? state_->object : kwitness::Object::None();
  }

  bool defined() const { return state_ != nullptr; }
  void reset() {
    if (defined()) std::exchange(state_, nullptr)->Drop();
  }
  bool is_same(const Tensor& other) const { return state_ == other.state_; }

  IntArrayRef sizes() const { return State().sizes; }
  IntArrayRef strides() const { return State().strides; }
  int64_t dim() const { return sizes().size(); }
  int64_t ndimension() const { return dim(); }
  int64_t size(int64_t axis) const { return sizes()[maybe_wrap_dim(axis, dim(), false)]; }
  int64_t stride(int64_t axis) const { return strides()[maybe_wrap_dim(axis, dim(), false)]; }
  int64_t numel() const { return multiply_integers(sizes()); }
  int64_t storage_offset() const { return State().offset; }
  bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const {
    if (format == MemoryFormat::Contiguous) return State().is_contiguous;
    return kwitness::From<bool>(Method("is_contiguous", "memory_format", kwitness::To(format)));
  }
  Tensor contiguous(MemoryFormat format = MemoryFormat::Contiguous) const {
    if (is_contiguous(format)) return *this;
    return FromPython(Method("contiguous", "memory_format", kwitness::To(format)));
  }

  ScalarType scalar_type() const { return State().type; }
  caffe2::TypeMeta dtype() const { return scalarTypeToTypeMeta(scalar_type()); }
  size_t itemsize() const { return elementSize(scalar_type()); }
  int64_t element_size() const { return itemsize(); }
  size_t nbytes() const { return numel() * itemsize(); }
  bool is_floating_point() const { return isFloatingType(scalar_type()); }
  bool is_complex() const { return isComplexType(scalar_type()); }

  Device device() const {
    TORCH_CHECK(defined(), "tensor does not have a device");
    return State().device;
  }
  DeviceIndex get_device() const { return device().index(); }
  bool is_cuda() const { return defined() && device().is_cuda(); }
  bool is_cpu() const { return defined() && device().is_cpu(); }
  bool is_meta() const { return defined() && device().is_meta(); }
  bool is_sparse() const { return false; }
  bool is_quantized() const { return false; }
  Layout layout() const { return kStrided; }
  TensorOptions options() const { return c10::dtype(scalar_type()).device(device()); }
  DeprecatedTypeProperties type() const { return {scalar_type(), State().device}; }
  std::string toString() const { return type().toString(); }

  void* data_ptr() const {
    TORCH_CHECK(defined(), "Cannot access data pointer of Tensor that doesn't have storage");
    // A pointer from a static or a member may be used again in a later case.
    const char here = 0;
    const bool is_local = uintptr_t(this) - uintptr_t(&here) < (uintptr_t{8} << 20);
    const auto address = kwitness::Ask("address_of", {ToPython(), kwitness::To(!is_local)});
    return reinterpret_cast<void*>(kwitness::From<uintptr_t>(address));
  }
  void* mutable_data_ptr() const { return data_ptr(); }
  const void* const_data_ptr() const { return data_ptr(); }
  template <typename T>
  T* data_ptr() const;
  template <typename T>
  T* mutable_data_ptr() const {
    return data_ptr<T>();
  }
  template <typename T>
  const T* const_data_ptr() const {
    return data_ptr<std::remove_const_t<T>>();
  }
  template <typename T>
  T* data() const {
    return data_ptr<T>();
  }

  template <typename T, size_t N>
  TensorAccessor<T, N> accessor() const& {
    return {Elements<T>(N), sizes().data(), strides().data()};
  }
  template <typename T, size_t N, template <typename> class PtrTraits = DefaultPtrTraits,
            typename index_t = int64_t>
  GenericPackedTensorAccessor<T, N, PtrTraits, index_t> generic_packed_accessor() const& {
    return {Elements<T>(N), sizes().data(), strides().data()};
  }
  template <typename T, size_t N, template <typename> class PtrTraits = DefaultPtrTraits,
            typename index_t = int64_t>
  auto packed_accessor() const& {
    return generic_packed_accessor<T, N, PtrTraits, index_t>();
  }
  template <typename T, size_t N, template <typename> class PtrTraits = DefaultPtrTraits>
  PackedTensorAccessor32<T, N, PtrTraits> packed_accessor32() const& {
    TORCH_CHECK(numel() <= INT32_MAX,
                "numel needs to be smaller than int32_t max; otherwise, please use "
                "packed_accessor64");
    return generic_packed_accessor<T, N, PtrTraits, int32_t>();
  }
  template <typename T, size_t N, template <typename> class PtrTraits = DefaultPtrTraits>
  PackedTensorAccessor64<T, N, PtrTraits> packed_accessor64() const& {
    return generic_packed_accessor<T, N, PtrTraits, int64_t>();
  }

  Scalar item() const { return kwitness::From<Scalar>(Method("item")); }
  template <typename T>
  T item() const {
    return item().to<T>();
  }

  Tensor cpu() const { return FromPython(Method("cpu")); }
  Tensor cuda() const { return FromPython(Method("cuda")); }
  Tensor toType(ScalarType type) const {
    return FromPython(Method("to", "dtype", kwitness::To(type)));
  }
  Tensor to(Device where, caffe2::TypeMeta type) const {
    const auto options = kwitness::To(c10::dtype(type).device(where));
    return FromPython(kwitness::Aten("to.dtype_layout", "self options", {ToPython(), options}));
  }

  bool requires_grad() const { return defined() && kwitness::From<bool>(Get("requires_grad")); }
  const Tensor& set_requires_grad(bool flag) const { return requires_grad_(flag); }
  const Tensor& requires_grad_(bool flag = true) const {
    Method("requires_grad_", "requires_grad", kwitness::To(flag));
    return *this;
  }
  bool is_leaf() const { return kwitness::From<bool>(Get("is_leaf")); }
  Tensor grad() const { return FromPython(Get("grad")); }
  Tensor data() const { return FromPython(Get("data")); }
  template <typename Stream>
  void record_stream(const Stream& stream) const {
    kwitness::Ask("record_stream", {ToPython(), kwitness::To(stream.id())});
  }

  Tensor operator[](int64_t i) const { return Operate("getitem", *this, kwitness::To(i)); }
  Tensor operator[](const Tensor& i) const { return (*this)[i.item<int64_t>()]; }
  Tensor index(std::initializer_list<indexing::TensorIndex> indices) const;
  Tensor& index_put_(std::initializer_list<indexing::TensorIndex> indices, const Tensor& values);
  Tensor& index_put_(std::initializer_list<indexing::TensorIndex> indices, const Scalar& value);

  Tensor operator-() const { return FromPython(Method("neg")); }
  Tensor operator~() const { return FromPython(Method("bitwise_not")); }
#define KWITNESS_UPDATE(op, name)                                                     \
  Tensor& operator op(const Tensor& other) { return Update(name, other.ToPython()); } \
  Tensor& operator op(const Scalar& other) { return Update(name, kwitness::To(other)); }
  KWITNESS_UPDATE(+=, "add_")
  KWITNESS_UPDATE(-=, "sub_")
  KWITNESS_UPDATE(*=, "mul_")
  KWITNESS_UPDATE(/=, "div_")
  KWITNESS_UPDATE(&=, "bitwise_and_")
  KWITNESS_UPDATE(|=, "bitwise_or_")
  KWITNESS_UPDATE(^=, "bitwise_xor_")

  // `name` is that of a function in Python's module `operator`.
  static Tensor Operate(const char* name, const Tensor& a, const kwitness::Object& b,
                        bool swap = false) {
    const kwitness::Object operands[] = {a.ToPython(), b};
    return FromPython(
        kwitness::Ask("operate", {kwitness::To(name), operands[swap], operands[!swap]}));
  }

#include <kwitness/generated/methods.h>

 private:
  const kwitness::TensorState& State() const {
    static const kwitness::TensorState* const undefined = new kwitness::TensorState();
    return defined() ? state_->Current() : *undefined;
  }
  kwitness::Object Get(const char* name) const {
    return kwitness::Ask("attribute", {ToPython(), kwitness::To(name)});
  }
  kwitness::Object Method(const char* name) const {
    return kwitness::Ask("run_method", {ToPython(), kwitness::To(name)});
  }
  // An empty keyword passes the argument by position.
  kwitness::Object Method(const char* name, const char* keyword, kwitness::Object argument) const {
    return kwitness::Ask("run_method",
                         {ToPython(), kwitness::To(name), kwitness::To(keyword), argument});
  }
  Tensor& Update(const char* name, const kwitness::Object& other) {
    Method(name, "", other);
    return *this;
  }
  template <typename T>
  T* Elements(int64_t rank) const {
    TORCH_CHECK(dim() == rank, "TensorAccessor expected ", rank, " dims but tensor has ", dim());
    return data_ptr<std::remove_const_t<T>>();
  }

  kwitness::TensorState* state_ = nullptr;
};

}  // namespace at

namespace kwitness {

template <typename T, typename = void>
inline constexpr bool kIsElement = false;
template <typename T>
inline constexpr bool kIsElement<T, std::void_t<decltype(c10::CppTypeToScalarType<T>::value)>> =
    true;

// Never defined: libtorch has data_ptr<T> only for its own types, so another does not load.
template <typename T>
T* torch_has_no_data_ptr_of_this_type();

template <>
struct Converter<at::Tensor> {
  static std::string Type() { return "\"Tensor\""; }
  static Object To(const at::Tensor& tensor) { return tensor.ToPython(); }
  static at::Tensor From(const Object& object) { return at::Tensor::FromPython(object); }
};

template <>
struct Converter<std::optional<at::Generator>> {
  static Object To(const std::optional<at::Generator>&) { return Object::None(); }
};

// One element of torch::tensor's data, or a list of them.
struct TensorData {
  template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  TensorData(T value) : object(To(value)) {}
  template <typename T>
  TensorData(c10::ArrayRef<T> values) : object(To(values)) {}
  template <typename T>
  TensorData(const std::vector<T>& values) : object(To(values)) {}
  TensorData(std::initializer_list<TensorData> items) : object(Object::Tuple(items.size())) {
    for (size_t i = 0; i < items.size(); ++i) object.Set(i, items.begin()[i].object);
  }

  Object object;
};

}  // namespace kwitness

namespace at {

template <typename T>
T* Tensor::data_ptr() const {
  if constexpr (kwitness::kIsElement<T>) {
    constexpr ScalarType wanted = CppTypeToScalarType<T>::value;
    TORCH_CHECK(scalar_type() == wanted, "expected scalar type ", wanted, " but found ",
                scalar_type());
    return static_cast<T*>(data_ptr());
  } else {
    return kwitness::torch_has_no_data_ptr_of_this_type<T>();
  }
}

#define KWITNESS_OPERATOR(op, name)                             \
  inline Tensor operator op(const Tensor& a, const Tensor& b) { \
    return Tensor::Operate(name, a, b.ToPython());              \
  }                                                             \
  inline Tensor operator op(const Tensor& a, const Scalar& b) { \
    return Tensor::Operate(name, a, kwitness::To(b));           \
  }                                                             \
  inline Tensor operator op(const Scalar& a, const Tensor& b) { \
    return Tensor::Operate(name, b, kwitness::To(a), true);     \
  }
KWITNESS_OPERATOR(+, "add")
KWITNESS_OPERATOR(-, "sub")
KWITNESS_OPERATOR(*, "mul")
KWITNESS_OPERATOR(/, "truediv")
KWITNESS_OPERATOR(%, "mod")
KWITNESS_OPERATOR(&, "and_")
KWITNESS_OPERATOR(|, "or_")
KWITNESS_OPERATOR(^, "xor")
KWITNESS_OPERATOR(<, "lt")
KWITNESS_OPERATOR(<=, "le")
KWITNESS_OPERATOR(>, "gt")
KWITNESS_OPERATOR(>=, "ge")
KWITNESS_OPERATOR(==, "eq")
KWITNESS_OPERATOR(!=, "ne")

template <typename Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             const Tensor& tensor) {
  return out << kwitness::From<std::string>(kwitness::Ask("as_text", {tensor.ToPython()}));
}

inline std::optional<Device> device_of(const Tensor& tensor) {
  return tensor.defined() ? std::optional<Device>(tensor.device()) : std::nullopt;
}
inline std::optional<Device> device_of(const std::optional<Tensor>& tensor) {
  return tensor ? device_of(*tensor) : std::nullopt;
}
inline int64_t numel(const Tensor& tensor) { return tensor.numel(); }
inline int64_t size(const Tensor& tensor, int64_t axis) { return tensor.size(axis); }
inline bool is_floating_point(const Tensor& tensor) { return tensor.is_floating_point(); }

inline Tensor from_blob(void* data, IntArrayRef sizes, OptionalIntArrayRef strides,
                        const TensorOptions& options = {}) {
  using kwitness::To;
  return Tensor::FromPython(
      kwitness::Ask("from_blob", {To(uintptr_t(data)), To(sizes), To(strides), To(options)}));
}
inline Tensor from_blob(void* data, IntArrayRef sizes, const TensorOptions& options = {}) {
  return from_blob(data, sizes, std::nullopt, options);
}

namespace indexing {

constexpr std::nullopt_t None = std::nullopt;
constexpr const char* Ellipsis = "...";

struct Slice {
  Slice(std::optional<int64_t> start = None, std::optional<int64_t> stop = None,
        std::optional<int64_t> step = None)
      : start(start), stop(stop), step(step) {}

  std::optional<int64_t> start, stop, step;
};

struct TensorIndex {
  using Object = kwitness::Object;

  TensorIndex(std::nullopt_t) : object(Object::None()) {}
  TensorIndex(const char* /*ellipsis*/) : object(kwitness::Ask("ellipsis")) {}
  template <typename T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  TensorIndex(T position) : object(kwitness::To(position)) {}
  TensorIndex(const Tensor& tensor) : object(tensor.ToPython()) {}
  TensorIndex(const Slice& slice)
      : object(kwitness::Ask("as_slice", {kwitness::To(slice.start), kwitness::To(slice.stop),
                                          kwitness::To(slice.step)})) {}

  static Object Tuple(std::initializer_list<TensorIndex> indices) {
    Object tuple = Object::Tuple(indices.size());
    for (size_t i = 0; i < indices.size(); ++i) tuple.Set(i, indices.begin()[i].object);
    return tuple;
  }

  Object object;
};

}  // namespace indexing

inline Tensor Tensor::index(std::initializer_list<indexing::TensorIndex> indices) const {
  return Operate("getitem", *this, indexing::TensorIndex::Tuple(indices));
}
inline Tensor& Tensor::index_put_(std::initializer_list<indexing::TensorIndex> indices,
                                  const Tensor& values) {
  kwitness::Ask("assign", {ToPython(), indexing::TensorIndex::Tuple(indices), values.ToPython()});
  return *this;
}
inline Tensor& Tensor::index_put_(std::initializer_list<indexing::TensorIndex> indices,
                                  const Scalar& value) {
  kwitness::Ask("assign", {ToPython(), indexing::TensorIndex::Tuple(indices), kwitness::To(value)});
  return *this;
}

struct Context {
  bool deterministicAlgorithms() const { return Flag("are_deterministic_algorithms_enabled"); }
  bool deterministicAlgorithmsWarnOnly() const {
    return Flag("is_deterministic_algorithms_warn_only_enabled");
  }

 private:
  static bool Flag(const char* getter) {
    return kwitness::From<bool>(kwitness::Ask("setting", {kwitness::To(getter)}));
  }
};

inline Context& globalContext() {
  static Context context;
  return context;
}

struct AutoGradMode : kwitness::ContextManager {
  explicit AutoGradMode(bool enabled) : ContextManager("grad", enabled) {}
};
struct NoGradGuard : AutoGradMode {
  NoGradGuard() : AutoGradMode(false) {}
};
struct AutoDispatchBelowAutograd : kwitness::ContextManager {
  AutoDispatchBelowAutograd() : ContextManager("below_autograd", true) {}
};
using AutoDispatchBelowADInplaceOrView = AutoDispatchBelowAutograd;

#include <kwitness/generated/ops.h>

}  // namespace at

namespace c10 {

struct InferenceMode : kwitness::ContextManager {
  InferenceMode(bool enabled = true) : ContextManager("inference", enabled) {}
};

// Makes a device the current one for a while. One that is no GPU changes nothing.
class OptionalDeviceGuard {
 public:
  explicit OptionalDeviceGuard(std::optional<Device> device = std::nullopt) {
    if (device) reset_device(*device);
  }
  OptionalDeviceGuard(const OptionalDeviceGuard&) = delete;
  ~OptionalDeviceGuard() {
    if (before_ >= 0)
      kwitness::CallPython("switch_gpu", kwitness::Object::Tuple({kwitness::To(before_)}));
  }

  void reset_device(Device device) {
#ifndef KWITNESS_WITHOUT_PYTHON
    if (!device.is_cuda()) return;
    const int last =
        kwitness::From<int>(kwitness::Ask("switch_gpu", {kwitness::To(device.index())}));
    if (before_ < 0) before_ = last;
#endif
  }

 private:
  int before_ = -1;
};

struct DeviceGuard : OptionalDeviceGuard {
  explicit DeviceGuard(Device device) : OptionalDeviceGuard(device) {}
};

}  // namespace c10

namespace torch {

inline Tensor tensor(kwitness::TensorData data, const TensorOptions& options = {}) {
  return Tensor::FromPython(kwitness::Ask("from_data", {data.object, kwitness::To(options)}));
}

}  // namespace torch
