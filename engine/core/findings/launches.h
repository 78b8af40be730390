// Words for launches and runtime calls that CUDA refuses.
#pragma once

#include <array>

#include "engine/core/finding.h"

namespace kwitness::findings {

using Dim3 = std::array<int64_t, 3>;

// A launch that breaks one of CUDA's limits. The caller adds its place with AtLaunch.
Finding EmptyGrid(const Dim3& grid);
Finding GridTooLarge(const Dim3& grid);
Finding EmptyBlock(const Dim3& block);
Finding BlockTooLarge(const Dim3& block, const Dim3& most);
Finding TooManyThreads(int64_t threads, int64_t most, bool by_launch_bounds);
Finding TooManyRegisters(int64_t threads, int64_t registers, int64_t most_threads);
Finding TooMuchConstantData(int64_t bytes, int64_t most);
Finding TooMuchStaticShared(int64_t bytes, int64_t most);
Finding TooMuchDynamicShared(uint64_t bytes, int64_t most, int64_t most_with_opt_in,
                             int capability);
Finding CooperativeGridTooLarge(const Dim3& grid, int64_t most);
Finding NoCluster();
Finding OtherCluster(const Dim3& cluster, const Dim3& kernels_own);
Finding ClusterTooLarge(const Dim3& cluster, int64_t most);
Finding GridSplitsCluster(const Dim3& grid, const Dim3& cluster);
Finding AtLaunch(Finding finding, const SourceLocation& launch);

// All that are resident wait, so the rest of the grid never starts. `noun` is as in EndlessWait.
Finding WaitForNonResident(const Actor& program, std::string_view noun, int64_t resident,
                           int64_t all);

// Sizes that only a large input leads to.
Finding GridAxisTooLong(const SourceLocation& launch, size_t axis, int64_t size, int64_t most);
Finding NegativeGrid(const SourceLocation& launch, size_t axis, int32_t size);
Finding NegativeSize(const SourceLocation& call, int64_t bytes);

enum class BadCall : uint8_t {
  kNotPinned,
  kNotRegistrable,
  kNotAVariable,
  kNotAKernel,
  kNoLaunchShape,
  kNoSuchStream,
  kNoSuchEvent,
  kNoSuchGraph,
  kNoSuchNode,
  kCircularGraph,
  kOddFill,
  // The rules of stream capture.
  kCaptureOfLegacyStream,
  kAlreadyCapturing,
  kNoCaptureToEnd,
  kUnjoinedCapture,
  kWaitLeavesCapture,
  kCapturedEvent,
  kLegacyStreamInCapture,
  kCannotBeCaptured,
  kUnsafeInCapture,
  kFreeOfUncaptured,
};

Finding RefusedCall(const SourceLocation& call, BadCall why);
Finding RowsWiderThanPitch(const Actor& call, size_t width, size_t pitch);
Finding OptInTooLarge(const SourceLocation& call, int64_t bytes, int64_t most, int capability);
Finding AllocationTooLarge(const SourceLocation& call, size_t bytes);

Finding FreeOfUnknownPointer(const Actor& call);
Finding DoubleFree(const Actor& call, const std::string& storage, const SourceLocation& first);
Finding FreeOfInterior(const Actor& call, const std::string& storage, int64_t byte);
Finding FreeOfOtherKind(const Actor& call, const std::string& storage);
Finding FreeOfArgument(const Actor& call, const std::string& storage);

// On a real GPU, which gives only the text of an error.
Finding CallFailsOnGpu(std::string_view error);
Finding KernelFailsOnGpu(Kind kind, std::string_view error);

}  // namespace kwitness::findings
