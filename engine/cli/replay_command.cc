#include <utility>

#include "engine/check/bugs/witness_files.h"
#include "engine/check/driver/batch.h"
#include "engine/check/driver/replay_all.h"
#include "engine/cli/terminal.h"
#include "engine/cli/verdict_command.h"
#include "engine/core/paths.h"

namespace kwitness::inline cli {
namespace {

// Each may hold a runner's worth of memory.
constexpr int kMostReplaysByDefault = 4;

class ReplayCommand : public VerdictCommand {
 public:
  void Declare(Options& options) override {
    options.Positionals("PATH", "Witness files, or folders of them (witnesses)", operands_,
                        Options::Need::kOptional);
    options.Value("--jobs", "N", "Witnesses to run at once (one per core, up to 4; 1 on a GPU)",
                  [this](Word word) { jobs_ = static_cast<int>(ReadCount(word, kMostJobs)); });
    DeclareShared(options, "each witness's own");
  }

  void Validate() override {
    if (operands_.empty()) operands_ = {kDefaultCorpus};
    if (jobs_ == 0)
      jobs_ = run_.device == DeviceKind::kCpu ? JobsForCores(kMostReplaysByDefault) : 1;
    print_.counted = "witnesses";
    run_.trusts_record = !print_.diagnoses;
  }

 private:
  void Judge(const std::vector<Listing>& listings, ForkServer& server,
             const ResultSink& add) override {
    std::vector<std::filesystem::path> files;
    const auto replay_files = [&] {
      std::optional<ProgressLine> line;
      const auto show = [&](const std::filesystem::path& file) {
        if (!line) line.emplace();
        line->Show("replaying", DisplayPath(file));
      };
      ReplayAll(std::exchange(files, {}), run_, jobs_, server, show, [&](Result result) {
        line.reset();
        ApplyListings(listings, result);
        add(std::move(result));
      });
    };
    std::deque<Result> expected;
    for (const std::string& path : operands_) {
      const std::optional<Result> error = ErrorOf(path, [&] {
        for (const std::filesystem::path& file : FindWitnesses(path)) {
          expected.emplace_back(Unfinished(DisplayPath(file))).replayed = file;
        }
      });
      if (error) expected.push_back(*error);
    }
    Expect(expected);
    for (Result& result : expected) {
      if (result.replayed.empty()) {
        replay_files();
        add(std::move(result));
      } else {
        files.emplace_back(result.replayed);
      }
    }
    replay_files();
  }

  int jobs_ = 0;  // Not given.
};

// A replay that prints each diagnosis in full.
class DiagnoseCommand : public ReplayCommand {
 public:
  void Declare(Options& options) override {
    options.Positionals("WITNESS", "Witness files, or folders of them", operands_,
                        Options::Need::kRequired);
    DeclareShared(options, "each witness's own");
    print_.diagnoses = true;
  }
};

}  // namespace

std::unique_ptr<Command> MakeReplayCommand() { return std::make_unique<ReplayCommand>(); }
std::unique_ptr<Command> MakeDiagnoseCommand() { return std::make_unique<DiagnoseCommand>(); }

}  // namespace kwitness::inline cli
