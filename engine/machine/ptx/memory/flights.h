// Bulk copies and products, from when they are issued until a thread has waited for them.
//
// Each moves its bytes at once, and is held against earlier accesses as if its thread made them.
// While it is in flight, any access to its target is a race. When it ends, so is any write that its
// source has had since. Its accesses are then logged again, so that only what follows the wait
// follows them.
#pragma once

#include <span>
#include <vector>

#include "engine/core/findings/races.h"
#include "engine/machine/ptx/memory/footprint.h"

namespace kwitness::ptx {

// Adjacent bytes that are known to be in bounds.
struct Span {
  Allocation* allocation = nullptr;
  int64_t offset = 0;
  int64_t size = 0;
  Block* owner = nullptr;  // For shared memory.

  Span Part(int64_t from, int64_t bytes) const { return {allocation, offset + from, bytes, owner}; }
  std::byte* bytes() const { return allocation->storage.base + offset; }
};

struct Flight {
  AccessId id = 0;  // As it was issued, with its lane.
  int element_size = 1;
  uint32_t group = 0;  // For a copy that ends with a bulk group.
  std::vector<Span> reads;
  std::vector<Span> writes;
};

struct BulkCopies {
  std::vector<Flight> flights;
  PerLane<uint32_t> groups{};  // How many each lane has committed.
};

// One lane's issuing of a flight. Each function may throw Fault.
class Departure {
 public:
  // `mode` is strong for a reduction, and detached unless the thread's own wait ends the flight.
  Departure(Warp& warp, int lane, const Site& site, AccessMode mode, int element_size);
  Departure(const Departure&) = delete;

  Warp& warp() const { return footprint_.warp; }
  Actor issuer() const;
  const Site& site() const { return *transfer_.site; }

  // `address` is generic, and must be a multiple of `alignment`.
  Span Locate(Address address, int64_t size, Intent intent, int alignment = 1);
  // The whole storage or variable that the last Locate found, and its address.
  const Region& region() const { return footprint_.region; }

  // These check and note an access, before its bytes move.
  void Read(const Span& span, bool stays_in_flight = true);
  void ReadTensorMap(const Span& span);
  // With `values`, another write of the same bytes is no race.
  void Write(const Span& span, const std::byte* values = nullptr);

  Flight flight;

 private:
  void MoveTo(const Span& span, findings::Touch touch);
  void CheckRead(const Span& span, bool is_tensor_map);
  void RequireProxyFence(AccessId write, findings::Touch touch, bool is_tensor_map);

  int lane_;
  PerLane<Address> addresses_{};
  Transfer transfer_;
  Footprint footprint_;
  // The accesses of the last cell that was checked. Its neighbours mostly have the same.
  std::array<AccessId, 2> before_read_{};
  std::array<AccessId, 5> before_write_{};
};

// `waiter` has waited for the flight's reads, or for all of it. Throws Fault.
void EndReads(Warp& waiter, Flight& flight);
void EndFlight(Warp& waiter, Flight& flight);
// Ends and removes them all, and gives a point after them.
SyncPoint EndFlights(Warp& waiter, std::vector<Flight>& flights);

// Throws Fault if a lane reads what a flight still writes.
void RequireNoFlight(const Footprint& footprint);

}  // namespace kwitness::ptx
