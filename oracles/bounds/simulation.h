// Runs a reference as it is written: in the contract's types, rounding wherever eager PyTorch would
// store a tensor. It adds the roundings that any kernel of its kind has, as of a product's factors.
#pragma once

#include <span>
#include <vector>

#include "oracles/bounds/enclose.h"
#include "oracles/bounds/latitude.h"

namespace kwitness::inline oracles {

class Simulation : private Perturbation {
 public:
  enum class Style : uint8_t {
    // Each rounding errs by its RMS amount, with a random sign, so that no run is lucky.
    kDithered,
    // Real roundings, whose errors can add up, as when a sum stops growing.
    kNearest,
    // No step rounds, but each scalar constant is off as if the kernel had narrowed it.
    kRoundedNumbers,
  };

  // `stored` is Rounding::OfCall, and `allowed` is that with the kernels' methods.
  Simulation(const Graph& graph, const MeasuredInput& input, const Rounding& stored,
             const Rounding& allowed, std::span<const View> results);

  // False if the result depends on a step that has only an error bound, such as an op with no rule.
  bool Covers(const View& result) const { return !steps_[result.node].bounded; }

  // One simulated run, whose values the returned nodes hold. Throws TooCostly.
  Enclosed Simulate(Style style, uint64_t seed);

 private:
  struct Step {
    const FloatFormat* source =
        nullptr;  // The format of the narrowest float input that the step depends on.
    bool bounded = false;
    bool summed = false;  // The step is a multiplication whose products a sum adds up.
  };

  void OfStep(NodeId id, Run result) override;
  void OfFactor(NodeId dot, NodeId operand, Run matrix) override;

  const FloatFormat* KeptIn(NodeId id) const;
  const FloatFormat* FactorFormat(NodeId product) const;
  double Rounded(double value, const FloatFormat& format) const;
  double AsFactor(double value, const FloatFormat& format) const;
  double Sign(double value) const;

  const Graph& graph_;
  const MeasuredInput& input_;
  const Rounding allowed_;
  const bool has_tf32_;
  const std::vector<View> results_;
  const Latitude latitude_;
  const FloatFormat* narrow_ = nullptr;  // The call's narrowest format, if that has 16 bits.
  std::vector<Step> steps_;

  Style style_ = Style::kDithered;
  uint64_t seed_ = 0;
  uint64_t salt_ = 0;
};

}  // namespace kwitness::inline oracles
