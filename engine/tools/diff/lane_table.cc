#include <algorithm>

#include "engine/report/printable.h"
#include "engine/tools/diff/contrast.h"

namespace kwitness::inline diff {
namespace {

using Class = TracedOp::Class;
using Texts = std::vector<std::string>;

constexpr uint32_t kMostOperands = 3;

// The columns of one run's half of the table.
class HalfTable {
 public:
  HalfTable(const RunPair& pair, int side, EventId event)
      : pair_(pair), side_(side), execution_(pair[side]), op_(execution_.OpOf(event)) {
    // A branch shows the comparison that decides it.
    const EventId condition =
        op_.kind == Class::kBranch && op_.operands > 0 ? execution_.OperandsOf(event)[0] : kAbsent;
    if (op_.kind == Class::kCompare) comparison_ = &op_;
    if (condition != kAbsent && execution_.OpOf(condition).kind == Class::kCompare) {
      comparison_ = &execution_.OpOf(condition);
    }
  }

  Texts Headings() const {
    if (comparison_ != nullptr)
      return {"left", "right", "left " + Printable(comparison_->detail) + " right"};
    if (IsAccess(op_)) return {"element", op_.kind == Class::kAtomic ? "found" : "value"};
    if (op_.kind == Class::kSelect) return {"condition", "if true", "if false", "result"};
    if (op_.kind == Class::kTrip) {
      return op_.operands == 0 ? Texts{"trip"} : Texts{"start", "end", "step", "counter"};
    }
    Texts headings;
    for (uint32_t i = 0; i < LanewiseOperands(); ++i)
      headings.push_back("operand " + std::to_string(i + 1));
    headings.emplace_back(op_.kind == Class::kBranch ? "condition" : "result");
    return headings;
  }

  Texts Cells(LaneRef at) const {
    const Event& event = execution_.events[at.event];
    Texts cells;
    if ((event.active >> at.lane % 32 & 1) == 0) {
      cells = {"inactive"};
    } else if (IsAccess(op_)) {
      const bool is_live = execution_.IsLive(at);
      cells = {is_live ? Operand(at, 0) : "masked off"};
      if (is_live || op_.kind == Class::kLoad) cells.push_back(LaneText(pair_, side_, at));
    } else if (op_.kind == Class::kTrip && op_.operands == 0) {
      cells = {std::to_string(event.trip + 1)};
    } else {
      const std::optional<LaneRef> owner =
          op_.kind == Class::kBranch && comparison_ != nullptr ? execution_.OperandAt(at, 0) : at;
      for (uint32_t i = 0; i + 1 < Headings().size(); ++i)
        cells.push_back(owner ? Operand(*owner, i) : "?");
      cells.push_back(LaneText(pair_, side_, at));
    }
    cells.resize(Headings().size());
    return cells;
  }

 private:
  uint32_t LanewiseOperands() const {
    const bool is_lanewise = op_.kind == Class::kLanewise || op_.kind == Class::kConvert;
    return is_lanewise ? std::min(op_.operands, kMostOperands) : 0;
  }
  std::string Operand(LaneRef at, uint32_t operand) const {
    return LaneText(pair_, side_, execution_.OperandAt(at, operand));
  }

  const RunPair& pair_;
  int side_;
  const Execution& execution_;
  const TracedOp& op_;
  const TracedOp* comparison_ = nullptr;
};

}  // namespace

std::string LaneName(const Shape& shape, int64_t lane) {
  return shape.size() > 1 ? ToText(Unflatten(lane, shape)) : std::to_string(lane);
}

std::string LaneText(const RunPair& pair, int side, const std::optional<LaneRef>& at) {
  const Execution& execution = pair[side];
  if (!at || !execution.HasValue(at->event)) return "?";
  if (pair.pointees[side].HoldsPointer(*at)) return Printable(pair.pointees[side].Describe(*at));
  const DType type = execution.OpOf(at->event).type;
  if (type == DType::kBool) return execution.BitsAt(*at) != 0 ? "true" : "false";
  return ToText(execution.ValueAt(*at), type);
}

LaneTable TabulateLanes(const RunPair& pair, EventPair events, Aspect aspect, int64_t focus,
                        int64_t most) {
  const Contrast contrast(pair, events);
  const int64_t first = std::max<int64_t>(0, std::min(focus - most / 3, contrast.lanes() - most));
  LaneTable table;
  for (int64_t lane = first; lane < std::min(first + most, contrast.lanes()); ++lane) {
    table.rows.push_back({LaneName(contrast.shape(), lane), contrast.Differs(aspect, lane)});
  }
  for (const int side : kSides) {
    if (events[side] == kAbsent) continue;
    const HalfTable half(pair, side, events[side]);
    table.columns[side] = half.Headings();
    for (size_t i = 0; i < table.rows.size(); ++i) {
      if (const std::optional<LaneRef> at = contrast.At(first + i)[side])
        table.rows[i].cells[side] = half.Cells(*at);
    }
  }
  return table;
}

}  // namespace kwitness::inline diff
