// One instruction, as it is written. It points into the PTX text.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "engine/machine/arithmetic/conversions.h"
#include "engine/machine/ptx/lexer.h"

namespace kwitness::ptx {

// A type suffix, such as ".u16" or ".f16x2".
struct Type {
  DType element = DType::kI32;
  Sign sign = Sign::kSigned;
  bool is_pair = false;

  int size() const { return SizeOf(element) * (is_pair ? 2 : 1); }
};

// Without its dot.
std::optional<Type> TypeNamed(std::string_view name);

struct Operand {
  // A register, literal, variable or label; several if written as {a, b} or (a, b).
  std::vector<std::string_view> names;
  int64_t offset = 0;          // As in [a+4].
  std::string_view predicate;  // As in a|p.
};

struct Statement {
  std::string_view guard;  // "p", "!p" or empty.
  std::string_view text;   // The opcode with its suffixes.
  std::string_view opcode;
  std::vector<std::string_view> modifiers;  // The suffixes that are not types.
  std::vector<Type> types;
  std::vector<Operand> operands;

  // In its Body.
  size_t scope = 0;
  size_t line_note = 0;

  bool Has(std::string_view modifier) const;
  // These throw Unsupported if there is none.
  const Operand& operand(size_t index) const;
  std::string_view name(size_t index) const { return operand(index).names[0]; }
  const Type& type() const;  // The last.
};

// Every operand that it gives has a name.
Statement ParseStatement(Lexer& in);

[[noreturn]] void ThrowNotModelled(const Statement& statement);

}  // namespace kwitness::ptx
