// Lays shared variables out as ptxas does, for kernels whose instructions take addresses apart.
//
// A matrix descriptor keeps 18 bits of an address, a swizzle depends on its low bits, and a block's
// rank lies above them. So the windows of memory/regions.h will not do. Each variable instead has
// the offset that it has on a GPU, plus a gap of whole KiB that still tells a stray access.
#include <algorithm>
#include <set>

#include "engine/machine/ptx/decode/decoder.h"
#include "engine/machine/ptx/memory/regions.h"

namespace kwitness::ptx {
namespace {

constexpr int64_t kKib = 1024;
// What 18 bits leave beside the most shared memory that a block can have, and what 24 do.
constexpr int64_t kSpareKibForProducts = 27;
constexpr int64_t kSpareKib = 8192;

bool MayUseDescriptors(const Statement& statement) {
  return statement.opcode == "wgmma" || statement.opcode == "tcgen05";
}

bool NeedsRealAddresses(const Statement& statement) {
  return MayUseDescriptors(statement) || statement.opcode == "mapa" ||
         statement.opcode == "getctarank" || statement.opcode == "clusterlaunchcontrol" ||
         (statement.opcode == "cp" && (statement.Has("tensor") || statement.Has("multicast")));
}

int64_t RoundedUp(int64_t offset, int64_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

// In the order in which the PTX declares them.
std::vector<const Declaration*> SharedVariablesOf(const Flow& flow) {
  std::set<std::pair<const char*, const Declaration*>> found;
  const auto note = [&](const Line& line, std::string_view name) {
    const Declaration* variable = line.Resolve(name).declaration;
    if (variable != nullptr && variable->form == Declaration::Form::kShared) {
      found.emplace(variable->name.data(), variable);
    }
  };
  for (const BasicBlock& block : flow.blocks) {
    for (const Line& line : block.lines) {
      for (const Operand& operand : line.statement->operands) {
        if (!operand.names[0].starts_with('%')) note(line, operand.names[0]);
      }
    }
  }
  std::vector<const Declaration*> variables;
  variables.reserve(found.size());
  for (const auto& [text, variable] : found) variables.push_back(variable);
  return variables;
}

}  // namespace

void LayOutSharedMemory(const Flow& flow, Code& code) {
  code.has_real_addresses = AnyStatement(flow, NeedsRealAddresses);
  if (!code.has_real_addresses) return;
  std::vector<const Declaration*> variables = SharedVariablesOf(flow);
  std::ranges::stable_partition(variables, [](const Declaration* one) { return one->size != 0; });
  const int64_t gap = (AnyStatement(flow, MayUseDescriptors) ? kSpareKibForProducts : kSpareKib) /
                      std::max<int64_t>(std::ssize(variables) - 1, 1) * kKib;
  int64_t offset = kReservedSharedBytes;
  for (const Declaration* variable : variables) {
    int64_t alignment = variable->alignment;
    // Dynamic shared memory suits every declaration of it in the module.
    for (const auto& [name, other] : flow.instances[0].outline->variables) {
      if (variable->size != 0 || other.form != Declaration::Form::kShared || other.size != 0)
        continue;
      alignment = std::max<int64_t>({alignment, other.alignment, 16});
    }
    offset = RoundedUp(offset, alignment);
    code.shared.push_back(ShapeOfShared(*variable));
    code.shared.back().address = offset;
    if (variable->size == 0) break;
    offset += variable->size + gap;
  }
}

}  // namespace kwitness::ptx
