// Results of earlier checks, each with all that it depends on, so that a target need not be checked
// again until some of that changes. Like search state, it may be deleted at any time.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/check/driver/check.h"

namespace kwitness::inline driver {

class ResultCache {
 public:
  // One target, as far as it can be known without running it.
  struct Subject {
    std::string key;
    std::vector<std::filesystem::path> files;
  };

  // `settings` has whatever else a result depends on. The seed counts only if it is among them.
  ResultCache(std::filesystem::path folder, const CheckOptions& options, std::string settings);

  // Empty unless there is one, and all that its check read is as it was then.
  std::optional<Result> Find(const Subject& subject) const;

  // Calls `check`, notes what this process and its runners read meanwhile, and keeps the result.
  Result Keep(const Subject& subject, const std::function<Result()>& check) const;

 private:
  std::filesystem::path FileFor(const Subject& subject) const;

  std::filesystem::path folder_;
  uint64_t settings_;
};

}  // namespace kwitness::inline driver
