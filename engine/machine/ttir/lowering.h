// What Triton's later stages, LLVM and ptxas will do to a module's arithmetic, as far as TTIR
// tells.
#pragma once

#include <deque>
#include <optional>
#include <unordered_map>

#include "engine/machine/ttir/syntax.h"

namespace kwitness::ttir {

class Lowering {
 public:
  // A product or a quotient that is not rounded before it is added.
  struct Fusion {
    const Operation* product = nullptr;
    size_t term = 0;  // Which of the sum's operands it is.
    bool is_negated = false;
  };

  // The stand-in GPU gives the module its options, as `kw.capability` and `kw.fp_fusion`.
  explicit Lowering(const Module& module);

  std::optional<Fusion> FusionIn(const Operation& sum) const;
  bool HasConstantDivisor(const Operation& division) const;
  // Whether a clamp to [-c, c] becomes one min.xorsign.abs, which turns a NaN into c.
  bool ClampsBySize(const Operation& clamp) const;

 private:
  // A value, and the op that makes it.
  struct Node {
    const Operation* op = nullptr;  // Null for a block's argument.
    std::vector<const Node*> operands;
    int uses = 0;
    int block = 0;  // The LLVM basic block that it is written in.
    int loops = 0;  // How many loops are around it, once invariants are hoisted.
    int64_t rank = 0;

    bool Is(std::string_view name, size_t operand_count) const {
      return op != nullptr && op->name == name && operands.size() == operand_count;
    }
  };

  void Visit(const Region& region, int loops);
  static const Node& Unsplat(const Node* node);

  int64_t capability_ = 0;
  bool fuses_ = true;
  std::deque<Node> nodes_;
  std::unordered_map<const Operation*, const Node*> node_of_op_;
  std::unordered_map<std::string_view, Node*> node_of_name_;
  int block_ = 0;
};

}  // namespace kwitness::ttir
