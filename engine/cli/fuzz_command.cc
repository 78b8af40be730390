#include <charconv>
#include <optional>

#include "engine/check/campaign/schedule.h"
#include "engine/cli/campaign_view.h"
#include "engine/cli/targets.h"
#include "engine/cli/verdict_command.h"

namespace kwitness::inline cli {
namespace {

constexpr int kMostJobsByDefault = 512;

// Schedulers count from 0 or from 1, so 0 and N name the same shard.
Shard ReadShard(Word text) {
  Shard shard;
  const char* end = text.data() + text.size();
  const auto [slash, bad_index] = std::from_chars(text.data(), end, shard.index);
  if (bad_index == std::errc{} && *slash == '/') {
    const auto [last, bad_count] = std::from_chars(slash + 1, end, shard.count);
    if (bad_count == std::errc{} && last == end && shard.count > 0 && shard.index <= shard.count) {
      return {(shard.index == 0 ? shard.count : shard.index) - 1, shard.count};
    }
  }
  throw UserError("should be I/N with I at most N, as in 2/8");
}

class FuzzCommand : public VerdictCommand {
 public:
  void Declare(Options& options) override {
    DeclareTargets(options);
    search_.jobs = 0;  // Not given.
    DeclareSearchOptions(options, "Search time per target, on average (until Ctrl-C)");
    options.Value("--shard", "I/N", "Do only part I of N, from 1 or from 0",
                  [this](Word word) { shard_ = ReadShard(word); });
    options.OptionalValue("--ray", "[ADDRESS]", "Search on this Ray cluster, or start a local one",
                          [this](Word word) { ray_address_ = word; });
    DeclareShared(options, "sm_90");
  }

  void TakeForeignWords(std::vector<std::string>& words) override {
    is_worker_ = words.back() == kSliceWord;
    if (is_worker_) words.pop_back();
    words_ = words;
  }

  void Validate() override {
    ShareRunOptions();
    SuggestReplay(search_.corpus);
  }

  int Run() override {
    if (!is_worker_) return VerdictCommand::Run();
    ForkServer server(python_);
    int status = 0;
    Collect(server, [&](const Result& error) {
      std::fputs((error.target + ": " + error.reason + "\n").c_str(), stderr);
      status = static_cast<int>(error.verdict);
    });
    return status;
  }

 private:
  void Judge(const std::vector<Listing>& listings, ForkServer& server,
             const ResultSink& add) override {
    if (is_worker_) return ServeSlice({search_, listings, server});
    std::vector<Task> tasks = ResolveTargets(operands_);
    std::vector<Contract> contracts;
    for (size_t position = 0; position < tasks.size(); ++position) {
      if (!shard_.Has(position, tasks.size())) continue;
      // A campaign may run for days, so a target that cannot even be read is reported first.
      if (auto* contract = std::get_if<Contract>(&tasks[position])) {
        contracts.push_back(std::move(*contract));
      } else {
        add(std::get<Result>(tasks[position]));
      }
    }
    if (contracts.empty()) return;

    std::vector<Result> results;
    if (const auto error = ErrorOf("", [&] { results = RunCampaign(contracts, listings); }))
      add(*error);
    for (Result& result : results) add(std::move(result));
  }

  std::vector<Result> RunCampaign(const std::vector<Contract>& contracts,
                                  const std::vector<Listing>& listings) {
    std::optional<Cluster> cluster;
    if (ray_address_) cluster.emplace(python_, *ray_address_, search_.device, words_);
    CheckOptions options = search_;
    if (options.jobs == 0)
      options.jobs = cluster ? std::min(cluster->slots(), kMostJobsByDefault) : 1;

    // The order matters: the cap's thread inherits the blocked signals, and the server the cap.
    Interrupts interrupts;
    const OutputCap cap;
    ForkServer server(python_);
    CampaignView view(cap.uncapped());
    const SliceContext context = {options, listings, server, shard_.index};
    Campaign campaign(contracts, context, cluster ? &*cluster : nullptr,
                      {[&](const std::filesystem::path& file) { return ReplayFile(file, server); },
                       [&](std::string_view label, Word text) { view.Log(label, text); },
                       [&](const CampaignStatus& status) { view.Show(status); }});
    std::vector<Result> results = campaign.Run(interrupts);
    view.ShowEnd(campaign.Status());
    return results;
  }

  Shard shard_;
  std::optional<std::string> ray_address_;
  std::vector<std::string> words_;  // The command line, for Ray's workers.
  bool is_worker_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeFuzzCommand() { return std::make_unique<FuzzCommand>(); }

}  // namespace kwitness::inline cli
