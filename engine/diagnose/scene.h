// One traced run, and the questions that several rules ask of it.
#pragma once

#include <functional>
#include <memory>

#include "engine/diagnose/slice.h"
#include "engine/trial/trial.h"

namespace kwitness::diagnose {

inline constexpr int64_t kWarpSize = 32;

class Scene {
 public:
  Scene(Input input, std::optional<Finding> finding, const Outcome& outcome);
  Scene(const Scene&) = delete;

  const Input input;
  const std::optional<Finding> finding;
  const Execution execution;
  Lineage lineage;

  // How the wrong element was computed. Null if the finding is of another kind, or if no kernel
  // stored that element.
  const Slice* slice();
  // Whether a value, in place of the wrong element, would remove most of its error.
  bool IsMendedBy(std::optional<double> value) const;
  // The wrong element's address, if a kernel could reach it.
  std::optional<uint64_t> wrong_address() const;

  // The first lane of the access at which the run ended out of bounds.
  std::optional<LaneRef> StrayLane() const;

  // Visits the live lanes of loads, stores and atomics in order.
  void ForEachAccess(const std::function<void(LaneRef, uint64_t address)>& visit) const;
  // The last access that ran at this place.
  std::optional<EventId> LastAccessAt(const SourceLocation& where) const;
  std::optional<uint64_t> AddressOf(LaneRef access) const;
  // The argument, numbered as in Input::At, whose storage this is.
  std::optional<size_t> ArgumentIn(const TracedStorage* storage) const;
  const TracedStorage* StorageOf(const std::optional<TracedView>& view) const {
    return view ? execution.StorageAt(view->first) : nullptr;
  }
  const TracedStorage* StorageOf(LaneRef access) const;
  // Whether a node is a load of an argument.
  bool IsInput(const Node& node) const;

  const SourceLocation& PlaceOf(LaneRef at) const { return execution.OpOf(at.event).where; }
  const TracedLaunch& LaunchOf(LaneRef at) const {
    return execution.launches[execution.strands[execution.events[at.event].strand].launch];
  }
  // "lane 3 of program 0", or "thread 35 of block 2".
  std::string NameOf(LaneRef at) const;

 private:
  std::optional<LaneRef> FindWriter();
  std::unique_ptr<Slice> MakeSlice();

  size_t result_;
  std::optional<std::unique_ptr<Slice>> slice_;
};

// The address of the element at this row-major position.
uint64_t AddressIn(const TracedView& view, int64_t element);

constexpr bool IsAccess(TracedOp::Class kind) {
  using enum TracedOp::Class;
  return kind == kLoad || kind == kStore || kind == kAtomic;
}

}  // namespace kwitness::diagnose
