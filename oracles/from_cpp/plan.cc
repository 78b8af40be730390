#include "oracles/from_cpp/plan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <unordered_map>

#include "engine/core/bytes.h"
#include "engine/core/hash.h"
#include "oracles/bounds/numbers.h"

namespace kwitness::trace {
namespace {

constexpr StepId kNoStep = UINT32_MAX;

struct Link {
  // The step that continues this one; of several, the one in the longest run.
  StepId next = kNoStep;
  uint32_t tail : 30 = 0;   // How many steps follow in that run.
  uint32_t shared : 1 = 0;  // This step's value is used more than once.
  uint32_t tapped : 1 = 0;  // A later step of the run, short of the last, is shared.
};

// Steps of one family can continue each other.
Verb FamilyOf(Verb verb) { return verb == Verb::kSub ? Verb::kAdd : verb; }

StepId Continued(const Trace& trace, StepId step) {
  const Verb verb = trace.verb(step);
  const Verb family = FamilyOf(verb);
  if (family != Verb::kAdd && family != Verb::kMax) return kNoStep;
  const StepId left = trace.left(step);
  const StepId right = trace.right(step);
  if (left == right) return kNoStep;
  if (FamilyOf(trace.verb(left)) == family) return left;
  // In `total = 0; total += row_sum` a new loop begins.
  const bool from_zero = trace.verb(left) == Verb::kNumber && trace.right(left) == 0;
  return verb != Verb::kSub && !from_zero && FamilyOf(trace.verb(right)) == family ? right
                                                                                   : kNoStep;
}

void MarkShared(const Trace& trace, std::vector<Link>& links) {
  std::vector<bool> used(trace.size());
  const auto use = [&](StepId step, StepId limit) {
    if (step >= limit) throw MalformedBytes();
    if (used[step]) links[step].shared = 1;
    used[step] = true;
  };
  for (StepId step = 0; step < trace.size(); ++step) {
    if (trace.verb(step) > Verb::kEqual) throw MalformedBytes();
    if (trace.verb(step) <= Verb::kElement) continue;
    use(trace.left(step), step);
    if (trace.right(step) != trace.left(step)) use(trace.right(step), step);
  }
  const auto use_all = [&](const std::vector<StepId>& steps) {
    for (const StepId step : steps) use(step, trace.size());
  };
  use_all(trace.held);
  use_all(trace.failed);
  for (const auto* results : {&trace.returned, &trace.updated}) {
    for (const std::optional<Result>& result : *results) {
      if (result) use_all(result->steps);
    }
  }
}

// Finds the loops in a trace: runs of additions, or of maxima, in which each step continues the one
// before. Gives a link for each step. Throws MalformedBytes if the trace is not sound.
std::vector<Link> FindChains(const Trace& trace) {
  std::vector<Link> links(trace.size());
  MarkShared(trace, links);
  for (StepId step = trace.size(); step-- > 0;) {
    const StepId before = Continued(trace, step);
    const Link& link = links[step];
    if (before == kNoStep || link.tail < links[before].tail) continue;
    links[before].next = step;
    links[before].tail = link.tail + 1;
    links[before].tapped = link.tapped != 0 || (link.shared != 0 && link.next != kNoStep) ? 1 : 0;
  }
  return links;
}

// A shorter run is a loop only if it starts from zero. Otherwise it is a formula such as a + b + c,
// whose steps may each be rounded, and that allowance covers any order of so few terms.
constexpr uint32_t kLeastLoop = 8;
// How many terms at each end of a loop may be something else, such as a bias or a residual.
constexpr size_t kMostOutliers = 3;
constexpr uint32_t kNoRow = UINT32_MAX;

// By Verb.
constexpr std::array<Op, kVerbCount> kOps = {
    Op::kConstant, Op::kArgument, Op::kNeg,   Op::kAbs,         Op::kSqrt,      Op::kRsqrt,
    Op::kExp,      Op::kExp2,     Op::kExpm1, Op::kExpMinusOne, Op::kLog,       Op::kLog2,
    Op::kLog1p,    Op::kTanh,     Op::kErf,   Op::kAsin,        Op::kAtan,      Op::kSin,
    Op::kCos,      Op::kFloor,    Op::kCeil,  Op::kTrunc,       Op::kRound,     Op::kRound,
    Op::kCast,     Op::kCast,     Op::kIsNan, Op::kAdd,         Op::kSub,       Op::kMul,
    Op::kDiv,      Op::kPow,      Op::kMax,   Op::kLess,        Op::kLessEqual, Op::kEqual};

class Planner {
 public:
  Planner(const Trace& trace, Setting setting)
      : trace_(trace), setting_(setting), links_(FindChains(trace)), hashes_(trace.size()) {
    cells_.resize(trace.size());
  }

  Plan Run() && {
    for (StepId step = 0; step < trace_.size(); ++step) Visit(step);
    return {std::move(cells_), std::move(rows_), std::move(numbers_)};
  }

 private:
  void Visit(StepId step) {
    const Verb verb = trace_.verb(step);
    const uint32_t a = trace_.left(step);
    const uint32_t b = trace_.right(step);
    const bool leaf = verb <= Verb::kElement;
    hashes_[step] =
        Mix(Mix(static_cast<uint64_t>(verb), leaf ? a : hashes_[a]), leaf ? b : hashes_[b]);
    Op op = kOps[static_cast<size_t>(verb)];
    if (op == Op::kMul && hashes_[a] == hashes_[b]) op = Op::kSquare;
    if (leaf) {
      cells_[step] = {.op = op, .a = a, .b = b};
      if (op == Op::kConstant) SetNumber(step, NumberAt(step));
    } else if (setting_.narrow && IsNumber(a) && IsNumber(b) && op != Op::kCast &&
               verb != Verb::kRound) {
      SetNumber(step, FoldNumbers(op, std::array{numbers_[cells_[a].a], numbers_[cells_[b].a]}));
    } else {
      cells_[step] = Scalar(op, a, b, verb);
      if (op == Op::kAdd || op == Op::kSub || op == Op::kMax) FollowLoop(step);
      if (op == Op::kDiv) RecogniseSoftmax(step, a, b);
      if (op == Op::kMul && IsReciprocal(b)) RecogniseSoftmax(step, a, cells_[b].b);
      if (op == Op::kMul && IsReciprocal(a)) RecogniseSoftmax(step, b, cells_[a].b);
    }
  }

  Estimate NumberAt(StepId step) const {
    const auto value =
        std::bit_cast<double>(uint64_t{trace_.right(step)} << 32 | trace_.left(step));
    const auto radius = trace_.radii.find(step);
    if (radius == trace_.radii.end() || !std::isfinite(value)) return Estimate::Exactly(value);
    return {value, value - std::fabs(radius->second), value + std::fabs(radius->second)};
  }

  void SetNumber(StepId step, Estimate number) {
    cells_[step] = {.a = static_cast<uint32_t>(numbers_.size())};
    numbers_.push_back(number);
  }

  bool IsNumber(CellId id) const { return cells_[id].op == Op::kConstant; }
  bool IsNumber(CellId id, double value) const {
    return IsNumber(id) && numbers_[cells_[id].a].value == value;
  }
  bool IsZero(CellId id) const { return IsNumber(id, 0) && IsPlainNumber(numbers_[cells_[id].a]); }
  bool IsReciprocal(CellId id) const {
    return cells_[id].op == Op::kDiv && IsNumber(cells_[id].a, 1);
  }

  Cell Scalar(Op op, CellId a, CellId b, Verb verb = Verb::kNumber) {
    if (setting_.ran_dot && (op == Op::kAdd || op == Op::kSub)) {
      for (Cell* term : {&cells_[a], &cells_[b]}) {
        if (term->op == Op::kMul || term->op == Op::kSquare) term->op = Op::kDot;
      }
    }
    return {op, verb, false, a, b, std::max(cells_[a].depth, cells_[b].depth) + 1};
  }

  CellId MadeUp(Cell cell) {
    cells_.push_back(cell);
    return static_cast<CellId>(cells_.size() - 1);
  }

  CellId Negated(CellId id) {
    const Cell cell = cells_[id];
    return MadeUp(cell.op == Op::kDot ? Scalar(Op::kDot, Negated(cell.a), cell.b)
                                      : Scalar(Op::kNeg, id, id));
  }

  uint32_t AddRow(Op op, std::vector<CellId> terms) {
    uint32_t depth = 0;
    for (const CellId term : terms) depth = std::max(depth, cells_[term].depth);
    rows_.push_back({op, std::move(terms), depth + 1});
    return static_cast<uint32_t>(rows_.size() - 1);
  }

  // Whether `step` continues the loop that `before` has left open.
  bool Continues(StepId step, StepId before) const {
    return links_[before].next == step && cells_[before].open;
  }

  void FollowLoop(StepId step) {
    const Link link = links_[step];
    Cell cell = cells_[step];
    if (Continues(step, cell.b)) std::swap(cell.a, cell.b);
    const bool adds = cell.op != Op::kMax;
    const bool continues = Continues(step, cell.a);
    if (!continues && cell.op == Op::kAdd && IsZero(cell.b)) std::swap(cell.a, cell.b);
    const bool from_zero = adds && IsZero(cell.a);
    if (!continues && !from_zero && link.tail < kLeastLoop) return;

    const CellId term = cell.op == Op::kSub ? Negated(cell.b) : cell.b;
    uint32_t id = cells_[cell.a].a;
    // In a scan a term may depend on an earlier partial result, and then it needs a new row.
    if (continues && (!IsScan(rows_[id].op) || cells_[term].depth < rows_[id].depth)) {
      rows_[id].terms.push_back(term);
      rows_[id].depth = std::max(rows_[id].depth, cells_[term].depth + 1);
    } else {
      id = AddRow(adds ? Op::kSum : Op::kAmax,
                  from_zero ? std::vector{term} : std::vector{cell.a, term});
    }
    Row& row = rows_[id];
    const bool ends = link.next == kNoStep || (link.shared != 0 && link.tapped == 0 &&
                                               !IsScan(row.op) && row.terms.size() > 1);
    if (!ends && link.shared != 0) row.op = adds ? Op::kCumsum : Op::kCummax;
    const auto lane = static_cast<uint32_t>(IsScan(row.op) ? row.terms.size() - 1 : 0);
    cells_[step] = {.op = row.op, .open = !ends, .a = id, .b = lane, .depth = row.depth};
    if (ends && row.op == Op::kSum) cells_[step] = FinishSum(id);
  }

  bool SameKind(CellId x, CellId y) const {
    return cells_[x].op == cells_[y].op &&
           (cells_[x].op != Op::kArgument || cells_[x].a == cells_[y].a);
  }

  // A kernel may round the sum before it adds a bias, and may take nested loops as one.
  Cell FinishSum(uint32_t id) {
    const std::vector<CellId> all = std::move(rows_[id].terms);
    const CellId typical = all[(all.size() - 1) / 2];
    std::span<const CellId> core = all;
    for (size_t k = 0; k < kMostOutliers; ++k) {
      if (!SameKind(core.front(), typical)) core = core.subspan(1);
      if (!SameKind(core.back(), typical)) core = core.first(core.size() - 1);
    }
    std::vector<CellId> terms;
    for (const CellId term : core) {
      const bool nested =
          cells_[term].op == Op::kSum && term < links_.size() && links_[term].shared == 0;
      const std::span inner =
          nested ? std::span<const CellId>(rows_[cells_[term].a].terms) : std::span(&term, 1);
      terms.insert(terms.end(), inner.begin(), inner.end());
    }
    const bool products =
        std::ranges::all_of(terms, [&](CellId term) { return cells_[term].op == Op::kDot; });
    id = AddRow(products ? Op::kDot : Op::kSum, std::move(terms));
    Cell sum = {.op = Op::kSum, .a = id, .depth = rows_[id].depth};
    for (const CellId& term : all) {
      if (&term < core.data() || &term > &core.back()) sum = Scalar(Op::kAdd, MadeUp(sum), term);
    }
    return sum;
  }

  // Softmax does not change when a row is shifted. kNoRow if these are not all powers.
  uint32_t AddSoftmax(std::vector<CellId> terms) {
    for (CellId& term : terms) {
      if (cells_[term].op != Op::kExp) return kNoRow;
      term = cells_[term].a;
    }
    const Cell first = cells_[terms[0]];
    const bool shifted = std::ranges::all_of(terms, [&](CellId term) {
      return first.op == Op::kSub && cells_[term].op == Op::kSub &&
             hashes_[cells_[term].b] == hashes_[first.b];
    });
    for (CellId& term : terms) term = shifted ? cells_[term].a : term;
    return AddRow(Op::kSoftmax, std::move(terms));
  }

  void RecogniseSoftmax(StepId step, CellId power, CellId total) {
    if (cells_[power].op != Op::kExp || cells_[total].op != Op::kSum) return;
    const uint32_t sum = cells_[total].a;
    const auto [entry, added] = softmaxes_.try_emplace(sum);
    auto& [row, lane] = entry->second;
    if (added) row = AddSoftmax(rows_[sum].terms);
    // The powers may have been computed again, and mostly come in order.
    const std::vector<CellId>& powers = rows_[sum].terms;
    for (size_t tried = 0; row != kNoRow && tried < powers.size(); ++tried) {
      if (hashes_[powers[lane]] == hashes_[power]) {
        cells_[step] = {.op = Op::kSoftmax, .a = row, .b = lane, .depth = rows_[row].depth};
        return;
      }
      lane = (lane + 1) % powers.size();
    }
    row = kNoRow;
  }

  const Trace& trace_;
  const Setting setting_;
  const std::vector<Link> links_;
  std::vector<uint64_t> hashes_;  // Equal for steps that compute the same thing in the same way.
  std::vector<Cell> cells_;
  std::vector<Row> rows_;
  std::vector<Estimate> numbers_;
  // For a sum's row: its softmax's row, and the place last asked for.
  std::unordered_map<uint32_t, std::pair<uint32_t, uint32_t>> softmaxes_;
};

}  // namespace

Plan MakePlan(const Trace& trace, Setting setting) { return Planner(trace, setting).Run(); }

}  // namespace kwitness::trace
