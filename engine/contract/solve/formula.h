// Arithmetic over dims, compiled to find each dim by its position.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/contract/contract.h"
#include "engine/contract/solve/arithmetic.h"

namespace kwitness::inline contract {

// A size for each of a contract's dims, and a set of those dims with a bit for each.
using Sizes = std::vector<int64_t>;
using DimSet = uint64_t;

class Formula {
 public:
  struct Node {
    enum class Kind : uint8_t { kConstant, kDim, kOperation };

    Kind kind = Kind::kConstant;
    Operation operation = Operation::kAdd;
    bool integral = true;  // Whether its value is always a whole number.
    Number constant;
    size_t dim = 0;
    size_t left = 0;  // Operands' positions in nodes(). A unary operation has the same one twice.
    size_t right = 0;
  };

  // `expression` is arithmetic over `dims`, as every size, bound and constraint of a parsed
  // contract is.
  Formula(const Expression& expression, const std::vector<Dim>& dims);

  // Empty on division by zero or overflow.
  std::optional<Number> Evaluate(const Sizes& sizes) const {
    return Evaluate(nodes_.back(), sizes);
  }
  // The value if it is a whole number that is not negative, and otherwise -1.
  int64_t Size(const Sizes& sizes) const;
  bool Holds(const Sizes& sizes) const;

  DimSet dims() const { return dims_; }
  // Operands come before their operation, so the last node is the root.
  std::span<const Node> nodes() const { return nodes_; }

 private:
  size_t Add(const Expression& expression, const std::vector<Dim>& dims);
  std::optional<Number> Evaluate(const Node& node, const Sizes& sizes) const;

  std::vector<Node> nodes_;
  DimSet dims_ = 0;
};

// Both ends included. Doubles are exact for every size, and saturate where integers would wrap.
struct Interval {
  double low;
  double high;

  bool Single() const { return low == high; }
  bool operator==(const Interval&) const = default;
};

// An interval for each dim.
using Box = std::vector<Interval>;

// Rules out sizes for which the formula cannot be true. Returns false if that is all of the box,
// which is then left in no useful state.
bool Narrow(const Formula& formula, Box& box);

}  // namespace kwitness::inline contract
