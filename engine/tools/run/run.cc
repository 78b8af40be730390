#include "engine/tools/run/run.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "engine/core/append.h"
#include "engine/core/findings/watched.h"
#include "engine/core/paths.h"
#include "engine/tools/run/launch_witness.h"
#include "engine/tools/run/program.h"

namespace kwitness::run {
namespace {

constexpr double kWorkPerSecond = 1e9;
// Each takes seconds, and a large suite can warn of hundreds of kernels.
constexpr int kMostWitnessesOfWarnings = 16;
constexpr size_t kMostGapsShown = 8;

struct Bug {
  Sighting sighting;  // The one with the smallest input.
  std::set<std::string> tests;
};

// All the records of one kernel.
struct Account {
  void Add(RunRecord record);
  // One line for each gap, with the tests that it has stopped.
  std::string GapsText() const;
  // A program may first be warned of an element, and then be seen to use it.
  bool HasAsFinding(Finding warning) const;

  Tally tally = {.values_checked = false};
  std::vector<Bug> bugs;
  std::map<std::string, std::set<std::string>> gaps;
  // It is not only that some tests are too large.
  bool is_unfinished = false;
};

int64_t SizeOfInput(const Sighting& sighting) {
  if (!sighting.input) return INT64_MAX;
  int64_t size = ElementCount(*sighting.input);
  for (const auto& [name, count] : sighting.input->launch.value().uniform) size += count;
  return size;
}

void Account::Add(RunRecord record) {
  tally.cases = tally.launches += record.launches;
  tally.judged += record.whole_launches;
  tally.compiled.ptx_cases += record.ptx_launches;
  tally.NoteReach(record.reach);
  if (!record.gap.empty()) {
    gaps[record.gap].insert(record.test);
    tally.too_costly += record.too_costly ? 1 : 0;
    is_unfinished |= !record.too_costly || record.test.empty();
  }
  if (!record.sighting) return;
  auto bug = std::ranges::find_if(bugs, [&](const Bug& known) {
    return AreOneBug(known.sighting.finding, record.sighting->finding);
  });
  if (bug == bugs.end()) {
    bug = bugs.insert(bug, {*std::move(record.sighting)});
  } else if (SizeOfInput(*record.sighting) < SizeOfInput(bug->sighting)) {
    bug->sighting = *std::move(record.sighting);
  }
  if (!record.test.empty()) bug->tests.insert(record.test);
}

bool Account::HasAsFinding(Finding warning) const {
  if (!std::exchange(warning.warning, false) || !warning.index) return false;
  return std::ranges::any_of(
      bugs, [&](const Bug& bug) { return AreOneBug(bug.sighting.finding, warning); });
}

std::string Account::GapsText() const {
  std::vector<std::string> lines;
  for (const auto& [gap, tests] : gaps) {
    if (lines.size() == kMostGapsShown) {
      lines.push_back(fmt::format("and {} more", gaps.size() - kMostGapsShown));
      break;
    }
    const std::string& test = *tests.rbegin();
    const std::string others =
        tests.size() > 1 ? fmt::format(" and {} more", tests.size() - 1) : "";
    lines.push_back(test.empty() ? gap + "; the program was stopped there"
                                 : fmt::format("{}; skipped {}{}", gap, test, others));
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

// Kernels may share a function, whose lines count as reached for all if any has reached them.
void ShareReach(std::map<KernelName, Account>& accounts) {
  Tally all;
  for (const auto& [kernel, account] : accounts) all.Merge(account.tally);
  for (auto& [kernel, account] : accounts) {
    for (auto& [where, reach] : account.tally.reach) reach = all.reach.at(where);
  }
}

std::string EndingText(int status) {
  return status > 0 ? fmt::format("exited with status {}", status)
                    : fmt::format("was ended by signal {} ({})", -status, strsignal(-status));
}

KernelName KernelOf(const Witness& witness) {
  const SavedLaunch& launch = witness.failure.input.launch.value();
  const std::filesystem::path file = witness.contract_file;
  const bool names_its_file =
      !launch.is_ptx && launch.module.empty() && file.parent_path().filename() != kGeneratedFolder;
  return {names_its_file ? AbsolutePath(file) : "", witness.entry};
}

class Watcher {
 public:
  Watcher(const Options& options, ForkServer& server) : options_(options), server_(server) {}

  // Replays the listed launches, as their lines may have moved since they were saved.
  RunSettings Settings() {
    RunSettings settings = {options_.capability, options_.strict,
                            static_cast<uint64_t>(options_.launch_seconds * kWorkPerSecond)};
    settings.confirm_command = options_.confirm_command;
    settings.working_folder = std::filesystem::current_path();
    for (const Listing& listing : options_.listings) {
      const Witness& witness = listing.witness;
      if (!witness.failure.input.launch) continue;
      Result replayed = Replay(listing.file, {.strict = options_.strict}, server_);
      ApplyListings(options_.listings, replayed);
      Append(fixed_[witness.entry], replayed.fixed);
      if (replayed.known.empty()) continue;
      settings.listed.push_back({KernelOf(witness), replayed.known[0].failure.finding});
      listed_.push_back(std::move(replayed.known[0]));
    }
    return settings;
  }

  Result ResultOf(const KernelName& kernel, Account& account) {
    Result result = {
        .target = kernel.entry.empty() ? options_.program : TargetName(kernel.file, kernel.entry),
        .reason = account.GapsText(),
        .tally = std::move(account.tally),
        .fixed = std::move(fixed_[kernel.entry]),
        .watched = true};
    for (const Bug& bug : account.bugs) {
      const Sighting& sighting = bug.sighting;
      if (account.HasAsFinding(sighting.finding)) continue;
      const bool warns = IsWarning(sighting.finding) && !options_.strict;
      std::vector<SavedFailure>& list = warns             ? result.warnings
                                        : sighting.listed ? result.known
                                                          : result.findings;
      SavedFailure saved =
          sighting.listed ? listed_.at(*sighting.listed) : Saved(kernel, sighting, warns, result);
      saved.tests.assign(bug.tests.begin(), bug.tests.end());
      list.push_back(std::move(saved));
    }
    if (!result.findings.empty()) {
      result.verdict = Verdict::kReject;
    } else if (!account.is_unfinished && !result.known.empty()) {
      result.verdict = Verdict::kKnown;
    } else if (!account.is_unfinished && result.tally.judged > 0) {
      result.verdict = Verdict::kAccept;
    }
    return result;
  }

 private:
  SavedFailure Saved(const KernelName& kernel, const Sighting& sighting, bool warns,
                     Result& result) {
    for (const SavedFailure& other : saved_) {
      if (AreOneSharedBug(other.failure.finding, sighting.finding)) return other;
    }
    SavedFailure saved = {.failure = {.finding = sighting.finding},
                          .diagnosis = Undiagnosed(sighting.finding)};
    Annotate(saved.failure.finding, saved.diagnosis);
    if (warns && (!sighting.input || ++warnings_saved_ > kMostWitnessesOfWarnings)) return saved;
    std::string trouble;
    const auto save = [&] {
      saved = SaveWitness(kernel, sighting, options_.capability, options_.corpus, server_, trouble);
    };
    if (!sighting.input) {
      trouble = "a finding has no witness, as no one launch shows it";
    } else if (const std::optional<Result> error = ErrorOf("", save)) {
      trouble = "a finding has no witness: " + error->reason;
    }
    if (std::string fix = findings::FixForSharedSlot(sighting.finding); !fix.empty()) {
      saved.failure.finding.fix = std::move(fix);
    }
    if (!saved.witness.empty()) saved_.push_back(saved);
    if (!trouble.empty()) result.reason += (result.reason.empty() ? "" : "\n") + trouble;
    return saved;
  }

  const Options& options_;
  ForkServer& server_;
  std::vector<SavedFailure> listed_;                       // As in RunSettings.
  std::map<std::string, std::vector<std::string>> fixed_;  // By entry.
  std::vector<SavedFailure> saved_;  // Those of the kernels so far that have a witness.
  int warnings_saved_ = 0;
};

}  // namespace

void Watch(const Program& program, const Options& options, ForkServer& server,
           const std::function<void(Result)>& add) {
  Watcher watcher(options, server);
  std::map<KernelName, Account> accounts;
  int status = 0;
  int64_t stops = 0;  // Of the program itself, or of a process that it has started.
  {
    const RunFolder folder(watcher.Settings());
    status = program(folder.Variables());
    for (RunRecord& record : folder.Records()) {
      if (record.test.empty()) stops += record.stopped ? 1 : record.resumed ? -1 : 0;
      Account& account = accounts[record.kernel];
      account.Add(std::move(record));
    }
  }
  ShareReach(accounts);
  Account outside = std::move(accounts[{}]);
  accounts.erase(KernelName{});

  bool has_finding = false;
  const auto add_account = [&](const KernelName& kernel, Account& account) {
    Result result = watcher.ResultOf(kernel, account);
    has_finding |= result.verdict == Verdict::kReject;
    if (result.verdict == Verdict::kKnown && stops > 0) {
      result.reason = "the program was stopped at a known bug, so the rest of it was not checked";
    }
    add(std::move(result));
  };
  for (auto& [kernel, account] : accounts) add_account(kernel, account);
  const bool says_more =
      outside.is_unfinished || !outside.bugs.empty() || (accounts.empty() && !outside.gaps.empty());
  if (says_more) add_account({}, outside);

  Result own = {.target = options.program, .tally = {.values_checked = false}, .watched = true};
  if (status != 0 && !has_finding && stops == 0) {
    own.verdict = Verdict::kError;
    own.reason = options.program + " " + EndingText(status);
  } else if (accounts.empty() && !says_more) {
    own.reason = "it launched no kernel";
  }
  if (!own.reason.empty()) add(std::move(own));
}

}  // namespace kwitness::run
