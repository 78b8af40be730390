#include "engine/check/trial/tally.h"

#include <algorithm>
#include <climits>
#include <cmath>

#include "engine/check/runner_client/cache_pruning.h"
#include "engine/check/trial/trial.h"
#include "engine/core/float_format.h"

namespace kwitness::inline trial {
namespace {

void MergeReach(std::map<SourceLocation, Reach>& all, const Reach& news) {
  Reach& known = all.try_emplace(news.where, news).first->second;
  known.possible |= news.possible;
  known.reached |= news.reached;
}

void MergeNames(std::vector<std::string>& all, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (std::ranges::count(all, name) == 0) all.push_back(name);
  }
}

void MergeDims(std::map<std::string, int64_t>& largest,
               const std::map<std::string, int64_t>& dims) {
  for (const auto& [name, size] : dims) largest[name] = std::max(largest[name], size);
}

constexpr double kBucketsPerOctave = 4;

int BucketOf(double sharpness) {
  return sharpness == 0 ? INT_MIN
                        : static_cast<int>(std::ceil(kBucketsPerOctave * std::log2(sharpness)));
}

int LowerQuartile(const std::map<int, int64_t>& counts) {
  int64_t left = 0;
  for (const auto& [bucket, count] : counts) left += count;
  auto entry = counts.begin();
  while ((left -= 4 * entry->second) > 0) ++entry;
  return entry->first;
}

}  // namespace

std::optional<double> ResultTally::Sharpness() const {
  if (sharpness.empty()) return std::nullopt;
  int bucket = INT_MIN;
  for (const auto& [roundoff, counts] : sharpness) bucket = std::max(bucket, LowerQuartile(counts));
  return std::exp2(bucket / kBucketsPerOctave);
}

void CompiledTally::Count(const Outcome& outcome) {
  const Builds& builds = outcome.builds;
  const bool is_judged = outcome.status == Outcome::Status::kJudged;
  const bool is_unsupported = outcome.status == Outcome::Status::kUnsupported;
  Merge({.ptx_cases = is_judged && builds.ptx_launches > 0 ? 1 : 0,
         .other_capability = builds.other_capability,
         .skip = is_unsupported ? outcome.reason : builds.skip});
}

void CompiledTally::Merge(const CompiledTally& other) {
  // Searches of one contract meet much the same variants.
  variants = std::max(variants, other.variants);
  variants_measured = std::max(variants_measured, other.variants_measured);
  ptx_cases += other.ptx_cases;
  if (other_capability == 0) other_capability = other.other_capability;
  if (skip.empty()) skip = other.skip;
}

bool Tally::HasNarrowResults() const {
  return std::ranges::any_of(results, [](const auto& entry) {
    return entry.second.sharpness.lower_bound(FormatOf(DType::kF16).unit_roundoff) !=
           entry.second.sharpness.end();
  });
}

void Tally::Count(const Outcome& outcome, const std::map<std::string, int64_t>& dims) {
  ++cases;
  too_costly += outcome.status == Outcome::Status::kTooCostly ? 1 : 0;
  launches += outcome.launches;
  values_checked &= outcome.values_checked;
  backward_passes += outcome.upstream.empty() ? 0 : 1;
  judged_elements += outcome.judgement.judged;
  unjudged_elements += outcome.judgement.unjudged;
  MergeNames(loose_ops, outcome.judgement.loose_ops);
  NoteReach(outcome.feedback.reach);
  for (const ResultCoverage& seen : outcome.judgement.results) {
    ResultTally& result = results[seen.name];
    ++result.cases;
    result.judged_shares += seen.judged_share;
    if (seen.judged_share > 0) MergeDims(result.largest_dims, dims);
    if (seen.sharpness < 1)
      result.sharpness[seen.roundoff][BucketOf(seen.sharpness)] +=
          std::llround(std::sqrt(outcome.judgement.judged)) + 1;
  }
  if (const std::optional<double> ratio = outcome.judgement.accuracy_ratio) {
    ++accuracy_tests;
    worst_accuracy_ratio = std::max(worst_accuracy_ratio, *ratio);
  }
  if (outcome.status != Outcome::Status::kJudged) return;
  ++judged;
  sampled += outcome.judgement.sampled ? 1 : 0;
  MergeDims(largest_dims, dims);
  if (!outcome.judgement.finding)
    worst_ratio = std::max(worst_ratio, outcome.judgement.worst_ratio);
}

void Tally::NoteReach(const std::vector<Reach>& changes) {
  // Nobody can add a test for a line of the code that Inductor or Helion generates.
  static const std::string generated = (CacheFolder("inductor") / "").string();
  for (const Reach& news : changes) {
    if (!news.where.file.starts_with(generated)) MergeReach(reach, news);
  }
}

void Tally::Merge(const Tally& other) {
  cases += other.cases;
  judged += other.judged;
  too_costly += other.too_costly;
  launches += other.launches;
  compiled.Merge(other.compiled);
  values_checked &= other.values_checked;
  backward_passes += other.backward_passes;
  huge_inputs += other.huge_inputs;
  if (huge_skip.empty()) huge_skip = other.huge_skip;
  judged_elements += other.judged_elements;
  unjudged_elements += other.unjudged_elements;
  worst_ratio = std::max(worst_ratio, other.worst_ratio);
  sampled += other.sampled;
  MergeDims(largest_dims, other.largest_dims);
  MergeDims(unpassed, other.unpassed);
  std::erase_if(unpassed, [&](const auto& dim) { return largest_dims[dim.first] > dim.second; });
  MergeNames(loose_ops, other.loose_ops);
  for (const auto& [name, theirs] : other.results) {
    ResultTally& ours = results[name];
    ours.cases += theirs.cases;
    ours.judged_shares += theirs.judged_shares;
    MergeDims(ours.largest_dims, theirs.largest_dims);
    for (const auto& [roundoff, counts] : theirs.sharpness) {
      for (const auto& [bucket, count] : counts) ours.sharpness[roundoff][bucket] += count;
    }
  }
  accuracy_tests += other.accuracy_tests;
  worst_accuracy_ratio = std::max(worst_accuracy_ratio, other.worst_accuracy_ratio);
  for (const auto& [where, news] : other.reach) MergeReach(reach, news);
}

std::vector<SourceLocation> Tally::UnreachedLines() const {
  std::map<SourceLocation, bool> ran;
  for (const auto& [where, site] : reach) ran[{where.file, where.line}] |= site.reached != 0;
  std::vector<SourceLocation> lines;
  for (const auto& [line, has_run] : ran) {
    if (!has_run) lines.push_back(line);
  }
  return lines;
}

std::vector<Reach> Tally::UnreachedMasks() const {
  std::vector<Reach> sites;
  for (const auto& [where, site] : reach) {
    if (site.reached != 0 && (site.possible & ~site.reached & ~Reach::kRan) != 0)
      sites.push_back(site);
  }
  return sites;
}

}  // namespace kwitness::inline trial
