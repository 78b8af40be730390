// What a search has tried, and what it has not reached.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/feedback.h"

namespace kwitness::inline trial {

struct Outcome;

// How well one result was judged, over the cases that had it.
struct ResultTally {
  int64_t cases = 0;
  double judged_shares = 0;
  std::map<std::string, int64_t> largest_dims;  // Among the cases in which some of it was judged.
  // For each ResultCoverage::roundoff, a histogram of sharpness in quarter octaves. Large cases
  // weigh more.
  std::map<double, std::map<int, int64_t>> sharpness;

  double judged_share() const { return cases == 0 ? 0 : judged_shares / cases; }
  // The relative error that a quarter of the cases would have shown, in the least sharp type.
  std::optional<double> Sharpness() const;

  static auto Fields(auto& self) {
    return std::tie(self.cases, self.judged_shares, self.largest_dims, self.sharpness);
  }
};

// What Triton's real compiler has added to a search.
struct CompiledTally {
  int64_t variants = 0;
  int64_t variants_measured = 0;
  int64_t ptx_cases = 0;         // Those that ran to a judgement as PTX.
  int32_t other_capability = 0;  // These two are as in Builds.
  std::string skip;

  void Count(const Outcome& outcome);
  void Merge(const CompiledTally& other);

  static auto Fields(auto& self) {
    return std::tie(self.variants, self.variants_measured, self.ptx_cases, self.other_capability,
                    self.skip);
  }
};

struct Tally {
  int64_t cases = 0;
  int64_t judged = 0;
  int64_t too_costly = 0;
  int64_t sampled = 0;  // Judged cases of which only some elements were looked at.
  int64_t launches = 0;
  int64_t judged_elements = 0;
  int64_t unjudged_elements = 0;
  double worst_ratio = 0;                       // Error over limit, among the cases that passed.
  std::map<std::string, int64_t> largest_dims;  // Among the judged cases.
  // By dim: the greatest constant in the code that the dim may pass, and did not.
  std::map<std::string, int64_t> unpassed;
  std::vector<std::string> loose_ops;
  std::map<SourceLocation, Reach> reach;
  int64_t huge_inputs = 0;  // Those on which a kernel's addresses were checked.
  std::string huge_skip;    // Why a huge input was left out or cut short, if one was.
  std::map<std::string, ResultTally> results;  // By name, as in "y" or "x.grad".
  int64_t accuracy_tests = 0;
  double worst_accuracy_ratio = 0;  // Error over limit, before any resampling.
  CompiledTally compiled;
  bool values_checked = true;
  int64_t backward_passes = 0;

  void Count(const Outcome& outcome, const std::map<std::string, int64_t>& dims);
  void NoteReach(const std::vector<Reach>& changes);
  void Merge(const Tally& other);

  // Whether any result has been judged in a type of 16 bits or fewer.
  bool HasNarrowResults() const;
  // Lines where nothing ran, in order. Their columns are 0.
  std::vector<SourceLocation> UnreachedLines() const;
  // Masked accesses that ran, but not in every mask state.
  std::vector<Reach> UnreachedMasks() const;

  static auto Fields(auto& self) {
    return std::tie(self.cases, self.judged, self.too_costly, self.launches, self.judged_elements,
                    self.unjudged_elements, self.worst_ratio, self.largest_dims, self.loose_ops,
                    self.compiled, self.reach, self.results, self.accuracy_tests,
                    self.worst_accuracy_ratio, self.values_checked, self.backward_passes,
                    self.huge_inputs, self.huge_skip, self.sampled, self.unpassed);
  }
};

}  // namespace kwitness::inline trial
