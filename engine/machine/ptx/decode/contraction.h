// Fuses products into sums, as ptxas does where neither instruction names its rounding.
//
// The PTX ISA (9.7.3.3) only permits it. ptxas 13.0 does it within a basic block, if every use of
// the product can be fused. Of two products it takes one with a single use, or else the left. An
// approximate division ends in a product, which it treats likewise.
#pragma once

#include <map>
#include <set>

#include "engine/machine/arithmetic/lane_builder.h"
#include "engine/machine/ptx/flow/flow.h"

namespace kwitness::ptx {

class Decoder;

class Contractions {
 public:
  Contractions(const Flow& flow, const Rounder& rounder);

  // Is shown each arithmetic statement. False if that still has to be decoded as it is written.
  bool Decode(Decoder& decoder);

 private:
  using Key = std::pair<const Statement*, const Instance*>;
  struct Use {
    Key sum;
    Key product;
    size_t term = 0;  // Which of the sum's sources the product is.
    bool is_negated = false;
  };

  void Survey(const Flow& flow);
  // For each product of the block that only sums use, those uses.
  std::map<Key, std::vector<Use>> UsesIn(const BasicBlock& block) const;
  void Choose(const BasicBlock& block);

  std::set<Symbol> live_across_blocks_;
  std::map<Symbol, bool> is_constant_;
  std::map<Key, Use> fused_;           // By sum.
  std::map<Key, LaneValues> factors_;  // By product. Empty until it is decoded.
};

}  // namespace kwitness::ptx
