// A command that gives a verdict for each of its targets, and prints them as `check` does.
#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <mutex>

#include "engine/check/driver/known.h"
#include "engine/cli/command.h"
#include "engine/cli/printer.h"

namespace kwitness::inline cli {

using ResultSink = std::function<void(Result)>;

class VerdictCommand : public Command {
 public:
  int Run() override;

  // Hands over each result as it comes, and prints no report.
  void Collect(ForkServer& server, const ResultSink& add);

  const PrintOptions& print_options() const { return print_; }

 protected:
  virtual void Judge(const std::vector<Listing>& listings, ForkServer& server,
                     const ResultSink& add) = 0;

  // What an interrupt is to report in place of each result that is still to come, in their order.
  void Expect(std::deque<Result> results);
  // Gives an interrupt one of those results, which has come before its turn to be printed.
  void Foresee(size_t places_ahead, const Result& result);
  const std::filesystem::path& known_file() const { return known_; }
  static Result Unfinished(std::string target);

  void DeclareShared(Options& options, Word default_arch);
  // Has reports end with the replay of this folder that fails as this run did.
  void SuggestReplay(const std::string& corpus);
  Result ReplayFile(const std::filesystem::path& file, ForkServer& server) const;

  PrintOptions print_;

 private:
  std::filesystem::path known_;
  std::mutex printing_;  // An interrupt prints from another thread.
  std::deque<Result> expected_;
};

}  // namespace kwitness::inline cli
