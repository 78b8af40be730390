#include "engine/core/findings/launches.h"

#include <fmt/core.h>

namespace kwitness::findings {
namespace {

std::string Text(const Dim3& shape) {
  return fmt::format("({}, {}, {})", shape[0], shape[1], shape[2]);
}

constexpr const char* kLookForOverflow = "look for a size that is negative or has overflowed";

Finding OverLimit(std::string message, std::string fix = "") {
  return {.kind = Kind::kLaunchError,
          .message = std::move(message),
          .cause = Cause::kLaunchLimit,
          .fix = std::move(fix)};
}

Finding Refused(const SourceLocation& call, std::string message) {
  return {.kind = Kind::kLaunchError,
          .message = std::move(message),
          .marks = {{call, "this call fails"}}};
}

Finding Wrapped(const std::string& claim, Mark mark, bool fails_launch) {
  return {
      .kind = Kind::kIndexOverflow,
      .message = claim + ": 32-bit arithmetic in the launcher has wrapped",
      .marks = {std::move(mark)},
      .cause = Cause::kIndexOverflow,
      .fix = "cast an operand to int64_t before multiplying sizes, and keep the result in 64 bits",
      .fails_launch = fails_launch};
}

Mark FailingLaunch(const SourceLocation& launch) { return {launch, "this launch fails"}; }

}  // namespace

Finding EmptyGrid(const Dim3& grid) {
  return OverLimit(fmt::format("the grid {} has no blocks, which CUDA refuses", Text(grid)),
                   "round the count of blocks up, and return early if there is no work");
}

Finding GridTooLarge(const Dim3& grid) {
  return OverLimit(fmt::format("the grid {} is larger than CUDA allows", Text(grid)),
                   kLookForOverflow);
}

Finding EmptyBlock(const Dim3& block) {
  return OverLimit(fmt::format("the block {} has no threads, which CUDA refuses", Text(block)));
}

Finding BlockTooLarge(const Dim3& block, const Dim3& most) {
  return OverLimit(
      fmt::format("the block {} is larger than CUDA's limit, {}", Text(block), Text(most)),
      "cap the block, and loop over the rest");
}

Finding TooManyThreads(int64_t threads, int64_t most, bool by_launch_bounds) {
  return OverLimit(
      fmt::format("the block has {} threads, where {} {}", threads,
                  by_launch_bounds ? "the kernel's __launch_bounds__ allow" : "CUDA allows", most));
}

Finding TooManyRegisters(int64_t threads, int64_t registers, int64_t most_threads) {
  return OverLimit(
      fmt::format(
          "the block has {} threads, but the kernel takes {} registers for each, so only {} fit",
          threads, registers, most_threads),
      fmt::format("use a smaller block, or give the kernel __launch_bounds__({})", threads));
}

Finding TooMuchConstantData(int64_t bytes, int64_t most) {
  return OverLimit(
      fmt::format("the file has {} bytes of __constant__ data, where CUDA allows {}", bytes, most),
      "make the largest table __device__");
}

Finding TooMuchStaticShared(int64_t bytes, int64_t most) {
  return OverLimit(
      fmt::format("the kernel has {} bytes of static shared memory, where CUDA allows {}", bytes,
                  most),
      "make it dynamic");
}

Finding TooMuchDynamicShared(uint64_t bytes, int64_t most, int64_t most_with_opt_in,
                             int capability) {
  return OverLimit(
      fmt::format(
          "the launch asks for {} bytes of dynamic shared memory, where this kernel may have {}",
          bytes, most),
      most < most_with_opt_in
          ? fmt::format("cudaFuncAttributeMaxDynamicSharedMemorySize can raise that to {} on sm_{}",
                        most_with_opt_in, capability)
          : "");
}

Finding CooperativeGridTooLarge(const Dim3& grid, int64_t most) {
  return OverLimit(
      fmt::format("the cooperative grid {} has more blocks than the {} that can run at once",
                  Text(grid), most),
      "size the grid by cudaOccupancyMaxActiveBlocksPerMultiprocessor");
}

Finding NoCluster() {
  return OverLimit("the kernel has __cluster_dims__(), and the launch names no cluster");
}

Finding OtherCluster(const Dim3& cluster, const Dim3& kernels_own) {
  return OverLimit(fmt::format("the launch asks for the cluster {}, where the kernel has {}",
                               Text(cluster), Text(kernels_own)));
}

Finding ClusterTooLarge(const Dim3& cluster, int64_t most) {
  return OverLimit(fmt::format(
      "the cluster {} has more blocks than the {} that this kernel may have", Text(cluster), most));
}

Finding GridSplitsCluster(const Dim3& grid, const Dim3& cluster) {
  return OverLimit(fmt::format("the grid {} is no multiple of the cluster {}, which CUDA refuses",
                               Text(grid), Text(cluster)),
                   "round the grid up to whole clusters");
}

Finding AtLaunch(Finding finding, const SourceLocation& launch) {
  finding.marks = {FailingLaunch(launch)};
  return finding;
}

Finding WaitForNonResident(const Actor& program, std::string_view noun, int64_t resident,
                           int64_t all) {
  return {.kind = Kind::kDeadlock,
          .message = fmt::format("{} waits for ever: only {} of the grid's {} {}s fit the GPU at "
                                 "once, and all of those wait",
                                 program.name, resident, all, noun),
          .marks = {{program.where, "spins here for ever"}},
          .cause = Cause::kLaunchLimit,
          .fix = fmt::format("launch no more {}s than fit at once, and let each loop over the "
                             "work; or split the kernel at the wait",
                             noun)};
}

Finding GridAxisTooLong(const SourceLocation& launch, size_t axis, int64_t size, int64_t most) {
  return {.kind = Kind::kIndexOverflow,
          .message = fmt::format("the grid has {} programs on axis {}, where CUDA allows {}", size,
                                 axis, most),
          .marks = {FailingLaunch(launch)},
          .cause = Cause::kIndexOverflow,
          .fix = "put the axis that can be long first",
          .fails_launch = true};
}

Finding NegativeGrid(const SourceLocation& launch, size_t axis, int32_t size) {
  return Wrapped(fmt::format("the grid has {} blocks on axis {}", size, axis),
                 FailingLaunch(launch), true);
}

Finding NegativeSize(const SourceLocation& call, int64_t bytes) {
  return Wrapped(fmt::format("CUDA is given a size of {} bytes", bytes), {call, "this call fails"},
                 false);
}

Finding RefusedCall(const SourceLocation& call, BadCall why) {
  constexpr std::array kMessages = {
      "cudaHostGetDevicePointer is given memory that is not pinned",
      "cudaHostRegister is given memory that is empty, or that CUDA already knows",
      "CUDA is given a symbol that is no __device__ or __constant__ variable",
      "CUDA is given a function that is not a kernel",
      "a kernel is called without <<<...>>>",
      "CUDA is given a stream that is destroyed, or was never created",
      "CUDA is given an event that is destroyed, or was never created",
      "CUDA is given a graph that is destroyed, or was never created",
      "CUDA is given a node of another graph, or of another type",
      "the nodes of a graph depend on each other in a circle",
      "a memset node has elements that are not of 1, 2 or 4 bytes",
      "the legacy default stream cannot be captured",
      "a capture begins on a stream that is already capturing",
      "a capture ends on a stream on which none has begun",
      "a capture ends before its first stream has waited for all the others' work",
      "a capturing stream waits for an event that was recorded outside its capture",
      "an event that was last recorded in a capture is used outside it",
      "the legacy default stream is used while a stream that it waits for is capturing",
      "a stream is capturing, and this call cannot be captured",
      "a call allocates, frees or waits during a capture that is not cudaStreamCaptureModeRelaxed",
      "a capture frees memory that it has not allocated"};
  return Refused(call, kMessages.at(static_cast<size_t>(why)));
}

Finding RowsWiderThanPitch(const Actor& call, size_t width, size_t pitch) {
  return Refused(call.where, fmt::format("{} is given rows of {} bytes and a pitch of {}",
                                         call.name, width, pitch));
}

Finding OptInTooLarge(const SourceLocation& call, int64_t bytes, int64_t most, int capability) {
  return Refused(call, fmt::format("cudaFuncSetAttribute asks for {} bytes of dynamic shared "
                                   "memory, where this kernel can have {} on sm_{}",
                                   bytes, most, capability));
}

Finding AllocationTooLarge(const SourceLocation& call, size_t bytes) {
  return {.kind = Kind::kLaunchError,
          .message = fmt::format("the launcher asks for {} bytes, which no GPU has", bytes),
          .marks = {{call, "out of memory"}},
          .fix = kLookForOverflow};
}

Finding FreeOfUnknownPointer(const Actor& call) {
  return Refused(call.where, call.name + " is given a pointer that is not allocated");
}

Finding DoubleFree(const Actor& call, const std::string& storage, const SourceLocation& first) {
  Finding finding = Refused(call.where, storage + " is freed twice");
  finding.marks.push_back({first, "first freed here"});
  return finding;
}

Finding FreeOfInterior(const Actor& call, const std::string& storage, int64_t byte) {
  return Refused(call.where,
                 fmt::format("{} is given byte {} of {}, not its start", call.name, byte, storage));
}

Finding FreeOfOtherKind(const Actor& call, const std::string& storage) {
  return Refused(call.where, fmt::format("{} cannot free {}, which is another kind of memory",
                                         call.name, storage));
}

Finding FreeOfArgument(const Actor& call, const std::string& storage) {
  return Refused(call.where,
                 fmt::format("the launcher frees {}, which it did not allocate", storage));
}

Finding CallFailsOnGpu(std::string_view error) {
  return {.kind = Kind::kLaunchError, .message = fmt::format("a CUDA call fails: {}", error)};
}

Finding KernelFailsOnGpu(Kind kind, std::string_view error) {
  return {.kind = kind, .message = fmt::format("a kernel fails: {}", error)};
}

}  // namespace kwitness::findings
