// Checks one target of `check`, of either kind, or finds its result among those of earlier runs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "engine/check/driver/known.h"
#include "engine/check/driver/result_cache.h"
#include "engine/cli/targets.h"

namespace kwitness::inline cli {

bool IsContract(const Target& target);
std::string NameOfTarget(const Target& target);

class TargetChecker {
 public:
  struct Keeping {
    std::filesystem::path known_file;
    bool is_seed_given = false;    // A result then stands only for that seed.
    bool keeps_solutions = false;  // The results of contracts are always kept.
    // Whether an earlier result stands, if nothing that it depends on has changed.
    bool resumes_contracts = false;
    bool resumes_solutions = false;
  };

  // The listings and the server must outlive it.
  TargetChecker(CheckOptions options, ReplayOptions replay, const std::vector<Listing>& listings,
                ForkServer& server, Keeping keeping);

  // The result of a target that needs no check. That may be the error in reading it.
  std::optional<Result> Earlier(const Target& target) const;

  // Jobs share one server. Whatever goes wrong here goes wrong in the job too, which reports it.
  void StartServerFor(const Target& target) const;

  Result Check(const Target& target, bool shows_progress) const;

 private:
  ResultCache::Subject SubjectOf(const Target& target) const;
  Result Search(const Target& target, bool shows_progress) const;

  CheckOptions options_;
  ReplayOptions replay_;
  const std::vector<Listing>& listings_;
  ForkServer& server_;
  Keeping keeping_;
  std::optional<ResultCache> contracts_;
  std::optional<ResultCache> solutions_;
};

}  // namespace kwitness::inline cli
