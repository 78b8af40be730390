// In place of c10/util/Exception.h, and the standard headers that torch's own bring with them.
//
// KWITNESS_LEVEL says how much a file needs, since each header is parsed three times by nvcc:
//   0  f32, f64 and integers
//   1  also torch's own Half, BFloat16, Float8 and AT_DISPATCH, and streams of text
//   2  also complex numbers, and every standard header that torch's include
#pragma once

#include <c10/macros/Macros.h>
#include <kwitness/generated/settings.h>
#include <math.h>

#include <array>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#if KWITNESS_LEVEL >= 1
#include <algorithm>
#include <functional>
#include <iostream>
#include <numeric>
#include <sstream>
#endif

#if KWITNESS_LEVEL >= 2
#include <unistd.h>

#include <atomic>
#include <bitset>
#include <chrono>
#include <complex>
#include <condition_variable>
#include <deque>
#include <iomanip>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <typeindex>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#if __cplusplus >= 202002L
#include <bit>
#include <numbers>
#include <span>
#endif
#endif

namespace kwitness {

template <typename T, typename = void>
inline constexpr bool kHasText = false;
template <typename T>
inline constexpr bool kHasText<T, std::void_t<decltype(TextOf(std::declval<const T&>()))>> = true;

// As a stream would write it.
template <typename T>
void Append(std::string& text, const T& value) {
  if constexpr (std::is_convertible_v<const T&, std::string_view> || std::is_same_v<T, char>) {
    text += value;
  } else if constexpr (std::is_integral_v<T>) {
    text += std::to_string(+value);
  } else if constexpr (std::is_floating_point_v<T>) {
    char digits[32];
    std::snprintf(digits, sizeof digits, "%g", static_cast<double>(value));
    text += digits;
  } else if constexpr (kHasText<T>) {
    text += TextOf(value);
  } else {
#if KWITNESS_LEVEL >= 1
    std::ostringstream stream;
    stream << value;
    text += stream.str();
#else
    text += std::to_string(+value);
#endif
  }
}

}  // namespace kwitness

// Lets a stream write a type that has a TextOf.
#define KWITNESS_PRINTABLE(Type)                                                                \
  template <typename Traits>                                                                    \
  std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, Type x) { \
    return out << TextOf(x);                                                                    \
  }

namespace c10 {

using std::make_optional;
using std::nullopt;
using std::nullopt_t;
using std::optional;
using std::string_view;

template <typename... Parts>
std::string str(const Parts&... parts) {
  std::string text;
  (::kwitness::Append(text, parts), ...);
  return text;
}

class Error : public std::exception {
 public:
  explicit Error(std::string message) : message_(std::move(message)) {}
  const char* what() const noexcept override { return message_.c_str(); }
  const char* what_without_backtrace() const noexcept { return what(); }
  const std::string& msg() const { return message_; }
  // The exception that Python sees.
  virtual const char* python_type() const { return "RuntimeError"; }

 private:
  std::string message_;
};

#define KWITNESS_ERROR_TYPE(Name)                              \
  struct Name : Error {                                        \
    using Error::Error;                                        \
    const char* python_type() const override { return #Name; } \
  };
KWITNESS_ERROR_TYPE(IndexError)
KWITNESS_ERROR_TYPE(ValueError)
KWITNESS_ERROR_TYPE(TypeError)
KWITNESS_ERROR_TYPE(NotImplementedError)

}  // namespace c10

namespace kwitness {

template <typename Error, typename... Parts>
[[noreturn]] void Fail(const char* condition, const Parts&... parts) {
  if constexpr (sizeof...(Parts) == 0) {
    throw Error(c10::str("Expected ", condition, " to be true, but got false."));
  } else {
    throw Error(c10::str(parts...));
  }
}

}  // namespace kwitness

// Like torch's, a check is a bare `if`, and needs no semicolon.
#define TORCH_CHECK_WITH(Type, condition, ...)                \
  if (!(condition)) {                                         \
    ::kwitness::Fail<::c10::Type>(#condition, ##__VA_ARGS__); \
  }
#define TORCH_CHECK(...) TORCH_CHECK_WITH(Error, __VA_ARGS__)
#define TORCH_CHECK_INDEX(...) TORCH_CHECK_WITH(IndexError, __VA_ARGS__)
#define TORCH_CHECK_VALUE(...) TORCH_CHECK_WITH(ValueError, __VA_ARGS__)
#define TORCH_CHECK_TYPE(...) TORCH_CHECK_WITH(TypeError, __VA_ARGS__)
#define TORCH_CHECK_NOT_IMPLEMENTED(...) TORCH_CHECK_WITH(NotImplementedError, __VA_ARGS__)
#define TORCH_INTERNAL_ASSERT(condition, ...) \
  TORCH_CHECK(condition, #condition " INTERNAL ASSERT FAILED. ", ##__VA_ARGS__)
#ifdef NDEBUG
#define TORCH_INTERNAL_ASSERT_DEBUG_ONLY(...)
#else
#define TORCH_INTERNAL_ASSERT_DEBUG_ONLY(...) TORCH_INTERNAL_ASSERT(__VA_ARGS__)
#endif

#define KWITNESS_CHECK_ORDER(a, op, b) \
  TORCH_CHECK((a)op(b), "Check failed: " #a " " #op " " #b " (", (a), " vs. ", (b), "). ")
#define TORCH_CHECK_EQ(a, b) KWITNESS_CHECK_ORDER(a, ==, b)
#define TORCH_CHECK_NE(a, b) KWITNESS_CHECK_ORDER(a, !=, b)
#define TORCH_CHECK_LE(a, b) KWITNESS_CHECK_ORDER(a, <=, b)
#define TORCH_CHECK_LT(a, b) KWITNESS_CHECK_ORDER(a, <, b)
#define TORCH_CHECK_GE(a, b) KWITNESS_CHECK_ORDER(a, >=, b)
#define TORCH_CHECK_GT(a, b) KWITNESS_CHECK_ORDER(a, >, b)

#define KWITNESS_STATEMENT(...) \
  do {                          \
    __VA_ARGS__;                \
  } while (false)
#define AT_ASSERT(...) KWITNESS_STATEMENT(TORCH_INTERNAL_ASSERT(__VA_ARGS__))
#define AT_ASSERTM(...) AT_ASSERT(__VA_ARGS__)
#define AT_ERROR(...) KWITNESS_STATEMENT(TORCH_CHECK(false, __VA_ARGS__))
#define C10_THROW_ERROR(Type, message) throw ::c10::Type(message)

// A warning changes no result, and would be printed for each case.
#define TORCH_WARN(...) static_cast<void>(::c10::str(__VA_ARGS__));
#define TORCH_WARN_ONCE(...) TORCH_WARN(__VA_ARGS__)
