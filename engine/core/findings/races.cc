#include "engine/core/findings/races.h"

#include <fmt/core.h>

#include <array>

namespace kwitness::findings {
namespace {

struct Verb {
  const char* present;
  const char* past;
};

// `update` is the wording of an atomic, which depends on what else the detector counts as one.
Verb VerbOf(Touch touch, Verb update) {
  const std::array<Verb, 3> verbs = {{{"reads", "read"}, {"writes", "wrote"}, update}};
  return verbs.at(static_cast<size_t>(touch));
}

struct GapWords {
  const char* ending;
  const char* cuda_fix = nullptr;
  const char* triton_fix = cuda_fix;
};

// In the order of Gap.
constexpr auto kGapWords = std::to_array<GapWords>({
    {"and nothing orders the two"},
    {"and what should order the two reaches only one block",
     "use atomics and fences of device scope, without `_block` or thread_scope_block",
     "leave out scope=\"cta\", or pass scope=\"gpu\""},
    {"and the flag between the two is read with no acquire",
     "put __threadfence() after the read of the flag, or read it with memory_order_acquire",
     "read the flag with an atomic that has sem=\"acquire\" or sem=\"acq_rel\""},
    {"and `volatile` neither orders the two nor makes an update atomic",
     "use an atomic, or put a barrier between them, or __threadfence() on each side of a flag"},
    {"and the read goes through a cache that does not see this launch's writes",
     "read it without __ldg, and not through a `const __restrict__` pointer"},
    {"and the asynchronous copy may not have ended",
     "wait for the copy first: for its group with wait_group, or at its mbarrier"},
    {"and no proxy fence lies between the two",
     "run fence.proxy.async after the write, before the barrier that leads to the read",
     "call fence_async_shared() between the two"},
    {"and no tensor map fence lies between the two",
     "run fence.proxy.tensormap::generic.release after the write, and .acquire before the copy"},
    {"and the cluster barrier between the two is relaxed, so it releases no write",
     "arrive without `.relaxed`, or run fence.acq_rel.cluster before the arrival"},
    {"and a programmatic dependent launch lets the two overlap",
     "call cudaGridDependencySynchronize() before this access",
     "call gdc_wait() before this access"},
    {"and only the warp's running in step orders the two, which CUDA does not promise",
     "put __syncwarp() between them: a shuffle, a vote or `volatile` is no memory barrier"},
    {"and with no acquire, the order holds only because the access goes round the L1 cache",
     "put __threadfence() after the read of the flag, or read it with memory_order_acquire",
     "read the flag with an atomic that has sem=\"acquire\" or sem=\"acq_rel\""},
    {"and nothing orders the two, though an atomic minimum or maximum corrects a stale value",
     "make the load a relaxed atomic one, or leave it out"},
    {"and only their writing the same value hides the race",
     "give each program its own elements, or mask the store in all programs but one"},
    {"and only a wgmma that both take part in orders the two, which CUDA does not promise",
     "put a barrier for the warpgroup between them"},
    {"and no proxy fence lies between the two, though today's GPUs need none after cp.async",
     "run fence.proxy.async after the wait for the copy"},
    {"and no proxy fence lies between the write and the bulk copy",
     "run fence.proxy.async after the write, before the barrier that leads to the copy"},
});
static_assert(kGapWords.size() == static_cast<size_t>(Gap::kProxyOverwrite) + 1);

const GapWords& WordsOf(Gap gap) { return kGapWords.at(static_cast<size_t>(gap)); }

Finding InOneLaunch(const Race& race, Verb update, const char* fix) {
  const Actor& self = race.now.by;
  const Actor& rival = race.earlier.by;
  const Verb now = VerbOf(race.now.touch, update);
  const Verb then = VerbOf(race.earlier.touch, update);
  return {.kind = Kind::kRace,
          .message = fmt::format("{} {} element {} of {}, which {} {}, {}", self.name, now.present,
                                 race.position, race.storage, rival.name, then.past,
                                 WordsOf(race.gap).ending),
          .marks = {{self.where, fmt::format("{} {} it", self.name, now.present)},
                    {rival.where, fmt::format("{} {} it", rival.name, then.present)}},
          .tensor = race.tensor,
          .cause = Cause::kRace,
          .fix = fix,
          .warning = IsWarning(race.gap)};
}

}  // namespace

Finding RaceOfPrograms(const Race& race) {
  const char* fix = WordsOf(race.gap).triton_fix;
  return InOneLaunch(race, {"atomically updates", "atomically updated"}, fix != nullptr ? fix : "");
}

Finding RaceOfThreads(const Race& race, Distance distance) {
  constexpr std::array kFixes = {
      "",
      "put __syncthreads() between them, or __syncwarp() if only lanes of one warp ever meet here",
      "put __syncthreads() between them, or use an atomic",
      "use an atomic, a second launch, or __threadfence() before the flag that orders them"};
  const char* fix = WordsOf(race.gap).cuda_fix;
  return InOneLaunch(
      race, {"makes an atomic or volatile write to", "made an atomic or volatile write to"},
      fix != nullptr ? fix : kFixes.at(static_cast<size_t>(distance)));
}

Finding RaceOfTritonThreads(const Race& race, bool in_one_program, bool in_one_store) {
  const bool on_one_line = race.now.by.where == race.earlier.by.where;
  const char* fix =
      !in_one_program
          ? "one thread makes a program's atomic, so put tl.debug_barrier() between it and the "
            "accesses that it guards"
      : in_one_store || (on_one_line && race.now.touch != Touch::kRead)
          ? "either lane may win: mask all but one lane of each address, or use an atomic"
          : "a program's lanes are spread over threads, so put tl.debug_barrier() between the two";
  return InOneLaunch(race, {"atomically updates", "atomically updated"}, fix);
}

void BlameTiming(Finding& finding) {
  finding.message += "; other runs on the same input are right";
  finding.cause = Cause::kRace;
}

}  // namespace kwitness::findings
