#include "engine/machine/ptx/exec/tensor_pipeline.h"

#include <algorithm>
#include <utility>

#include "engine/machine/ptx/exec/warp.h"

namespace kwitness::ptx {

TensorAccess TensorPipeline::Issue(Warp& warp, int lane, const Site& site, TensorOp op) {
  open_.last = TensorAccess(warp, lane, site, op,
                            open_.last ? open_.last->end : std::make_shared<AccessId>());
  return *open_.last;
}

size_t TensorPipeline::Commit() {
  if (open_.last) committed_.push_back(std::exchange(open_, {}));
  return ended_.size() - 1 + committed_.size();
}

SyncPoint TensorPipeline::End(Warp& waiter, size_t batches) {
  Memory& memory = waiter.launch.machine.memory();
  ThreadOrder& order = waiter.launch.order;
  for (; ended_.size() <= batches; committed_.pop_front()) {
    Batch& batch = committed_.front();
    const LoggedAccess issued = memory.logged(batch.last->issued);
    const AccessId end = *batch.last->end =
        memory.Log(*issued.site, issued.program, {.is_detached = true});
    for (Flight& flight : batch.flights) EndFlight(waiter, flight);
    ended_.push_back(order.Join(ended_.back(), order.AfterCopies(end)));
  }
  return ended_[batches];
}

TensorAccess TensorTransfers::Issue(Warp& warp, const Statement& statement, const Site& site,
                                    TensorOp op) {
  TensorAccess access(warp, 0, site, op);
  warp.launch.order.RunInStep(warp.order, kAllLanes, kAllLanes);
  ends_.emplace_back(&statement, access.end);
  return access;
}

void TensorTransfers::End(Warp& warp, const Site& site, const Statement* last) {
  auto stop = ends_.end();
  while (last != nullptr && stop != ends_.begin() && stop[-1].first != last) --stop;
  if (stop == ends_.begin()) return;
  const AccessId end = warp.launch.machine.memory().Log(site, warp.order.warp);
  // They end for the whole warp at once, so any lane may tell others of it.
  warp.order.in_step = warp.launch.machine.memory().next_access();
  std::for_each(ends_.begin(), stop, [end](const auto& entry) { *entry.second = end; });
  ends_.erase(ends_.begin(), stop);
}

}  // namespace kwitness::ptx
