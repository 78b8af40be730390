// Shows a campaign as it runs: on a terminal as a table that is drawn again, elsewhere as plain
// lines.
#pragma once

#include <cstdio>
#include <deque>
#include <string>
#include <thread>

#include "engine/check/campaign/campaign.h"
#include "engine/os/descriptor.h"

namespace kwitness::inline cli {

class CampaignView {
 public:
  explicit CampaignView(std::FILE* stream);
  CampaignView(const CampaignView&) = delete;
  ~CampaignView();

  // A line that stays.
  void Log(std::string_view label, const std::string& text);
  void Show(const CampaignStatus& status);
  void ShowEnd(const CampaignStatus& status);

 private:
  struct Sample {
    double seconds = 0;
    int64_t cases = 0;
  };

  double RecentRate(const Sample& now);
  void Draw(const CampaignStatus& status, const std::string& headline);
  void Erase();

  std::FILE* stream_;
  bool live_;
  bool drawn_ = false;
  double seconds_ = 0;
  double next_shown_;
  std::deque<Sample> samples_ = {{}};
};

// While it lives, only the first part of what goes to stderr gets there. Runners inherit stderr,
// and a launcher that prints at every call would fill the disk in a long campaign.
class OutputCap {
 public:
  OutputCap();
  OutputCap(const OutputCap&) = delete;
  ~OutputCap();

  // The real stderr, for the engine's own lines.
  std::FILE* uncapped() const { return uncapped_; }

 private:
  void Drain(const std::stop_token& stop) const;

  std::FILE* uncapped_;
  Descriptor pipe_;
  std::jthread drain_;
};

}  // namespace kwitness::inline cli
