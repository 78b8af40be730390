// The connection between the engine and one runner. The two take turns: each posts messages in
// shared memory and rings a doorbell, a socket that also tells either side when the other has gone.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "engine/core/bytes.h"
#include "engine/os/descriptor.h"

namespace kwitness::inline protocol {

// Whose code the runner is in. It decides whom to blame for a crash, and how long to wait.
enum class Phase : uint8_t {
  kOurs,
  kLoading,
  kLauncher,
  kCompiler,
  kInterpreter,
  kReference,
  kBuilding,  // It waits for nvcc, which may take as long as it likes.
};

class Channel {
 public:
  enum class Side : uint8_t { kEngine, kRunner };

  struct Status {
    std::atomic<int32_t> runner_pid;
    std::atomic<Phase> phase;
    int32_t first_sm_count;   // What the user's code is told while it loads.
    std::atomic<bool> spent;  // The last case left the runner unfit for another.
    std::array<std::atomic<uint64_t>, 2> posted_bytes;  // By side.
  };

  // Memory with no name, so none outlives the processes that hold it.
  static Descriptor NewMemory();

  Channel(Side side, Descriptor doorbell, const Descriptor& memory);
  Channel(const Channel&) = delete;
  ~Channel();

  // Adds a message to those of this turn. Throws TooCostly if it does not fit.
  void Post(const Bytes& message);
  // Ends this side's turn, and drops what it has not taken. False if the other side has gone.
  bool Ring();
  // Blocks until the other side rings. False if it has gone.
  bool Wait();
  // The other side's next message, or an empty one. It is valid until Ring. What a runner posted
  // before it died can still be taken.
  std::span<const std::byte> Take();

  size_t posted_bytes() const { return posted_; }
  size_t received_bytes() const;

  Status& status() { return *status_; }
  const Descriptor& doorbell() const { return doorbell_; }

 private:
  std::byte* Mailbox(size_t side);

  size_t ours_;
  size_t theirs_;
  Descriptor doorbell_;
  Status* status_;
  size_t posted_ = 0;
  size_t taken_ = 0;
};

}  // namespace kwitness::inline protocol
