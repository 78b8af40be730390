#include "engine/machine/ttir/hints.h"

#include <fmt/core.h>

#include <algorithm>

namespace kwitness::ttir {
namespace {

// A hinted value, seen as integers. For pointers these count bytes, from an aligned origin.
struct Hinted {
  Hinted(const Type& type, const Shape& strides, const std::byte* lanes)
      : shape(type.shape),
        strides(strides),
        count(type.lanes()),
        unit(type.pointee ? SizeOf(*type.pointee) : 1),
        is_pointer(type.pointee.has_value()),
        is_wide_(type.element == DType::kI64),
        lanes_(lanes) {}

  int64_t operator[](int64_t lane) const {
    return is_wide_ ? reinterpret_cast<const int64_t*>(lanes_)[lane]
                    : reinterpret_cast<const int32_t*>(lanes_)[lane];
  }

  // Triton's shapes are powers of two.
  int64_t Coordinate(int64_t lane, size_t axis) const {
    return lane >> std::countr_zero<uint64_t>(strides[axis]) & (shape[axis] - 1);
  }

  bool Follows(int64_t lane, size_t axis, int64_t step) const {
    return static_cast<uint64_t>((*this)[lane]) - (*this)[lane - strides[axis]] ==
           static_cast<uint64_t>(step);
  }

  const Shape& shape;
  const Shape& strides;
  int64_t count;
  int64_t unit;
  bool is_pointer;

 private:
  bool is_wide_;
  const std::byte* lanes_;
};

// Each returns what is wrong, or nothing.
using Check = std::string (*)(const Hinted& value, const Shape& sizes);

std::string CheckMultiples(const Hinted& value, const Shape& sizes) {
  // The compiler uses only the power of two in it.
  int64_t multiple = 1;
  for (int64_t size : sizes) multiple = std::max(multiple, size & -size);
  for (int64_t lane = 0; lane < value.count; ++lane) {
    bool starts_group = (value[lane] & (multiple - 1)) != 0;
    for (size_t axis = value.shape.size(); starts_group && axis-- > 0;) {
      const int64_t size = sizes[std::min(axis, sizes.size() - 1)];
      starts_group = value.Coordinate(lane, axis) == 0 ||
                     (size >= multiple && !value.Follows(lane, axis, value.unit));
    }
    if (!starts_group) continue;
    if (value.is_pointer) return fmt::format("an address is not a multiple of {}", multiple);
    return fmt::format("{} is not a multiple of {}", value[lane], multiple);
  }
  return {};
}

std::string CheckGroups(const Hinted& value, const Shape& sizes, int64_t step,
                        std::string_view promise) {
  for (size_t axis = 0; axis < value.shape.size(); ++axis) {
    const int64_t size = sizes[std::min(axis, sizes.size() - 1)];
    const int64_t group = size & -size;
    for (int64_t lane = 0; group > 1 && lane < value.count; ++lane) {
      const int64_t at = value.Coordinate(lane, axis);
      if ((at & (group - 1)) == 0 || value.Follows(lane, axis, step)) continue;
      return fmt::format("lanes {} and {} are in one group of {}, and are not {}", at - 1, at,
                         group, promise);
    }
  }
  return {};
}

std::string CheckContiguous(const Hinted& value, const Shape& sizes) {
  return CheckGroups(value, sizes, value.unit, "consecutive");
}

std::string CheckConstant(const Hinted& value, const Shape& sizes) {
  return CheckGroups(value, sizes, 0, "equal");
}

struct Hint {
  std::string_view attribute;
  std::string_view function;
  Check check;
};

constexpr Hint kHints[] = {
    {"tt.divisibility", "multiple_of", CheckMultiples},
    {"tt.contiguity", "max_contiguous", CheckContiguous},
    {"tt.constancy", "max_constancy", CheckConstant},
};

}  // namespace

void CheckHints(const Op& op, const Value& result) {
  if (IsFloat(result.type.element) || result.type.element == DType::kBool) return;
  for (const Hint& hint : kHints) {
    if (!op.syntax.Find(hint.attribute)) continue;
    const Shape sizes = op.Integers(hint.attribute);
    RequireWellFormed(!sizes.empty() && std::ranges::min(sizes) >= 0 &&
                      std::has_single_bit<uint64_t>(result.type.lanes()));
    const auto run = [&hint, &site = op.site, result, sizes,
                      strides = RowMajorStrides(result.type.shape)](Frame& frame) {
      Machine& machine = frame.machine();
      if (frame.Taints(result.lanes) != nullptr || machine.HasWarned(Kind::kFalseHint, site))
        return;
      const std::string fault =
          hint.check({result.type, strides, frame.Lanes(result.lanes)}, sizes);
      if (fault.empty()) return;
      machine.Warn({.kind = Kind::kFalseHint,
                    .message = fmt::format("a {} hint is false in {}: {}", hint.function,
                                           machine.ProgramName(), fault),
                    .marks = {{site.where, "the hint is about this value"}},
                    .fix = "drop the hint, or exclude such inputs in the contract"});
    };
    op.builder.Emit({.run = run, .reads = {result.lanes}, .work = result.type.lanes()});
  }
}

}  // namespace kwitness::ttir
