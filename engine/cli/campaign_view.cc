#include "engine/cli/campaign_view.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <tuple>

#include "engine/cli/terminal.h"
#include "engine/os/socket.h"
#include "engine/report/paragraphs.h"
#include "engine/report/printable.h"

namespace kwitness::inline cli {
namespace {

constexpr double kSecondsBetweenFrames = 0.2;
// Plain lines begin this often, and thin out to the second figure.
constexpr double kLeastSecondsBetweenLines = 2;
constexpr double kMostSecondsBetweenLines = 60;
constexpr double kRateSeconds = 10;
constexpr size_t kMostRows = 20;

// "1:02:03"
std::string Clock(double seconds) {
  const int64_t whole = std::llround(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

TargetStatus Total(const CampaignStatus& status) {
  TargetStatus total;
  for (const TargetStatus& target : status.targets) {
    total.cases += target.cases;
    total.features += target.features;
    total.findings += target.findings;
    total.warnings += target.warnings;
  }
  return total;
}

std::string Counts(const TargetStatus& total, double rate) {
  return fmt::format("{}, {:.0f} cases/s, coverage {}, {}{}", Counted(total.cases, "case"), rate,
                     total.features, Counted(total.findings, "finding"),
                     total.warnings > 0 ? ", " + Counted(total.warnings, "warning") : "");
}

// A line that wrapped could not be erased.
std::string Fitted(std::string_view line, size_t columns) {
  return CutToColumns(line, columns - 1) + "\n";
}

constexpr ssize_t kMostBytes = 64 << 10;
constexpr std::string_view kNotice = "\nthe code has printed 64 KiB; the rest is left out\n";
constexpr int kPollMilliseconds = 20;

}  // namespace

CampaignView::CampaignView(std::FILE* stream)
    : stream_(stream),
      live_(TakesEscapes(stream)),
      next_shown_(live_ ? 0 : kLeastSecondsBetweenLines) {}

CampaignView::~CampaignView() {
  Erase();
  std::fflush(stream_);
}

void CampaignView::Erase() {
  if (std::exchange(drawn_, false)) std::fputs("\r\x1b[J", stream_);
}

void CampaignView::Log(std::string_view label, const std::string& text) {
  Erase();
  const std::string line = fmt::format("{} {:<8} {}\n", Clock(seconds_), label, Printable(text));
  std::fputs(line.c_str(), stream_);
  std::fflush(stream_);
}

double CampaignView::RecentRate(const Sample& now) {
  while (samples_.size() > 1 && now.seconds - samples_[1].seconds >= kRateSeconds) {
    samples_.pop_front();
  }
  const Sample then = samples_.front();
  samples_.push_back(now);
  return std::max(0.0, static_cast<double>(now.cases - then.cases) / (now.seconds - then.seconds));
}

void CampaignView::Show(const CampaignStatus& status) {
  seconds_ = status.seconds;
  if (seconds_ < next_shown_) return;
  const TargetStatus total = Total(status);
  const std::string text =
      Counts(total, RecentRate({seconds_, total.cases})) +
      (status.seconds_left ? ", " + Clock(*status.seconds_left) + " left" : ", no time limit");
  if (live_) {
    Draw(status, Clock(seconds_) + "  " + text);
    next_shown_ = seconds_ + kSecondsBetweenFrames;
  } else {
    Log("status", text);
    next_shown_ =
        seconds_ + std::clamp(seconds_ / 2, kLeastSecondsBetweenLines, kMostSecondsBetweenLines);
  }
}

void CampaignView::ShowEnd(const CampaignStatus& status) {
  seconds_ = status.seconds;
  const TargetStatus total = Total(status);
  Log("done", Counts(total, static_cast<double>(total.cases) / seconds_));
}

// The cursor goes back to the table's top, so that whatever is printed next takes its place.
void CampaignView::Draw(const CampaignStatus& status, const std::string& headline) {
  winsize size{};
  ioctl(fileno(stream_), TIOCGWINSZ, &size);
  const size_t columns = size.ws_col > 0 ? size.ws_col : 80;
  const size_t most_rows =
      size.ws_row > 0 ? std::clamp<int>(size.ws_row - 4, 0, kMostRows) : kMostRows;

  std::vector<TargetStatus> rows = status.targets;
  if (rows.size() > most_rows) {
    std::ranges::stable_sort(rows, std::greater(), [](const TargetStatus& row) {
      return std::pair(!row.activity.empty(), row.findings + row.warnings);
    });
    rows.resize(most_rows);
  }
  constexpr const char* kRow = "{:>11} {:>9} {:>9}  {:<10}  {}";
  std::string table = Fitted(headline, columns);
  table += Fitted(fmt::format(kRow, "cases", "coverage", "findings", "", "target"), columns);
  for (const TargetStatus& row : rows) {
    table += Fitted(
        fmt::format(kRow, row.cases, row.features, row.findings, row.activity, Printable(row.name)),
        columns);
  }
  if (const size_t more = status.targets.size() - rows.size(); more > 0) {
    table += Fitted(fmt::format(kRow, "", "", "", "", fmt::format("and {} more", more)), columns);
  }
  const std::string frame =
      fmt::format("\r\x1b[J{}\x1b[{}A", table, std::ranges::count(table, '\n'));
  std::fputs(frame.c_str(), stream_);
  std::fflush(stream_);
  drawn_ = true;
}

OutputCap::OutputCap()
    : uncapped_(fdopen(Checked(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0), "dup"), "w")) {
  std::array<int, 2> ends{};
  Checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
  pipe_ = Descriptor(ends[0]);
  dup2(Descriptor(ends[1]).get(), STDERR_FILENO);
  drain_ = std::jthread([this](const std::stop_token& stop) { Drain(stop); });
}

OutputCap::~OutputCap() {
  dup2(fileno(uncapped_), STDERR_FILENO);
  drain_ = {};
  std::fclose(uncapped_);
}

// The engine forks while this runs, so it takes no lock: not even malloc's, or a FILE's.
void OutputCap::Drain(const std::stop_token& stop) const {
  std::array<char, 1 << 16> buffer{};
  const int out = fileno_unlocked(uncapped_);
  for (ssize_t left = kMostBytes; left >= 0 || !stop.stop_requested();) {
    if (!WaitReadable(pipe_, kPollMilliseconds)) {
      if (stop.stop_requested()) return;
      continue;
    }
    const ssize_t count = read(pipe_.get(), buffer.data(), buffer.size());
    if (count <= 0) return;
    if (left < 0) continue;
    std::ignore = write(out, buffer.data(), std::min(count, left));
    left -= count;
    if (left < 0) std::ignore = write(out, kNotice.data(), kNotice.size());
  }
}

}  // namespace kwitness::inline cli
