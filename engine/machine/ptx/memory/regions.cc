#include "engine/machine/ptx/memory/regions.h"

#include <algorithm>

#include "engine/machine/ptx/exec/cluster.h"

namespace kwitness::ptx {
namespace {

// Triton keeps local and parameter addresses in 32 bits, which must still tell the variable.
constexpr int kWindowBits = 22;

bool IsIn(Address base, Address address) { return (address ^ base) >> kSpaceBits == 0; }

int64_t SizeOf(const Allocation& allocation) { return allocation.storage.size; }

}  // namespace

Address LocalAddress(size_t variable) { return kLocalBase + MiddleOfWindow(variable, kWindowBits); }
Address ParameterAddress(size_t parameter) {
  return kParameterBase + MiddleOfWindow(parameter, kWindowBits);
}

size_t SharedVariableAt(const Code& code, Address shared) {
  if (!code.has_real_addresses) return WindowOf(shared, kSharedWindowBits);
  if (code.shared.size() == 1) return 0;
  const auto distance = [at = static_cast<int64_t>(AtRank(shared, 0))](const VariableShape& one) {
    const int64_t offset = at - static_cast<int64_t>(one.address);
    return offset < 0 ? -offset : one.size == 0 || offset < one.size ? 0 : offset - one.size + 1;
  };
  return std::ranges::min_element(code.shared, {}, distance) - code.shared.begin();
}

Block& OwnerOf(Warp& warp, Address address) {
  Cluster& cluster = warp.block.cluster;
  const bool has_rank = warp.launch.shares_memory && IsIn(kSharedBase, address);
  return has_rank && RankOf(address) < cluster.size() ? cluster.block(RankOf(address)) : warp.block;
}

Region RegionAt(Warp& warp, Address address) {
  Launch& launch = warp.launch;
  if (IsIn(kSharedBase, address)) {
    Block& owner = OwnerOf(warp, address);
    const size_t index = SharedVariableAt(launch.code, address - kSharedBase);
    if (index >= owner.shared.size()) return {Space::kShared};
    Address base = kSharedBase + launch.code.shared[index].address;
    if (launch.code.has_real_addresses) {
      if (RankOf(address) != static_cast<size_t>(owner.rank())) return {Space::kShared};
      base = AtRank(base, owner.rank());
    }
    ScratchVariable& variable = owner.shared[index];
    // Another block may write after this one's barrier, so no read can be dropped there.
    return {Space::kShared,
            &variable.allocation,
            base,
            SizeOf(variable.allocation),
            launch.shares_memory ? nullptr : &variable.deferred_reads,
            &owner};
  }
  if (IsIn(kLocalBase, address)) {
    const size_t index = WindowOf(address - kLocalBase, kWindowBits);
    if (index >= launch.code.local.size()) return {Space::kLocal};
    return {Space::kLocal, &warp.Local(index).allocation, LocalAddress(index),
            launch.code.local[index].size};
  }
  if (IsIn(kParameterBase, address)) {
    const size_t index = WindowOf(address - kParameterBase, kWindowBits);
    if (index >= launch.parameters.size()) return {Space::kParameter};
    Allocation& parameter = launch.parameters[index];
    return {Space::kParameter, &parameter, ParameterAddress(index), SizeOf(parameter)};
  }
  const auto [allocation, offset] = launch.machine.memory().Locate(address);
  if (allocation == nullptr) return {};
  return {Space::kGlobal, allocation, address - offset, SizeOf(*allocation)};
}

}  // namespace kwitness::ptx
