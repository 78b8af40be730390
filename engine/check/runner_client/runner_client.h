// A contract's launcher as something that can be asked to run a case. It starts a runner when it
// needs one, and turns a runner's death into an answer.
//
// Host code may cache the SM count. That shows if it asks for the count as it loads, or asks less
// often when a case is repeated. From then on each count gets a runner of its own.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "engine/check/runner_client/backend.h"
#include "engine/check/runner_client/launcher_timeout.h"
#include "engine/check/runner_client/runner_process.h"
#include "engine/contract/contract.h"
#include "engine/core/errors.h"
#include "engine/protocol/messages.h"

namespace kwitness::inline runner_client {

class RunnerClient {
 public:
  // The backend must outlive it.
  RunnerClient(const Contract& contract, const Backend& backend);

  // Loads the user's code, if no runner has it loaded. Throws UserError or Unsupported.
  void Start();
  // The next case gets a fresh runner.
  void Discard();

  // Runs one case. Throws UserError or Unsupported if the code does not load.
  Reply Run(const Request& request, double launcher_seconds);
  // Says which requests are likely to come next, so that the runner can take them in one turn.
  void Expect(std::span<const Request> requests);

  // Where the launcher is defined.
  const SourceLocation& launcher() const { return loaded_.launcher; }
  const Backend& backend() const { return backend_; }
  bool on_gpu() const { return backend_.device() == DeviceKind::kCuda; }
  double compile_seconds() const { return times_.compiling; }
  // The time that its runners have used, in the "own seconds" of os/clock.h.
  double own_seconds() const;
  // Spent on loading the code again for other SM counts.
  double reload_seconds() const { return reload_seconds_; }

 private:
  void UseSmCount(int32_t sm_count, double launcher_seconds);
  Reply Ask(const Request& request, double launcher_seconds);
  Answer AnswerTo(const Bytes& request, double launcher_seconds);
  std::vector<Answer> TakeTurn(std::span<const Bytes> requests, double launcher_seconds);
  void SkipExpected(size_t end);
  void AddUnoptimizedFault(const Request& request, double launcher_seconds, Reply& reply);
  Stop Blame(const Death& death) const;

  SourceLocation contract_;
  const Backend& backend_;
  std::unique_ptr<RunnerProcess> runner_;
  Reply loaded_;
  RunnerTimes times_;
  LauncherTimeout patience_;
  double reload_seconds_ = 0;
  std::unique_ptr<RunnerClient> unoptimized_;
  std::unique_ptr<RunnerClient> reference_;  // As Backend::reference.

  // The requests from Expect, and the answers so far. Those before `next_` are used or skipped.
  std::vector<Bytes> expected_;
  std::vector<Answer> answers_;
  size_t next_ = 0;

  int32_t sm_count_ = Platform{}.sm_count;  // What `runner_` was last told.
  bool keeps_sm_count_ = false;
  std::map<int32_t, std::unique_ptr<RunnerProcess>> other_runners_;
  // Cases that asked for the SM count, by how often. Each is repeated once to detect caching.
  std::map<uint32_t, std::optional<Request>> askers_;
};

// The reference raises on this input. A trial skips it.
class Refused : public UserError {
 public:
  using UserError::UserError;
};

// Throws the UserError, Refused, Unsupported or TooCostly that a stop without a finding stands for.
[[noreturn]] void Throw(const Stop& stop);

}  // namespace kwitness::inline runner_client
