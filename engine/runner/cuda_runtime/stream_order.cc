#include "engine/runner/cuda_runtime/stream_order.h"

#include <algorithm>
#include <utility>

namespace kwitness::cuda {

Ticket StreamOrder::Enqueue(Handle stream) {
  Advance(stream)[stream] = queued_[stream] = ++count_;
  return {stream, count_};
}

void StreamOrder::HostWaitsFor(const Clock& clock) {
  Join(host_, clock);
  if (host_ == queued_) HostWaitsForAll();
}

void StreamOrder::HostWaitsForAll() {
  settled_ = count_;
  streams_.clear();
  events_.clear();
  blocking_news_.clear();
  host_.clear();
  queued_.clear();
}

void StreamOrder::Join(Clock& clock, const Clock& other) const {
  for (const auto& [stream, number] : other) {
    if (number > settled_) clock[stream] = std::max(clock[stream], number);
  }
}

bool StreamOrder::Covers(const Clock& clock, Ticket ticket) const {
  if (ticket.number <= settled_) return true;
  const auto done = clock.find(ticket.stream);
  return done != clock.end() && done->second >= ticket.number;
}

StreamOrder::Clock& StreamOrder::Advance(Handle stream) {
  Clock& clock = streams_[stream];
  Join(clock, host_);
  if (stream == kLegacyStream) {
    for (const Handle other : std::exchange(blocking_news_, {})) Join(clock, streams_[other]);
  } else if (IsBlocking(stream)) {
    Join(clock, streams_[kLegacyStream]);
    blocking_news_.insert(stream);
  }
  return clock;
}

}  // namespace kwitness::cuda
