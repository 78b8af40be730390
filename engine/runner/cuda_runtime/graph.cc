#include "engine/runner/cuda_runtime/graph.h"

#include <algorithm>
#include <utility>

#include "engine/runner/cuda_runtime/runtime.h"

namespace kwitness::cuda {

using findings::BadCall;

size_t Graph::Add(Operation operation, NodeSet after) {
  nodes.push_back({std::move(operation), std::move(after)});
  return nodes.size() - 1;
}

std::vector<size_t> Graph::Sorted() const {
  std::vector<size_t> sorted;
  std::vector<size_t> waits(nodes.size());
  std::vector<std::vector<size_t>> dependents(nodes.size());
  NodeSet ready;
  for (size_t node = 0; node < nodes.size(); ++node) {
    waits[node] = nodes[node].after.size();
    if (waits[node] == 0) ready.insert(node);
    for (const size_t earlier : nodes[node].after) dependents[earlier].push_back(node);
  }
  while (!ready.empty()) {
    for (const size_t later :
         dependents[sorted.emplace_back(ready.extract(ready.begin()).value())]) {
      if (--waits[later] == 0) ready.insert(later);
    }
  }
  return sorted;
}

void Graph::Run(Runtime& runtime, Handle stream) const {
  StreamOrder& order = runtime.streams->order;
  const Queue before = std::exchange(runtime.streams->races.queue, Queue::kGraph);
  const StreamOrder::Clock start = order.EndOf(stream);
  std::vector<StreamOrder::Clock> ends(nodes.size());
  std::map<size_t, Handle> branches;  // By their last nodes.
  for (const size_t node : Sorted()) {
    const auto& [operation, after] = nodes[node];
    const auto tip =
        std::ranges::find_if(after, [&](size_t one) { return branches.contains(one); });
    Handle branch = stream;
    if (tip != after.end()) {
      branch = branches.extract(*tip).mapped();
    } else if (!branches.empty()) {
      branch = runtime.handles.New();
    }
    order.WaitFor(branch, start);
    for (const size_t earlier : after) order.WaitFor(branch, ends[earlier]);
    operation.Run(runtime, branch);
    if (runtime.device.run().reply().stop) return;
    ends[node] = order.EndOf(branch);
    branches[node] = branch;
    runtime.device.Spend(kWorkPerStream * ends[node].size());
  }
  for (const auto& [node, branch] : branches) order.WaitFor(stream, ends[node]);
  runtime.streams->races.queue = before;
}

void Submit(Runtime& runtime, Handle stream, Operation operation) {
  stream = runtime.StreamFor(stream);
  Captures::Capture* capture = runtime.streams->captures.Of(stream);
  if (capture == nullptr) return operation.Run(runtime, stream);
  NodeSet& last = capture->last_nodes[stream];
  last = {capture->graph.Add(std::move(operation), last)};
}

Captures::Capture* Captures::Of(Handle stream) {
  const auto found = std::ranges::find_if(
      captures_, [&](const Capture& capture) { return capture.last_nodes.contains(stream); });
  return found == captures_.end() ? nullptr : &*found;
}

void Captures::Begin(Handle stream, Mode mode, Handle id) {
  if (stream == kLegacyStream) throw Broken{BadCall::kCaptureOfLegacyStream};
  if (Of(stream) != nullptr) throw Broken{BadCall::kAlreadyCapturing};
  captures_.push_back({.origin = stream, .mode = mode, .id = id, .last_nodes = {{stream, {}}}});
}

Captures::Capture Captures::End(Handle stream) {
  const auto found = std::ranges::find(captures_, stream, &Capture::origin);
  if (found == captures_.end()) throw Broken{BadCall::kNoCaptureToEnd};
  Capture capture = std::move(*found);
  captures_.erase(found);
  NodeSet joined = capture.last_nodes[stream];
  for (const Graph::Node& node : capture.graph.nodes)
    joined.insert(node.after.begin(), node.after.end());
  if (joined.size() < capture.graph.nodes.size()) throw Broken{BadCall::kUnjoinedCapture};
  return capture;
}

bool Captures::RecordEvent(Handle event, Handle stream) {
  Capture* capture = Of(stream);
  events_[event] =
      capture == nullptr ? Recording{} : Recording{capture->id, capture->last_nodes[stream]};
  return capture != nullptr;
}

bool Captures::WaitForEvent(Handle stream, Handle event) {
  Capture* own = Of(stream);
  const auto recorded = events_.find(event);
  if (recorded == events_.end() || (own == nullptr && recorded->second.capture == 0)) {
    return own != nullptr;
  }
  const auto& [id, nodes] = recorded->second;
  if (own != nullptr && own->id != id) throw Broken{BadCall::kWaitLeavesCapture};
  const auto capture = std::ranges::find(captures_, id, &Capture::id);
  if (capture == captures_.end()) throw Broken{BadCall::kCapturedEvent};
  if (stream == kLegacyStream) throw Broken{BadCall::kCaptureOfLegacyStream};
  capture->last_nodes[stream].insert(nodes.begin(), nodes.end());
  return true;
}

void Captures::RequireUsable(Handle stream) const {
  if (stream != kLegacyStream) return;
  for (const Capture& capture : captures_) {
    for (const auto& [other, nodes] : capture.last_nodes) {
      if (IsBlocking(other)) throw Broken{BadCall::kLegacyStreamInCapture};
    }
  }
}

void Captures::RequireUncapturedStream(Handle stream) {
  if (Of(stream) != nullptr) throw Broken{BadCall::kCannotBeCaptured};
}

void Captures::RequireUncapturedEvent(Handle event) const {
  const auto recorded = events_.find(event);
  if (recorded != events_.end() && recorded->second.capture != 0)
    throw Broken{BadCall::kCapturedEvent};
}

void Captures::RequireRelaxed() const {
  const auto is_strict = [](const Capture& capture) { return capture.mode != Mode::kRelaxed; };
  if (thread_mode != Mode::kRelaxed && std::ranges::any_of(captures_, is_strict)) {
    throw Broken{BadCall::kUnsafeInCapture};
  }
}

}  // namespace kwitness::cuda
