#include "engine/machine/ptx/decode/decoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/machine/ptx/exec/block.h"
#include "engine/machine/ptx/flow/flow_facts.h"
#include "engine/machine/ptx/memory/regions.h"
#include "engine/machine/ptx/ops/arithmetic/arithmetic.h"
#include "engine/machine/ptx/ops/blackwell/loaded_registers.h"
#include "engine/machine/ptx/ops/hopper/product_registers.h"
#include "engine/machine/ptx/trace/statement_tracer.h"

namespace kwitness::ptx {
namespace {

using Form = Declaration::Form;

constexpr int64_t kMaxSharedBytes = 1 << 20;

[[noreturn]] void ThrowUnknownName(std::string_view name) {
  throw Unsupported(fmt::format("the PTX operand {} is not modelled", name));
}

// Whether running this instruction shows that its source line ran. The compiler moves and drops a
// `mov` or a `cvta` freely, so those do not.
bool SpeaksForItsLine(const Line& line) {
  const std::string_view opcode = line.statement->opcode;
  return opcode != "mov" && opcode != "cvta" && line.where().line != 0;
}

}  // namespace

const Rule* FindRule(const Statement& statement) {
  if (const Rule* rule = FindQuadWordRule(statement)) return rule;
  const std::string_view text = statement.text;
  const std::string_view with_suffix = text.substr(0, text.find('.', statement.opcode.size() + 1));
  for (const std::span<const Rule> family :
       {HopperRules(), MemoryRules(), WarpRules(), BarrierRules(), AtomicRules(), AsyncCopyRules(),
        CallRules(), MatrixRules(), BlackwellRules()}) {
    for (const Rule& rule : family) {
      if (rule.opcode == statement.opcode || rule.opcode == with_suffix) return &rule;
    }
  }
  return nullptr;
}

ops::Traits TraitsOf(const Statement& statement) {
  const Rule* rule = FindRule(statement);
  return rule != nullptr ? rule->traits : ArithmeticTraits(statement);
}

Decoder::Decoder(Assembler& assembler, Code& code, const Flow& flow, const Variables& variables,
                 Coverage& coverage)
    : Registers(assembler),
      out(assembler),
      code_(code),
      flow_(flow),
      variables_(variables),
      coverage_(coverage),
      load_roles_(FindLoadRoles(flow)) {}

void Decoder::DecodeLine(Line line, const BasicBlock& block) {
  block_ = &block;
  code_.rounder.MoveTo(line.where());
  Attempt(line, [this] {
    while (const auto waiting = postponed.extract(&statement())) waiting.mapped()();
    if (tracer != nullptr) tracer->Before();
    DecodeStatement();
    if (tracer != nullptr) tracer->After();
  });
}

void Decoder::DecodeStatement() {
  if (product_registers != nullptr) product_registers->Watch(*this);
  if (loaded_registers != nullptr) loaded_registers->Watch(*this);
  if (const Rule* rule = FindRule(statement())) {
    if (statement().opcode != "ld") open_loads.clear();
    return rule->decode(*this);
  }
  if (contractions_.Decode(*this)) return;
  if (watches_wraps) return DecodeWatchedArithmetic(*this);
  ObserveOperands(*this);
  DecodeArithmetic(statement(), *this);
}

void Decoder::DecodeEnd(size_t block) {
  open_loads.clear();
  Attempt(flow_.blocks[block].last, [&] {
    if (tracer != nullptr) tracer->EndBlock(block);
    DecodeJump(*this, block);
  });
}

void Decoder::Attempt(Line line, const std::function<void()>& decode) {
  line_ = line;
  site_ = nullptr;
  try {
    decode();
  } catch (const Unsupported& error) {
    std::string reason = error.what();
    if (dynamic_cast<const NotModelled*>(&error) == nullptr) {
      reason = fmt::format("{}: {}", statement().text, reason);
    }
    if (line.where().line != 0) reason = fmt::format("{}: {}", ToText(line.where()), reason);
    if (code_.unmodelled.empty()) code_.unmodelled = reason;
    Add({.action = [reason](Warp& /*warp*/) { throw Unsupported(reason); }});
  }
}

Site& Decoder::site() {
  if (site_ != nullptr) return *site_;
  if (line_.statement == nullptr) return *code_.site;
  // Unrolled copies get a few sites between them, so that they cannot flood the search.
  constexpr int kSitesPerPlace = 4;
  const int number = sites_so_far_[{line_.where(), statement().opcode}]++ % kSitesPerPlace;
  return *(site_ =
               &coverage_.SiteAt(line_.where(), fmt::format("{} {}", statement().opcode, number)));
}

AccessRole Decoder::role() const {
  const auto load = load_roles_.find(&statement());
  return load != load_roles_.end() ? load->second : RoleBySuffix(statement());
}

void Decoder::Write(std::string_view name, LaneValue value, Sign sign) {
  if (name == "_") return;
  if (name == kCarry) return out.Copy(Held(name), value);
  const Declaration* declaration = line_.Resolve(name).declaration;
  if (declaration == nullptr || declaration->form != Form::kRegister) ThrowUnknownName(name);
  const LaneValue target = Held(name);
  open_loads.erase(target.id);
  if (tracer != nullptr) tracer->NoteWrite(name);
  out.Copy(target, Reinterpret(value, target.type, sign));
}

LaneValues Decoder::HalvesOf(std::string_view name) {
  const Symbol symbol = line_.Resolve(name);
  RequireWellFormed(symbol.declaration != nullptr && symbol.declaration->form == Form::kRegister &&
                    symbol.declaration->size == 16);
  LaneValues& halves = halves_[symbol];
  while (halves.size() < 2) halves.push_back(out.NewRegister(DType::kI64));
  return halves;
}

std::optional<size_t> Decoder::KernelParameter(std::string_view name) const {
  const Declaration* declaration = line_.Resolve(name).declaration;
  const std::vector<Declaration>& parameters = flow_.instances[0].function->parameters;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (declaration == &parameters[i]) return i;
  }
  return std::nullopt;
}

void Decoder::Add(Collective collective, LaneValues reads, LaneValues writes) {
  collective.spelling = statement().text;
  collective.site = &site();
  if (collective.members) reads.push_back(*collective.members);
  if (collective.value) reads.push_back(*collective.value);
  Add({[held = std::make_shared<Collective>(std::move(collective))](Warp& warp) {
         Meet(warp, *held);
       },
       std::move(reads), std::move(writes), /*may_wait=*/true});
}

void Decoder::AllowOnly(std::initializer_list<std::string_view> modifiers) const {
  for (std::string_view modifier : statement().modifiers) {
    if (std::ranges::count(modifiers, WithoutSubQualifiers(modifier)) == 0)
      ThrowNotModelled(statement());
  }
}

LaneValue Decoder::Held(std::string_view name) {
  if (name == kCarry) {
    return values_.try_emplace({.name = kCarry}, out.NewRegister(DType::kI32)).first->second;
  }
  const Symbol symbol = line_.Resolve(name);
  if (const auto known = values_.find(symbol); known != values_.end()) return known->second;
  if (symbol.declaration != nullptr) return values_[symbol] = Define(symbol);
  if (name == "%reserved_smem_offset_1") {
    return values_[symbol] =
               AddShared({"cooperative groups' shared memory", kReservedSharedBytes, true});
  }
  const std::optional<LaneValue> special = SpecialRegister(out, name);
  if (!special) ThrowUnknownName(name);
  // Clocks are read afresh each time.
  if (!code_.presets.empty() && code_.presets.back().target.id == special->id) {
    values_[symbol] = *special;
  }
  return *special;
}

// A variable's value is its address.
LaneValue Decoder::Define(const Symbol& symbol) {
  const Declaration& declaration = *symbol.declaration;
  const auto address = [this](Address bits) {
    return out.Constant(DType::kI64, static_cast<int64_t>(bits));
  };
  switch (declaration.form) {
    case Form::kRegister:
      return out.NewRegister(declaration.type.element == DType::kBool
                                 ? DType::kBool
                                 : IntegerOfSize(declaration.size));
    case Form::kShared:
      return AddShared(ShapeOfShared(declaration));
    case Form::kParameter:
      if (const auto index = KernelParameter(symbol.name)) return address(ParameterAddress(*index));
      [[fallthrough]];
    case Form::kLocal:
      code_.local.push_back({"its local memory", declaration.size});
      return address(LocalAddress(code_.local.size() - 1));
    default:
      if (variables_.Bytes(symbol.name).data() == nullptr) ThrowUnknownName(symbol.name);
      return out.AddPreset(DType::kI64, Preset::Varies::kByLaunch,
                           [&variables = variables_, name = symbol.name](const Warp&, int) {
                             return variables.AddressOf(name);
                           });
  }
}

VariableShape ShapeOfShared(const Declaration& variable) {
  const char* kind = variable.size == 0 ? "the dynamic shared array" : "the shared variable";
  RequireWellFormed(variable.size <= kMaxSharedBytes);
  return {fmt::format("{} `{}`", kind, SourceName(variable)), variable.size, false, &variable};
}

LaneValue Decoder::AddShared(VariableShape variable) {
  std::vector<VariableShape>& shared = code_.shared;
  // Every `extern __shared__` array is the same memory.
  auto slot = std::ranges::find_if(shared, [&](const VariableShape& other) {
    return other.declaration == variable.declaration || (other.size == 0 && variable.size == 0);
  });
  if (slot == shared.end()) {
    RequireWellFormed(shared.size() < kMaxSharedVariables &&
                      (variable.is_reserved || !code_.has_real_addresses));
    variable.address =
        code_.has_real_addresses ? 0 : MiddleOfWindow(shared.size(), kSharedWindowBits);
    slot = shared.insert(slot, std::move(variable));
  }
  const Address address = slot->address;
  if (!code_.has_real_addresses) return out.Constant(DType::kI64, static_cast<int64_t>(address));
  return out.AddPreset(DType::kI64, Preset::Varies::kByBlock, [=](const Warp& warp, int /*lane*/) {
    return AtRank(address, warp.block.rank());
  });
}

Code Decode(const Flow& flow, const Variables& variables, Coverage& coverage,
            const CaseSettings& settings) {
  const std::vector<Instance::Origin>& origins = flow.instances[0].origins;
  Code code = {.loops = flow.loops,
               .rounder = Rounder(settings.arithmetic),
               .site = &coverage.SiteAt(origins[origins.size() > 1 ? 1 : 0].where, "kernel")};
  code.end = code.site->where;
  for (const Statement& statement : flow.instances[0].body->statements) {
    const SourceLocation& where = origins[statement.line_note].where;
    if (statement.opcode == "ret" && where.line != 0) code.end = where;
  }
  code.has_tensor_memory =
      AnyStatement(flow, [](const Statement& statement) { return statement.opcode == "tcgen05"; });
  code.cancels_clusters =
      AnyStatement(flow, [](const Statement& statement) { return statement.Has("try_cancel"); });
  LayOutSharedMemory(flow, code);
  Assembler assembler(code);
  Decoder decoder(assembler, code, flow, variables, coverage);
  decoder.watches_wraps = settings.huge;
  // A loop that skipped trips would lose count of its phases.
  decoder.skips_trips = settings.huge && !AnyStatement(flow, [](const Statement& statement) {
                          return statement.opcode == "mbarrier" && statement.Has("parity");
                        });
  ProductRegisters product_registers(flow);
  code.product_registers = product_registers.size();
  if (code.product_registers > 0) decoder.product_registers = &product_registers;
  LoadedRegisters loaded_registers(flow);
  decoder.loaded_registers = &loaded_registers;
  std::optional<StatementTracer> tracer;
  if (settings.recorder != nullptr) decoder.tracer = &tracer.emplace(*settings.recorder, decoder);
  for (size_t i = 0; i < flow.blocks.size(); ++i) {
    assembler.BeginBlock();
    if (tracer) tracer->BeginBlock(i);
    const SourceLocation* previous = nullptr;
    for (const Line& line : flow.blocks[i].lines) {
      decoder.DecodeLine(line, flow.blocks[i]);
      if (!SpeaksForItsLine(line) || std::exchange(previous, &line.where()) == &line.where())
        continue;
      code.unreached.emplace_back(i, &coverage.SiteAt(line.where(), "line"));
    }
    // A branch on a condition that was worked out earlier is all that its line has.
    if (const Line& last = flow.blocks[i].last; flow.blocks[i].next.size() > 1) {
      if (last.statement != nullptr && SpeaksForItsLine(last)) {
        code.unreached.emplace_back(i, &coverage.SiteAt(last.where(), "line"));
      }
    }
    decoder.DecodeEnd(i);
  }
  if (tracer) tracer->Finish();
  assembler.Finish();
  return code;
}

}  // namespace kwitness::ptx
