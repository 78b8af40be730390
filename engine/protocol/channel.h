// The line between the engine and one runner. The two take turns: each puts a message in shared
// memory and rings a doorbell, a socket that also tells either side when the other has gone.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "engine/core/bytes.h"
#include "engine/protocol/descriptor.h"

namespace kwitness {

// Whose code the runner is in. It decides whom to blame for a crash, and how long to wait.
enum class Phase : uint8_t { kOurs, kLoading, kLauncher, kCompiler, kInterpreter, kReference };

class Channel {
 public:
  struct Status {
    std::atomic<int32_t> runner_pid;
    std::atomic<Phase> phase;
    int32_t first_sm_count;   // What the user's code is told while it loads.
    std::atomic<bool> spent;  // The last case left the runner unfit for another.
    uint64_t message_size;
  };

  // Memory with no name, so none outlives the processes that hold it.
  static Descriptor NewMemory();

  Channel(Descriptor doorbell, const Descriptor& memory);
  Channel(const Channel&) = delete;
  ~Channel();

  // False if the other side has gone. Throws TooCostly if the message does not fit.
  bool Send(const Bytes& message);

  // Blocks. Empty if the other side has gone. Valid until the next Send.
  std::span<const std::byte> Receive();

  Status& status() { return *status_; }
  const Descriptor& doorbell() const { return doorbell_; }

 private:
  std::byte* message() { return reinterpret_cast<std::byte*>(status_ + 1); }

  Descriptor doorbell_;
  Status* status_;
};

}  // namespace kwitness
