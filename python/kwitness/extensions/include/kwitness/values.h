// In place of c10's value types: ArrayRef, ScalarType, Device, Scalar and TensorOptions.
#pragma once

#include <kwitness/errors.h>
#include <torch/headeronly/version.h>

#if KWITNESS_LEVEL >= 1
#include <c10/util/irange.h>
#include <torch/headeronly/core/DeviceType.h>
#include <torch/headeronly/core/Layout.h>
#include <torch/headeronly/core/MemoryFormat.h>
#include <torch/headeronly/core/ScalarType.h>
#endif

// KWITNESS_SCALAR_TYPES, which is made from torch's own list.
#include <kwitness/generated/scalar_types.h>

namespace c10 {

#if KWITNESS_LEVEL == 0
enum class DeviceType : int8_t { CPU = 0, CUDA = 1, Meta = 9 };
constexpr DeviceType kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA, kMeta = DeviceType::Meta;
enum class Layout : int8_t { Strided };
constexpr Layout kStrided = Layout::Strided;
enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

#define KWITNESS_ENUMERATOR(name) name,
enum class ScalarType : int8_t { KWITNESS_SCALAR_TYPES(KWITNESS_ENUMERATOR) Undefined };

inline const char* toString(ScalarType type) {
#define KWITNESS_NAME(name) #name,
  const char* const names[] = {KWITNESS_SCALAR_TYPES(KWITNESS_NAME) "UNKNOWN_SCALAR"};
  return names[static_cast<int>(type)];
}

template <typename T>
struct CppTypeToScalarType;
#define KWITNESS_SCALAR_TYPE_OF(Type, name) \
  template <>                               \
  struct CppTypeToScalarType<Type> : std::integral_constant<ScalarType, ScalarType::name> {};
KWITNESS_SCALAR_TYPE_OF(bool, Bool)
KWITNESS_SCALAR_TYPE_OF(uint8_t, Byte)
KWITNESS_SCALAR_TYPE_OF(int8_t, Char)
KWITNESS_SCALAR_TYPE_OF(int16_t, Short)
KWITNESS_SCALAR_TYPE_OF(int32_t, Int)
KWITNESS_SCALAR_TYPE_OF(int64_t, Long)
KWITNESS_SCALAR_TYPE_OF(uint16_t, UInt16)
KWITNESS_SCALAR_TYPE_OF(uint32_t, UInt32)
KWITNESS_SCALAR_TYPE_OF(uint64_t, UInt64)
KWITNESS_SCALAR_TYPE_OF(float, Float)
KWITNESS_SCALAR_TYPE_OF(double, Double)

struct Half;
struct BFloat16;
#endif

#define KWITNESS_CONSTANT(name) constexpr ScalarType k##name = ScalarType::name;
KWITNESS_SCALAR_TYPES(KWITNESS_CONSTANT)

inline std::string TextOf(ScalarType type) { return toString(type); }

inline bool IsNamed(ScalarType type, const char* part) {
  return std::strstr(toString(type), part) != nullptr;
}
inline bool isComplexType(ScalarType type) { return IsNamed(type, "Complex"); }
inline bool isFloat8Type(ScalarType type) { return IsNamed(type, "Float8"); }
inline bool isFloatingType(ScalarType type) {
  return !isComplexType(type) && (type == kHalf || type == kDouble || IsNamed(type, "Float"));
}
inline bool isReducedFloatingType(ScalarType type) {
  return isFloatingType(type) && type != kFloat && type != kDouble;
}
inline bool isIntegralType(ScalarType type, bool with_bool) {
  return type <= kLong || type == kUInt16 || type == kUInt32 || type == kUInt64 ||
         (with_bool && type == kBool);
}

inline size_t elementSize(ScalarType type) {
  if (type == kComplexDouble) return 16;
  if (type == kLong || type == kUInt64 || type == kDouble || type == kComplexFloat) return 8;
  if (type == kInt || type == kFloat || type == kComplexHalf || IsNamed(type, "32")) return 4;
  return type == kShort || type == kHalf || IsNamed(type, "16") ? 2 : 1;
}

template <typename T>
class ArrayRef {
 public:
  using iterator = const T*;
  using const_iterator = const T*;
  using size_type = size_t;
  using value_type = T;

  constexpr ArrayRef() = default;
  constexpr ArrayRef(const T& one) : data_(&one), size_(1) {}
  constexpr ArrayRef(const T* data, size_t size) : data_(data), size_(size) {}
  constexpr ArrayRef(const T* begin, const T* end) : data_(begin), size_(end - begin) {}
  constexpr ArrayRef(const std::initializer_list<T>& all) : ArrayRef(all.begin(), all.size()) {}
  ArrayRef(const std::vector<T>& all) : ArrayRef(all.data(), all.size()) {}
  template <size_t N>
  constexpr ArrayRef(const std::array<T, N>& all) : ArrayRef(all.data(), N) {}
  template <size_t N>
  constexpr ArrayRef(const T (&all)[N]) : data_(all), size_(N) {}

  constexpr const T* data() const { return data_; }
  constexpr const T* begin() const { return data_; }
  constexpr const T* end() const { return data_ + size_; }
  constexpr const T* cbegin() const { return begin(); }
  constexpr const T* cend() const { return end(); }
  constexpr auto rbegin() const { return std::reverse_iterator<const T*>(end()); }
  constexpr auto rend() const { return std::reverse_iterator<const T*>(begin()); }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr const T& operator[](size_t i) const { return data_[i]; }
  const T& at(size_t i) const {
    TORCH_CHECK(i < size_, "ArrayRef: invalid index Index = ", i, "; Length = ", size_);
    return data_[i];
  }
  const T& front() const { return at(0); }
  const T& back() const { return at(size_ - 1); }
  ArrayRef slice(size_t first, size_t count) const {
    TORCH_CHECK(first <= size_ && count <= size_ - first, "ArrayRef: invalid slice");
    return ArrayRef(data_ + first, count);
  }
  ArrayRef slice(size_t first) const { return slice(first, size_ - first); }
  std::vector<T> vec() const { return std::vector<T>(begin(), end()); }
  bool equals(ArrayRef other) const {
    return size_ == other.size_ && std::equal(begin(), end(), other.begin());
  }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

using IntArrayRef = ArrayRef<int64_t>;
using IntList = IntArrayRef;

#define KWITNESS_ARRAY_EQUALITY(A, B)       \
  template <typename T>                     \
  bool operator==(const A& a, const B& b) { \
    return ArrayRef<T>(a).equals(b);        \
  }                                         \
  template <typename T>                     \
  bool operator!=(const A& a, const B& b) { \
    return !ArrayRef<T>(a).equals(b);       \
  }
KWITNESS_ARRAY_EQUALITY(ArrayRef<T>, ArrayRef<T>)
KWITNESS_ARRAY_EQUALITY(std::vector<T>, ArrayRef<T>)
KWITNESS_ARRAY_EQUALITY(ArrayRef<T>, std::vector<T>)

inline std::string TextOf(IntArrayRef items) {
  std::string text;
  for (const int64_t item : items) text += str(text.empty() ? "" : ", ", item);
  return "[" + text + "]";
}
KWITNESS_PRINTABLE(IntArrayRef)

template <typename T>
struct OptionalArrayRef : std::optional<ArrayRef<T>> {
  using Base = std::optional<ArrayRef<T>>;

  OptionalArrayRef() = default;
  OptionalArrayRef(std::nullopt_t) {}
  OptionalArrayRef(const Base& other) : Base(other) {}
  OptionalArrayRef(ArrayRef<T> all) : Base(all) {}
  OptionalArrayRef(const T& one) : Base(ArrayRef<T>(one)) {}
  OptionalArrayRef(const std::initializer_list<T>& all) : Base(ArrayRef<T>(all)) {}
  OptionalArrayRef(const std::vector<T>& all) : Base(ArrayRef<T>(all)) {}
  OptionalArrayRef(const std::optional<std::vector<T>>& all) : Base(all) {}
};
using OptionalIntArrayRef = OptionalArrayRef<int64_t>;

inline int64_t multiply_integers(IntArrayRef items) {
  int64_t product = 1;
  for (const int64_t item : items) product *= item;
  return product;
}

inline int64_t maybe_wrap_dim(int64_t dim, int64_t rank, bool wrap_scalar = true) {
  TORCH_CHECK_INDEX(rank > 0 || wrap_scalar, "Dimension specified as ", dim,
                    " but tensor has no dimensions");
  if (rank <= 0) rank = 1;
  TORCH_CHECK_INDEX(-rank <= dim && dim < rank,
                    "Dimension out of range (expected to be in range of [", -rank, ", ", rank - 1,
                    "], but got ", dim, ")");
  return dim < 0 ? dim + rank : dim;
}

using DeviceIndex = int8_t;

inline std::string TextOf(DeviceType type) {
  return type == kCUDA ? "cuda" : type == kCPU ? "cpu" : "meta";
}
KWITNESS_PRINTABLE(DeviceType)

struct Device {
  using Type = DeviceType;

  Device(DeviceType type, DeviceIndex index = -1) : type_(type), index_(index) {}
  Device(const std::string& name) {
    const size_t colon = name.find(':');
    const std::string type = name.substr(0, colon);
    type_ = type == "cuda" ? kCUDA : type == "cpu" ? kCPU : kMeta;
    TORCH_CHECK(type == TextOf(type_), "Invalid device string: '", name, "'");
    if (colon != std::string::npos) index_ = std::atoi(name.c_str() + colon + 1);
  }

  DeviceType type() const { return type_; }
  DeviceIndex index() const { return index_; }
  void set_index(DeviceIndex index) { index_ = index; }
  bool has_index() const { return index_ != -1; }
  bool is_cuda() const { return type_ == kCUDA; }
  bool is_cpu() const { return type_ == kCPU; }
  bool is_meta() const { return type_ == kMeta; }
  std::string str() const { return TextOf(type_) + (has_index() ? c10::str(":", +index_) : ""); }
  bool operator==(const Device& other) const {
    return type_ == other.type_ && index_ == other.index_;
  }
  bool operator!=(const Device& other) const { return !(*this == other); }

 private:
  DeviceType type_;
  DeviceIndex index_ = -1;
};

inline std::string TextOf(const Device& device) { return device.str(); }
KWITNESS_PRINTABLE(const Device&)

class Scalar {
 public:
  Scalar() = default;
  template <typename T, std::enable_if_t<std::is_arithmetic_v<T> || std::is_same_v<T, Half> ||
                                             std::is_same_v<T, BFloat16>,
                                         int> = 0>
  Scalar(T value) {
    if constexpr (std::is_integral_v<T>) {
      type_ = std::is_same_v<T, bool> ? kBool : kLong;
      integer_ = static_cast<int64_t>(value);
    } else {
      type_ = kDouble;
      real_ = static_cast<double>(value);
    }
  }

  ScalarType type() const { return type_; }
  bool isFloatingPoint() const { return type_ == kDouble; }
  bool isBoolean() const { return type_ == kBool; }
  bool isIntegral(bool with_bool = false) const { return isIntegralType(type_, with_bool); }
  bool isComplex() const { return false; }

  template <typename T>
  T to() const {
    if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) {
      using Limits = std::numeric_limits<T>;
      const double value = isFloatingPoint() ? real_ : static_cast<double>(integer_);
      // An unsigned type takes a negative integer modulo its range.
      const bool wraps = std::is_unsigned_v<T> && !isFloatingPoint();
      const double lowest = wraps ? -static_cast<double>(Limits::max()) : Limits::lowest();
      TORCH_CHECK((Limits::has_infinity && !std::isfinite(value)) ||
                      (lowest <= value && value <= static_cast<double>(Limits::max())),
                  "value cannot be converted to type ", toString(CppTypeToScalarType<T>::value),
                  " without overflow");
    }
    return isFloatingPoint() ? static_cast<T>(real_) : static_cast<T>(integer_);
  }
  double toDouble() const { return to<double>(); }
  float toFloat() const { return to<float>(); }
  int64_t toLong() const { return to<int64_t>(); }
  int toInt() const { return to<int>(); }
  bool toBool() const { return to<bool>(); }
  Scalar operator-() const { return isFloatingPoint() ? Scalar(-real_) : Scalar(-integer_); }

 private:
  ScalarType type_ = kLong;
  int64_t integer_ = 0;
  double real_ = 0;
};

}  // namespace c10

namespace caffe2 {

class TypeMeta {
 public:
  TypeMeta() = default;
  static TypeMeta fromScalarType(ScalarType type) { return TypeMeta(type); }
  template <typename T>
  static TypeMeta Make() {
    return TypeMeta(CppTypeToScalarType<T>::value);
  }

  ScalarType toScalarType() const { return type_; }
  bool isScalarType(ScalarType type) const { return type_ == type; }
  size_t itemsize() const { return elementSize(type_); }
  std::string_view name() const {
    const char* const names[] = {"unsigned char", "signed char", "short int", "int",
                                 "long int",      "c10::Half",   "float",     "double"};
    if (type_ <= kDouble) return names[static_cast<int>(type_)];
    return type_ == kBool ? "bool" : type_ == kBFloat16 ? "c10::BFloat16" : toString(type_);
  }

  friend bool operator==(TypeMeta a, TypeMeta b) { return a.type_ == b.type_; }
  friend bool operator!=(TypeMeta a, TypeMeta b) { return a.type_ != b.type_; }
  friend bool operator==(TypeMeta a, ScalarType b) { return a.type_ == b; }
  friend bool operator!=(TypeMeta a, ScalarType b) { return a.type_ != b; }
  friend bool operator==(ScalarType a, TypeMeta b) { return a == b.type_; }
  friend bool operator!=(ScalarType a, TypeMeta b) { return a != b.type_; }

 private:
  explicit TypeMeta(ScalarType type) : type_(type) {}

  ScalarType type_ = ScalarType::Undefined;
};

inline std::string TextOf(TypeMeta type) { return std::string(type.name()); }
KWITNESS_PRINTABLE(TypeMeta)

}  // namespace caffe2

namespace c10 {

inline ScalarType typeMetaToScalarType(caffe2::TypeMeta type) { return type.toScalarType(); }
inline caffe2::TypeMeta scalarTypeToTypeMeta(ScalarType type) {
  return caffe2::TypeMeta::fromScalarType(type);
}

struct TensorOptions {
  TensorOptions() = default;
  TensorOptions(Layout) {}
  TensorOptions(ScalarType type) : dtype_(type) {}
  TensorOptions(caffe2::TypeMeta type) : dtype_(type.toScalarType()) {}
  TensorOptions(MemoryFormat format) : memory_format_(format) {}
  template <typename... Parts, std::enable_if_t<std::is_constructible_v<Device, Parts...>, int> = 0>
  TensorOptions(Parts&&... parts) : device_(Device(std::forward<Parts>(parts)...)) {}

  TensorOptions dtype(std::optional<ScalarType> type) const {
    return With(&TensorOptions::dtype_, type);
  }
  TensorOptions dtype(caffe2::TypeMeta type) const { return dtype(type.toScalarType()); }
  template <typename T>
  TensorOptions dtype() const {
    return dtype(CppTypeToScalarType<T>::value);
  }
  TensorOptions device(std::optional<Device> to) const { return With(&TensorOptions::device_, to); }
  template <typename... Parts, std::enable_if_t<std::is_constructible_v<Device, Parts...>, int> = 0>
  TensorOptions device(Parts&&... parts) const {
    return With(&TensorOptions::device_, std::optional(Device(std::forward<Parts>(parts)...)));
  }
  TensorOptions device_index(DeviceIndex index) const { return device(kCUDA, index); }
  TensorOptions layout(std::optional<Layout> layout) const {
    TORCH_CHECK(layout.value_or(kStrided) == kStrided, "a tensor must be strided");
    return *this;
  }
  TensorOptions requires_grad(std::optional<bool> flag) const {
    return With(&TensorOptions::requires_grad_, flag);
  }
  TensorOptions pinned_memory(std::optional<bool> flag) const {
    return With(&TensorOptions::pinned_memory_, flag);
  }
  TensorOptions memory_format(std::optional<MemoryFormat> format) const {
    return With(&TensorOptions::memory_format_, format);
  }

  caffe2::TypeMeta dtype() const { return scalarTypeToTypeMeta(dtype_.value_or(kFloat)); }
  Device device() const { return device_.value_or(Device(kCPU)); }
  DeviceIndex device_index() const { return device().index(); }
  Layout layout() const { return kStrided; }
  bool requires_grad() const { return requires_grad_.value_or(false); }
  bool pinned_memory() const { return pinned_memory_.value_or(false); }
  bool has_dtype() const { return dtype_.has_value(); }
  bool has_device() const { return device_.has_value(); }

  std::optional<ScalarType> dtype_;
  std::optional<Device> device_;
  std::optional<bool> requires_grad_;
  std::optional<bool> pinned_memory_;
  std::optional<MemoryFormat> memory_format_;

 private:
  template <typename T>
  TensorOptions With(T TensorOptions::*member, const T& value) const {
    TensorOptions changed = *this;
    changed.*member = value;
    return changed;
  }
};

inline TensorOptions dtype(ScalarType type) { return type; }
inline TensorOptions dtype(caffe2::TypeMeta type) { return type; }
template <typename T>
TensorOptions dtype() {
  return CppTypeToScalarType<T>::value;
}
inline TensorOptions device(Device device) { return device; }
inline TensorOptions layout(Layout layout) { return TensorOptions().layout(layout); }
inline TensorOptions memory_format(MemoryFormat format) { return format; }
inline TensorOptions requires_grad(bool flag = true) { return TensorOptions().requires_grad(flag); }

}  // namespace c10

namespace torch {

using namespace at;
using Dtype = at::ScalarType;

constexpr auto kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong;
constexpr auto kFloat16 = kHalf, kFloat32 = kFloat, kFloat64 = kDouble;
constexpr auto kU8 = kByte, kU16 = kUInt16, kU32 = kUInt32, kU64 = kUInt64;
constexpr auto kI8 = kChar, kI16 = kShort, kI32 = kInt, kI64 = kLong;
constexpr auto kF16 = kHalf, kF32 = kFloat, kF64 = kDouble;

}  // namespace torch
