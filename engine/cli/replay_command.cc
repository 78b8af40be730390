#include "engine/cli/replay_command.h"

#include "engine/witness/store.h"

namespace kwitness {

void ReplayCommand::Declare(Options& options) {
  options.Positionals("PATH", "Witness files, or folders of them (witnesses)", paths_,
                      Options::Need::kOptional);
  DeclareShared(options, "each witness's own");
}

void ReplayCommand::Validate() {
  if (paths_.empty()) paths_ = {kDefaultCorpus};
  print_.counted = "witnesses";
}

void ReplayCommand::Judge(const std::vector<Listing>& listings, ForkServer& server,
                          const ResultSink& add) {
  for (const std::string& path : paths_) {
    std::vector<std::filesystem::path> files;
    Result failed = {.target = path};
    CatchInto(failed, [&] { files = FindWitnesses(path); });
    if (files.empty()) add(std::move(failed));
    for (const std::filesystem::path& file : files) {
      Result result = ReplayFile(file, server);
      ApplyListings(listings, result);
      add(std::move(result));
    }
  }
}

}  // namespace kwitness
