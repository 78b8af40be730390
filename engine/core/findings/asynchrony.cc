#include "engine/core/findings/asynchrony.h"

#include <fmt/core.h>

#include <array>

namespace kwitness::findings {
namespace {

struct MissingWait {
  const char* ending;
  const char* cuda_fix;
  const char* gluon_fix;
};

// By the Agent of the earlier access.
constexpr auto kMissingWaits = std::to_array<MissingWait>({
    {"and no barrier or wait at an mbarrier lies between the two",
     "wait at the mbarrier of a copy before using its target; and issue it only once all threads "
     "that used the buffer have reached a barrier, or arrived at an mbarrier that it waits at",
     "call mbarrier.wait before using the target of a copy; and issue it only once all partitions "
     "that used the buffer have arrived at an mbarrier that it waits at"},
    {"and no cp.async.wait_group lies between the two",
     "wait for the copy's group, with a barrier after that if another thread issued it",
     "call async_copy.commit_group and wait_group first"},
    {"and no wait at that copy's mbarrier lies between the two",
     "wait at the mbarrier for the phase that the copy belongs to, which must expect all of its "
     "bytes; and refill a buffer only once its readers have freed it",
     "call mbarrier.wait for the phase that the copy belongs to, which must expect all of its "
     "bytes; and refill a buffer only once its readers have freed it"},
    {"and no cp.async.bulk.wait_group for that copy lies between the two",
     "commit the copy and wait for its group in the thread that issued it, with a barrier after "
     "that for the others; `.read` waits only until its source has been read",
     "call tma.store_wait first, with few enough stores left pending"},
    {"and no wgmma.wait_group for it, followed by a barrier or an mbarrier, lies between the two",
     "free a buffer only after the wgmma.wait_group that covers its last product, and wait for "
     "that before refilling it; the product must in turn wait until the buffer is full",
     "free a buffer only after the warpgroup_mma_wait that covers its last product, and wait for "
     "that before refilling it; the product must in turn wait until the buffer is full"},
    {"and no wait at the mbarrier of a later tcgen05.commit lies between the two",
     "free a buffer with a tcgen05.commit after its last product, in the thread that issued that, "
     "and wait at the mbarrier before refilling it; the product must in turn wait until the buffer "
     "is full",
     "free a buffer through the mbarrier of its last product, or with tcgen05_commit, and wait "
     "there "
     "before refilling it; the product must in turn wait until the buffer is full"},
});

std::string Through(Agent agent, const std::string& thread) {
  if (agent == Agent::kThread) return thread;
  const char* what = agent == Agent::kProduct      ? "a wgmma"
                     : agent == Agent::kTensorCore ? "a tcgen05 instruction"
                                                   : "an asynchronous copy";
  return fmt::format("{} by {}", what, thread);
}

Finding OfTwoPlaces(Kind kind, std::string message, Mark first, Mark second, std::string fix) {
  return {.kind = kind,
          .message = std::move(message),
          .marks = {std::move(first), std::move(second)},
          .cause = kind == Kind::kRace ? Cause::kRace : Cause::kUnknown,
          .fix = std::move(fix)};
}

const char* ProductWait(bool is_gluon) {
  return is_gluon ? "warpgroup_mma_wait" : "wgmma.wait_group";
}

Mark SetsUp(const OpenPhase& phase) {
  return {phase.set_up_at, fmt::format("each phase needs {} arrival{}", phase.arrivals,
                                       phase.arrivals == 1 ? "" : "s")};
}

struct CopyRule {
  Kind kind;
  const char* breach;
  const char* fix;
};

// In the order of BadCopy.
constexpr auto kCopyRules = std::to_array<CopyRule>({
    {Kind::kMisaligned, "its tile in shared memory is not at a multiple of 128 bytes",
     "declare the tile with alignas(128); dynamic shared memory starts after the static variables"},
    {Kind::kMisaligned, "its first coordinate is not at a multiple of 16 bytes",
     "start each box at a multiple of 16 bytes along the innermost axis"},
    {Kind::kLaunchError, "it stores at a negative coordinate",
     "only a load may start before the tensor"},
    {Kind::kLaunchError, "it has another number of coordinates than its tensor map has axes", ""},
    {Kind::kLaunchError, "only one of it and its tensor map is in im2col mode", ""},
    {Kind::kLaunchError, "its tensor map is in local or shared memory",
     "declare the parameter `const __grid_constant__`, and do not copy it"},
    {Kind::kLaunchError, "its reduction does not exist for the type of its tensor map", ""},
    {Kind::kLaunchError, "its mask names a block that the cluster does not have", ""},
});

}  // namespace

Finding AsynchronousRace(Race race, Agent now, Agent earlier, bool in_one_cluster, bool is_gluon) {
  race.now.by.name = Through(now, race.now.by.name);
  race.earlier.by.name = Through(earlier, race.earlier.by.name);
  Finding finding = is_gluon ? RaceOfPrograms(race) : RaceOfThreads(race, Distance::kGrid);
  const bool lacks_wait =
      race.gap == Gap::kCopyInFlight || (race.gap == Gap::kNoOrder && in_one_cluster);
  if (!lacks_wait) return finding;
  const MissingWait& wait = kMissingWaits.at(static_cast<size_t>(earlier));
  finding.message = fmt::format(
      "{} {} element {} of {}, which {} {}, {}", race.now.by.name,
      race.now.touch == Touch::kRead ? "reads" : "writes", race.position, race.storage,
      race.earlier.by.name, race.earlier.touch == Touch::kRead ? "reads" : "writes", wait.ending);
  finding.fix = is_gluon ? wait.gluon_fix : wait.cuda_fix;
  return finding;
}

Finding RaceOfPartitions(const Race& race) {
  Finding finding = RaceOfPrograms(race);
  finding.fix =
      "let one partition arrive at an mbarrier after its access, and the other wait there";
  return finding;
}

Finding AccumulatorInFlight(const Actor& thread, const SourceLocation& product, bool is_committed,
                            bool is_gluon) {
  return OfTwoPlaces(
      Kind::kRace,
      fmt::format("{} reads an accumulator that a wgmma still writes: no {} has covered it",
                  thread.name, ProductWait(is_gluon)),
      {thread.where, thread.name + " reads it"}, {product, "this product is in flight"},
      is_committed
          ? fmt::format("run {} first, with few enough groups left pending", ProductWait(is_gluon))
          : "run wgmma.commit_group and then wgmma.wait_group first");
}

Finding OperandOverwritten(const Actor& thread, const SourceLocation& product, bool is_gluon) {
  return OfTwoPlaces(
      Kind::kRace,
      fmt::format("{} overwrites a register that a wgmma still reads: no {} has covered it",
                  thread.name, ProductWait(is_gluon)),
      {thread.where, thread.name + " writes it"}, {product, "this product is in flight"},
      fmt::format("run {} first, with few enough groups left pending", ProductWait(is_gluon)));
}

Finding NoProductFence(const Actor& thread, const std::optional<SourceLocation>& touched_at) {
  Finding finding = {
      .kind = Kind::kRace,
      .message = thread.name +
                 " issues a wgmma with no wgmma.fence since its registers were last used, so it "
                 "relies on ptxas to add one",
      .marks = {{thread.where, "no fence comes before this product"}},
      .cause = Cause::kRace,
      .fix = "run wgmma.fence before the first wgmma of each batch",
      .warning = true};
  if (touched_at) finding.marks.push_back({*touched_at, "its registers are used here"});
  return finding;
}

Finding PhaseNeverEnds(const Actor& waiter, const OpenPhase& phase) {
  const Mark waits = {waiter.where, waiter.name + " waits here"};
  const std::string start = fmt::format(
      "{} waits for ever at an mbarrier, for its phase of parity {}", waiter.name, phase.parity);
  if (!phase.lacks_only_bytes()) {
    return OfTwoPlaces(
        Kind::kDeadlock,
        fmt::format("{}, which has had {} of its {} arrivals", start,
                    phase.arrivals - phase.missing_arrivals, phase.arrivals),
        waits, SetsUp(phase),
        phase.missing_arrivals == phase.arrivals
            ? "check the parity, which starts at 0 and flips with each use of this mbarrier, and "
              "that each wait has its arrivals"
            : "set the mbarrier up with the number of arrivals that each phase gets");
  }
  Finding finding = {.kind = Kind::kDeadlock,
                     .message = fmt::format("{}, which expects {} bytes while its copies bring {}",
                                            start, phase.expected_bytes, phase.brought_bytes),
                     .marks = {waits},
                     .fix =
                         "expect exactly the bytes of the phase's copies; a box counts whole, "
                         "also where it leaves the tensor"};
  if (phase.expected_at) {
    finding.marks.push_back({*phase.expected_at, fmt::format("expects {}", phase.expected_bytes)});
  }
  if (phase.brought_at) finding.marks.push_back({*phase.brought_at, "the last of the copies"});
  return finding;
}

Finding TooManyArrivals(const Actor& thread, int64_t arrivals, const OpenPhase& phase) {
  return OfTwoPlaces(
      Kind::kLaunchError,
      fmt::format("the warp of {} arrives {} times at an mbarrier whose phase lacks {}",
                  thread.name, arrivals, phase.missing_arrivals),
      {thread.where, "arrives here"}, SetsUp(phase),
      "let one thread arrive, or set the mbarrier up with the number that do");
}

Finding PeerMayNotHaveStarted(const Actor& user, const Actor& owner) {
  return OfTwoPlaces(
      Kind::kRace,
      fmt::format("{} uses the shared memory of {}, which may not have started: no cluster "
                  "barrier lies between the two",
                  user.name, owner.name),
      {user.where, user.name + " uses it"}, {owner.where, owner.name + " starts here"},
      "run cluster.sync() before the first access to another block");
}

Finding PeerMayHaveExited(const Actor& user, const Actor& owner) {
  return OfTwoPlaces(
      Kind::kRace,
      fmt::format("{} uses the shared memory of {}, which may have exited: it waits for this "
                  "access at no cluster barrier or mbarrier",
                  user.name, owner.name),
      {user.where, user.name + " uses it"}, {owner.where, owner.name + " exits here"},
      "run cluster.sync() at the end of the kernel, or wait for the last arrivals of other blocks");
}

Finding ExitDuringCopy(const Actor& issuer, const Actor& owner, Agent copy) {
  Finding finding = OfTwoPlaces(
      Kind::kRace,
      fmt::format("{} exits while {} may still use its shared memory, which works on today's GPUs "
                  "though CUDA does not promise it",
                  owner.name, Through(copy, issuer.name)),
      {issuer.where, "nothing waits for this copy"}, {owner.where, owner.name + " exits here"},
      copy == Agent::kGroupCopy ? "commit the copy, and run cp.async.bulk.wait_group.read 0 (in "
                                  "Gluon, tma.store_wait(0)) before the exit"
                                : "wait at the copy's mbarrier before the exit");
  finding.warning = true;
  return finding;
}

Finding PeerAddressAsOwn(const Actor& thread) {
  return {.kind = Kind::kLaunchError,
          .message = thread.name +
                     " runs an illegal instruction: it takes an address in another "
                     "block's shared memory for one in its own",
          .marks = {{thread.where, "the address is another block's"}},
          .fix = "use the form with .shared::cluster"};
}

Finding PartOfWarpgroup(const Actor& thread) {
  return {.kind = Kind::kDeadlock,
          .message = thread.name +
                     " waits for a wgmma that the other warps of its warpgroup "
                     "never issue",
          .marks = {{thread.where, thread.name + " waits here"}},
          .cause = Cause::kBarrierDivergence,
          .fix = "run each wgmma in four whole warps, of which the first is a multiple of 4"};
}

Finding RegistersNeverFree(const Actor& thread, int64_t asked, int64_t held) {
  return {.kind = Kind::kDeadlock,
          .message = fmt::format("{} waits for registers that never come free: with setmaxnreg its "
                                 "block asks for {}, and it was launched with {}",
                                 thread.name, asked, held),
          .marks = {{thread.where, thread.name + " waits here"}},
          .cause = Cause::kLaunchLimit,
          .fix = "take no more registers than the other warpgroups give up"};
}

Finding RefusedCopy(const Actor& thread, BadCopy why) {
  const CopyRule& rule = kCopyRules.at(static_cast<size_t>(why));
  return {
      .kind = rule.kind,
      .message = fmt::format("{} issues a copy that a GPU refuses: {}", thread.name, rule.breach),
      .marks = {{thread.where, rule.breach}},
      .cause = rule.kind == Kind::kMisaligned ? Cause::kAlignment : Cause::kUnknown,
      .fix = rule.fix};
}

Finding RefusedTensorMap(const Actor& user, std::string_view rule) {
  return {
      .kind = Kind::kLaunchError,
      .message = fmt::format("{} is given a tensor map that CUDA refuses: {}", user.name, rule),
      .marks = {{user.where, std::string(rule)}},
      .fix = "if this input is not meant to work, exclude it with a constraint in the contract"};
}

}  // namespace kwitness::findings
