#include "engine/machine/ptx/registers.h"

#include <cctype>
#include <cstdlib>

#include "engine/machine/ptx/lexer.h"

namespace kwitness::ptx {

using enum DType;

DType IntegerOfSize(size_t bytes) {
  RequireWellFormed(bytes <= 8);
  return bytes == 1 ? kI8 : bytes == 2 ? kI16 : bytes <= 4 ? kI32 : kI64;
}

LaneValue Registers::Read(std::string_view name, DType type) {
  if (name.starts_with('!')) return Not(builder_, Read(name.substr(1), type));
  if (IsNumber(name)) return Literal(std::string(name), type);
  return Reinterpret(Held(name), type);
}

LaneValue Registers::Reinterpret(LaneValue value, DType type, Sign sign) const {
  if (value.type == type) return value;
  if (value.type == kBool || type == kBool) return Convert(builder_, value, type, Sign::kUnsigned);
  if (SizeOf(value.type) == SizeOf(type)) return Bitcast(builder_, value, type);
  const LaneValue bits = Bitcast(builder_, value, IntegerOfSize(SizeOf(value.type)));
  const Sign extension = IsFloat(value.type) ? Sign::kUnsigned : sign;
  return Bitcast(builder_, Convert(builder_, bits, IntegerOfSize(SizeOf(type)), extension), type);
}

LaneValue Registers::Join(const LaneValues& parts) const {
  if (parts.size() == 1) return parts[0];
  const int64_t size = SizeOf(parts[0].type);
  const DType whole = IntegerOfSize(size * parts.size());
  LaneValue joined = Reinterpret(parts[0], whole);
  for (int64_t i = 1; i < std::ssize(parts); ++i) {
    const LaneValue by = builder_.Constant(whole, 8 * size * i);
    const LaneValue moved = IntegerOp(builder_, "shl", {Reinterpret(parts[i], whole), by});
    joined = IntegerOp(builder_, "or", {joined, moved});
  }
  return joined;
}

LaneValues Registers::Split(LaneValue whole, DType part, size_t count) const {
  if (count == 1) return {whole};
  const int64_t size = SizeOf(part);
  whole = Reinterpret(whole, IntegerOfSize(size * count));
  LaneValues parts = {Reinterpret(whole, part)};
  while (parts.size() < count) {
    const LaneValue by = builder_.Constant(whole.type, 8 * size * std::ssize(parts));
    parts.push_back(Reinterpret(IntegerOp(builder_, "ushr", {whole, by}), part));
  }
  return parts;
}

// 12, 0xff, 1.5, or a float's bits: 0f3F800000 and 0d3FF0000000000000.
LaneValue Registers::Literal(const std::string& text, DType type) const {
  const int prefix = text.size() > 2 && text[0] == '0' ? std::tolower(text[1]) : 0;
  if (prefix == 'f' || prefix == 'd') {
    const LaneValue value =
        Reinterpret(builder_.Constant(kI64, BitsOfNumber(text)), prefix == 'f' ? kF32 : kF64);
    return IsFloat(type) ? Convert(builder_, value, type) : Reinterpret(value, type);
  }
  if (IsFloat(type)) return builder_.Constant(type, std::strtod(text.c_str(), nullptr));
  return builder_.Constant(type, BitsOfNumber(text));
}

}  // namespace kwitness::ptx
