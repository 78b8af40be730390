// Which queued work CUDA would finish before which, by streams, events and the host's waits.
#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "engine/runner/cuda_runtime/handles.h"

namespace kwitness::cuda {

// A launch, a copy or the like. They are numbered from 1, in the order in which they were queued.
struct Ticket {
  Handle stream = 0;
  uint32_t number = 0;
};

class StreamOrder {
 public:
  // A point in time. For each stream, the number of the last work that is done by then.
  using Clock = std::map<Handle, uint32_t>;

  Ticket Enqueue(Handle stream);
  // Whether `earlier` is done before what `stream` has been given last.
  bool Precedes(Ticket earlier, Handle stream) { return Covers(streams_[stream], earlier); }
  bool AllPrecede(Handle stream) { return streams_[stream] == queued_; }
  bool HostHasWaitedFor(Ticket ticket) const { return Covers(host_, ticket); }
  bool HostHasWaitedForAll() const { return settled_ == count_; }
  // How many streams were used since the host last waited for all. A call's cost grows with it.
  size_t streams_in_use() const { return streams_.size(); }

  // When all that the stream has been given is done.
  const Clock& EndOf(Handle stream) { return Advance(stream); }
  void WaitFor(Handle stream, const Clock& clock) { Join(Advance(stream), clock); }
  void RecordEvent(Handle event, Handle stream) { events_[event] = Advance(stream); }
  void WaitForEvent(Handle stream, Handle event) { WaitFor(stream, events_[event]); }
  void WaitForStream(Handle stream, Handle other) { WaitFor(stream, streams_[other]); }

  void HostWaitsFor(const Clock& clock);
  void HostWaitsForEvent(Handle event) { HostWaitsFor(events_[event]); }
  void HostWaitsForStream(Handle stream) { HostWaitsFor(Advance(stream)); }
  void HostWaitsForAll();

 private:
  void Join(Clock& clock, const Clock& other) const;
  bool Covers(const Clock& clock, Ticket ticket) const;
  // The stream's clock, after the waits that come with any call on it.
  Clock& Advance(Handle stream);

  std::map<Handle, Clock> streams_;
  std::map<Handle, Clock> events_;
  std::set<Handle> blocking_news_;  // Those used since the legacy stream last waited for them.
  Clock host_;
  Clock queued_;
  uint32_t count_ = 0;
  uint32_t settled_ = 0;  // The host has waited for all work up to this, which is in no clock.
};

}  // namespace kwitness::cuda
