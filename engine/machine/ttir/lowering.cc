#include "engine/machine/ttir/lowering.h"

#include <algorithm>
#include <tuple>

#include "engine/machine/ttir/scanner.h"

namespace kwitness::ttir {
namespace {

// LLVM ranks a value by the last load that it needs, and then by its distance from that.
constexpr int64_t kRankOfLoad = 1 << 10;

bool DependsOnlyOnOperands(std::string_view op) {
  constexpr std::string_view kOthers[] = {"tt.splat", "tt.broadcast", "tt.expand_dims",
                                          "tt.make_range", "tt.extern_elementwise"};
  return op.starts_with("arith.") || op.starts_with("math.") || std::ranges::count(kOthers, op) > 0;
}

// As written, such as "-6.000000e+00".
std::string_view NumberIn(const Operation& constant) {
  Scanner in(constant.Find("value").value_or(""));
  in.Takes("dense<");
  return in.Until(">: ");
}

}  // namespace

Lowering::Lowering(const Module& module)
    : capability_(Scanner(module.root.Find("kw.capability").value_or("0")).Integer()),
      fuses_(module.root.Find("kw.fp_fusion") != "false") {
  for (const Region& region : module.root.regions) Visit(region, 0);
}

void Lowering::Visit(const Region& region, int loops) {
  const auto next_rank = [this] { return std::ssize(nodes_) * kRankOfLoad; };
  for (const Block& block : region) {
    block_ = static_cast<int>(nodes_.size());
    for (const BlockArgument& argument : block.arguments) {
      node_of_name_[argument.name] =
          &nodes_.emplace_back(Node{.loops = loops, .rank = next_rank()});
    }
    for (const Operation& op : block.operations) {
      const bool is_pure = DependsOnlyOnOperands(op.name);
      Node& node = nodes_.emplace_back(Node{.op = &op,
                                            .block = block_,
                                            .loops = is_pure ? 0 : loops,
                                            .rank = is_pure ? 0 : next_rank()});
      node_of_op_[&op] = &node;
      for (const std::string_view name : op.operands) {
        const auto found = node_of_name_.find(name);
        if (found == node_of_name_.end()) continue;
        Node& operand = *found->second;
        ++operand.uses;
        node.operands.push_back(&operand);
        node.loops = std::max(node.loops, operand.loops);
        node.rank = std::max(node.rank, operand.rank + 1);
      }
      const bool is_loop = op.name == "scf.for" || op.name == "scf.while";
      for (const Region& inner : op.regions) Visit(inner, loops + (is_loop ? 1 : 0));
      // A combiner is expanded in place, but code after a branch starts a new block.
      block_ = op.name.starts_with("scf.") ? static_cast<int>(nodes_.size()) : node.block;
      for (const std::string& name : op.results) node_of_name_[name] = &node;
    }
  }
}

// LLVM fuses within a basic block, whatever other uses the product has, and of two products takes
// the one with fewer, or else the left (DAGCombiner::visitFADDForFMACombine). ptxas then expands a
// division into a product, and fuses that if nothing else needs it.
std::optional<Lowering::Fusion> Lowering::FusionIn(const Operation& sum) const {
  const Node& node = *node_of_op_.at(&sum);
  if (!fuses_ || node.operands.size() != 2) return std::nullopt;
  std::optional<Fusion> best;
  std::tuple<bool, int, int64_t> least;
  for (size_t term = 0; term < 2; ++term) {
    const Node& operand = *node.operands[term];
    const bool is_negated = operand.Is("arith.negf", 1);
    const Node& product = is_negated ? *operand.operands[0] : operand;
    const bool divides = product.Is("arith.divf", 2) || product.Is("tt.approx_divf", 2);
    if (divides ? product.uses > 1 || operand.uses > 1 : !product.Is("arith.mulf", 2)) continue;
    if (product.block != node.block || product.loops != node.loops) continue;
    // The Reassociate pass has put the term of lower rank on the left of an addition.
    const std::tuple order = {divides, product.uses, sum.name == "arith.addf" ? operand.rank : 0};
    if (best && least <= order) continue;
    best = {product.op, term, is_negated};
    least = order;
  }
  return best;
}

const Lowering::Node& Lowering::Unsplat(const Node* node) {
  return *(node->Is("tt.splat", 1) ? node->operands[0] : node);
}

bool Lowering::HasConstantDivisor(const Operation& division) const {
  const Node& node = *node_of_op_.at(&division);
  return node.operands.size() == 2 && Unsplat(node.operands[1]).Is("arith.constant", 0);
}

// Follows ClampFOpConversion::isClipPattern, in Triton's NVIDIA backend.
bool Lowering::ClampsBySize(const Operation& clamp) const {
  const Node& node = *node_of_op_.at(&clamp);
  if (capability_ < 90 || node.operands.size() != 3) return false;
  const Node& low = Unsplat(node.operands[1]);
  const Node& high = Unsplat(node.operands[2]);
  if (low.Is("arith.negf", 1)) return &Unsplat(low.operands[0]) == &high;
  if (const Node& difference = *node.operands[1]; difference.Is("arith.subf", 2)) {
    const Node& from = *difference.operands[0];
    return difference.operands[1] == node.operands[2] && from.Is("arith.constant", 0) &&
           NumberIn(*from.op) == "0.000000e+00";
  }
  return low.Is("arith.constant", 0) && high.Is("arith.constant", 0) &&
         NumberIn(*low.op).starts_with('-') && NumberIn(*low.op).substr(1) == NumberIn(*high.op);
}

}  // namespace kwitness::ttir
