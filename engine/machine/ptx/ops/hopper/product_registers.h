// Finds uses of the registers that a wgmma still has in flight.
//
// nvcc copies such registers freely, and ptxas then merges the copies. So a `mov` is no use, and
// its target is in flight as long as its source is.
#pragma once

#include <map>
#include <vector>

#include "engine/machine/ptx/flow/flow.h"

namespace kwitness::ptx {

class Decoder;

class ProductRegisters {
 public:
  explicit ProductRegisters(const Flow& flow);

  // How many registers may ever be in flight. They are numbered as in WarpProducts.
  size_t size() const { return numbers_.size(); }

  // Adds the check of the statement that is about to be decoded, if it needs one.
  void Watch(Decoder& decoder) const;

 private:
  using Numbers = std::vector<uint32_t>;

  // Of the registers that operands `first` to `end` name.
  Numbers NumbersIn(const Line& line, size_t first, size_t end) const;
  void WatchProduct(Decoder& decoder) const;

  std::map<Symbol, uint32_t> numbers_;
};

}  // namespace kwitness::ptx
