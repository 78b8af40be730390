// One instruction, parsed once. It points into the PTX text.
//
// Follows the PTX ISA on shared memory (5.1.7), rounding modifiers (6.5.2) and scopes (8.5).
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "engine/core/errors.h"
#include "engine/core/op_semantics.h"
#include "engine/machine/arithmetic/conversions.h"
#include "engine/machine/ptx/syntax/lexer.h"

namespace kwitness::ptx {

using ops::Class;
using ops::StateSpace;
using ops::ThreadScope;
using ops::Verb;

// A type suffix, such as ".u16" or ".f16x2".
struct Type {
  DType element = DType::kI32;
  Sign sign = Sign::kSigned;
  bool is_pair = false;
  bool is_bits = false;  // As ".b32": neither signed nor unsigned, but extended with zeros.

  int size() const { return SizeOf(element) * (is_pair ? 2 : 1); }
};

// `name` is a suffix without its dot, such as "u16".
std::optional<Type> TypeNamed(std::string_view name);

struct Operand {
  // A register, literal, variable or label; several if written as {a, b} or (a, b).
  std::vector<std::string_view> names;
  int64_t offset = 0;           // As in [a+4].
  std::string_view predicate;   // As in a|p.
  std::vector<Operand> nested;  // As the coordinates in [t, {x, y}].
  bool is_address = false;      // It is in square brackets.
};

struct RoundingModifier {
  std::string_view name;
  ops::Rounding rounding;
};

struct Statement {
  std::string_view guard;  // "p", "!p" or empty.
  std::string_view text;   // The opcode with its suffixes.
  std::string_view opcode;
  // The suffixes that are not types, each with its sub-qualifiers, as in "L2::cache_hint".
  std::vector<std::string_view> modifiers;
  std::vector<Type> types;
  std::vector<Operand> operands;

  // What some of the modifiers mean.
  std::vector<StateSpace> spaces;  // A copy names its target's, and then its source's.
  std::optional<ThreadScope> thread_scope;
  std::optional<RoundingModifier> rounding;

  // Indices into its Body's `scopes` and `line_notes`.
  size_t scope = 0;
  size_t line_note = 0;

  // Whether it has the modifier: "L2::cache_hint" and "L2" both match .L2::cache_hint.
  bool Has(std::string_view modifier) const;
  StateSpace space(size_t index = 0) const {
    return index < spaces.size() ? spaces[index] : StateSpace::kGeneric;
  }
  // These throw Unsupported if there is none.
  const Operand& operand(size_t index) const;
  std::string_view name(size_t index) const { return operand(index).names[0]; }
  const Type& type() const;  // The last type suffix.
};

// "L2" for "L2::cache_hint".
std::string_view WithoutSubQualifiers(std::string_view modifier);

// Every operand of the result has at least one name.
Statement ParseStatement(Lexer& in);

// Unlike other reasons for which a statement is unsupported, this one names the statement.
struct NotModelled : Unsupported {
  using Unsupported::Unsupported;
};

[[noreturn]] void ThrowNotModelled(const Statement& statement);

}  // namespace kwitness::ptx
