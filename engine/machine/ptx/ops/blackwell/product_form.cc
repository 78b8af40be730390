#include "engine/machine/ptx/ops/blackwell/product_form.h"

#include <algorithm>

#include "engine/core/errors.h"

namespace kwitness::ptx {
namespace {

constexpr ProductKind kProductKinds[] = {
    {"kind::f16", 16, {"f16", "bf16"}, {"f16", "f32"}},
    {"kind::tf32", 8, {"", "", "tf32"}, {"", "f32"}},
    {"kind::f8f6f4", 32, {"e4m3", "e5m2", "", "e2m3", "e3m2", "e2m1"}, {"f16", "f32"}},
    {"kind::i8", 32, {"u8", "s8"}, {"", "", "s32"}},
    {"kind::mxf8f6f4", 32, {"e4m3", "e5m2", "", "e2m3", "e3m2", "e2m1"}},
    {"kind::mxf4", 64, {"", "e2m1"}},
    {"kind::mxf4nvf4", 64, {"", "e2m1"}},
};

const ElementFormat* FormatAt(std::span<const std::string_view> names, size_t code) {
  return code < names.size() ? ElementFormatNamed(names[code]) : nullptr;
}

// Eight lines, or for transposed bytes a chunk of sixteen.
int FewestLines(const SharedMatrix::Form& layout) {
  return layout.is_transposed && layout.element_bits <= 8 ? 16 : 8;
}

}  // namespace

const ProductKind& KindOf(const Statement& statement) {
  const ProductKind* kind = std::ranges::find_if(
      kProductKinds, [&](const ProductKind& one) { return statement.Has(one.name); });
  if (kind == std::end(kProductKinds)) ThrowNotModelled(statement);
  return *kind;
}

std::variant<ProductForm, findings::BadTensorOp> FormOf(const ProductKind& kind, int blocks,
                                                        uint32_t descriptor) {
  using enum findings::BadTensorOp;
  const auto field = [descriptor](int first, int bits) {
    return static_cast<int>(descriptor >> first & ((1U << bits) - 1));
  };
  if (field(2, 1) != 0) throw Unsupported("a sparse tcgen05.mma is not modelled");
  const bool scales = kind.has_scales();
  if (scales && field(31, 1) != 0) throw Unsupported("a tcgen05.mma of depth 96 is not modelled");
  const int all_rows = scales ? field(27, 2) << 7 : field(24, 5) << 4;
  ProductForm form = {.rows = all_rows / blocks,
                      .columns = field(17, 6) << 3,
                      .a = {FormatAt(kind.factors, field(7, 3)), {}, field(29, 2)},
                      .b = {FormatAt(kind.factors, field(10, 3)), {}, field(4, 2)},
                      .d = scales ? ElementFormatNamed("f32") : FormatAt(kind.sums, field(4, 2)),
                      .negates = field(13, 1) != field(14, 1),
                      .saturates = field(3, 1) != 0,
                      .scales_are_powers = field(23, 1) != 0};
  if (form.a.format == nullptr || form.b.format == nullptr || form.d == nullptr) return kTypes;
  for (const auto& [factor, bit] : {std::pair(&form.a, 15), std::pair(&form.b, 16)}) {
    const int bits = factor->format->bits;
    factor->layout = {.element_bits = bits,
                      .is_transposed = field(bit, 1) != 0,
                      .is_padded = bits * kind.depth < 8 * kLineBytes};
    if (factor->layout.is_transposed && bits < 8 && !factor->layout.is_padded) return kTypes;
  }
  const bool fits = (form.rows == 64 || form.rows == 128) && form.columns > 0 &&
                    form.columns <= 256 &&
                    form.columns % (blocks * FewestLines(form.b.layout)) == 0;
  if (!fits) return kShape;
  return form;
}

}  // namespace kwitness::ptx
