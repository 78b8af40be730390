// The tcgen05 instructions that a warp has in flight.
//
// Loads and stores end when their warp waits. Products and copies belong to one thread, and end
// when any thread has waited at the mbarrier of a later tcgen05.commit by that one.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "engine/machine/ptx/memory/flights.h"
#include "engine/machine/ptx/memory/tensor_memory.h"

namespace kwitness::ptx {

struct Statement;

// One thread's products and copies. A batch is those between two commits.
class TensorPipeline {
 public:
  // These add to the open batch: an access to tensor memory, and reads of shared memory.
  TensorAccess Issue(Warp& warp, int lane, const Site& site, TensorOp op);
  void Add(Flight flight) { open_.flights.push_back(std::move(flight)); }

  // Gives the number of batches so far.
  size_t Commit();
  // Ends the first `batches`, and gives a point after them. Throws Fault.
  SyncPoint End(Warp& waiter, size_t batches);

 private:
  struct Batch {
    std::vector<Flight> flights;
    std::optional<TensorAccess> last;  // They all share its end.
  };

  Batch open_;
  std::deque<Batch> committed_;
  std::vector<SyncPoint> ended_{0};  // By the number of batches.
};

// A warp's loads, or its stores.
class TensorTransfers {
 public:
  TensorAccess Issue(Warp& warp, const Statement& statement, const Site& site, TensorOp op);
  // Ends them all, or those up to the latest run of one statement.
  void End(Warp& warp, const Site& site, const Statement* last = nullptr);

 private:
  std::vector<std::pair<const Statement*, std::shared_ptr<AccessId>>> ends_;
};

struct TensorWork {
  std::map<int, TensorPipeline> pipelines;  // By lane.
  TensorTransfers loads;
  TensorTransfers stores;
};

}  // namespace kwitness::ptx
