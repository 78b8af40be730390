#include "engine/machine/ptx/decode/contraction.h"

#include <algorithm>
#include <utility>

#include "engine/machine/ptx/decode/decoder.h"
#include "engine/machine/ptx/ops/arithmetic/arithmetic.h"

namespace kwitness::ptx {
namespace {

// Whether it has a result and so many sources, each one plain name.
bool HasSources(const Statement& statement, size_t count) {
  return statement.types.size() == 1 && statement.operands.size() == count + 1 &&
         std::ranges::all_of(statement.operands, [](const Operand& operand) {
           return operand.names.size() == 1 && operand.offset == 0;
         });
}

bool MayContract(const Statement& statement) {
  return HasSources(statement, 2) && IsFloat(statement.type().element) && !statement.rounding;
}

bool IsProduct(const Line& line) {
  const Statement& statement = *line.statement;
  return MayContract(statement) && !statement.Has("sat") &&
         (statement.opcode == "mul" || ApproximateDivisionIn(statement));
}

bool CanAbsorb(const Statement& sum, const Statement& product) {
  return (sum.opcode == "add" || sum.opcode == "sub") && MayContract(sum) &&
         sum.type().element == product.type().element &&
         sum.type().is_pair == product.type().is_pair && sum.Has("ftz") == product.Has("ftz");
}

bool OnlyPassesOn(const Statement& statement, const Statement& product) {
  if (!HasSources(statement, 1) || statement.type().size() != product.type().size()) return false;
  // A bf16 is negated by an instruction of its own.
  const DType type = product.type().element;
  return statement.opcode == "mov" ||
         (statement.opcode == "neg" && statement.type().element == type && type != DType::kBF16);
}

// Calls read(symbol, operand) and then write(symbol). Unless the statement is arithmetic, its first
// operand may be either, and counts as both.
void ForEachRegister(const Line& line, const auto& read, const auto& write) {
  const std::vector<Operand>& operands = line.statement->operands;
  for (size_t i = FindRule(*line.statement) == nullptr ? 1 : 0; i < operands.size(); ++i) {
    for (const std::string_view name : operands[i].names) {
      if (!IsNumber(name)) read(line.Resolve(name), i);
    }
  }
  if (operands.empty()) return;
  for (const std::string_view name : operands[0].names) write(line.Resolve(name));
}

// A 16-bit float or a pair stays as its register holds it, in bits.
DType HeldAs(const Type& type) {
  return SizeOf(type.element) < 4 || type.is_pair ? IntegerOfSize(type.size()) : type.element;
}

LaneValue Negated(Decoder& decoder, LaneValue value, const Type& type) {
  LaneBuilder& builder = decoder.out;
  if (SizeOf(type.element) >= 4) {
    LaneValues parts = decoder.Split(value, type.element, type.is_pair ? 2 : 1);
    for (LaneValue& part : parts) part = FloatOp(builder, "neg", {part});
    return decoder.Join(parts);
  }
  const int64_t signs = type.is_pair ? 0x80008000 : 0x8000;
  return IntegerOp(builder, "xor", {value, builder.Constant(value.type, signs)});
}

// The registers may be overwritten before the sum reads them.
LaneValues CopiesOf(Assembler& assembler, LaneValues values) {
  for (LaneValue& value : values) {
    const LaneValue copy = assembler.NewRegister(value.type);
    assembler.Copy(copy, std::exchange(value, copy));
  }
  return values;
}

// The registers of an `fma` that stands in for a sum. Its sources are named a, b and c.
class FusedSources : public Registers {
 public:
  FusedSources(Decoder& decoder, LaneValues sources)
      : Registers(decoder.out), decoder_(decoder), sources_(std::move(sources)) {}

  void Write(std::string_view name, LaneValue value, Sign sign) override {
    decoder_.Write(name, value, sign);
  }

 private:
  LaneValue Held(std::string_view name) override { return sources_[name[0] - 'a']; }

  Decoder& decoder_;
  LaneValues sources_;
};

}  // namespace

Contractions::Contractions(const Flow& flow, const Rounder& rounder) {
  const auto multiplies = [](const BasicBlock& block) {
    return std::ranges::any_of(block.lines, IsProduct);
  };
  if (std::ranges::none_of(flow.blocks, multiplies)) return;
  Survey(flow);
  for (const BasicBlock& block : flow.blocks) {
    if (rounder.fuses() && multiplies(block)) Choose(block);
  }
}

void Contractions::Survey(const Flow& flow) {
  for (const BasicBlock& block : flow.blocks) {
    std::set<Symbol> written;
    for (const Line& line : block.lines) {
      const Statement& statement = *line.statement;
      const auto read = [&](const Symbol& symbol, size_t /*operand*/) {
        if (!written.contains(symbol)) live_across_blocks_.insert(symbol);
      };
      ForEachRegister(line, read, [&](const Symbol& symbol) {
        written.insert(symbol);
        const auto [entry, is_first] = is_constant_.try_emplace(symbol);
        entry->second = is_first && statement.opcode == "mov" && HasSources(statement, 1) &&
                        IsNumber(statement.name(1));
      });
    }
  }
}

auto Contractions::UsesIn(const BasicBlock& block) const -> std::map<Key, std::vector<Use>> {
  std::map<Key, std::vector<Use>> uses;
  std::map<Symbol, Use> held;  // The registers that hold a product, or its negation.
  std::set<Key> needed_rounded;
  for (const Line& line : block.lines) {
    const Statement& statement = *line.statement;
    const Key key = {line.statement, line.instance};
    std::optional<Use> result;
    if (IsProduct(line)) result = {.product = key};
    const auto read = [&](const Symbol& symbol, size_t operand) {
      const auto found = held.find(symbol);
      if (found == held.end()) return;
      const Use& value = found->second;
      std::vector<Use>& others = uses[value.product];
      if (OnlyPassesOn(statement, *value.product.first)) {
        result = {.product = value.product,
                  .is_negated = value.is_negated != (statement.opcode == "neg")};
      } else if (CanAbsorb(statement, *value.product.first) &&
                 (others.empty() || others.back().sum != key)) {
        others.push_back({key, value.product, operand - 1, value.is_negated});
      } else {
        needed_rounded.insert(value.product);
      }
    };
    ForEachRegister(line, read, [&](const Symbol& symbol) { held.erase(symbol); });
    if (result) held[line.Resolve(statement.name(0))] = *result;
  }
  for (const auto& [symbol, value] : held) {
    if (live_across_blocks_.contains(symbol)) needed_rounded.insert(value.product);
  }
  std::erase_if(uses, [&](const auto& entry) {
    return entry.second.empty() || needed_rounded.contains(entry.first);
  });
  return uses;
}

void Contractions::Choose(const BasicBlock& block) {
  const std::map<Key, std::vector<Use>> by_product = UsesIn(block);
  std::vector<const std::vector<Use>*> candidates;
  for (const Line& line : block.lines) {
    const auto found = by_product.find({line.statement, line.instance});
    if (found != by_product.end()) candidates.push_back(&found->second);
  }
  std::ranges::stable_sort(candidates, {}, [](const std::vector<Use>* uses) {
    return std::pair(uses->size() > 1, uses->front().term);
  });
  for (const std::vector<Use>* uses : candidates) {
    if (std::ranges::any_of(*uses, [this](const Use& use) { return fused_.contains(use.sum); })) {
      continue;
    }
    for (const Use& use : *uses) fused_[use.sum] = use;
    factors_[uses->front().product] = {};
  }
}

// A fused product is still computed as written, for traces. Otherwise nothing reads it.
bool Contractions::Decode(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  if (is_constant_.empty() || !MayContract(statement)) return false;
  const Key key = {&statement, decoder.line().instance};
  const DType type = HeldAs(statement.type());
  const auto kept = factors_.find(key);
  if (std::optional<Division> how = ApproximateDivisionIn(statement)) {
    how->is_by_constant |= is_constant_[decoder.line().Resolve(statement.name(2))];
    const Quotient quotient =
        DivideApproximately(decoder.out, decoder.Source(1, type), decoder.Source(2, type), *how);
    if (kept != factors_.end()) kept->second = CopiesOf(decoder.out, quotient.factors);
    decoder.Write(statement.name(0), quotient.value);
    return true;
  }
  if (kept != factors_.end()) {
    kept->second = CopiesOf(decoder.out, {decoder.Source(1, type), decoder.Source(2, type)});
  }
  const auto fused = fused_.find(key);
  if (fused == fused_.end()) return false;
  const auto& [sum, product, term, is_negated] = fused->second;
  LaneValues sources = factors_[product];
  if (sources.empty()) return false;
  sources.push_back(decoder.Source(2 - term, type));
  const bool subtracts = statement.opcode == "sub";
  if (is_negated != (subtracts && term == 1)) {
    sources[0] = Negated(decoder, sources[0], statement.type());
  }
  if (subtracts && term == 0) sources[2] = Negated(decoder, sources[2], statement.type());
  Statement fma = statement;
  fma.opcode = "fma";
  fma.operands = {statement.operand(0), {.names = {"a"}}, {.names = {"b"}}, {.names = {"c"}}};
  FusedSources registers(decoder, std::move(sources));
  DecodeArithmetic(fma, registers);
  return true;
}

}  // namespace kwitness::ptx
