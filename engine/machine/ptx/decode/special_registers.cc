// %tid.x and its kin.
#include <algorithm>

#include "engine/machine/ptx/decode/decoder.h"
#include "engine/machine/ptx/exec/block.h"

namespace kwitness::ptx {
namespace {

using enum Preset::Varies;

struct Where {
  const Warp& warp;
  int lane;
  int axis;

  const LaunchShape& shape() const { return warp.launch.shape; }
  int64_t block_index() const { return CoordinatesIn(shape().grid, warp.block.number())[axis]; }
  int64_t cluster_extent() const { return warp.launch.clusters.cluster[axis]; }
  int64_t sm_count() const { return warp.launch.machine.settings().sm_count; }
};

struct Special {
  std::string_view name;
  Preset::Varies varies;
  int64_t (*value)(Where);
};

int64_t ThreadIndex(Where at) {
  return CoordinatesIn(at.shape().block, at.warp.index() * kWarpSize + at.lane)[at.axis];
}

int64_t TotalSharedBytes(Where at) {
  int64_t bytes = at.shape().dynamic_shared_bytes;
  for (const VariableShape& variable : at.warp.launch.code.shared) bytes += variable.size;
  return bytes;
}

int64_t Below(Where at) { return MaskOf(at.lane) - 1; }

// clang-format off
constexpr Special kSpecials[] = {
    {"%tid", kByLane, ThreadIndex},
    {"%ntid", kByLaunch, [](Where at) { return at.shape().block[at.axis]; }},
    {"%ctaid", kByBlock, [](Where at) { return at.block_index(); }},
    {"%nctaid", kByLaunch, [](Where at) { return at.shape().grid[at.axis]; }},
    {"%clusterid", kByBlock, [](Where at) { return at.block_index() / at.cluster_extent(); }},
    {"%nclusterid", kByLaunch, [](Where at) { return at.shape().grid[at.axis] / at.cluster_extent(); }},
    {"%cluster_ctaid", kByBlock, [](Where at) { return at.block_index() % at.cluster_extent(); }},
    {"%cluster_nctaid", kByLaunch, [](Where at) { return at.cluster_extent(); }},
    {"%cluster_ctarank", kByBlock, [](Where at) -> int64_t { return at.warp.block.rank(); }},
    {"%cluster_nctarank", kByLaunch, [](Where at) -> int64_t { return at.warp.launch.clusters.size(); }},
    {"%is_explicit_cluster", kByLaunch, [](Where at) -> int64_t { return at.shape().cluster != Grid{}; }},
    {"%laneid", kByLane, [](Where at) -> int64_t { return at.lane; }},
    {"%warpid", kByLaunch, [](Where at) -> int64_t { return at.warp.index(); }},
    {"%nwarpid", kByLaunch, [](Where) -> int64_t { return 64; }},
    {"WARP_SZ", kByLaunch, [](Where) -> int64_t { return kWarpSize; }},
    {"%smid", kByBlock, [](Where at) { return at.warp.block.number() % at.sm_count(); }},
    {"%nsmid", kByLaunch, [](Where at) { return at.sm_count(); }},
    {"%lanemask_eq", kByLane, [](Where at) { return Below(at) + 1; }},
    {"%lanemask_lt", kByLane, Below},
    {"%lanemask_le", kByLane, [](Where at) { return 2 * Below(at) + 1; }},
    {"%lanemask_ge", kByLane, [](Where at) { return ~Below(at); }},
    {"%lanemask_gt", kByLane, [](Where at) { return ~(2 * Below(at) + 1); }},
    {"%dynamic_smem_size", kByLaunch, [](Where at) { return at.shape().dynamic_shared_bytes; }},
    {"%total_smem_size", kByLaunch, TotalSharedBytes},
    // Where cooperative groups look for the grid's workspace.
    {"%envreg1", kByLaunch, [](Where at) -> int64_t { return at.warp.launch.grid_workspace >> 32; }},
    {"%envreg2", kByLaunch, [](Where at) -> int64_t { return at.warp.launch.grid_workspace; }},
};
// clang-format on

// Time is the work done so far, so that a run repeats.
LaneValue Clock(Assembler& assembler) {
  const LaneValue now = assembler.NewRegister(DType::kI64);
  assembler.Add({[now](Warp& warp) { warp.WriteAll(now, warp.launch.machine.work()); }, {}, {now}});
  return now;
}

}  // namespace

std::optional<LaneValue> SpecialRegister(Assembler& assembler, std::string_view name) {
  if (name == "%clock" || name == "%clock64" || name == "%globaltimer") return Clock(assembler);
  int axis = 0;
  if (name.ends_with(".x") || name.ends_with(".y") || name.ends_with(".z")) {
    axis = name.back() - 'x';
    name.remove_suffix(2);
  }
  const Special* special = std::ranges::find(kSpecials, name, &Special::name);
  if (special == std::end(kSpecials)) return std::nullopt;
  return assembler.AddPreset(DType::kI32, special->varies, [=](const Warp& warp, int lane) {
    return special->value({warp, lane, axis});
  });
}

}  // namespace kwitness::ptx
