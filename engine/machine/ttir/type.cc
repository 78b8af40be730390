#include "engine/machine/ttir/type.h"

#include <cctype>
#include <string>

#include "engine/core/errors.h"
#include "engine/machine/ttir/scanner.h"

namespace kwitness::ttir {
namespace {

// Triton allows 2^20.
constexpr int64_t kMaxLanes = int64_t{1} << 24;

constexpr std::pair<std::string_view, DType> kElements[] = {
    {"i1", DType::kBool},         {"i8", DType::kI8},         {"i16", DType::kI16},
    {"i32", DType::kI32},         {"i64", DType::kI64},       {"f16", DType::kF16},
    {"bf16", DType::kBF16},       {"f32", DType::kF32},       {"f64", DType::kF64},
    {"f8E4M3FN", DType::kF8E4M3}, {"f8E5M2", DType::kF8E5M2},
};

Type ParseScalar(std::string_view text) {
  Scanner in(text);
  if (in.Takes("!tt.ptr<")) {
    return {
        DType::kI64, {}, in.Sees("!tt.ptr<") ? DType::kI64 : ParseScalar(in.Until(",")).element};
  }
  for (const auto& [name, type] : kElements) {
    if (name == text) return {type};
  }
  throw Unsupported("the type " + std::string(text) + " is not modelled");
}

}  // namespace

Type ParseType(std::string_view text) {
  Scanner in(text);
  if (!in.Takes("tensor<")) return ParseScalar(text);
  // What follows a comma is a layout, which only says which thread holds each lane.
  std::string_view rest = in.Until(",");
  Shape shape;
  for (int64_t lanes = 1;
       !rest.empty() && std::isdigit(static_cast<unsigned char>(rest[0])) != 0;) {
    Scanner dimension(rest);
    const int64_t size = dimension.Integer();
    if (size < 1 || size > kMaxLanes / lanes) in.Fail("a tensor of a size that Triton allows");
    lanes *= size;
    shape.push_back(size);
    dimension.Expect("x");
    rest = dimension.Until("");
  }
  return ParseScalar(rest).Shaped(std::move(shape));
}

}  // namespace kwitness::ttir
