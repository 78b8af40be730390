#include "engine/machine/ttir/inline_ptx.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "engine/core/errors.h"
#include "engine/machine/ttir/decoder.h"
#include "engine/machine/ttir/scanner.h"

namespace kwitness::ttir {
namespace {

using enum DType;
using enum Sign;

constexpr std::pair<std::string_view, PtxType> kTypes[] = {
    {"pred", {kBool}},
    {"s8", {kI8}},
    {"s16", {kI16}},
    {"s32", {kI32}},
    {"s64", {kI64}},
    {"u8", {kI8, kUnsigned}},
    {"u16", {kI16, kUnsigned}},
    {"u32", {kI32, kUnsigned}},
    {"u64", {kI64, kUnsigned}},
    {"b8", {kI8, kUnsigned}},
    {"b16", {kI16, kUnsigned}},
    {"b32", {kI32, kUnsigned}},
    {"b64", {kI64, kUnsigned}},
    {"f16", {kF16}},
    {"bf16", {kBF16}},
    {"f32", {kF32}},
    {"f64", {kF64}},
    {"f16x2", {kF16, kSigned, true}},
    {"bf16x2", {kBF16, kSigned, true}},
    {"e4m3x2", {kF8E4M3, kSigned, true}},
    {"e5m2x2", {kF8E5M2, kSigned, true}},
};

DType IntegerOfSize(size_t bytes) {
  RequireWellFormed(bytes <= 8);
  return bytes == 1 ? kI8 : bytes == 2 ? kI16 : bytes <= 4 ? kI32 : kI64;
}

// The low bits of a value as another type, or all of them with zeros above.
Value Reinterpret(Builder& builder, const Value& value, DType type) {
  if (value.type.element == type && !value.type.pointee) return value;
  if (value.type.element == kBool || type == kBool) return Convert(builder, value, type, kUnsigned);
  const Value bits =
      Bitcast(builder, value, value.type.With(IntegerOfSize(SizeOf(value.type.element))));
  return Bitcast(builder, Convert(builder, bits, IntegerOfSize(SizeOf(type)), kUnsigned),
                 value.type.With(type));
}

// 12, 0xff, 1.5, or a float's bits: 0f3F800000 and 0d3FF0000000000000.
Value Literal(Builder& builder, const std::string& text, const Type& type) {
  const int prefix = text.size() > 2 && text[0] == '0' ? std::tolower(text[1]) : 0;
  if (prefix == 'f' || prefix == 'd') {
    const auto bits = static_cast<int64_t>(std::strtoull(&text[2], nullptr, 16));
    const Value value = Reinterpret(builder, Constant(builder, type.With(kI64), {bits}),
                                    prefix == 'f' ? kF32 : kF64);
    return IsFloat(type.element) ? Convert(builder, value, type.element)
                                 : Reinterpret(builder, value, type.element);
  }
  if (IsFloat(type.element)) return Constant(builder, type, {std::strtod(text.c_str(), nullptr)});
  return Constant(builder, type, {static_cast<int64_t>(std::strtoull(text.c_str(), nullptr, 0))});
}

PtxStatement ParseStatement(Scanner& in) {
  PtxStatement statement;
  if (in.Sees("@")) statement.guard = in.Word();
  statement.text = in.Word();
  for (std::string_view rest = statement.text; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find('.'));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    const auto* type = std::ranges::find(kTypes, part, [](const auto& row) { return row.first; });
    if (statement.opcode.empty()) {
      statement.opcode = part;
    } else if (type != std::end(kTypes)) {
      statement.types.push_back(type->second);
    } else {
      statement.modifiers.push_back(part);
    }
  }
  in.List(";", [&] {
    std::vector<std::string_view>& names = statement.operands.emplace_back();
    const auto name = [&] { names.push_back(in.Sees("[") ? in.Until(",;") : in.Word()); };
    in.Takes("{") ? in.List("}", name) : name();
    RequireWellFormed(!names.empty());
  });
  return statement;
}

// Triton hands the assembly `pack` lanes of each tensor at a time, narrow ones sharing a register.
// Results are numbered first: $0, $1 and so on.
Values InlineAssembly(const Op& op) {
  const int64_t pack = op.Integer("packed_element");
  RequireWellFormed(pack > 0 && op.type().lanes() % pack == 0);
  const Shape calls = {op.type().lanes() / pack};
  const auto per_register = [&](const Type& type) {
    return std::clamp<int64_t>(4 / SizeOf(type.element), 1, pack);
  };
  int64_t number = 0;
  const auto next_name = [&] { return "$" + std::to_string(number++); };

  PtxRegisters registers(op.builder, calls);
  for (const Type& type : op.result_types) number += pack / per_register(type);
  for (const Value& operand : op.operands) {
    Values parts;
    for (int64_t i = 0; i < pack; ++i) {
      parts.push_back(Pick(op.builder, operand, calls, {{pack}, i}));
      if (std::ssize(parts) < per_register(operand.type)) continue;
      registers.Write(next_name(), registers.Join(parts));
      parts.clear();
    }
  }

  const std::string text = op.String("asm_string");
  for (const PtxStatement& statement : ParsePtx(text)) DecodePtx(statement, registers);

  number = 0;
  Values results;
  for (const Type& type : op.result_types) {
    std::vector<Piece> pieces;
    while (std::ssize(pieces) < pack) {
      for (const Value& part : registers.Split(next_name(), type.element, per_register(type))) {
        pieces.push_back({part, calls, {{pack}, std::ssize(pieces)}, {{1}}});
      }
    }
    const Value result = Assemble(op.builder, type.With(type.element), pieces);
    results.push_back(type.pointee ? PointerFromHost(op.builder, result, type) : result);
  }
  return results;
}

constexpr Rule kRules[] = {{"tt.elementwise_inline_asm", InlineAssembly}};

}  // namespace

bool PtxStatement::Has(std::string_view modifier) const {
  return std::ranges::count(modifiers, modifier) > 0;
}

std::vector<PtxStatement> ParsePtx(std::string_view text) {
  std::vector<PtxStatement> statements;
  for (Scanner in(text); !in.AtEnd();) {
    if (in.Takes("{") || in.Takes("}") || in.Takes(";")) continue;
    if (in.Takes(".reg")) {
      in.Until(";");
    } else {
      statements.push_back(ParseStatement(in));
    }
  }
  return statements;
}

Value PtxRegisters::Read(std::string_view name, DType type) const {
  if (name.starts_with('!')) return Not(builder_, Read(name.substr(1), type));
  if (const auto found = values_.find(name); found != values_.end()) {
    return Reinterpret(builder_, found->second, type);
  }
  if (name.find_first_of("0123456789-.") == 0) {
    return Literal(builder_, std::string(name), {type, shape_});
  }
  // Assembly that is there for its effect leaves its result unset.
  if (name.starts_with('$')) return Constant(builder_, {type, shape_}, {int64_t{0}});
  throw Unsupported("the PTX operand " + std::string(name) + " is not modelled");
}

void PtxRegisters::Write(std::string_view name, const Value& value, std::string_view guard) {
  const bool keeps_old = !guard.empty() && values_.contains(name);
  values_[std::string(name)] = keeps_old ? Select(builder_, Read(guard.substr(1), kBool), value,
                                                  Read(name, value.type.element))
                                         : value;
}

Value PtxRegisters::Join(const Values& parts) const {
  if (parts.size() == 1) return parts[0];
  const int64_t size = SizeOf(parts[0].type.element);
  const Type whole = {IntegerOfSize(size * parts.size()), shape_};
  Value joined = Reinterpret(builder_, parts[0], whole.element);
  for (int64_t i = 1; i < std::ssize(parts); ++i) {
    const Value part = Reinterpret(builder_, parts[i], whole.element);
    const Value moved =
        IntegerOp(builder_, "shl", {part, Constant(builder_, whole, {8 * size * i})});
    joined = IntegerOp(builder_, "or", {joined, moved});
  }
  return joined;
}

Values PtxRegisters::Split(std::string_view name, DType part, size_t count) const {
  if (count == 1) return {Read(name, part)};
  const int64_t size = SizeOf(part);
  const Value whole = Read(name, IntegerOfSize(size * count));
  Values parts;
  for (int64_t i = 0; parts.size() < count; ++i) {
    const Value by = Constant(builder_, whole.type, {8 * size * i});
    parts.push_back(Reinterpret(builder_, IntegerOp(builder_, "ushr", {whole, by}), part));
  }
  return parts;
}

std::span<const Rule> InlinePtxRules() { return kRules; }

}  // namespace kwitness::ttir
