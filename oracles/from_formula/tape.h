// Writes arrays into a reference's graph.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/core/input.h"
#include "oracles/from_formula/array.h"
#include "oracles/graph/graph.h"

namespace kwitness::expr {

inline constexpr uint64_t kWorkPerInteger = 4;

// While a Tape exists, all arithmetic on arrays in its thread is added to its graph. A step that is
// already there is reused, so that (x - m) * (x - m) is seen to be a square.
class Tape {
 public:
  Tape(Reference& reference, const Input& input, bool has_ties, DType default_float);
  ~Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  static Tape& Current();
  static bool IsSampled();  // As Input::sampled.

  Array Argument(int argument);

  // These keep their step in `type`, which also decides how a constant operand may be rounded.
  View Lower(const Array& x, DType type);
  View Apply(Op op, const Arrays& operands, DType type);
  View Along(Op op, const Array& x, int axis, DType type);
  View Dot(const Array& left, const Array& right, DType type);
  View Gather(const Arrays& sources, const Array& positions, DType type);

  // Says that `x` is the result of one function or operator of a formula.
  void MarkStored(const Array& x);

  // The true values, in row-major order. This runs the graph so far.
  std::vector<double> Truth(const Array& x);
  // Nothing is judged unless `condition` is certainly true everywhere.
  void Assume(const Array& condition);

  // Counts steps of Feedback::work. Throws TooCostly.
  void Spend(uint64_t work);
  uint64_t work() const { return work_; }

  // Whether an output accepts any of several equal keys.
  bool has_ties() const { return has_ties_; }

  // The type of a float that is made from integers and plain numbers alone.
  DType default_float() const { return default_float_; }

  const Node& Under(const Array& x) const { return graph_.Under(x.view); }

 private:
  std::vector<View> LowerAll(const Arrays& arrays, DType type);
  View Intern(View added);

  Reference& reference_;
  Graph& graph_;
  const Input& input_;
  const NodeId first_;  // Nodes before this one came from the recording of a `ref` function.
  const bool has_ties_;
  const DType default_float_;
  uint64_t work_ = 0;
};

// A tensor's integers, and the way back.
Array ExactArray(const Tensor& tensor);
Tensor ToTensor(const Array& exact);

}  // namespace kwitness::expr
