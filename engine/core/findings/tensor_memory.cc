#include "engine/core/findings/tensor_memory.h"

#include <fmt/core.h>

#include <array>

namespace kwitness::findings {
namespace {

struct TensorOpWords {
  const char* instruction;
  // For a race in which it comes first.
  const char* missing;
  const char* cuda_fix;
  const char* gluon_fix;
};

// In the order of TensorOp.
constexpr auto kTensorOpWords = std::to_array<TensorOpWords>({
    {"tcgen05.ld", "tcgen05.wait::ld, followed by a barrier or an mbarrier,",
     "let each warp that loads run tcgen05.wait::ld and then arrive at a barrier or an mbarrier, "
     "and wait there before reusing the columns",
     "arrive at an mbarrier after the load, and wait there before reusing the tensor memory"},
    {"tcgen05.st", "tcgen05.wait::st, followed by a barrier or an mbarrier,",
     "let each warp that stores run tcgen05.wait::st and then arrive at a barrier or an mbarrier, "
     "and wait there before using the columns",
     "arrive at an mbarrier after the store, and wait there before using the tensor memory"},
    {"tcgen05.mma", "wait at the mbarrier of a later tcgen05.commit",
     "run tcgen05.commit in the thread that issued the product, and wait at its mbarrier first",
     "give the product an mbarrier, or call tcgen05_commit, and wait there first"},
    {"tcgen05.cp", "wait at the mbarrier of a later tcgen05.commit",
     "run tcgen05.commit in the thread that issued the copy, and wait at its mbarrier first",
     "call tcgen05_commit, and wait at its mbarrier first"},
    {"tcgen05.dealloc", "allocation", "free tensor memory only after a barrier for all its users",
     ""},
});

const TensorOpWords& WordsOf(const TensorUse& use) {
  return kTensorOpWords.at(static_cast<size_t>(use.op));
}

std::string Subject(const TensorUse& use) {
  return fmt::format("a {} by {}", WordsOf(use).instruction, use.by.name);
}

const char* Deed(const TensorUse& use) {
  return use.op == TensorOp::kRelease ? "frees" : use.writes ? "writes" : "reads";
}

Mark MarkOf(const TensorUse& use) {
  return {use.by.where, fmt::format("{} {} it", use.by.name, Deed(use))};
}

struct TensorRule {
  const char* breach;
  const char* fix;
};

// In the order of BadTensorOp.
constexpr auto kTensorRules = std::to_array<TensorRule>({
    {"its number of columns is not a power of two from 32 to 512",
     "round the number up, and free as many as were allocated"},
    {"its block has given up the right to allocate",
     "run tcgen05.relinquish_alloc_permit only after the last allocation"},
    {"it is for a pair of blocks, and its block has no peer",
     "launch the kernel in clusters of an even size"},
    {"the threads of its warp give different addresses",
     "give all threads the address of the warp's first lane"},
    {"its matrix starts at a lane of tensor memory that its shape does not allow",
     "start at lane 0, or at lane 16 for a product of 64 rows"},
    {"its instruction descriptor has a shape that does not exist",
     "M is 64 or 128, and N a multiple of 8 up to 256; for a pair of blocks M is 128 or 256, and N "
     "a multiple of 16"},
    {"its instruction descriptor has a type that its kind does not take", ""},
    {"its matrix descriptor has a swizzle that its type and layout do not take",
     "use the 128-byte swizzle with atoms of 32 bytes for transposed tf32, and only for that"},
});

}  // namespace

Finding TensorMemoryRace(const TensorUse& now, const TensorUse& earlier, int column,
                         bool is_gluon) {
  const TensorOpWords& words = WordsOf(earlier);
  return {.kind = Kind::kRace,
          .message = fmt::format(
              "{} {} column {} of tensor memory, which {} {}, and no {} lies between the two",
              Subject(now), Deed(now), column, Subject(earlier), Deed(earlier), words.missing),
          .marks = {MarkOf(now), MarkOf(earlier)},
          .cause = Cause::kRace,
          .fix = is_gluon ? words.gluon_fix : words.cuda_fix};
}

Finding UnallocatedColumn(const TensorUse& use, int column) {
  return {.kind = Kind::kOutOfBounds,
          .message = fmt::format("{} {} column {} of tensor memory, which its block does not hold",
                                 Subject(use), Deed(use), column),
          .marks = {MarkOf(use)},
          .fix = "allocate enough columns, and wait at a barrier before reading their address"};
}

Finding ForeignLanes(const TensorUse& use, int first, int count, int first_own) {
  return {.kind = Kind::kOutOfBounds,
          .message = fmt::format(
              "{} {} lanes {} to {} of tensor memory, but its warp can reach only lanes {} to {}",
              Subject(use), Deed(use), first, first + count - 1, first_own, first_own + 31),
          .marks = {MarkOf(use)},
          .fix = "start at lane 32 * (warp % 4), where warps are counted through the whole block"};
}

Finding TensorMemoryLeaked(const Actor& owner, const SourceLocation& allocated_at, int columns) {
  return {
      .kind = Kind::kLaunchError,
      .message = fmt::format("{} exits with {} columns of tensor memory still allocated",
                             owner.name, columns),
      .marks = {{allocated_at, "nothing frees these"}, {owner.where, owner.name + " exits here"}},
      .fix = "run tcgen05.dealloc in one warp on every path to the exit"};
}

Finding ColumnsNeverFree(const Actor& thread, int wanted, int held) {
  return {.kind = Kind::kDeadlock,
          .message = fmt::format(
              "{} waits for ever for {} columns of tensor memory: its block holds {} of the 512",
              thread.name, wanted, held),
          .marks = {{thread.where, thread.name + " waits here"}},
          .cause = Cause::kLaunchLimit,
          .fix = "allocate in one warp only, and no more than 512 columns in all"};
}

Finding RefusedTensorOp(const Actor& thread, BadTensorOp why) {
  const TensorRule& rule = kTensorRules.at(static_cast<size_t>(why));
  return {.kind = Kind::kLaunchError,
          .message =
              fmt::format("{} runs an illegal tcgen05 instruction: {}", thread.name, rule.breach),
          .marks = {{thread.where, rule.breach}},
          .fix = rule.fix};
}

}  // namespace kwitness::findings
