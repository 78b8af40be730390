#include "oracles/bounds/partial.h"

#include <algorithm>
#include <cstring>

namespace kwitness::inline oracles {
namespace {

// If a row that starts at `first` runs along an axis that is held whole: its stride in the part.
std::optional<int64_t> HeldStride(const Part& held, int64_t first, int64_t stride, int64_t steps) {
  if (stride == 0 || steps == 0 || held.is_whole()) return stride;
  int64_t whole_stride = 1;
  int64_t held_stride = 1;
  for (auto axis = held.axes.rbegin(); axis != held.axes.rend(); ++axis) {
    const int64_t step = stride / whole_stride;
    const int64_t last = first / whole_stride % axis->extent() + steps * step;
    if (axis->is_all() && stride % whole_stride == 0 && last >= 0 && last < axis->extent()) {
      return step * held_stride;
    }
    whole_stride *= axis->extent();
    held_stride *= axis->size();
  }
  return std::nullopt;
}

}  // namespace

Enclosure ReadPart(const ViewPart& wanted, const Part& held, const Enclosure& source) {
  Enclosure out(wanted.part.size());
  out.finite = source.finite;
  out.whole = source.whole;
  if (out.size() == 0) return out;

  Part rows = wanted.part;
  Indices columns(1);
  int64_t stride = 0;
  if (!rows.axes.empty()) {
    columns = std::move(rows.axes.back());
    stride = wanted.view.strides.back();
    rows.axes.pop_back();
  }
  const Run from = source.run();
  const Run to = out.run();
  const int64_t count = columns.size();
  int64_t next = 0;
  for (const int64_t row : rows.PositionsIn(wanted.view)) {
    const int64_t first = row + columns[0] * stride;
    const int64_t start = held.Find(first).value();
    const auto step = HeldStride(held, first, stride, columns[count - 1] - columns[0]);
    for (int64_t i = 0; i < count; ++i) {
      to.Set(next++, from[step ? start + (columns[i] - columns[0]) * *step
                               : held.Find(row + columns[i] * stride).value()]);
    }
  }
  return out;
}

Enclosure MovePart(const Graph& graph, NodeId id, const Parts& parts,
                   std::span<const Enclosure> nodes) {
  const Node& node = graph[id];
  const Part& part = parts[id].value();
  Enclosure out;
  if (node.op == Op::kScatter) {
    const View& base = node.operands[0];
    out = ReadPart({base, part}, parts[base.node].value(), nodes[base.node]);
  } else {
    out = Enclosure(part.size());
    out.whole = true;
  }
  ForEachMove(node, part, [&](int64_t element, size_t operand, int64_t flat) {
    const View& view = node.operands[operand];
    const Enclosure& source = nodes[view.node];
    out.run().Set(element, source.run()[parts[view.node]->Find(view.PositionOf(flat)).value()]);
    out.whole &= source.whole;
  });
  return out;
}

Tensor ElementsAt(const Tensor& tensor, std::span<const int64_t> positions) {
  Tensor picked = Tensor::Zeros(tensor.type, {std::ssize(positions)});
  const size_t size = SizeOf(tensor.type);
  for (size_t i = 0; i < positions.size(); ++i) {
    std::memcpy(&picked.bytes[i * size], &tensor.bytes[positions[i] * size], size);
  }
  return picked;
}

}  // namespace kwitness::inline oracles
