#include "engine/core/dtype.h"

namespace kwitness::inline core {
namespace {

struct Row {
  std::string_view name;
  std::string_view torch_name;
  int size;
  IntegerRange range;
};

constexpr std::array<Row, kAllDTypes.size()> kRows = {{
    {"f64", "float64", 8},
    {"f32", "float32", 4},
    {"f16", "float16", 2},
    {"bf16", "bfloat16", 2},
    {"f8e4m3", "float8_e4m3fn", 1},
    {"f8e5m2", "float8_e5m2", 1},
    {"i64", "int64", 8, {INT64_MIN, INT64_MAX}},
    {"i32", "int32", 4, {INT32_MIN, INT32_MAX}},
    {"i16", "int16", 2, {INT16_MIN, INT16_MAX}},
    {"i8", "int8", 1, {INT8_MIN, INT8_MAX}},
    {"u8", "uint8", 1, {0, UINT8_MAX}},
    {"bool", "bool", 1, {0, 1}},
    {"u16", "uint16", 2, {0, UINT16_MAX}},
    {"u32", "uint32", 4, {0, UINT32_MAX}},
    {"u64", "uint64", 8, {0, INT64_MAX}},
}};

const Row& RowOf(DType type) { return kRows.at(static_cast<size_t>(type)); }

}  // namespace

int SizeOf(DType type) { return RowOf(type).size; }
std::string_view NameOf(DType type) { return RowOf(type).name; }
std::string_view TorchNameOf(DType type) { return RowOf(type).torch_name; }
IntegerRange RangeOf(DType type) { return RowOf(type).range; }

std::optional<DType> DTypeNamed(std::string_view name) {
  for (DType type : kAllDTypes) {
    if (name == NameOf(type) || name == TorchNameOf(type)) return type;
  }
  return std::nullopt;
}

}  // namespace kwitness::inline core
