#include "engine/check/campaign/campaign_target.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/check/bugs/folder_lock.h"
#include "engine/check/bugs/witness_files.h"
#include "engine/check/driver/check.h"
#include "engine/contract/syntax/parse.h"

namespace kwitness::inline campaign {

using Ending = SearchReport::Ending;

CampaignTarget::CampaignTarget(Contract contract, const SliceContext& context,
                               const Replayer& replay, uint64_t run, const Log& log)
    : contract_(std::move(contract)),
      context_(context),
      run_(run),
      log_(log),
      ordinal_(OrdinalOf(contract_)),
      named_sources_(SourcesOf(contract_)),
      sources_(named_sources_),
      listed_(ListedBugs::Replay(contract_, context.listings, replay)),
      bug_store_(contract_,
                 BlankWitness(contract_, context.options.device, context.options.capability,
                              context.options.nvcc),
                 context.options.corpus, listed_.files, log) {
  Resume();
}

SearchState CampaignTarget::BlankState() const {
  const CheckOptions& options = context_.options;
  const bool compiled = contract_.host == HostLanguage::kCuda;
  return {.contract_file = ContractPath(contract_.where.file),
          .entry = contract_.launcher.name,
          .setting = fmt::format(
              "{} {} {}{} {}", ordinal_, static_cast<int>(options.device), options.capability,
              compiled ? options.nvcc.arch_suffix : "",
              fmt::join(compiled ? options.nvcc.definitions : std::vector<std::string>(), "\n"))};
}

std::optional<SearchState> CampaignTarget::StoredState() {
  const std::filesystem::path file = StateFile(context_.options.corpus, BlankState());
  std::error_code left_to_the_writer;
  if (!std::filesystem::exists(file, left_to_the_writer)) return std::nullopt;
  try {
    return ReadState(file, context_.options.corpus);
  } catch (const UserError& error) {
    if (slices_ == 0) log_("skipped", Located(error) + "; this target's search starts afresh");
    return std::nullopt;
  }
}

void CampaignTarget::Resume() {
  std::optional<SearchState> state = StoredState();
  if (!state) return;
  const bool unchanged = AreUnchanged(contract_, state->sources);
  if (unchanged) {
    sources_.merge(state->sources);
  } else {
    state->Uncheck();
  }
  earlier_cases_ = state->Cases();
  cases_by_run_ = std::move(state->cases_by_run);
  memory_ = {std::move(state->kept), std::move(state->unchecked)};
  log_("resumed", fmt::format("{} after {} cases, of which {} are kept{}", TargetName(contract_),
                              earlier_cases_, memory_.kept.size() + memory_.unchecked.size(),
                              unchanged ? "" : "; the source has changed, so they run again"));
}

SliceRequest CampaignTarget::Request() const {
  return {.contract_file = contract_.where.file,
          .entry = contract_.launcher.name,
          .ordinal = ordinal_,
          .sources = named_sources_,
          .listed = listed_.present};
}

SliceRequest CampaignTarget::RequestReplay() {
  SliceRequest request = Request();
  request.stored = bug_store_.TakeStored();
  return request;
}

SliceRequest CampaignTarget::RequestSearch(const SliceLimits& limits) {
  SliceRequest request = Request();
  request.limits = limits;
  request.is_first = slices_ == 0;
  // A run that resumes with the same seed must not repeat the one before it.
  request.seed = Mix(Mix(context_.options.seed, context_.shard), Mix(earlier_cases_, slices_++));
  request.history.memory = memory_;
  bool rejected = false;
  for (const BugStore::Entry& entry : bug_store_.entries()) {
    request.history.bugs.push_back({entry.symptom, ElementCount(entry.shown.failure.input)});
    rejected |= !IsWarning(entry.shown.failure.finding);
  }
  request.probes_huge = std::exchange(huge_is_due_, false) && !rejected;
  return request;
}

Schedule::Use CampaignTarget::Absorb(const SliceRequest& request, SliceReport report) {
  SearchReport& search = report.search;
  const int64_t features_before = features();
  const Schedule::Use use = {search.seconds - search.seconds_beside, search.tally.cases};
  searched_.Merge(search);
  searched_.seconds += search.seconds;
  hopeless_ |=
      search.error || search.ending == Ending::kCutShort ||
      (search.ending == Ending::kHopeless && (use.cases == 0 || searched_.tally.judged == 0));
  huge_is_due_ |= request.probes_huge && search.ending != Ending::kProbedHuge;

  if (request.stored.empty()) {
    for (Discovery& discovery : report.discoveries) bug_store_.NoteFound(std::move(discovery));
  } else {
    bug_store_.NoteStored(std::move(report.discoveries));
  }
  bug_store_.Save(false);
  if (use.cases == 0) return use;

  std::set<std::string> files(report.sources.begin(), report.sources.end());
  for (const auto& [where, reach] : search.tally.reach) files.insert(where.file);
  for (const std::string& file : files) {
    std::error_code missing;
    if (std::filesystem::is_regular_file(file, missing)) AddSource(contract_, file, sources_);
  }
  cases_by_run_[run_] += use.cases;
  Remember(std::move(search.memory));
  const auto grown = static_cast<double>(features() - features_before);
  SaveState();
  return {use.seconds, use.cases, grown / static_cast<double>(std::max<int64_t>(features(), 1))};
}

// Merges a slice's memory into ours, which other jobs' slices may have changed meanwhile.
void CampaignTarget::Remember(SearchMemory memory) {
  memory.kept = MergeKept(std::move(memory.kept), memory_.kept);
  if (memory_.unchecked.size() < memory.unchecked.size()) memory.unchecked = memory_.unchecked;
  if (memory_.aliases.size() > memory.aliases.size()) memory.aliases = memory_.aliases;
  memory.second_looks = std::max(memory.second_looks, memory_.second_looks);
  memory_ = std::move(memory);
}

// What other campaigns in this corpus have saved meanwhile is kept, and taken up.
void CampaignTarget::SaveState() {
  SearchState state = BlankState();
  state.sources = sources_;
  state.kept = memory_.kept;
  state.unchecked = memory_.unchecked;
  state.cases_by_run = cases_by_run_;
  const FolderLock lock(StateFolder(context_.options.corpus));
  if (std::optional<SearchState> stored = StoredState()) {
    if (!AreUnchanged(contract_, stored->sources)) stored = {.cases_by_run = stored->cases_by_run};
    stored->unchecked.clear();
    state.Merge(*stored);
    memory_.kept = state.kept;
  }
  try {
    WriteState(context_.options.corpus, std::move(state));
    state_trouble_.clear();
  } catch (const UserError& error) {
    const bool is_news = state_trouble_.empty();
    state_trouble_ = "the search state was not saved: " + Located(error);
    if (is_news) log_("trouble", state_trouble_);
  }
}

Result CampaignTarget::Conclude(bool interrupted) {
  bug_store_.Save(true);
  Result result = {.reason = bug_store_.trouble().empty() ? state_trouble_ : bug_store_.trouble(),
                   .tally = searched_.tally,
                   .seconds = searched_.seconds,
                   .seed = context_.options.seed,
                   .campaign = CampaignTally{earlier_cases_, features(), std::ssize(memory_.kept)}};
  for (const BugStore::Entry& entry : bug_store_.entries()) {
    SavedFailure shown = entry.shown;
    if (!entry.saved) shown.witness.clear();
    (Rejects(shown.failure, context_.options) ? result.findings : result.warnings)
        .push_back(std::move(shown));
  }
  if (interrupted && searched_.last_skip.empty()) searched_.last_skip = "it was interrupted";
  GiveVerdict(contract_, context_.options, searched_, result);
  listed_.Amend(result);
  return result;
}

}  // namespace kwitness::inline campaign
