// A dynamic backward slice: all that one value was computed from, as a graph of single numbers. It
// follows values through memory and shuffles, but not into addresses, masks or branches.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "engine/core/execution.h"
#include "engine/core/lineage.h"

namespace kwitness::diagnose {

// The arithmetic of each verb, on single numbers.
using ops::Verb;

// What an op does to the value in one lane, so kCopy for a load or a transpose. For an atomic, how
// it combines what it finds with its operand.
Verb VerbOf(const TracedOp& op);

// Whether it puts a literal in a PTX register. A literal operand is a constant too, but sets
// nothing.
bool AssignsConstant(const TracedOp& op);

// The exact result, as far as a double holds it. Empty for a verb that is not modelled.
std::optional<double> Apply(Verb verb, const TracedOp& op, std::span<const double> operands);

// The value that leaves a sum, product, maximum or minimum as it is.
std::optional<double> IdentityOf(Verb verb);
// "sum", "maximum" and so on.
const char* NounOf(Verb verb);

using NodeId = uint32_t;

struct Node {
  LaneRef at;
  const TracedOp* op = nullptr;
  Verb verb = Verb::kUnknown;
  DType type = DType::kF32;
  double value = 0;
  std::vector<NodeId> operands;  // Each has a lower id than this node.
  // A constant in place of data: a masked-off lane of a load, or an arm chosen by index.
  bool is_padding = false;
};

class Slice {
 public:
  // `type` reinterprets a root that stores a float as integer bits, as Triton's atomic_max does.
  Slice(const Execution& execution, Lineage& lineage, LaneRef root,
        std::optional<DType> type = std::nullopt);
  // One half of a root that holds two 16-bit floats.
  Slice(const Execution& execution, Lineage& lineage, LaneRef root, DType half, bool high);

  const Node& operator[](NodeId id) const { return nodes_[id]; }
  NodeId size() const { return nodes_.size(); }
  const Execution& execution() const { return execution_; }
  NodeId root() const { return size() - 1; }

  // A select's chosen arm, and any other node's operands.
  std::span<const NodeId> UsedBy(NodeId id) const;
  // The node, and those that it is a copy or a cast of, in that order.
  std::vector<NodeId> CopiesBehind(NodeId id) const;
  const Node& OriginOf(NodeId id) const { return nodes_[CopiesBehind(id).back()]; }
  // For each node, whether node `id` depends on it.
  std::vector<bool> AncestorsOf(NodeId id) const;

  struct Change {
    std::function<std::optional<double>(NodeId)> forced;
    // Leaves an operand out of a sum, product, maximum or minimum.
    std::function<bool(NodeId user, NodeId operand)> dropped;
    // Picks the nodes to compute with no rounding, overflow or truncation.
    std::function<bool(NodeId)> exact;
    // Another function of the same operands, before it is rounded.
    std::function<std::optional<double>(NodeId, std::span<const double>)> replaced;
  };
  // What the root would have been. Empty if the change reaches an op that is not modelled.
  std::optional<double> ValueAfter(const Change& change) const;

 private:
  // Which value of a lane: a half of a pair of 16-bit floats, or what an atomic leaves behind.
  enum class Part : uint8_t { kWhole, kLow, kHigh, kLeft };
  using Sources = std::vector<LaneSource>;

  NodeId Find(LaneRef at, Part part = Part::kWhole, DType half = DType::kF16);
  void FillWhole(Node& node, const Sources& sources);
  void FillHalf(Node& node, const Sources& sources, Part part);
  void FillLoad(Node& node, const Sources& sources, Part part);
  void FillSelect(Node& node, const Sources& sources);
  void FillLeft(Node& node, const Sources& sources);
  bool ComparesFloats(LaneRef condition, int depth = 0);
  NodeId Reinterpreted(NodeId id, DType type);
  NodeId Add(Node node);

  const Execution& execution_;
  Lineage& lineage_;
  std::vector<Node> nodes_;
  std::map<std::pair<LaneRef, Part>, NodeId> known_;
  int depth_ = 0;
};

std::string ValueText(const Node& node);

// What a node gives for these values of its operands. Empty if its op is not modelled.
std::optional<double> Compute(const Node& node, std::vector<double> operands, bool exact);
// The number that the same bits are in another type.
double Reinterpret(double value, DType from, DType to);

}  // namespace kwitness::diagnose
