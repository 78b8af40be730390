// Straight-line inline PTX, decoded into the same code as TTIR's own arithmetic.
// Branches, memory and anything that looks at other threads are not modelled.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "engine/machine/ttir/arithmetic.h"

namespace kwitness::ttir {

// A type suffix, such as ".u16" or ".f16x2".
struct PtxType {
  DType element = DType::kI32;
  Sign sign = Sign::kSigned;
  bool is_pair = false;
};

struct PtxStatement {
  std::string_view guard;  // "@p", "@!p" or empty.
  std::string_view text;   // The opcode with its suffixes.
  std::string_view opcode;
  std::vector<std::string_view> modifiers;
  std::vector<PtxType> types;
  // The destination, then the sources. Each has several names if it is written as {a, b}.
  std::vector<std::vector<std::string_view>> operands;

  bool Has(std::string_view modifier) const;
};

// Leaves out declarations and scopes. Throws Unsupported.
std::vector<PtxStatement> ParsePtx(std::string_view text);

// PTX's registers hold bits, which each instruction reads as its own type.
class PtxRegisters {
 public:
  PtxRegisters(Builder& builder, Shape shape) : builder_(builder), shape_(std::move(shape)) {}

  Builder& builder() const { return builder_; }

  // A register or a literal.
  Value Read(std::string_view name, DType type) const;
  void Write(std::string_view name, const Value& value, std::string_view guard = {});

  // Values side by side in one register, the first in its low bits, and the way back.
  Value Join(const Values& parts) const;
  Values Split(std::string_view name, DType part, size_t count) const;

 private:
  Builder& builder_;
  Shape shape_;
  std::map<std::string, Value, std::less<>> values_;
};

// Throws Unsupported, naming the instruction.
void DecodePtx(const PtxStatement& statement, PtxRegisters& registers);

}  // namespace kwitness::ttir
