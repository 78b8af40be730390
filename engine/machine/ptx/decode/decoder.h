// Turns statements into instructions. Each family of opcodes has a table of rules.
#pragma once

#include <map>
#include <set>
#include <span>

#include "engine/machine/ptx/decode/assembler.h"
#include "engine/machine/ptx/decode/contraction.h"
#include "engine/machine/ptx/decode/registers.h"
#include "engine/machine/ptx/flow/flow.h"
#include "engine/machine/ptx/memory/variables.h"
#include "engine/machine/ptx/ops/collective.h"
#include "engine/machine/ptx/ops/shared_load.h"

namespace kwitness::ptx {

class LoadedRegisters;
class ProductRegisters;
class StatementTracer;

class Decoder : public Registers {
 public:
  Decoder(Assembler& assembler, Code& code, const Flow& flow, const Variables& variables,
          Coverage& coverage);

  // What cannot be decoded becomes an instruction that throws Unsupported if it ever runs.
  void DecodeLine(Line line, const BasicBlock& block);
  void DecodeEnd(size_t block);

  // The rest is for rules, and is about the statement being decoded.

  const Line& line() const { return line_; }
  const Statement& statement() const { return *line_.statement; }
  const Flow& flow() const { return flow_; }
  const BasicBlock& block() const { return *block_; }
  const Code& code() const { return code_; }
  bool in_loop() const { return block_->in_loop; }
  Site& site();
  AccessRole role() const;  // Of a load or an atomic.

  LaneValue Source(size_t operand, DType type) { return Read(statement().name(operand), type); }
  // The name `_` discards the value.
  void Write(std::string_view name, LaneValue value, Sign sign = Sign::kUnsigned) override;
  // A register of 128 bits is held as two of 64, the low one first.
  LaneValues HalvesOf(std::string_view name);
  // For a name in any earlier statement. Empty if none has used it.
  std::optional<LaneValue> ValueOf(const Symbol& symbol) const {
    const auto known = values_.find(symbol);
    return known == values_.end() ? std::nullopt : std::optional(known->second);
  }
  // Which of the kernel's parameters the name stands for, if any.
  std::optional<size_t> KernelParameter(std::string_view name) const;

  void Add(Instruction instruction) { out.Add(std::move(instruction)); }
  // `reads` and `writes` are those of `collective.finish`.
  void Add(Collective collective, LaneValues reads, LaneValues writes);

  // Throws Unsupported unless every modifier is one of these, sub-qualifiers aside.
  void AllowOnly(std::initializer_list<std::string_view> modifiers) const;

  Assembler& out;
  bool watches_wraps = false;
  bool skips_trips = false;
  ProductRegisters* product_registers = nullptr;  // Null unless the kernel has a wgmma.
  LoadedRegisters* loaded_registers = nullptr;
  StatementTracer* tracer = nullptr;
  // Shared loads that a later one can still be merged into, by their address register.
  std::map<uint32_t, std::shared_ptr<SharedLoads>> open_loads;
  // What to decode just before a later statement of this block.
  std::multimap<const Statement*, std::function<void()>> postponed;

 private:
  LaneValue Held(std::string_view name) override;
  LaneValue Define(const Symbol& symbol);
  LaneValue AddShared(VariableShape variable);
  void DecodeStatement();
  void Attempt(Line line, const std::function<void()>& decode);

  Code& code_;
  const Flow& flow_;
  const Variables& variables_;
  Coverage& coverage_;
  std::map<const Statement*, AccessRole> load_roles_;
  Contractions contractions_{flow_, code_.rounder};
  std::map<Symbol, LaneValue> values_;
  std::map<Symbol, LaneValues> halves_;
  std::map<std::pair<SourceLocation, std::string_view>, int> sites_so_far_;

  Line line_;
  const BasicBlock* block_ = nullptr;
  Site* site_ = nullptr;
};

// An instruction that does more than compute each thread's result from its own operands. Those that
// only do that are Formulas, in arithmetic/computation.h.
struct Rule {
  // Whether the instruction waits for other threads, or does what they could see.
  enum Reach : bool { kOwnThread, kOtherThreads };

  std::string_view opcode;  // Perhaps with its first suffix, as in "wmma.load".
  void (*decode)(Decoder&);
  ops::Traits traits;
  Reach reach = kOwnThread;
};

// Null for arithmetic, and for what is not modelled.
const Rule* FindRule(const Statement& statement);
// From its rule or its formula.
ops::Traits TraitsOf(const Statement& statement);

inline void Ignore(Decoder& /*decoder*/) {}

std::span<const Rule> AsyncCopyRules();
std::span<const Rule> AtomicRules();
std::span<const Rule> BarrierRules();
std::span<const Rule> BlackwellRules();
std::span<const Rule> CallRules();
std::span<const Rule> HopperRules();
std::span<const Rule> MatrixRules();
std::span<const Rule> MemoryRules();
std::span<const Rule> WarpRules();
// For ld, st and mov with .b128. Null for any other statement.
const Rule* FindQuadWordRule(const Statement& statement);

VariableShape ShapeOfShared(const Declaration& variable);
// Fills in Code::shared, if the kernel needs real addresses.
void LayOutSharedMemory(const Flow& flow, Code& code);

// The jump that ends a basic block.
void DecodeJump(Decoder& decoder, size_t block);
// Offers the operands of a comparison or a remainder to the search.
void ObserveOperands(Decoder& decoder);
// %tid.x and the like.
std::optional<LaneValue> SpecialRegister(Assembler& assembler, std::string_view name);

// The flow, the variables and the coverage must outlive the code. Throws TooCostly.
Code Decode(const Flow& flow, const Variables& variables, Coverage& coverage,
            const CaseSettings& settings);

// As DecodeArithmetic, but the result has the taints that the rules give it.
void DecodeWatchedArithmetic(Decoder& decoder);
// At the end of each trip of the loop that the block `latch` closes.
void DecodeTripSkip(Decoder& decoder, size_t latch);

}  // namespace kwitness::ptx
