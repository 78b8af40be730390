// What `kwitness bench` measures for one target.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/tools/bench/bench.h"

namespace kwitness::inline bench {
namespace {

// Near-equal configs trade places from one contest to the next.
constexpr double kLeastSlowdown = 1.05;

double Quantile(const std::vector<double>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - below);
}

}  // namespace

Timing Timing::Of(std::vector<double> milliseconds) {
  if (milliseconds.empty()) return {};
  std::ranges::sort(milliseconds);
  return {Quantile(milliseconds, 0.5), Quantile(milliseconds, 0.2), Quantile(milliseconds, 0.8),
          std::ssize(milliseconds)};
}

void AddClash(KeyClash clash, std::vector<KeyClash>& clashes) {
  if (clash.best.runs == 0 || clash.reused.runs == 0) return;
  if (clash.Slowdown() < kLeastSlowdown || clash.reused.low <= clash.best.high) return;
  const auto other = std::ranges::find(clashes, clash.kernel, &KeyClash::kernel);
  if (other == clashes.end()) {
    clashes.push_back(std::move(clash));
  } else if (clash.Slowdown() > other->Slowdown()) {
    *other = std::move(clash);
  }
}

std::vector<std::string> SizeWords(const Input& input) {
  std::vector<std::string> words;
  const auto add = [&](const std::string& name, std::string_view value) {
    words.push_back(fmt::format("{}={}", name, value));
  };
  for (const auto& [name, size] : input.dims) add(name, std::to_string(size));
  for (const auto& [name, type] : input.types) add(name, NameOf(type));
  for (const auto& [name, value] : input.arguments) {
    if (input.dims.contains(name)) continue;
    if (const auto* truth = std::get_if<bool>(&value)) add(name, *truth ? "True" : "False");
    if (const auto* integer = std::get_if<int64_t>(&value)) add(name, std::to_string(*integer));
    if (const auto* real = std::get_if<double>(&value)) add(name, fmt::format("{:.6g}", *real));
    if (std::holds_alternative<std::monostate>(value)) add(name, "None");
  }
  return words;
}

std::string SizeText(const Input& input) {
  const std::vector<std::string> words = SizeWords(input);
  return words.empty() ? "the one size" : fmt::format("{}", fmt::join(words, " "));
}

std::string TimeText(double milliseconds) {
  if (milliseconds < 1) return fmt::format("{:.1f} us", milliseconds * 1000);
  return fmt::format("{:.2f} ms", milliseconds);
}

}  // namespace kwitness::inline bench
