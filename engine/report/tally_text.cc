// What stands behind an `accept`: how much was judged, and what was never reached.

#include <fmt/format.h>

#include <algorithm>

#include "engine/core/paths.h"
#include "engine/report/paragraphs.h"
#include "engine/report/printable.h"

namespace kwitness::inline report {
namespace {

// --json has the rest.
constexpr size_t kMostListed = 12;

std::string JudgedRows(const Tally& tally) {
  std::string out =
      Row("judged", fmt::format("{} of {}, {}", tally.judged, Counted(tally.cases, "case"),
                                Counted(tally.judged_elements, "output element")));
  if (!tally.values_checked) {
    out = Row("checked", fmt::format("{} of {}", tally.judged, Counted(tally.cases, "case"))) +
          Row("values", "NOT compared, as the contract has no `ref` and no `= EXPR`");
  }
  std::vector<std::string> skipped;
  if (tally.too_costly > 0) skipped.push_back(Counted(tally.too_costly, "case") + " too costly");
  if (const int64_t others = tally.cases - tally.judged - tally.too_costly; others > 0) {
    skipped.push_back(Counted(others, "case") + " that could not be judged");
  }
  if (tally.unjudged_elements > 0) {
    skipped.push_back(Counted(tally.unjudged_elements, "element") + " with no useful error bound");
  }
  if (tally.sampled > 0)
    skipped.push_back("all but a sample of " + Counted(tally.sampled, "long case"));
  if (!skipped.empty()) out += Row("skipped", fmt::format("{}", fmt::join(skipped, ", ")));
  return out;
}

std::string SharpnessText(double sharpness) {
  if (sharpness == 0) return "any error";
  if (sharpness < 1e-4) return fmt::format("{:.0e}", sharpness);
  return fmt::format("{:.2g}%", std::min(100 * sharpness, 99.0));
}

std::string SharpnessRow(const Tally& tally) {
  std::vector<std::string> parts;
  for (const auto& [name, result] : tally.results) {
    if (const std::optional<double> sharpness = result.Sharpness()) {
      parts.push_back(fmt::format("{} in {}", SharpnessText(*sharpness), name));
    }
  }
  return parts.empty() ? ""
                       : Row("sharp", fmt::format("would have seen {}", fmt::join(parts, ", ")));
}

// The constants that a dim did not pass, and the results that were not judged at its largest.
std::string ShortRow(const Tally& tally) {
  std::vector<std::string> parts;
  parts.reserve(tally.unpassed.size());
  for (const auto& [dim, constant] : tally.unpassed)
    parts.push_back(fmt::format("{} never passed {}, which the code uses", dim, constant));
  std::map<std::pair<std::string, int64_t>, std::vector<std::string>> lagging;
  for (const auto& [name, result] : tally.results) {
    for (const auto& [dim, size] : result.largest_dims) {
      const auto largest = tally.largest_dims.find(dim);
      if (tally.sampled > 0 && largest != tally.largest_dims.end() &&
          3 * size < 2 * largest->second)
        lagging[{dim, size}].push_back(name);
    }
  }
  for (const auto& [reach, names] : lagging) {
    parts.push_back(fmt::format("{} judged only to {} = {}", fmt::join(names, ", "), reach.first,
                                reach.second));
  }
  return parts.empty() ? "" : Row("short", fmt::format("{}", fmt::join(parts, "; ")));
}

std::string LimitRows(const Tally& tally) {
  std::string out;
  std::vector<std::string> dims;
  dims.reserve(tally.largest_dims.size());
  for (const auto& [name, size] : tally.largest_dims)
    dims.push_back(fmt::format("{} = {}", name, size));
  if (!dims.empty()) out += Row("largest", fmt::format("{}", fmt::join(dims, ", ")));
  out += ShortRow(tally);
  if (tally.judged > 0 && tally.values_checked) {
    out += Row("error", fmt::format("at most {:.2g} of what rounding explains", tally.worst_ratio));
  }
  out += SharpnessRow(tally);
  if (!tally.loose_ops.empty()) {
    out += Row("loose", fmt::format("no error rule for {}, so the bound is looser",
                                    fmt::join(tally.loose_ops, ", ")));
  }
  return out;
}

std::string CompiledRows(const CompiledTally& tally) {
  if (tally.variants == 0) return "";
  std::string ran = Counted(tally.ptx_cases, "case") + " also ran as Triton's PTX";
  if (tally.other_capability != 0) {
    ran += fmt::format(", with sm_{} code in place of instructions that are not modelled",
                       tally.other_capability);
  }
  if (!tally.skip.empty()) ran += "; " + tally.skip;
  return Row("built", fmt::format("{} of {} measured by Triton's compiler", tally.variants_measured,
                                  Counted(tally.variants, "variant"))) +
         Row("ptx", ran);
}

std::string HugeRow(const Tally& tally) {
  if (tally.huge_inputs == 0) {
    return tally.huge_skip.empty() ? "" : Row("huge", "not probed: " + tally.huge_skip);
  }
  return Row(
      "huge",
      fmt::format("offsets checked on {} past 2^31 elements{}", Counted(tally.huge_inputs, "input"),
                  tally.huge_skip.empty() ? "" : "; cut short where " + tally.huge_skip));
}

std::string Listing(std::string_view heading, const std::vector<std::string>& lines) {
  if (lines.empty()) return "";
  std::string out = fmt::format("\n  {}\n", heading);
  for (size_t i = 0; i < std::min(lines.size(), kMostListed); ++i) out += "    " + lines[i] + "\n";
  if (lines.size() > kMostListed)
    out += fmt::format("    and {} more\n", lines.size() - kMostListed);
  return out;
}

// Most kernels cannot reach all three states: a grid of cdiv(n, BLOCK) has no block that is wholly
// dead. So only a mask that never went both ways is worth a line.
std::string_view MaskGap(const Reach& reach) {
  const int seen = reach.reached & ~Reach::kRan;
  if (seen == Reach::kAllLive) return "no lane was ever masked off";
  return seen == Reach::kNoneLive ? "no lane was ever live" : "";
}

}  // namespace

std::string UnreachedText(const Tally& tally) {
  std::vector<std::string> lines;
  for (const SourceLocation& where : tally.UnreachedLines()) {
    const std::optional<Excerpt> excerpt = ExcerptAt(where);
    lines.push_back(Printable(ToText(where)) + (excerpt ? "   " + excerpt->text : ""));
  }
  std::vector<std::string> masks;
  for (const Reach& reach : tally.UnreachedMasks()) {
    const std::string_view gap = MaskGap(reach);
    const std::string line = fmt::format("{}   {}", Printable(ToText(reach.where)), gap);
    if (!gap.empty() && std::ranges::count(masks, line) == 0) masks.push_back(line);
  }
  return Listing("lines never reached", lines) + Listing("masks never tested", masks);
}

std::string Counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string Row(std::string_view label, std::string_view text) {
  return fmt::format("  {:<7} {}\n", label, PrintableLines(text, "          "));
}

std::vector<std::string_view> MissingMaskStates(const Reach& reach) {
  const int missing = reach.possible & ~reach.reached;
  std::vector<std::string_view> states;
  if ((missing & Reach::kAllLive) != 0) states.emplace_back("all");
  if ((missing & Reach::kSomeLive) != 0) states.emplace_back("some");
  if ((missing & Reach::kNoneLive) != 0) states.emplace_back("none");
  return states;
}

std::string TallyText(const Tally& tally, const std::string& more_rows) {
  return JudgedRows(tally) + LimitRows(tally) + CompiledRows(tally.compiled) + HugeRow(tally) +
         more_rows + UnreachedText(tally);
}

}  // namespace kwitness::inline report
