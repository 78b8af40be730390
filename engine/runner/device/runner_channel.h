// A runner's end of the channel.
//
// Waking another process costs as much as a small case, so the engine may post many requests in one
// turn. The runner answers them in order, and gives the turn back early if a reply calls for it.
#pragma once

#include <chrono>

#include "engine/protocol/channel.h"
#include "engine/protocol/messages.h"

namespace kwitness::inline device {

class RunnerChannel {
 public:
  RunnerChannel(int doorbell, int memory);

  // Takes another channel's place, before the first exchange. References to the status stay valid.
  void MoveTo(const Descriptor& doorbell, const Descriptor& memory);

  // Answers the current request and gives the next, which is empty once the engine has gone.
  std::span<const std::byte> Exchange(Reply reply);

  Channel::Status& status() { return channel_.status(); }

 private:
  using Clock = std::chrono::steady_clock;

  bool MayGoOnAfter(const Reply& reply);

  Channel channel_;
  Clock::time_point turn_began_;
};

}  // namespace kwitness::inline device
