// Turns a recipe into numbers. Each element comes from a hash of the seed and its coordinates, so
// cropping a tensor leaves the other elements as they were.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>

#include "engine/contract/admit/domain.h"
#include "engine/core/float_format.h"
#include "engine/core/hash.h"
#include "engine/core/tensor.h"
#include "engine/core/vectorize.h"
#include "generators/parts.h"

namespace kwitness::inline generators {
namespace {

using Pattern = Recipe::Pattern;
using enum Recipe::Pattern;

// Elements are made and stored this many at a time, which is much faster than Tensor::Set.
constexpr int64_t kStretchLength = 256;

template <typename Element>
void Store(auto values, Tensor& tensor, int64_t at, auto convert) {
  std::byte* __restrict to = tensor.bytes.data() + at * sizeof(Element);
  for (size_t i = 0; i < values.size(); ++i) {
    const auto element = static_cast<Element>(convert(values[i]));
    std::memcpy(to + i * sizeof element, &element, sizeof element);
  }
}

// The values fit the tensor's integer type.
void StoreIntegers(std::span<const int64_t> values, Tensor& tensor, int64_t at) {
  const auto same = [](int64_t value) { return value; };
  switch (SizeOf(tensor.type)) {
    case 1:
      return Store<uint8_t>(values, tensor, at, same);
    case 2:
      return Store<uint16_t>(values, tensor, at, same);
    case 4:
      return Store<uint32_t>(values, tensor, at, same);
    default:
      return Store<uint64_t>(values, tensor, at, same);
  }
}

// For a finite value in range. The bits are its distance from the smallest normal number, read off
// a float; a subnormal is first lifted by that number, into a binade with the same spacing.
uint32_t EncodeNarrow(double value, const FloatFormat& format) {
  const double magnitude = RoundMantissa(std::fabs(value), format);
  const double lifted = magnitude < format.min_normal ? magnitude + format.min_normal : magnitude;
  const auto bits = [](double x) { return std::bit_cast<uint32_t>(static_cast<float>(x)); };
  const uint32_t field = (bits(lifted) - bits(format.min_normal)) >> (23 - format.mantissa_bits);
  const uint32_t normal = magnitude < format.min_normal ? 0 : 1U << format.mantissa_bits;
  return (field + normal) | uint32_t{std::signbit(value)}
                                << (format.exponent_bits + format.mantissa_bits);
}

// Each value becomes the nearest one in the domain's range. None is NaN.
[[gnu::flatten]] KWITNESS_VECTORIZED void StoreClamped(std::span<const double> values,
                                                       const Domain& domain, Tensor& tensor,
                                                       int64_t at) {
  const double low = AsDouble(domain.low);
  const double high = AsDouble(domain.high);
  const auto clamp = [=](double value) { return std::min(std::max(value, low), high); };
  if (domain.type == DType::kF64) return Store<double>(values, tensor, at, clamp);
  if (domain.type == DType::kF32) return Store<float>(values, tensor, at, clamp);
  if (IsFloat(domain.type)) {
    const auto encode = [=, format = FormatOf(domain.type)](double value) {
      return EncodeNarrow(clamp(value), format);
    };
    return SizeOf(domain.type) == 2 ? Store<uint16_t>(values, tensor, at, encode)
                                    : Store<uint8_t>(values, tensor, at, encode);
  }
  const int64_t first = std::get<int64_t>(domain.low);
  const int64_t last = std::get<int64_t>(domain.high);
  std::array<int64_t, kStretchLength> integers;
  for (size_t i = 0; i < values.size(); ++i) {
    // The largest double that converts to an i64.
    const double rounded =
        std::min(clamp(values[i] + std::copysign(0.5, values[i])), 0x1p63 - 1024);
    integers[i] = std::clamp(static_cast<int64_t>(rounded), first, last);
  }
  StoreIntegers(std::span(integers).first(values.size()), tensor, at);
}

// Each of these turns the bits of a hash into a random number.
double Unit(uint64_t bits) { return static_cast<int64_t>(bits >> 11) * 0x1p-53; }
double Signed(uint64_t bits) { return 2 * Unit(bits) - 1; }
double SignOf(uint64_t bits) { return 1 - 2.0 * static_cast<int>(bits & 1); }
double Halvings(uint64_t count) { return std::bit_cast<double>((1023 - count) << 52); }

// The sum of four uniform numbers: close to normal, cheap, and never beyond kNormalReach.
constexpr double kNormalReach = 3.47;
double Normal(uint64_t bits) {
  const auto sum = static_cast<int32_t>((bits & 0xffff) + (bits >> 16 & 0xffff) +
                                        (bits >> 32 & 0xffff) + (bits >> 48));
  return (sum - 0x1fffe) * (1.7320508075688772 / 0x10000);
}

constexpr double kFloatThresholds[] = {
    0,        1,        0.5,
    1.5,      2.5,  // Ties when rounding to integers.
    127,      127.5,    128,
    255.5,    256,      448,
    464,  // The ends of i8, u8 and f8e4m3.
    2048,     32768,    57344,
    65504,    65520,    0x1p24,          // Where f16 and f32 stop counting, and f16 ends.
    0x1p31,   0x1p64,   0x1.fffffep127,  // The end of i32; squares overflow f32; f32 ends.
    11.09,    17,       20,
    44.4,     88.7,     89,
    104,      710,  // Where exp overflows, underflows or swamps 1.
    0x1p-9,   0x1p-14,  0x1p-24,
    0x1p-25,  // The subnormals of f8 and f16.
    0x1p-63,  0x1p-75,  0x1p-126,
    0x1p-133, 0x1p-149,  // Squares, then values, underflow f32.
};

// A stretch of one row. Hashes are made a stretch at a time, which keeps them in the cache.
struct Stretch {
  uint64_t row_hash;
  int64_t column;    // The first element's last coordinate.
  int64_t position;  // And its row-major position.
  int64_t row_length;
  int64_t step;  // 0 if the row is flat.

  uint64_t Hash(size_t i) const { return Mix(row_hash + Column(i)); }
  int64_t Column(size_t i) const { return column + step * static_cast<int64_t>(i); }
};

class Filler {
 public:
  Filler(const Recipe& recipe, const Domain& domain)
      : recipe_(recipe), domain_(domain), low_(AsDouble(domain.low)), high_(AsDouble(domain.high)) {
    FitToRange();
  }

  void Fill(const Stretch& stretch, std::span<double> values, Tensor& tensor, int64_t at) const {
    if (!IsFloat(domain_.type) && (recipe_.pattern == kWholeRange || recipe_.pattern == kEnds)) {
      FillExactIntegers(stretch, values.size(), tensor, at);
    } else {
      FillPattern(stretch, values);
      VaryRow(stretch, values);
      StoreClamped(values, domain_, tensor, at);
    }
    if (recipe_.extra_share == 0 || domain_.extras.empty()) return;
    for (size_t i = 0; i < values.size(); ++i) {
      const uint64_t bits = Mix(stretch.Hash(i));
      if ((bits & 0xff) >= recipe_.extra_share) continue;
      tensor.Set(at + i, domain_.extras[(bits >> 8) % domain_.extras.size()]);
    }
  }

 private:
  // Moves and narrows the pattern until it lies in the range, so that clamping seldom has to.
  void FitToRange() {
    const Pattern pattern = recipe_.pattern;
    center_ = std::clamp(recipe_.center, low_, high_);
    scale_ = recipe_.scale;
    if (pattern == kConstant || pattern == kCounting || pattern == kRamp) return;
    const bool normal = pattern == kNormal || pattern == kOneSided || pattern == kCancelling;
    const double reach = normal ? kNormalReach : 1;
    // These stay close to their centre, and Mirrored keeps them on the side that has room.
    if (pattern == kOneSided || pattern == kSparse || pattern == kSpikes ||
        pattern == kMixedScales) {
      const double room = std::max(high_ - center_, center_ - low_);
      const double own_side = scale_ < 0 ? center_ - low_ : high_ - center_;
      if (pattern == kOneSided && own_side == 0) scale_ = -scale_;
      const double limit = (pattern == kOneSided && own_side > 0 ? own_side : room) / reach;
      scale_ = std::clamp(scale_, -limit, limit);
      return;
    }
    const double half_width = std::min(std::fabs(scale_) * reach, high_ / 2 - low_ / 2);
    scale_ = half_width / reach;
    center_ = std::max(std::min(center_, high_ - half_width), low_ + half_width);
  }

  // center + offset, or its mirror image if only that is in range.
  double Mirrored(double center, double offset) const {
    const double value = center + offset;
    return value < low_ || value > high_ ? center - offset : value;
  }

  double Threshold(uint64_t bits) const {
    if (!IsFloat(domain_.type)) {
      const int widest = std::bit_width(static_cast<uint64_t>(std::max({high_, -low_, 1.0})));
      const double power = 1 / Halvings((bits >> 32) % widest);
      return Mirrored(0, SignOf(bits) * (power + static_cast<int>((bits >> 8 & 0xff) % 3) - 1));
    }
    const double threshold = kFloatThresholds[(bits >> 32) % std::size(kFloatThresholds)];
    const double nudge = (bits & 2) != 0 ? 0 : SignOf(bits >> 2) * Halvings(7 + (bits >> 8 & 15));
    const double value = Mirrored(0, SignOf(bits) * threshold * (1 + nudge));
    return value < low_ || value > high_ ? Anywhere(Mix(bits)) : value;
  }

  double Along(double share) const { return low_ * (1 - share) + high_ * share; }
  double Anywhere(uint64_t bits) const { return Along(Unit(bits)); }

  void FillPattern(const Stretch& s, std::span<double> values) const {
    const double center = center_;
    const double scale = scale_;
    const auto each = [&](auto value) {
      for (size_t i = 0; i < values.size(); ++i) values[i] = value(i);
    };
    const auto hashed = [&](auto value) { each([&](size_t i) { return value(s.Hash(i)); }); };
    switch (recipe_.pattern) {
      case kConstant:
        return each([&](size_t) { return center; });
      case kCounting:
        return each([&](size_t i) { return Ramp(s.position + s.Column(i) - s.column); });
      case kRamp:
        return each([&](size_t i) { return Ramp(s.Column(i)); });
      case kWhole:
        return hashed(
            [&](uint64_t h) { return std::floor(center + (scale + 0.5) * Signed(h) + 0.5); });
      case kNormal:
        return hashed([&](uint64_t h) { return center + scale * Normal(h); });
      case kUniform:
        return hashed([&](uint64_t h) { return center + scale * Signed(h); });
      case kOneSided:
        return hashed([&](uint64_t h) { return center + scale * std::fabs(Normal(h)); });
      case kTies:
        return hashed(
            [&](uint64_t h) { return center + scale * Signed(Mix(recipe_.seed + h % 3)); });
      case kSparse:
        return hashed(
            [&](uint64_t h) { return h % 8 == 0 ? Mirrored(center, scale * Signed(h)) : center; });
      case kSpikes:
        return hashed([&](uint64_t h) {
          // One in 8, 64 or 512, so that both short and long rows can have a lone spike.
          const bool spike = (h >> 1 & ((8 << 3 * (recipe_.seed % 3)) - 1)) == 0;
          return Mirrored(center, scale * (spike ? SignOf(h) : Signed(h) * 0x1p-10));
        });
      case kCancelling:
        return each([&](size_t i) {
          const double pair = Normal(Mix(s.row_hash + s.Column(i) / 2)) * SignOf(s.Column(i));
          return center + scale * (pair + Signed(s.Hash(i) << 8) * 0x1p-12);
        });
      case kMixedScales:
        return hashed([&](uint64_t h) {
          return Mirrored(center, scale * Signed(h) * Halvings((h & 0x7ff) % 25));
        });
      case kWholeRange:
        return hashed([&](uint64_t h) { return Anywhere(h); });
      case kEvenSteps:
        return each([&](size_t i) {
          const double along = s.position % s.row_length + s.Column(i) - s.column;
          return Along(along / std::max<int64_t>(s.row_length - 1, 1));
        });
      case kEnds:
        return hashed([&](uint64_t h) { return (h & 1) != 0 ? low_ : high_; });
      case kThresholds:
        return hashed([&](uint64_t h) { return Threshold(h); });
    }
  }

  // Starts again at the other end of the range, as indices that wrap round do.
  double Ramp(int64_t steps) const {
    const double value = center_ + scale_ * static_cast<double>(steps);
    const double width = high_ - low_ + (IsFloat(domain_.type) ? 0 : 1);
    if ((value >= low_ && value <= high_) || width == 0 || std::isinf(width)) return value;
    return value - width * std::floor((value - low_) / width);
  }

  void VaryRow(const Stretch& stretch, std::span<double> values) const {
    using enum Recipe::Rows;
    if (recipe_.rows == kAlike) return;
    const uint64_t bits = Mix(~stretch.row_hash);
    const bool chosen = bits % 3 == 0;
    double factor = 1;
    double shift = 0;
    if (recipe_.rows == kScaled) factor = Halvings(bits % 16);
    if (recipe_.rows == kShifted) shift = 8 * scale_ * Signed(bits);
    if (recipe_.rows >= kSomeZero && chosen) factor = 0;
    if (recipe_.rows == kSomeConstant && chosen) shift = center_ + scale_ * Signed(bits);
    for (double& value : values) value = factor == 0 ? shift : value * factor + shift;
  }

  // A double cannot hold every i64.
  void FillExactIntegers(const Stretch& stretch, size_t count, Tensor& tensor, int64_t at) const {
    const auto low = static_cast<uint64_t>(std::get<int64_t>(domain_.low));
    const uint64_t span = domain_.Span();
    std::array<int64_t, kStretchLength> values;
    for (size_t i = 0; i < count; ++i) {
      const uint64_t bits = stretch.Hash(i);
      const uint64_t inward = std::min<uint64_t>(bits % 8 < 2 ? 1 : 0, span);
      // Scaling, unlike a remainder, keeps an index in its place as its range shrinks.
      const uint64_t above = recipe_.pattern == kEnds
                                 ? ((bits & 1) != 0 ? inward : span - inward)
                                 : (static_cast<unsigned __int128>(span) + 1) * bits >> 64;
      values[i] = static_cast<int64_t>(low + above);
    }
    StoreIntegers(std::span(values).first(count), tensor, at);
  }

  const Recipe& recipe_;
  const Domain& domain_;
  double low_;
  double high_;
  double center_ = 0;
  double scale_ = 0;
};

}  // namespace

Tensor FillTensor(const Recipe& recipe, const Domain& domain, const Shape& shape,
                  const Shape& origin) {
  Tensor tensor = Tensor::Zeros(domain.type, shape);
  const Filler filler(recipe, domain);
  const size_t last = std::max<size_t>(shape.size(), 1) - 1;
  const int64_t length = shape.empty() ? 1 : shape[last];
  const auto coordinate = [&](size_t axis, int64_t index) {
    if ((recipe.flat_axes >> axis & 1) != 0) return int64_t{0};
    return index + (origin.empty() ? 0 : origin[axis]);
  };
  std::array<double, kStretchLength> buffer;
  std::array<int64_t, kMaxRank> row = {};
  for (int64_t start = 0, size = ElementCount(shape); start < size; start += length) {
    uint64_t row_hash = Mix(recipe.seed);
    for (size_t axis = 0; axis < last; ++axis)
      row_hash = Mix(row_hash + coordinate(axis, row[axis]));
    for (int64_t done = 0; done < length; done += kStretchLength) {
      const Stretch stretch{row_hash, coordinate(last, done), start + done, length,
                            coordinate(last, 1) - coordinate(last, 0)};
      const size_t count = std::min<int64_t>(kStretchLength, length - done);
      filler.Fill(stretch, std::span(buffer).first(count), tensor, start + done);
    }
    for (size_t axis = last; axis-- > 0 && ++row[axis] == shape[axis];) row[axis] = 0;
  }
  return tensor;
}

}  // namespace kwitness::inline generators
