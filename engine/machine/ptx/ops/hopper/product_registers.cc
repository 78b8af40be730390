#include "engine/machine/ptx/ops/hopper/product_registers.h"

#include <algorithm>

#include "engine/core/findings/asynchrony.h"
#include "engine/machine/ptx/decode/decoder.h"

namespace kwitness::ptx {
namespace {

bool IsProduct(const Statement& statement) {
  return statement.opcode == "wgmma" && statement.Has("mma_async") && statement.operands.size() > 1;
}

bool HoldsLeftFactor(const Statement& product) { return product.operands[1].names.size() > 1; }

bool OnlyCopies(const Statement& statement) {
  return statement.opcode == "mov" || statement.opcode == "selp";
}

bool IsChecked(const Warp& warp) {
  return !warp.launch.compiler_owns_shared_memory() && !warp.launch.machine.settings().ignore_races;
}

void RequireResult(const Warp& warp, const RegisterUse& use, const Site& site) {
  const WarpProducts& products = warp.products;
  if (use.is_operand || use.busy_until <= products.waited || !IsChecked(warp)) return;
  throw Fault(findings::AccumulatorInFlight(warp.FirstThreadAt(site), use.site->where,
                                            use.busy_until <= products.committed,
                                            warp.launch.shape.from_triton));
}

// nvcc may move a computation past the fence, so any fence since the last wait will do.
void WarnUnlessFenced(Warp& warp, const RegisterUse& use, const Site& site) {
  const WarpProducts& products = warp.products;
  const bool is_used = use.used_after > products.fences;
  if (products.has_fenced_since_wait || (products.fences > 0 && !is_used) || !IsChecked(warp) ||
      warp.launch.shape.from_triton || warp.launch.machine.HasWarned(Kind::kRace, site)) {
    return;
  }
  warp.launch.machine.Warn(findings::NoProductFence(
      warp.FirstThreadAt(site), is_used ? std::optional(use.site->where) : std::nullopt));
}

}  // namespace

ProductRegisters::ProductRegisters(const Flow& flow) {
  if (!AnyStatement(flow, IsProduct)) return;
  const auto add = [this](const Line& line, size_t operand) {
    for (const std::string_view name : line.statement->operands[operand].names) {
      if (!IsNumber(name)) numbers_.try_emplace(line.Resolve(name), numbers_.size());
    }
  };
  for (size_t known = SIZE_MAX; known != size();) {
    known = size();
    for (const BasicBlock& block : flow.blocks) {
      for (const Line& line : block.lines) {
        const Statement& statement = *line.statement;
        if (IsProduct(statement)) {
          add(line, 0);
          if (HoldsLeftFactor(statement)) add(line, 1);
        } else if (OnlyCopies(statement) && !NumbersIn(line, 1, SIZE_MAX).empty()) {
          add(line, 0);
        }
      }
    }
  }
}

ProductRegisters::Numbers ProductRegisters::NumbersIn(const Line& line, size_t first,
                                                      size_t end) const {
  const std::vector<Operand>& operands = line.statement->operands;
  Numbers numbers;
  for (size_t i = first; i < std::min(end, operands.size()); ++i) {
    for (const std::string_view name : operands[i].names) {
      const auto found = numbers_.find(line.Resolve(name));
      if (found != numbers_.end()) numbers.push_back(found->second);
    }
  }
  return numbers;
}

void ProductRegisters::Watch(Decoder& decoder) const {
  const Statement& statement = decoder.statement();
  if (IsProduct(statement)) return WatchProduct(decoder);
  const Numbers written = NumbersIn(decoder.line(), 0, 1);
  const Numbers read = NumbersIn(decoder.line(), 1, SIZE_MAX);
  if (written.empty() && read.empty()) return;
  if (OnlyCopies(statement)) {
    return decoder.Add({[=](Warp& warp) {
      std::vector<RegisterUse>& uses = warp.products.registers;
      RegisterUse copied;
      for (const uint32_t number : read) {
        const RegisterUse& use = uses[number];
        if (!use.is_operand && use.busy_until >= copied.busy_until) copied = use;
      }
      for (const uint32_t number : written) uses[number] = copied;
    }});
  }
  // Unoptimised code keeps its accumulators on the stack, which is nvcc's doing.
  const StateSpace space = statement.space();
  const bool may_spill =
      statement.opcode == "st" && space != StateSpace::kGlobal && !IsShared(space);
  decoder.Add({[=, &site = decoder.site()](Warp& warp) {
    if (may_spill && !warp.launch.code.local.empty()) return;
    WarpProducts& products = warp.products;
    for (const uint32_t number : read) RequireResult(warp, products.registers[number], site);
    for (const uint32_t number : written) {
      RegisterUse& use = products.registers[number];
      if (use.is_operand && use.busy_until > products.waited && IsChecked(warp) &&
          warp.launch.code.local.empty()) {
        throw Fault(findings::OperandOverwritten(warp.FirstThreadAt(site), use.site->where,
                                                 warp.launch.shape.from_triton));
      }
      use = {.site = &site, .used_after = products.fences + 1};
    }
  }});
}

void ProductRegisters::WatchProduct(Decoder& decoder) const {
  const Numbers sums = NumbersIn(decoder.line(), 0, 1);
  const Numbers factors =
      NumbersIn(decoder.line(), 1, HoldsLeftFactor(decoder.statement()) ? 2 : 1);
  decoder.Add({[=, &site = decoder.site()](Warp& warp) {
    WarpProducts& products = warp.products;
    for (const uint32_t number : factors) {
      RegisterUse& use = products.registers[number];
      RequireResult(warp, use, site);
      WarnUnlessFenced(warp, use, site);
      use = {products.committed + 1, true, &site};
    }
    for (const uint32_t number : sums) {
      WarnUnlessFenced(warp, products.registers[number], site);
      products.registers[number] = {products.committed + 1, false, &site};
    }
  }});
}

}  // namespace kwitness::ptx
