#include "engine/check/search/dictionary.h"

#include <algorithm>
#include <cmath>

namespace kwitness::inline search {
namespace {

// An operand with more values than this is a variable, such as a loop counter.
constexpr size_t kValuesPerOperand = 4;

// The most extrapolations. One is enough, unless its two cases took different paths.
constexpr int kLinesPerOperand = 4;

// Ordinary draws cover the sizes below this, and no case has room for those above.
constexpr int64_t kLeastSize = 9;
constexpr int64_t kMostSize = 1 << 19;

// A size may open a path whose bug needs more than the first values that come along.
constexpr int kRedraws = 6;
constexpr size_t kMostPairings = 8;

// In a sum this long, rounding can hide a missing term unless the others are zero.
constexpr int64_t kLongSum = 1024;
constexpr int kLoneEnds = 3;

bool InReach(int64_t value) { return value > -kMostSize && value < kMostSize * kMostSize; }

// The sizes that `size` met in comparisons of one kind.
std::vector<int64_t> ComparedWith(int64_t size, Comparison::Op op,
                                  const std::vector<Comparison>& comparisons) {
  std::vector<int64_t> others;
  for (const Comparison& comparison : comparisons) {
    if (comparison.op != op ||
        (comparison.left != Number(size) && comparison.right != Number(size)))
      continue;
    const auto* other = std::get_if<int64_t>(comparison.left == Number(size) ? &comparison.right
                                                                             : &comparison.left);
    if (other != nullptr && *other > 1 && *other <= kMostSize) others.push_back(*other);
  }
  return others;
}

}  // namespace

Dictionary::Dictionary(const Contract& contract, const CaseSpace& space, const SizeSchedule& sizes)
    : contract_(contract), space_(space), sizes_(sizes) {
  // A limit of the hardware, such as on shared memory, shows first at the contract's own bounds.
  const Case smallest = space.Smallest();
  for (size_t dim = 0; dim < contract.dims.size(); ++dim) {
    if (contract.dims[dim].choices.empty()) AddLead(smallest, dim, contract.dims[dim].max);
  }
}

void Dictionary::Learn(const Case& source, const std::vector<Comparison>& comparisons, bool novel) {
  if (running_ && novel) Exploit(source, *running_, comparisons);
  running_.reset();
  for (const Comparison& comparison : comparisons) {
    LearnOperand(source, comparison, true);
    if (comparison.op != Comparison::Op::kRemainder) LearnOperand(source, comparison, false);
  }
}

void Dictionary::LearnOperand(const Case& source, const Comparison& comparison, bool right) {
  const Number& value = right ? comparison.right : comparison.left;
  const Number& other = right ? comparison.left : comparison.right;
  const uint64_t operand = 2 * uint64_t{comparison.site} + (right ? 1 : 0);
  const auto* wanted = std::get_if<int64_t>(&value);
  const auto* seen = std::get_if<int64_t>(&other);
  if (!std::isfinite(AsDouble(value))) return;
  if (wanted != nullptr && std::ranges::count(source.dims, *wanted) > 0) return;

  if (comparison.op == Comparison::Op::kEquality && wanted != nullptr && seen != nullptr &&
      InReach(*wanted) && InReach(*seen) && *wanted >= kLeastSize) {
    Extrapolate(source, notes_.misses[operand], *seen, *wanted);
  }

  std::vector<Number>& known = notes_.by_operand[operand];
  if (known.size() >= kValuesPerOperand || std::ranges::count(known, value) > 0) return;
  known.push_back(value);
  const Entry entry = {comparison.op, value};
  if (std::ranges::count(notes_.entries, entry) == 0) notes_.entries.push_back(entry);
  if (wanted != nullptr && InReach(*wanted) && (seen == nullptr || InReach(*seen))) {
    Follow(source, comparison.op, seen == nullptr ? 0 : *seen, *wanted);
  }
}

// Fits the operand as a linear function of each dim, from two misses, and solves for `wanted`.
void Dictionary::Extrapolate(const Case& source, Miss& last, int64_t seen, int64_t wanted) {
  if (last.lines_drawn >= kLinesPerOperand) return;
  if (last.wanted == wanted && last.seen != seen) {
    ++last.lines_drawn;
    for (size_t dim = 0; dim < source.dims.size(); ++dim) {
      const int64_t run = source.dims[dim] - last.dims[dim];
      if (run == 0 || (seen - last.seen) % run != 0) continue;
      const int64_t slope = (seen - last.seen) / run;
      if ((wanted - seen) % slope == 0)
        AddLead(source, dim, source.dims[dim] + (wanted - seen) / slope);
    }
  }
  last = {source.dims, seen, wanted, last.lines_drawn};
}

void Dictionary::Follow(const Case& source, Comparison::Op op, int64_t seen, int64_t wanted) {
  for (size_t dim = 0; dim < source.dims.size(); ++dim) {
    const int64_t size = source.dims[dim];
    AddLead(source, dim, wanted);
    if (op != Comparison::Op::kEquality) AddLead(source, dim, wanted + 1);
    if (op == Comparison::Op::kRemainder) {
      AddLead(source, dim, 2 * wanted);
      AddLead(source, dim, 3 * wanted);
      continue;
    }
    if (size > 0 && seen > size && seen % size == 0) {
      const int64_t factor = seen / size;
      AddLead(source, dim, wanted / factor + (op == Comparison::Op::kOrder ? 1 : 0));
    }
    if (op == Comparison::Op::kEquality && wanted >= kLeastSize) {
      AddLead(source, dim, size + wanted - seen);
    }
  }
}

void Dictionary::AddLead(const Case& source, size_t dim, int64_t size) {
  std::vector<int64_t>& tried = notes_.tried[dim];
  if (size < kLeastSize || size > kMostSize || std::ranges::count(tried, size) > 0) return;
  tried.push_back(size);
  // The source keeps whatever led to the comparison. A fresh draw brings other values and types.
  notes_.leads.push_back({dim, size, source});
  notes_.leads.push_back({dim, size});
  for (int i = 0; size >= kLongSum && i < kLoneEnds; ++i)
    notes_.leads.push_back({dim, size, std::nullopt, true});
}

void Dictionary::Exploit(const Case& source, const Lead& lead,
                         const std::vector<Comparison>& comparisons) {
  const Lead found = {lead.dim, lead.size};
  if (std::ranges::count(notes_.fruitful, found) > 0) return;
  for (int i = 0; i < kRedraws; ++i) notes_.leads.push_back({lead.dim, lead.size});
  // For `m == 37 && n == 113`, each half alone is only a step.
  size_t pairings = 0;
  for (auto other = notes_.fruitful.rbegin(); other != notes_.fruitful.rend(); ++other) {
    if (other->dim != lead.dim && ++pairings <= kMostPairings) {
      notes_.leads.push_back({other->dim, other->size, source});
    }
  }
  notes_.fruitful.push_back(found);

  // For `n % 384 == 7 && n > 5000`: the same remainder, just past the threshold.
  for (const int64_t modulus : ComparedWith(lead.size, Comparison::Op::kRemainder, comparisons)) {
    for (const int64_t threshold : ComparedWith(lead.size, Comparison::Op::kOrder, comparisons)) {
      if (threshold < lead.size) continue;
      AddLead(source, lead.dim, lead.size + ((threshold - lead.size) / modulus + 1) * modulus);
    }
  }
}

std::optional<Case> Dictionary::NextLead(Random& random) {
  while (!notes_.leads.empty()) {
    Lead lead = std::move(notes_.leads.front());
    notes_.leads.erase(notes_.leads.begin());
    if (lead.size > sizes_.Ceiling(0).dims[lead.dim]) continue;
    const Case base = lead.base ? *lead.base : space_.Draw(random, sizes_.DrawLimit(0, random));
    std::optional<Case> fitted;
    for (size_t size_class = 0; size_class < SizeSchedule::kClasses; ++size_class) {
      auto next = space_.WithDim(base, lead.dim, lead.size, sizes_.Ceiling(size_class));
      if (!next) continue;
      fitted = std::move(next);
      // A small class may have made room by cutting the dims that the base was chosen for.
      std::vector<int64_t> wanted = base.dims;
      wanted[lead.dim] = lead.size;
      if (!lead.base || fitted->dims == wanted || size_class >= 1) break;
    }
    if (!fitted) continue;
    if (!lead.base) {
      fitted =
          lead.lone_end ? space_.RedrawLoneEnd(*fitted, random) : space_.Redraw(*fitted, random);
    }
    running_ = std::move(lead);
    return fitted;
  }
  return std::nullopt;
}

std::vector<int64_t> Dictionary::Constants() const {
  std::vector<int64_t> constants;
  for (const auto& [operand, values] : notes_.by_operand) {
    for (const Number& value : values) {
      const auto* integer = std::get_if<int64_t>(&value);
      if (integer != nullptr && values.size() < kValuesPerOperand) constants.push_back(*integer);
    }
  }
  return constants;
}

std::optional<Case> Dictionary::Apply(const Case& from, Random& random,
                                      const SizeLimit& limit) const {
  if (notes_.entries.empty() || contract_.parameters.empty()) return std::nullopt;
  const auto& [op, value] = random.Pick(notes_.entries);
  const auto* integer = std::get_if<int64_t>(&value);
  const int64_t nudge = random.Chance(0.6) ? 0 : random.Between(-1, 1);

  if (integer == nullptr || !InReach(*integer) || from.dims.empty() || random.Chance(0.25)) {
    Number near = value;
    if (integer == nullptr) near = AsDouble(value) * (1 + 0.01 * static_cast<double>(nudge));
    if (integer != nullptr && InReach(*integer)) near = *integer + nudge;
    return space_.WithValue(from, random.Between(0, contract_.parameters.size() - 1), near, random);
  }

  int64_t factor = 1;
  if (op == Comparison::Op::kRemainder) {
    factor = random.Between(1, int64_t{1} << random.Between(1, 6));
  } else if (random.Chance(0.3)) {
    // The operand may count blocks rather than elements.
    factor = int64_t{1} << random.Between(1, 10);
  }
  const int64_t size = *integer * factor + nudge;
  const size_t dim = random.Between(0, from.dims.size() - 1);
  if (size < 0 || size > limit.dims[dim]) return std::nullopt;
  const std::optional<Case> resized = space_.WithDim(from, dim, size, limit);
  return resized && random.Chance(0.5) ? space_.Redraw(*resized, random) : resized;
}

}  // namespace kwitness::inline search
