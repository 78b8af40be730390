#include "engine/runner/python/torch_streams.h"

#include <algorithm>
#include <utility>

#include "engine/core/findings/torch_streams.h"
#include "engine/machine/memory/wide_memory.h"

namespace kwitness::inline python_host {
namespace {

// The same elements in the order of their addresses, which makes the rows as long as can be.
void SortAxes(MemoryView& view) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  axes.reserve(view.shape.size());
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    axes.emplace_back(view.strides[axis], view.strides[axis] == 0 ? 1 : view.shape[axis]);
  }
  std::ranges::sort(axes, std::greater());
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    std::tie(view.strides[axis], view.shape[axis]) = axes[axis];
  }
}

}  // namespace

void TorchStreams::Begin(Worker worker, cuda::Handle stream, const SourceLocation& where,
                         const char* name) {
  worker_ = worker;
  spans_.clear();
  if (worker == Worker::kKernel) return races_.BeginKernel(stream, where);
  races_.Begin(worker == Worker::kHost ? cuda::kHostStream : stream, where, name);
}

void TorchStreams::Note(MemoryView view, const bool* chosen, findings::BufferUse use) {
  const Place first = PlaceOfHost(machine_.memory(), view.first);
  if (first.allocation == nullptr || ElementCount(view.shape) == 0) return;
  if (machine_.settings().huge) return;
  if (worker_ == Worker::kKernel && !first.allocation->storage.read_only) return;
  const auto size = static_cast<int64_t>(first.allocation->storage.size);
  const auto add = [&](int64_t position, int64_t count) {
    const int64_t begin = first.offset + position * view.element_size;
    const int64_t end = std::min(begin + count * view.element_size, size);
    if (begin < end) spans_.push_back({first.allocation, use, begin, end});
  };
  if (chosen == nullptr) SortAxes(view);
  ForEachRow(view.shape, view.strides, 0, [&](int64_t position, int64_t count, int64_t stride) {
    if (chosen == nullptr && stride == 1) return add(position, count);
    for (int64_t i = 0; i < count; ++i) {
      if (chosen == nullptr || *chosen++) add(position + i * stride, 1);
    }
  });
}

void TorchStreams::End() {
  HandOverSpans();
  try {
    races_.End();
  } catch (const Fault& race) {
    if (worker_ == Worker::kHost) throw Fault(findings::HostDoesNotWait(race.finding));
    if (worker_ == Worker::kReuse) throw Fault(findings::MemoryReusedEarly(race.finding));
    throw Fault(findings::RaceOfTorchStreams(race.finding));
  }
  if (worker_ == Worker::kHost) order_.HostWaitsForStream(cuda::kHostStream);
}

// StreamRaces takes them in order, and apart.
void TorchStreams::HandOverSpans() {
  machine_.Spend(spans_.size());
  std::ranges::sort(spans_);
  for (auto next = spans_.begin(); next != spans_.end();) {
    Span span = *next;
    for (; next != spans_.end() && next->allocation == span.allocation && next->use == span.use &&
           next->begin <= span.end;
         ++next) {
      span.end = std::max(span.end, next->end);
    }
    races_.Note({span.allocation, span.begin}, span.end - span.begin, span.use);
  }
  spans_.clear();
}

}  // namespace kwitness::inline python_host
