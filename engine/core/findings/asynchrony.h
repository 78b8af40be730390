// Words for copies and products that run beside their threads, for mbarriers and for clusters.
#pragma once

#include "engine/core/findings/races.h"

namespace kwitness::findings {

// What makes an access, and so which wait ends it.
enum class Agent : uint8_t {
  kThread,
  kSmallCopy,    // cp.async.
  kBarrierCopy,  // A bulk copy or a remote store that ends at an mbarrier.
  kGroupCopy,    // One that ends with a bulk group.
  kProduct,      // wgmma.
  kTensorCore,   // tcgen05.mma or tcgen05.cp.
};

// At least one side is not a thread. Each side's actor is the thread that issued it.
Finding AsynchronousRace(Race race, Agent now, Agent earlier, bool in_one_cluster, bool is_gluon);
Finding RaceOfPartitions(const Race& race);

Finding AccumulatorInFlight(const Actor& thread, const SourceLocation& product, bool is_committed,
                            bool is_gluon);
Finding OperandOverwritten(const Actor& thread, const SourceLocation& product, bool is_gluon);
// A warning.
Finding NoProductFence(const Actor& thread, const std::optional<SourceLocation>& touched_at);

// An mbarrier's open phase.
struct OpenPhase {
  int parity = 0;
  int64_t missing_arrivals = 0;
  int64_t arrivals = 0;  // That it needs in all.
  int64_t expected_bytes = 0;
  int64_t brought_bytes = 0;
  SourceLocation set_up_at;
  std::optional<SourceLocation> expected_at;
  std::optional<SourceLocation> brought_at;

  bool lacks_only_bytes() const { return missing_arrivals == 0; }
};

Finding PhaseNeverEnds(const Actor& waiter, const OpenPhase& phase);
Finding TooManyArrivals(const Actor& thread, int64_t arrivals, const OpenPhase& phase);

// `owner` is a block, at the place where it starts or ends.
Finding PeerMayNotHaveStarted(const Actor& user, const Actor& owner);
Finding PeerMayHaveExited(const Actor& user, const Actor& owner);
// A warning.
Finding ExitDuringCopy(const Actor& issuer, const Actor& owner, Agent copy);
Finding PeerAddressAsOwn(const Actor& thread);

Finding PartOfWarpgroup(const Actor& thread);
Finding RegistersNeverFree(const Actor& thread, int64_t asked, int64_t held);

// A copy that the copy engine refuses.
enum class BadCopy : uint8_t {
  kTileAlignment,
  kFirstCoordinate,
  kNegativeCoordinate,
  kOtherRank,
  kOtherMode,
  kMapPlace,
  kReduction,
  kNoSuchBlock,
};

Finding RefusedCopy(const Actor& thread, BadCopy why);
// `rule` says what its arguments must be like.
Finding RefusedTensorMap(const Actor& user, std::string_view rule);

}  // namespace kwitness::findings
