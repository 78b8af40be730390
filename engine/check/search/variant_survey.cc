#include "engine/check/search/variant_survey.h"

#include <algorithm>
#include <set>

namespace kwitness::inline search {
namespace {

constexpr int64_t kTritonsMultiple = 16;
// A kernel that takes a size as a constant has as many variants as the search had cases.
constexpr int kMostSurveyedCases = 128;

}  // namespace

Case AlignedTwin(const CaseSpace& space, Case source) {
  for (Operand& operand : source.operands) operand.layout = {};
  source.platform.cold_tuner = false;
  const SizeLimit room = {2 * space.Elements(source) + (1 << 16)};
  // The innermost dims usually come last, and matter most.
  for (size_t dim = source.dims.size(); dim-- > 0;) {
    const int64_t size = (source.dims[dim] + kTritonsMultiple - 1) / kTritonsMultiple;
    std::optional<Case> wider = space.WithDim(source, dim, size * kTritonsMultiple, room);
    if (wider && std::ranges::equal(wider->dims, source.dims, std::greater_equal())) {
      source = *std::move(wider);
    }
  }
  return source;
}

void VariantSurvey::Note(const Case& source, const Outcome& outcome) {
  if (outcome.builds.variants.empty()) return;
  const int64_t elements = space_.Elements(source);
  for (const uint64_t variant : outcome.builds.variants) {
    const auto known = examples_.find(variant);
    if (known == examples_.end()) {
      examples_[variant] = {source, elements, examples_.size()};
    } else if (elements < known->second.elements) {
      known->second = {source, elements, known->second.order};
    }
  }
}

void VariantSurvey::Run(const Recheck& recheck, CompiledTally& tally) const {
  // A variant that only large cases launch has the largest blocks, so those go first.
  std::vector<std::pair<uint64_t, const Example*>> queue;
  queue.reserve(examples_.size());
  for (const auto& [variant, example] : examples_) queue.emplace_back(variant, &example);
  std::ranges::sort(queue, {}, [](const auto& entry) {
    return std::pair(-entry.second->elements, entry.second->order);
  });

  std::set<uint64_t> measured;
  int cases = 0;
  for (const auto& [variant, example] : queue) {
    // The twin's other sizes may call for another variant.
    for (const Case& source : {AlignedTwin(space_, example->source), example->source}) {
      if (measured.contains(variant) || ++cases > kMostSurveyedCases) break;
      const Outcome* outcome = recheck(source);
      if (outcome == nullptr) return;
      if (!outcome->builds.skip.empty()) continue;
      measured.insert(outcome->builds.variants.begin(), outcome->builds.variants.end());
    }
    if (cases > kMostSurveyedCases) break;
  }
  tally.variants = std::ssize(examples_);
  tally.variants_measured = std::ranges::count_if(
      examples_, [&](const auto& entry) { return measured.contains(entry.first); });
}

}  // namespace kwitness::inline search
