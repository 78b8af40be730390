#include "engine/check/campaign/campaign.h"

#include <algorithm>
#include <random>

#include "engine/check/driver/check.h"
#include "engine/check/driver/job.h"
#include "engine/os/clock.h"

namespace kwitness::inline campaign {
namespace {

using Stage = SearchStatus::Stage;

// A slice on another machine starts a Python of its own, which a short one would not repay.
constexpr double kFirstRemoteSliceSeconds = 8;

// A slice repeats exactly, so one that stops at the same case every time is not being unlucky.
constexpr int64_t kMostStopsAtOneCase = 3;
constexpr size_t kMostAttempts = 20;

// A file that is written all the time, though never to anything new, must not hold a target up.
constexpr int kMostEditsMet = 3;

// A campaign with a budget has to end, so it waits only this long for a broken edit to be mended.
constexpr double kMendingSeconds = 30;
constexpr double kSecondsBetweenLooks = 1;

Budget BudgetOf(const CheckOptions& options, const Cluster* cluster) {
  Budget budget = {options.seconds, options.cases, options.jobs};
  if (cluster != nullptr) budget.first_slice_seconds = kFirstRemoteSliceSeconds;
  return budget;
}

std::string_view ActivityOf(Stage stage) {
  constexpr std::array kNames = {"loading", "searching", "shrinking", "confirming"};
  return kNames.at(static_cast<size_t>(stage));
}

}  // namespace

Campaign::Campaign(const std::vector<Contract>& contracts, const SliceContext& context,
                   const Cluster* cluster, Hooks hooks)
    : context_(context),
      cluster_(cluster),
      hooks_(std::move(hooks)),
      run_(Mix(std::random_device{}(), std::random_device{}())),
      schedule_(contracts.size(), BudgetOf(context.options, cluster)) {
  for (const Contract& contract : contracts) {
    const std::string& file = contract.where.file;
    const std::string& entry = contract.launcher.name;
    TargetSlot& slot = slots_.emplace_back(TargetSlot{TargetName(file, entry), file, entry});
    slot.sources.AddNamedBy(contract);
    Fill(slots_.size() - 1, [&] {
      slot.ordinal = OrdinalOf(contract);
      return contract;
    });
  }
}

void Campaign::Fill(size_t slot, const std::function<Contract()>& read) {
  slots_[slot].target.reset();
  slots_[slot].error = ErrorOf("", [&] {
    Contract contract = read();
    slots_[slot].sources.AddNamedBy(contract);
    slots_[slot].target = std::make_shared<CampaignTarget>(std::move(contract), context_,
                                                           hooks_.replay, run_, hooks_.log);
  });
  if (slots_[slot].error) Stop(slot, slots_[slot].error->reason);
}

void Campaign::Stop(size_t slot, const std::string& cause) {
  hooks_.log("stopped", slots_[slot].name + ", until its source changes: " + cause);
  schedule_.Retire(slot);
}

// Restarts a target whose source has changed. Returns true if it has not changed.
bool Campaign::Refresh(size_t position) {
  TargetSlot& slot = slots_[position];
  if (!slot.sources.LookForChanges()) return true;
  if (slot.target) slot.target->bug_store().Save(true);
  hooks_.log("changed", slot.name + " starts over on its new source");
  slot.edited_at = Clock::now();
  schedule_.Restart(position);
  Fill(position, [&] { return ReadContract(slot.file, slot.entry, slot.ordinal); });
  return false;
}

// Checks stopped targets for edits. Running ones are checked around each of their slices.
void Campaign::RefreshStopped() {
  if (SecondsSince(stopped_refreshed_at_) < kSecondsBetweenLooks) return;
  stopped_refreshed_at_ = Clock::now();
  for (size_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].IsStopped()) Refresh(slot);
  }
}

// Returns whether all were up to date.
bool Campaign::RefreshAll() {
  bool current = true;
  for (size_t slot = 0; slot < slots_.size(); ++slot) current &= Refresh(slot);
  return current;
}

// A target that was broken from the start is not waited for.
bool Campaign::AwaitsMending() const {
  const bool has_budget = context_.options.seconds || context_.options.cases;
  return std::ranges::any_of(slots_, [&](const TargetSlot& slot) {
    return slot.IsStopped() && slot.edited_at &&
           (!has_budget || SecondsSince(*slot.edited_at) < kMendingSeconds);
  });
}

bool Campaign::StartSlice() {
  const auto is_ready = [this](size_t slot) {
    CampaignTarget* target = slots_[slot].target.get();
    return target != nullptr && !target->IsHopeless() && !target->bug_store().IsReplaying();
  };
  std::optional<size_t> slot = schedule_.Next(is_ready);
  for (size_t other = 0; other < slots_.size(); ++other) {
    if (is_ready(other) && slots_[other].target->bug_store().AwaitsReplayToSave()) slot = other;
  }
  if (!slot) return false;
  if (!Refresh(*slot)) return true;
  const std::shared_ptr<CampaignTarget>& target = slots_[*slot].target;
  slices_.push_back({*slot, target,
                     target->bug_store().Scan()
                         ? target->RequestReplay()
                         : target->RequestSearch(schedule_.Grant(*slot, SecondsUnderWay()))});
  Launch(slices_.back());
  return true;
}

void Campaign::Launch(SearchSlice& slice) {
  const Contract& contract = slice.target->contract();
  if (cluster_ == nullptr && contract.host == HostLanguage::kPython) {
    // All slices share this server. If it does not start, the slice meets the same error and
    // reports it.
    ErrorOf("", [&] { context_.server.Start(context_.options.device); });
  }
  slice.searching_since.reset();
  slice.began = ChangeTime::clock::now();
  slice.job = std::make_unique<Job>([&](SearchStatus& status, const Descriptor& socket) {
    if (cluster_ != nullptr) cluster_->Relay(slice.request, status, socket);
    RunSlice(contract, context_, slice.request, status, socket);
  });
}

// Returns false if the slice has been started again.
bool Campaign::Finish(SearchSlice& slice, bool may_retry) {
  SliceReport report = slice.job->Collect(SliceReport{ReportOfDeath()});
  SearchReport& search = report.search;
  TargetSlot& slot = slots_[slice.slot];
  for (const std::string& file : report.sources) slot.sources.Add(file);
  if (slot.target != slice.target || !Refresh(slice.slot)) {
    schedule_.Settle(slice.slot, slice.request.limits, {});
    return true;
  }
  // It may have read an edit that is undone by now, or a file that was not yet watched.
  if (slot.sources.WasAnyWrittenSince(slice.began) && ++slice.edits_met <= kMostEditsMet) {
    if (may_retry) Launch(slice);
    return !may_retry;
  }
  if (search.ending == SearchReport::Ending::kCutShort) {
    std::vector<int64_t>& stops = slice.cut_short_at;
    stops.push_back(std::max<int64_t>(slice.job->status().cases, search.tally.cases));
    const bool stands = std::ranges::count(stops, stops.back()) >= kMostStopsAtOneCase ||
                        stops.size() >= kMostAttempts;
    if (!stands && !may_retry) return true;
    if (!stands) {
      hooks_.log("retry", slot.name + ": a slice was cut short, and runs again");
      Launch(slice);
      return false;
    }
  }
  const std::string cause = search.error ? search.error->label : search.doubt;
  const bool was_hopeless = slice.target->IsHopeless();
  schedule_.Settle(slice.slot, slice.request.limits,
                   slice.target->Absorb(slice.request, std::move(report)));
  if (slice.target->IsHopeless() && !was_hopeless) Stop(slice.slot, cause);
  return true;
}

// A slice that is still loading has nothing to lose.
void Campaign::WindUp() {
  for (SearchSlice& slice : slices_) slice.job->status().cancelled = true;
  slices_.remove_if([](const SearchSlice& slice) {
    return slice.job->status().stage == Stage::kLoading && !slice.job->HasEnded();
  });
}

std::vector<Result> Campaign::Run(Interrupts& interrupts) {
  bool interrupted = false;
  while (true) {
    const Interrupts::Request request = interrupts.Poll();
    if (request != Interrupts::Request::kNone) {
      if (!std::exchange(interrupted, true))
        hooks_.log("stop", "interrupted; saving what is in hand");
      WindUp();
      if (slices_.empty() || request == Interrupts::Request::kAbandon) break;
    } else {
      RefreshStopped();
      if (std::ssize(slices_) < context_.options.jobs && StartSlice()) continue;
      if (slices_.empty() && !AwaitsMending() && RefreshAll()) break;
    }
    hooks_.show(Status());
    std::vector<Job*> jobs;
    for (const SearchSlice& slice : slices_) jobs.push_back(slice.job.get());
    Job::AwaitAny(jobs, kTickMilliseconds);
    slices_.remove_if(
        [&](SearchSlice& slice) { return slice.job->HasEnded() && Finish(slice, !interrupted); });
  }
  slices_.clear();

  std::vector<Result> results;
  for (const TargetSlot& slot : slots_) {
    results.push_back(slot.error ? *slot.error : slot.target->Conclude(interrupted));
    results.back().target = slot.name;
  }
  return results;
}

double Campaign::SecondsUnderWay() {
  double seconds = 0;
  for (SearchSlice& slice : slices_) {
    if (slice.job->status().stage == Stage::kLoading) continue;
    if (!slice.searching_since) slice.searching_since = Clock::now();
    seconds +=
        std::min(SecondsSince(*slice.searching_since), slice.request.limits.seconds.value_or(0));
  }
  return seconds;
}

CampaignStatus Campaign::Status() {
  CampaignStatus status = {SecondsSince(start_), schedule_.SecondsLeft(SecondsUnderWay())};
  for (const TargetSlot& slot : slots_) {
    TargetStatus& row = status.targets.emplace_back(TargetStatus{slot.name});
    if (!slot.target) continue;
    row.cases = slot.target->cases();
    row.features = slot.target->features();
    for (const BugStore::Entry& entry : slot.target->bug_store().entries()) {
      ++(Rejects(entry.shown.failure, context_.options) ? row.findings : row.warnings);
    }
  }
  for (const SearchSlice& slice : slices_) {
    const SearchStatus& live = slice.job->status();
    TargetStatus& row = status.targets[slice.slot];
    row.activity = slice.request.stored.empty() ? ActivityOf(live.stage) : "replaying";
    row.cases += live.cases;
    row.features = std::max<int64_t>(row.features, live.features);
  }
  return status;
}

}  // namespace kwitness::inline campaign
