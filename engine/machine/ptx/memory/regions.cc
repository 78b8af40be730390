#include "engine/machine/ptx/memory/regions.h"

#include "engine/machine/ptx/exec/block.h"

namespace kwitness::ptx {
namespace {

constexpr int kWindowBits = 32;
// Triton keeps local addresses in 32 bits, which must still tell the variable.
constexpr int kLocalWindowBits = 22;

bool IsIn(Address base, Address address) { return (address ^ base) >> kSpaceBits == 0; }

int64_t SizeOf(const Allocation& allocation) { return allocation.storage.size; }

}  // namespace

Address LocalAddress(size_t variable) {
  return kLocalBase + MiddleOfWindow(variable, kLocalWindowBits);
}
Address ParameterAddress(size_t parameter) {
  return kParameterBase + MiddleOfWindow(parameter, kWindowBits);
}

Region RegionAt(Warp& warp, Address address) {
  Launch& launch = warp.launch;
  if (IsIn(kSharedBase, address)) {
    const size_t index = SharedVariableAt(address - kSharedBase);
    if (index >= warp.block.shared.size()) return {Space::kShared};
    ScratchVariable& variable = warp.block.shared[index];
    return {Space::kShared, &variable.allocation, kSharedBase + SharedAddress(index),
            SizeOf(variable.allocation), &variable.deferred_reads};
  }
  if (IsIn(kLocalBase, address)) {
    const size_t index = WindowOf(address - kLocalBase, kLocalWindowBits);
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
