// `kwitness fuzz`: hands out slices on many targets until the budget is spent or it is interrupted.
#pragma once

#include <chrono>
#include <csignal>
#include <list>
#include <memory>
#include <optional>

#include "engine/check/campaign/campaign_target.h"
#include "engine/check/campaign/cluster.h"

namespace kwitness::inline campaign {

// While it lives, SIGINT and SIGTERM end nothing, here or in the processes started meanwhile. A
// terminal or a batch system sends them to all of those, and only the engine should act on them.
class Interrupts {
 public:
  enum class Request : uint8_t { kNone, kWindUp, kAbandon };

  Interrupts();
  Interrupts(const Interrupts&) = delete;
  ~Interrupts();

  // The first signal asks to wind up. A later one, or a wait that grows long, abandons that.
  Request Poll();

 private:
  sigset_t caught_{};
  sigset_t before_{};
  std::optional<std::chrono::steady_clock::time_point> first_;
  bool abandoned_ = false;
};

struct TargetStatus {
  std::string name;
  std::string_view activity;  // Empty between its slices.
  int64_t cases = 0;
  int64_t features = 0;
  int64_t findings = 0;
  int64_t warnings = 0;
};

struct CampaignStatus {
  double seconds = 0;
  std::optional<double> seconds_left;
  std::vector<TargetStatus> targets;
};

class Campaign {
 public:
  struct Hooks {
    Replayer replay;  // For listed witnesses.
    Log log;
    std::function<void(const CampaignStatus&)> show;  // Called about ten times a second.
  };

  // Slices run on the cluster if there is one. The context and the cluster must outlive it.
  Campaign(const std::vector<Contract>& contracts, const SliceContext& context,
           const Cluster* cluster, Hooks hooks);

  // A result for each contract, in order. Errors come back as verdicts.
  std::vector<Result> Run(Interrupts& interrupts);

  CampaignStatus Status();

 private:
  using Clock = std::chrono::steady_clock;

  struct TargetSlot {
    std::string name;
    // What ReadContract needs to read the contract again.
    std::string file;
    std::string entry;
    size_t ordinal = 0;

    SourceWatch sources;
    std::shared_ptr<CampaignTarget> target;  // Replaced when its source changes.
    std::optional<Result> error;             // Set instead if no target could be made.
    std::optional<Clock::time_point> edited_at;

    bool IsStopped() const { return !target || target->IsHopeless(); }
  };

  struct SearchSlice {
    size_t slot = 0;
    std::shared_ptr<CampaignTarget> target;
    SliceRequest request;
    std::unique_ptr<Job> job;
    std::optional<Clock::time_point> searching_since;
    std::vector<int64_t> cut_short_at;  // The count of cases at which each lost attempt stopped.
    ChangeTime began;
    int edits_met = 0;  // Attempts during which a source was written.
  };

  void Fill(size_t slot, const std::function<Contract()>& read);
  void Stop(size_t slot, const std::string& cause);
  bool Refresh(size_t slot);
  void RefreshStopped();
  bool RefreshAll();
  bool AwaitsMending() const;
  double SecondsUnderWay();
  bool StartSlice();
  void Launch(SearchSlice& slice);
  bool Finish(SearchSlice& slice, bool may_retry);
  void WindUp();

  const SliceContext& context_;
  const Cluster* cluster_;
  Hooks hooks_;
  uint64_t run_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point stopped_refreshed_at_ = start_;
  Schedule schedule_;
  std::vector<TargetSlot> slots_;
  std::list<SearchSlice> slices_;
};

}  // namespace kwitness::inline campaign
