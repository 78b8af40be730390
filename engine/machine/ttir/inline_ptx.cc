// Straight-line inline PTX, decoded into the same code as TTIR's own arithmetic.
// Branches, memory and anything that looks at other threads are not modelled.
#include <algorithm>
#include <map>

#include "engine/core/errors.h"
#include "engine/machine/memory/access.h"
#include "engine/machine/ptx/ops/arithmetic/arithmetic.h"
#include "engine/machine/ptx/syntax/body.h"
#include "engine/machine/races/races.h"
#include "engine/machine/ttir/arithmetic.h"
#include "engine/machine/ttir/decoder.h"

namespace kwitness::ttir {
namespace {

// With no branches, each name simply stands for the last value that it was given.
class InlineRegisters : public ptx::Registers {
 public:
  using Registers::Registers;

  void Write(std::string_view name, LaneValue value, Sign sign) override {
    if (!IsFloat(value.type) && value.type != DType::kBool && SizeOf(value.type) < 4) {
      value = Convert(builder(), value, DType::kI32, sign);
    }
    if (!guard.empty() && values_.contains(name)) {
      value = builder().Select(Read(guard, DType::kBool), value, Read(name, value.type));
    }
    values_[std::string(name)] = value;
  }

  std::string_view guard;  // Of the statement being decoded.

 private:
  LaneValue Held(std::string_view name) override {
    if (const auto found = values_.find(name); found != values_.end()) return found->second;
    // Assembly that is there for its effect leaves its result unset.
    if (name.starts_with('$')) return builder().Constant(DType::kI64, int64_t{0});
    throw Unsupported("the PTX operand " + std::string(name) + " is not modelled");
  }

  std::map<std::string, LaneValue, std::less<>> values_;
};

// Returns false if the statement is not one that only orders things or warms a cache.
bool DecodeOrdering(const ptx::Statement& statement, const Op& op) {
  Builder& builder = op.builder;
  if (statement.opcode == "prefetch" || statement.Has("prefetch")) return true;
  if (statement.opcode == "griddepcontrol") {
    builder.Emit({.run = [waits = statement.Has("wait"), &site = op.site](Frame& frame) {
      waits ? WaitForKernelBefore(frame.machine(), site) : LaunchDependents(frame.machine());
    }});
    return true;
  }
  constexpr std::string_view kWaits[] = {"bar", "barrier", "nanosleep"};
  if (std::ranges::count(kWaits, statement.opcode) > 0) {
    return statement.types.size() <= 1 && !statement.Has("red");
  }
  if (statement.opcode != "fence" && statement.opcode != "membar") return false;
  if (statement.thread_scope >= ops::ThreadScope::kGpu) {
    builder.Emit({.run = [](Frame& frame) { Fence(frame.machine()); }});
  }
  return true;
}

constexpr const char* kNarrowSuffixes[] = {".f16", ".bf16", ".tf32", ".e4m3", ".e5m2"};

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

  // Its registers hold mere bits, with no residues beside them.
  const auto is_narrow = [](const Type& type) { return IsNarrowFloat(type.element); };
  const std::string text = op.String("asm_string");
  const bool narrows = std::ranges::any_of(op.operands, is_narrow, &Value::type) ||
                       std::ranges::any_of(op.result_types, is_narrow) ||
                       std::ranges::any_of(kNarrowSuffixes, [&](const char* suffix) {
                         return text.find(suffix) != std::string::npos;
                       });
  const Rounder outside = op.builder.rounder;
  if (outside.is_wide() && narrows) {
    op.builder.Emit({.run = [](Frame& frame) { frame.machine().LoseWideValue(); }});
    op.builder.rounder = Rounder();
  }

  TensorLanes lanes(op.builder, calls);
  InlineRegisters registers(lanes);
  for (const Type& type : op.result_types) number += pack / per_register(type);
  for (const Value& operand : op.operands) {
    const Value bits = operand.type.pointee ? PointerToHost(op.builder, operand) : operand;
    LaneValues parts;
    for (int64_t i = 0; i < pack; ++i) {
      parts.push_back(lanes.Import(Pick(op.builder, bits, calls, {{pack}, i})));
      if (std::ssize(parts) < per_register(operand.type)) continue;
      registers.Write(next_name(), registers.Join(parts), Sign::kUnsigned);
      parts.clear();
    }
  }

  for (const ptx::Statement& statement : ptx::ParseBody(text).statements) {
    if (DecodeOrdering(statement, op)) continue;
    registers.guard = statement.guard;
    ptx::DecodeArithmetic(statement, registers);
  }

  number = 0;
  Values results;
  for (const Type& type : op.result_types) {
    std::vector<Piece> pieces;
    while (std::ssize(pieces) < pack) {
      const int64_t count = per_register(type);
      const LaneValue whole = registers.Read(
          next_name(),
          count == 1 ? type.element : ptx::IntegerOfSize(count * SizeOf(type.element)));
      for (LaneValue part : registers.Split(whole, type.element, count)) {
        pieces.push_back({lanes.Export(part), calls, {{pack}, std::ssize(pieces)}, {{1}}});
      }
    }
    const Value result = Assemble(op.builder, type.With(type.element), pieces);
    results.push_back(type.pointee ? PointerFromHost(op.builder, result, type) : result);
  }
  if (outside.is_wide()) op.builder.rounder = outside;
  return results;
}

constexpr Rule kInlinePtxRules[] = {{"tt.elementwise_inline_asm", InlineAssembly}};

}  // namespace

std::span<const Rule> InlinePtxRules() { return kInlinePtxRules; }

}  // namespace kwitness::ttir
