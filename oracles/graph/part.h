// The elements of each node that some elements of a result depend on.
//
// Three rows of an attention over 8,192 keys need three rows of its scores, and not all 67 million.
// A part is always some indices on each axis, in every combination, so it is an array itself and
// the rules apply to it as they are. It may hold more than is needed, and never less.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "oracles/graph/graph.h"

namespace kwitness::inline oracles {

// Some of the indices on one axis.
class Indices {
 public:
  explicit Indices(int64_t extent) : extent_(extent) {}  // All of them.
  Indices(int64_t extent, std::vector<int64_t> chosen);  // In any order, and perhaps repeated.

  int64_t extent() const { return extent_; }
  bool is_all() const { return !chosen_; }
  int64_t size() const { return chosen_ ? std::ssize(*chosen_) : extent_; }
  // In rising order.
  int64_t operator[](int64_t rank) const { return chosen_ ? (*chosen_)[rank] : rank; }
  std::optional<int64_t> RankOf(int64_t index) const;

  void Add(const Indices& other);

 private:
  int64_t extent_;
  std::optional<std::vector<int64_t>> chosen_;
};

// Its elements are numbered in row-major order, as those of an array of `shape()`.
struct Part {
  std::vector<Indices> axes;

  static Part Whole(const Shape& shape);
  // The least part with these positions of a row-major array.
  static Part Around(const Shape& shape, std::span<const int64_t> positions);

  Shape shape() const;
  int64_t size() const { return ElementCount(shape()); }
  bool is_whole() const;

  // The number of the element that is at `position` in the whole array, if the part has it.
  std::optional<int64_t> Find(int64_t position) const;
  // Where each of its elements lies, if the whole array is `view`.
  std::vector<int64_t> PositionsIn(const View& view) const;
};

// Some elements of a view.
struct ViewPart {
  View view;
  Part part;
};

// By node: what must be computed of it, if anything.
using Parts = std::vector<std::optional<Part>>;

Parts PartsBehind(const Graph& graph, std::span<const ViewPart> wanted);

// What `part` of a node needs of one operand. Not for a gather, nor for a scatter's values.
Part OperandPart(const Node& node, const Part& part, size_t operand);

// For a gather or a scatter: calls `visit` for each element of `part` that a gather picks or a
// scatter overwrites, with the operand that it comes from and its row-major place in that view.
void ForEachMove(const Node& node, const Part& part,
                 const std::function<void(int64_t element, size_t operand, int64_t flat)>& visit);

}  // namespace kwitness::inline oracles
