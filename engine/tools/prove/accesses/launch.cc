#include "engine/tools/prove/accesses/launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace kwitness::prove {

Term Contents::ElementAt(Term position) const {
  Interval range = {low->range.low, high->range.high};
  for (const Wide extra : extras) range = {std::min(range.low, extra), std::max(range.high, extra)};
  return Symbol(name, {range.low, std::max(range.low, range.high)}, {.data = !is_bounded},
                {position});
}

Term Contents::FactsFor(Term formula) const {
  Terms elements = SymbolsOf(formula);
  std::erase_if(elements,
                [&](Term symbol) { return symbol->name != name || symbol->operands.size() != 1; });
  Terms facts;
  for (const Term value : elements) {
    const Term at = value->operands[0];
    Terms is_extra;
    for (const Wide extra : extras) is_extra.push_back(Equal(value, extra));
    // A position that is outside stands for no element. To say anything of it could make the facts
    // contradict each other, and then anything would follow.
    Terms known = {Any({InRange(value, low, high + 1), Any(is_extra)})};
    if (offsets) {
      known.push_back(Implies(Equal(at, 0), Equal(value, low)));
      known.push_back(Implies(Equal(at, count - 1), Equal(value, high)));
    }
    for (const Term other : elements) {
      if (other == value) continue;
      const Term other_at = other->operands[0];
      const Term comes_first = All({Less(at, other_at), Less(other_at, count)});
      known.push_back(Implies(Equal(at, other_at), Equal(value, other)));
      if (sorted) known.push_back(Implies(comes_first, AtMost(value, other)));
      if (unique) known.push_back(Implies(All({comes_first, Equal(value, other)}), Any(is_extra)));
    }
    facts.push_back(Implies(InRange(at, 0, count), All(known)));
  }
  return All(facts);
}

Term Storage::count() const {
  Term product = 1;
  for (const Axis& axis : axes) product = product * axis.size;
  return product;
}

Term Storage::span() const {
  if (dense) return count();
  Term end = 1;
  for (const Axis& axis : axes) end = end + (axis.size - 1) * axis.stride;
  return end;
}

Term ProgramId(const Launch& launch, int axis) {
  const Wide most = axis == 0 ? INT32_MAX : UINT16_MAX;
  const Wide end = std::clamp<Wide>(launch.grid[axis]->range.high, 1, most);
  return Symbol(fmt::format("pid{}", axis), {0, end - 1}, {.local = true});
}

Term IsInGrid(const Launch& launch) {
  Terms within;
  for (int axis = 0; axis < 3; ++axis) {
    within.push_back(Less(ProgramId(launch, axis), launch.grid[axis]));
  }
  return All(within);
}

std::string ToText(const Launch& launch) {
  const auto place = [](const SourceLocation& where) {
    return fmt::format("{}:{}", std::filesystem::path(where.file).filename().string(), where.line);
  };
  std::string text = fmt::format("launch {}[{}, {}, {}] at {}\n  given {}\n", launch.kernel,
                                 ToText(launch.grid[0]), ToText(launch.grid[1]),
                                 ToText(launch.grid[2]), place(launch.where), ToText(launch.facts));
  for (const Storage& storage : launch.storages) {
    std::string axes;
    for (const auto& [size, stride] : storage.axes) {
      axes += fmt::format("{}{} by {}", axes.empty() ? "" : ", ", ToText(size), ToText(stride));
    }
    text += fmt::format("  tensor {}: [{}]{}\n", storage.name, axes,
                        storage.read_only ? " read-only" : "");
  }
  size_t barrier = 0;
  for (const Access& access : launch.accesses) {
    for (; barrier < launch.barriers.size() &&
           launch.barriers[barrier].position < access.point.position;
         ++barrier) {
      text += launch.barriers[barrier].of_warp ? "  warp barrier\n" : "  barrier\n";
    }
    constexpr const char* kVerbs[] = {"load", "store", "atomic"};
    std::string symbols;
    for (const Term lane : access.lanes) {
      if (!lane.constant())
        symbols += fmt::format(", {} <= {}", lane->name, ToText(lane->range.high));
    }
    for (const Term trip : access.point.trips) symbols += ", " + ToText(trip);
    text += fmt::format("  {} {}[{}] at {}\n    if {}\n", kVerbs[static_cast<int>(access.kind)],
                        launch.storages[access.storage].name, ToText(access.address),
                        place(access.where), ToText(access.live));
    if (!symbols.empty()) text += fmt::format("    for {}\n", symbols.substr(2));
  }
  return text;
}

}  // namespace kwitness::prove
