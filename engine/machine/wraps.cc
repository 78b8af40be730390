#include "engine/machine/wraps.h"

#include <fmt/core.h>

#include <algorithm>

namespace kwitness {
namespace {

// Where each grade's codes begin, and where the last one's end.
constexpr std::array<int, 4> kFirstCodes = {kFirstUndefined + 1, 48, 112, kFirstPoison};
// For a suspect value whose origin there was no code left to name.
constexpr TaintCode kNameless = kFirstUndefined;

}  // namespace

size_t Wraps::Remember(const WrapOrigin& origin) {
  const size_t index =
      std::ranges::find(origins_, origin.site, &WrapOrigin::site) - origins_.begin();
  if (index == origins_.size()) origins_.push_back(origin);
  return index;
}

TaintCode Wraps::CodeOf(const Wrap& wrap) {
  const auto grade = static_cast<size_t>(wrap.grade);
  const int end = kFirstCodes[grade] + codes_taken_[grade];
  for (int code = kFirstCodes[grade]; code < end; ++code) {
    if (wraps_[code] == wrap) return code;
  }
  if (end == kFirstCodes[grade + 1]) {
    return wrap.grade == Wrap::Grade::kSuspect ? kNameless : CodeOf({.origin = wrap.origin});
  }
  ++codes_taken_[grade];
  wraps_[end] = wrap;
  return end;
}

void Wraps::ReportUse(Machine& machine, TaintCode code, const Site& site, std::string_view use) {
  const Wrap& wrap = wraps_[code];
  if (wrap.grade == Wrap::Grade::kWrong || wrap.turns > 0) return Warn(machine, wrap, site, use);
  suspect_user_ = &site;
  suspect_ = code;
}

void Wraps::ReportStray(Machine& machine, const Site& site, const Place& place) const {
  constexpr int64_t kFar = 1 << 24;
  if (!machine.settings().huge || suspect_user_ != &site || suspect_ == kNameless) return;
  if (place.allocation != nullptr && place.offset > -kFar &&
      place.offset < static_cast<int64_t>(place.allocation->storage.size) + kFar) {
    return;
  }
  Warn(machine, wraps_[suspect_], site, "computes an address from");
}

void Wraps::Warn(Machine& machine, const Wrap& wrap, const Site& site, std::string_view use) const {
  const auto& [wrapped_at, noun, symbol, left, right] = origins_[wrap.origin];
  if (machine.HasWarned(Kind::kIndexOverflow, *wrapped_at)) return;
  const std::string value =
      symbol.empty() ? std::to_string(left) : fmt::format("{} {} {}", left, symbol, right);
  const bool is_triton = std::string_view(machine.noun()) == "program";
  Finding finding = {
      .kind = Kind::kIndexOverflow,
      .message = fmt::format("{} {} the result of a 32-bit {} that wraps", machine.ProgramName(),
                             use, noun),
      .marks = {{wrapped_at->where, fmt::format("this {} wraps at {}", noun, value)}},
      .bug_class = "index_overflow",
      .fix = symbol.empty() ? "keep the value in 64 bits"
             : is_triton    ? fmt::format("widen an operand with .to(tl.int64) before the {}", noun)
                            : fmt::format("cast an operand to int64_t before the {}, and keep the "
                                             "result in 64 bits",
                                          noun)};
  if (site.where.file != wrapped_at->where.file || site.where.line != wrapped_at->where.line) {
    finding.marks.push_back({site.where, "the result is used here"});
  }
  machine.Warn(std::move(finding));
}

}  // namespace kwitness
