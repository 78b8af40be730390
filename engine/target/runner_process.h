// One runner, seen from the engine: its channel, and what became of it if it does not answer.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "engine/protocol/channel.h"
#include "engine/protocol/messages.h"

namespace kwitness {

struct Death {
  Phase phase = Phase::kOurs;
  bool timed_out = false;
  std::optional<int> status;          // The exit status, or minus the signal.
  std::vector<SourceLocation> stack;  // Innermost first.
};

class RunnerProcess {
 public:
  // Starts a process that holds these: the doorbell, the memory and the socket for last words.
  using Spawn = std::function<void(std::span<const int, 3>)>;

  explicit RunnerProcess(const Spawn& spawn, int32_t sm_count = Platform{}.sm_count);
  ~RunnerProcess();

  void Send(const Request& request);

  // The launcher's own code may take `launcher_seconds` in all. Other phases have long, fixed
  // limits.
  std::variant<Reply, Death> Await(double launcher_seconds);

 private:
  Death Examine(bool timed_out);
  void Signal(int number);

  std::optional<Channel> channel_;
  Descriptor last_words_;
  bool dead_ = false;
};

}  // namespace kwitness
