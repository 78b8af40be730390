#include "engine/cli/target_checker.h"

#include <fmt/core.h>

#include <utility>
#include <variant>

#include "engine/check/bugs/task_contract.h"
#include "engine/check/runner_client/cache_pruning.h"
#include "engine/check/task/check_solution.h"
#include "engine/cli/terminal.h"
#include "engine/core/paths.h"

namespace kwitness::inline cli {

bool IsContract(const Target& target) { return std::holds_alternative<Contract>(target); }

std::string NameOfTarget(const Target& target) {
  if (const auto* error = std::get_if<Result>(&target)) return error->target;
  return IsContract(target) ? TargetName(std::get<Contract>(target))
                            : TargetName(std::get<SolutionFile>(target).file, kSolutionClass);
}

TargetChecker::TargetChecker(CheckOptions options, ReplayOptions replay,
                             const std::vector<Listing>& listings, ForkServer& server,
                             Keeping keeping)
    : options_(std::move(options)),
      replay_(std::move(replay)),
      listings_(listings),
      server_(server),
      keeping_(std::move(keeping)) {
  const std::string settings =
      fmt::format("{} {}", server.python().native(),
                  keeping_.is_seed_given ? std::to_string(options_.seed) : "");
  // Without a home there is no cache, and a Python target needs none.
  ErrorOf("", [&] {
    PruneTritonCache(CacheFolder("results"), kMostCacheBytes);
    contracts_.emplace(CacheFolder("results"), options_, settings);
  });
  // In the corpus, so that a long run can resume on another machine.
  if (keeping_.keeps_solutions)
    solutions_.emplace(options_.corpus / ".results", options_, settings);
}

std::optional<Result> TargetChecker::Earlier(const Target& target) const {
  if (const auto* error = std::get_if<Result>(&target)) return *error;
  const std::optional<ResultCache>& cache = IsContract(target) ? contracts_ : solutions_;
  const bool resumes = IsContract(target) ? keeping_.resumes_contracts : keeping_.resumes_solutions;
  return cache && resumes ? cache->Find(SubjectOf(target)) : std::nullopt;
}

void TargetChecker::StartServerFor(const Target& target) const {
  const auto* contract = std::get_if<Contract>(&target);
  if (contract != nullptr && contract->host != HostLanguage::kPython) return;
  ErrorOf("", [&] { server_.Start(options_.device); });
}

Result TargetChecker::Check(const Target& target, bool shows_progress) const {
  const auto check = [&] {
    Result result;
    CatchInto(result, [&] { result = Search(target, shows_progress); });
    result.target = NameOfTarget(target);
    return result;
  };
  const std::optional<ResultCache>& cache = IsContract(target) ? contracts_ : solutions_;
  return cache ? cache->Keep(SubjectOf(target), check) : check();
}

ResultCache::Subject TargetChecker::SubjectOf(const Target& target) const {
  ResultCache::Subject subject;
  if (const auto* contract = std::get_if<Contract>(&target)) {
    subject = {fmt::format("{} {}", contract->where.line, contract->text), {contract->where.file}};
  } else {
    const auto& solution = std::get<SolutionFile>(target);
    subject.files = {solution.file, solution.problem};
  }
  if (!keeping_.known_file.empty()) subject.files.push_back(keeping_.known_file);
  for (const Listing& listing : listings_) subject.files.push_back(listing.file);
  for (const std::filesystem::path& file : subject.files) subject.key += AbsolutePath(file);
  return subject;
}

Result TargetChecker::Search(const Target& target, bool shows_progress) const {
  const auto* solution = std::get_if<SolutionFile>(&target);
  const Contract contract = solution != nullptr
                                ? TaskContract(solution->file, {solution->problem}, "")
                                : std::get<Contract>(target);
  ProgressLine line;
  const auto replay = [&](const std::filesystem::path& file) {
    if (shows_progress) line.Show("replaying", DisplayPath(file));
    return Replay(file, replay_, server_);
  };
  const auto show = [&](const Progress& progress) {
    if (shows_progress) line.Show(ProgressText(progress), NameOfTarget(target));
  };
  return CheckForNewBugs(contract, listings_, options_, replay, [&](const CheckOptions& options) {
    return solution != nullptr ? CheckSolution(*solution, options, server_, show)
                               : driver::Check(contract, options, server_, show);
  });
}

}  // namespace kwitness::inline cli
