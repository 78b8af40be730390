#include "engine/core/findings/accesses.h"

#include <fmt/core.h>

namespace kwitness::findings {
namespace {

constexpr const char* kDeclareInout = "if that is intended, declare it `inout` in the contract";

// `what` follows "reads" or "writes".
Finding Describe(Kind kind, const Access& access, std::string_view what, std::string label = "",
                 MemoryState memory = MemoryState::kOther) {
  return {
      .kind = kind,
      .message = fmt::format("{} {} {}", access.by.name, access.writes ? "writes" : "reads", what),
      .marks = {{access.by.where, std::move(label)}},
      .tensor = access.tensor,
      .memory = memory,
      .writes = access.writes && kind == Kind::kOutOfBounds};
}

std::string Label(const LaneCounts& lanes) {
  if (lanes.live == 1)
    return lanes.all == 1 ? "out of bounds" : "the one live lane is out of bounds";
  return fmt::format("{} of {} live lanes {} out of bounds", lanes.outside, lanes.live,
                     lanes.outside == 1 ? "is" : "are");
}

Finding DescribeOverrun(const Access& access, const Overrun& overrun, std::string_view owner,
                        std::string label, const char* fix) {
  Finding finding =
      Describe(Kind::kOutOfBounds, access,
               fmt::format("element {} of {}, {} has {} element{}", overrun.element, access.storage,
                           owner, overrun.elements, overrun.elements == 1 ? "" : "s"),
               std::move(label));
  if (overrun.walks_off) {
    finding.cause = Cause::kMaskLeak;
    finding.fix = fix;
  }
  return finding;
}

}  // namespace

Finding LanesInNoTensor(const Access& access, const LaneCounts& lanes, bool is_null) {
  return Describe(
      Kind::kOutOfBounds, access,
      is_null ? "through a null pointer or an empty tensor" : "an address that is in no tensor",
      Label(lanes), is_null ? MemoryState::kNull : MemoryState::kOther);
}

Finding LanesOutOfBounds(const Access& access, const LaneCounts& lanes, const Overrun& overrun) {
  return DescribeOverrun(access, overrun, "whose storage", Label(lanes),
                         lanes.masked ? "tighten the mask: it leaves lanes past the end live"
                                      : "add a mask that turns off the lanes past the end");
}

Finding ThreadInNoMemory(const Access& access, bool is_shared, bool is_null) {
  const char* what = is_shared ? "shared memory that is in no variable"
                     : is_null ? "through a null pointer"
                               : "an address that is in no device memory";
  return Describe(Kind::kOutOfBounds, access, what, "out of bounds",
                  is_null && !is_shared ? MemoryState::kNull : MemoryState::kOther);
}

Finding ThreadOutOfBounds(const Access& access, const Overrun& overrun) {
  return DescribeOverrun(access, overrun, "which", "out of bounds",
                         "keep the threads that are past the end from this access");
}

Finding UseAfterFree(const Access& access, const SourceLocation& freed_at) {
  Finding finding = CopyAfterFree(access, freed_at);
  finding.marks[0].label = "uses freed memory";
  return finding;
}

Finding Misaligned(const Access& access, int size, int64_t byte) {
  return Describe(Kind::kMisaligned, access,
                  fmt::format("{0} bytes at byte {1} of {2}, which is not a multiple of {0}", size,
                              byte, access.storage),
                  "misaligned");
}

Finding MisalignedBulkCopy(const Actor& thread, int64_t size) {
  return {
      .kind = Kind::kMisaligned,
      .message = fmt::format("{} copies {} bytes in bulk, not a multiple of 16", thread.name, size),
      .marks = {{thread.where, "misaligned"}}};
}

Finding MisalignedTile(const Actor& thread, int64_t stride, int multiple) {
  return {.kind = Kind::kMisaligned,
          .message =
              fmt::format("{} gives wmma a leading dimension of {}, which is not a multiple of {}",
                          thread.name, stride, multiple),
          .marks = {{thread.where, "misaligned"}},
          .fix = "pad the matrix's rows to a multiple of 16 bytes"};
}

Finding MisalignedDescriptor(const Actor& program, std::string_view rule) {
  return {.kind = Kind::kMisaligned,
          .message = fmt::format("in {}, {}", program.name, rule),
          .marks = {{program.where, "the GPU's copy engine needs 16-byte alignment"}},
          .fix = "copy or pad such a tensor, or exclude it in the contract"};
}

Finding NegativeDescriptorOffset(const Actor& program) {
  return {.kind = Kind::kLaunchError,
          .message = program.name + " writes through a tensor descriptor at a negative offset",
          .marks = {{program.where, "to the GPU's copy engine this is an illegal instruction"}},
          .fix = "start the block at 0, or write it with a masked tl.store"};
}

Finding WriteToInput(const Access& access, int64_t element, bool is_triton) {
  Finding finding =
      Describe(Kind::kInputModified, access,
               fmt::format("element {} of {}, which is an input", element, access.storage),
               "writes to an input");
  finding.fix = is_triton
                    ? "if that is intended, declare it `inout` or `overwritten` in the contract"
                    : kDeclareInout;
  return finding;
}

Finding WriteToGap(const Access& access, int64_t element) {
  return Describe(
      Kind::kInputModified, access,
      fmt::format("element {} of {}'s storage, which is a gap between the tensor's elements",
                  element, access.storage),
      "writes to memory that belongs to someone else");
}

Finding CopyThroughNull(const Access& access) {
  return Describe(Kind::kLaunchError, access, "through a null pointer");
}

Finding CopyOfHostPointer(const Access& access) {
  return {
      .kind = Kind::kLaunchError,
      .message = fmt::format("{} is told that it {} device memory, but that pointer is the host's",
                             access.by.name, access.writes ? "writes" : "reads"),
      .marks = {{access.by.where}}};
}

Finding CopyAfterFree(const Access& access, const SourceLocation& freed_at) {
  Finding finding = Describe(Kind::kOutOfBounds, access, access.storage + " after it was freed", "",
                             MemoryState::kFreed);
  finding.marks.push_back({freed_at, "freed here"});
  return finding;
}

Finding CopyOutOfBounds(const Access& access, size_t size, int64_t byte, size_t bytes) {
  return Describe(
      Kind::kOutOfBounds, access,
      fmt::format("{} bytes from byte {} of {}, which has {}", size, byte, access.storage, bytes));
}

Finding CopyToInput(const Access& access) {
  Finding finding = Describe(Kind::kInputModified, access, access.storage + ", which is an input");
  finding.fix = kDeclareInout;
  return finding;
}

Finding GuardOverwritten(const std::string& tensor, size_t bytes, bool past_end) {
  return {.kind = Kind::kOutOfBounds,
          .message = fmt::format("a kernel writes {} of {}, which has {} bytes",
                                 past_end ? "past the end" : "before the start",
                                 tensor.empty() ? "an allocation" : tensor, bytes),
          .writes = true};
}

Finding GapChanged(const std::string& tensor) {
  return {.kind = Kind::kInputModified,
          .message = "the launcher writes between the elements of " + tensor,
          .tensor = tensor};
}

Finding InputChanged(const std::string& tensor, const Tensor& before, const Tensor& after,
                     int64_t element) {
  const Shape index = Unflatten(element, before.shape);
  return {.kind = Kind::kInputModified,
          .message = fmt::format("the launcher changes the input {}{} from {} to {}", tensor,
                                 ToText(index), ToText(before.Get(element), before.type),
                                 ToText(after.Get(element), before.type)),
          .tensor = tensor,
          .index = index,
          .expected = before.Get(element),
          .actual = after.Get(element),
          .fix = "work on a copy, or declare it `inout` or `overwritten` in the contract"};
}

}  // namespace kwitness::findings
