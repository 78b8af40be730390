// Ends a tcgen05.ld where a register that it has loaded is first used.
//
// Such a use needs no tcgen05.wait::ld (PTX ISA 9.1, section 9.7.16.6.4.5), and cannot come before
// the load has read. The attention kernels of CUTLASS then free the columns with no wait at all.
#pragma once

#include <map>
#include <set>

#include "engine/machine/ptx/flow/flow.h"

namespace kwitness::ptx {

class Decoder;

class LoadedRegisters {
 public:
  explicit LoadedRegisters(const Flow& flow);

  // Adds the ends of the loads whose results the statement that is about to be decoded uses.
  void Watch(Decoder& decoder);

 private:
  using Loads = std::set<const Statement*>;

  Loads LoadsBehind(const Line& line) const;

  std::map<Symbol, Loads> loads_;  // Those whose result a register may hold. A `mov` passes it on.
  const BasicBlock* block_ = nullptr;
  Loads ended_;  // So far in that block.
};

}  // namespace kwitness::ptx
