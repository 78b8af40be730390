// Whether a failure needs a block that is only partly filled.
#include <fmt/core.h>

#include <algorithm>

#include "engine/check/diagnose/rules.h"

namespace kwitness::diagnose {
namespace {

// A CUDA thread may take a vector of this many elements.
constexpr int64_t kWidestVector = 8;
// Several dims are rounded at once only this far.
constexpr int64_t kLargestTile = 128;

// The block sizes that the trace suggests, smallest first.
std::vector<int64_t> LikelyBlocks(const Execution& execution) {
  if (execution.events.empty()) return {2 * kLargestTile, 8 * kLargestTile};
  int64_t widest = 1;
  for (const TracedOp& op : execution.ops) {
    if (IsAccess(op.kind) && !op.shape.empty()) {
      widest = std::max(widest, std::ranges::max(op.shape));
    }
  }
  for (const TracedLaunch& launch : execution.launches) {
    if (!launch.block.empty()) widest = std::max(widest, ElementCount(launch.block));
  }
  const bool has_threads =
      !execution.launches.empty() && execution.launches[0].language() == KernelLanguage::kPtx;
  if (has_threads) return {kWarpSize, widest, widest * kWidestVector};
  return {widest, std::max<int64_t>(2 * kLargestTile, 4 * widest)};
}

const Attempt& TrySizes(Experiments& experiments, const Dims& sizes) {
  // A wrong number may need the witness's values. A wrong address must not hide among equal ones.
  if (IsWrongNumber(experiments.finding.kind)) {
    return experiments.Try(SizesText(sizes) + ", values repeated",
                           experiments.variants.Repeated(sizes));
  }
  return experiments.TryMild(sizes);
}

bool NeedsPartialBlock(Experiments& experiments, const Dims& whole, Ragged demand) {
  if (whole.empty() || !TrySizes(experiments, whole).passes) return false;
  if (demand == Ragged::kMayPass) return true;
  // Repeated values can stand in for each other.
  if (experiments.TryMild(whole).finding) return false;
  for (const int sign : {1, -1}) {
    Dims ragged = whole;
    for (auto& [name, size] : ragged) {
      size += sign * ((experiments.failure.input.dims.at(name) - 1) % size + 1);
    }
    const Attempt& attempt = TrySizes(experiments, ragged);
    if (attempt.finding) return true;
  }
  return false;
}

}  // namespace

std::optional<Dims> FindWholeBlocks(Experiments& experiments, Ragged ragged) {
  for (const int64_t block : LikelyBlocks(experiments.witness().execution)) {
    Dims all;
    for (const auto& [name, size] : experiments.failure.input.dims) {
      if (size < 1 || size % block == 0) continue;
      Dims one = {{name, (size / block + 1) * block}};
      if (NeedsPartialBlock(experiments, one, ragged)) return one;
      if (experiments.variants.Mild(one)) all.insert(*one.begin());
    }
    if (all.size() > 1 && block <= kLargestTile && NeedsPartialBlock(experiments, all, ragged))
      return all;
  }
  return std::nullopt;
}

std::string WholeBlocksText(const Dims& sizes) {
  return fmt::format("it passes with {}, which leaves no block partly filled", SizesText(sizes));
}

}  // namespace kwitness::diagnose
