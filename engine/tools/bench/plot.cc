// A group of bars for each size. Bandwidth is drawn, not time, so that all sizes share one scale.

#include <fmt/core.h>

#include <algorithm>

#include "engine/report/printable.h"
#include "engine/tools/bench/bench.h"

namespace kwitness::inline bench {
namespace {

constexpr int kWidth = 760;
constexpr int kMargin = 16;
constexpr int kLine = 20;
constexpr int kBarsLeft = 130;
constexpr int kLongestBar = 430;
// Told apart with any kind of colour blindness.
constexpr std::array<const char*, kContenders.size()> kColours = {"#0072b2", "#999999", "#e69f00"};

class Plot {
 public:
  void AddTarget(const std::string& target, const Benchmark& benchmark) {
    Text(kMargin, NextLine(), target + " on " + benchmark.device, R"( font-weight="bold")");
    Text(kMargin, NextLine(), "Longer is faster. A line spans 20% to 80% of the runs.",
         R"( fill="#555")");
    double fastest = 0;
    for (const SizeTimes& size : benchmark.sizes) {
      for (const Contender& contender : kContenders) {
        const Timing& timing = size.*contender.timing;
        if (timing.low > 0) fastest = std::max(fastest, size.bytes / timing.low);
      }
    }
    for (const SizeTimes& size : benchmark.sizes) {
      bottom_ += kLine / 2;
      Text(kMargin, NextLine(), SizeText(size.input));
      for (size_t i = 0; i < kContenders.size(); ++i) AddBar(size, i, fastest);
    }
    bottom_ += kLine;
  }

  std::string Finish() const {
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}")"
        R"( font-family="sans-serif" font-size="13">)"
        "\n<rect width=\"{0}\" height=\"{1}\" fill=\"white\"/>\n{2}</svg>\n",
        kWidth, bottom_, body_);
  }

 private:
  int NextLine() { return bottom_ += kLine; }

  void Text(double x, int y, std::string_view text, std::string_view style = "") {
    body_ += fmt::format("<text x=\"{:.1f}\" y=\"{}\"{}>{}</text>\n", x, y, style,
                         EscapeMarkup(Printable(text)));
  }

  // `fastest` is in bytes for each millisecond.
  void AddBar(const SizeTimes& size, size_t contender, double fastest) {
    const Timing& timing = size.*kContenders[contender].timing;
    if (timing.runs == 0 && timing.failure.empty()) return;
    const int y = NextLine();
    Text(kBarsLeft - 8, y, kContenders[contender].name, R"( text-anchor="end")");
    if (timing.runs == 0) return Text(kBarsLeft, y, "failed");
    const auto length = [&](double time) {
      return fastest > 0 && time > 0 ? std::min(size.bytes / time / fastest, 1.0) * kLongestBar : 0;
    };
    body_ += fmt::format(
        "<rect x=\"{}\" y=\"{}\" width=\"{:.1f}\" height=\"16\" fill=\"{}\"/>\n"
        "<path d=\"M{:.1f} {}H{:.1f}\" stroke=\"black\"/>\n",
        kBarsLeft, y - 12, length(timing.median), kColours[contender],
        kBarsLeft + length(timing.high), y - 4, kBarsLeft + length(timing.low));
    Text(kBarsLeft + length(timing.low) + 8, y,
         fmt::format("{:.1f} GB/s, {}", size.GigabytesPerSecond(timing), TimeText(timing.median)));
  }

  std::string body_;
  int bottom_ = kMargin / 2;
};

}  // namespace

std::string BenchPlot(std::span<const Result> results, std::span<const Benchmark> benchmarks) {
  Plot plot;
  for (size_t i = 0; i < results.size(); ++i) {
    if (!benchmarks[i].sizes.empty()) plot.AddTarget(results[i].target, benchmarks[i]);
  }
  return plot.Finish();
}

}  // namespace kwitness::inline bench
