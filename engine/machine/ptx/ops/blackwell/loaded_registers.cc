#include "engine/machine/ptx/ops/blackwell/loaded_registers.h"

#include <span>
#include <utility>

#include "engine/machine/ptx/decode/decoder.h"

namespace kwitness::ptx {
namespace {

bool LoadsTensorMemory(const Statement& statement) {
  return statement.opcode == "tcgen05" && statement.Has("ld");
}

}  // namespace

LoadedRegisters::LoadedRegisters(const Flow& flow) {
  for (bool has_grown = AnyStatement(flow, LoadsTensorMemory); std::exchange(has_grown, false);) {
    for (const BasicBlock& block : flow.blocks) {
      for (const Line& line : block.lines) {
        const Statement& statement = *line.statement;
        const Loads loads = LoadsTensorMemory(statement) ? Loads{&statement}
                            : statement.opcode == "mov"  ? LoadsBehind(line)
                                                         : Loads{};
        if (loads.empty() || statement.operands.empty()) continue;
        for (const std::string_view name : statement.operands[0].names) {
          Loads& known = loads_[line.Resolve(name)];
          for (const Statement* load : loads) has_grown |= known.insert(load).second;
        }
      }
    }
  }
}

LoadedRegisters::Loads LoadedRegisters::LoadsBehind(const Line& line) const {
  const std::vector<Operand>& operands = line.statement->operands;
  Loads loads;
  for (size_t i = 1; i < operands.size(); ++i) {
    for (const std::string_view name : operands[i].names) {
      const auto found = loads_.find(line.Resolve(name));
      if (found != loads_.end()) loads.insert(found->second.begin(), found->second.end());
    }
  }
  return loads;
}

void LoadedRegisters::Watch(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  if (loads_.empty() || statement.opcode == "mov") return;
  if (std::exchange(block_, &decoder.block()) != &decoder.block()) ended_.clear();
  for (const Statement* load : LoadsBehind(decoder.line())) {
    if (!ended_.insert(load).second) continue;
    decoder.Add({[load, &site = decoder.site()](Warp& warp) {
      warp.tensor_work.loads.End(warp, site, load);
    }});
  }
  ended_.erase(&statement);
}

}  // namespace kwitness::ptx
