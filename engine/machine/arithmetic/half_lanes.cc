#include "engine/machine/arithmetic/half_lanes.h"

#include "engine/machine/arithmetic/lanewise.h"
#include "engine/machine/arithmetic/narrow_floats.h"

namespace kwitness {
namespace {

// A float has over twice their digits, so rounding to it first changes nothing.
float Sum(float a, float b, float /*c*/) { return a + b; }
float Difference(float a, float b, float /*c*/) { return a - b; }
float Product(float a, float b, float /*c*/) { return a * b; }

template <typename Format, float kFunction(float, float, float)>
int32_t OfOne(uint32_t a, uint32_t b, uint32_t c) {
  const float result = kFunction(Format::Unpack(a), Format::Unpack(b), Format::Unpack(c));
  return static_cast<int16_t>(Format::Pack(Format::Round(result)));
}

template <typename Format, float kFunction(float, float, float)>
uint32_t OfPair(uint32_t a, uint32_t b, uint32_t c) {
  return (OfOne<Format, kFunction>(a, b, c) & 0xffff) |
         OfOne<Format, kFunction>(a >> 16, b >> 16, c >> 16) << 16;
}

template <typename Format, float kFunction(float, float, float)>
LaneFunction Pick(bool is_pair) {
  return is_pair ? Lanewise<OfPair<Format, kFunction>> : Lanewise<OfOne<Format, kFunction>>;
}

template <typename Format>
LaneFunction Named(std::string_view name, bool is_pair) {
  if (name == "add") return Pick<Format, Sum>(is_pair);
  if (name == "sub") return Pick<Format, Difference>(is_pair);
  if (name == "mul") return Pick<Format, Product>(is_pair);
  return name == "fma" ? Pick<Format, MultiplyAddToOdd>(is_pair) : nullptr;
}

}  // namespace

LaneFunction HalfLanes(std::string_view name, DType type, bool is_pair) {
  if (type == DType::kF16) return Named<HalfFloat>(name, is_pair);
  return type == DType::kBF16 ? Named<BrainFloat>(name, is_pair) : nullptr;
}

}  // namespace kwitness
