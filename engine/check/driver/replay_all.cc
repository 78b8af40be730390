#include "engine/check/driver/replay_all.h"

#include <algorithm>

#include "engine/check/driver/batch.h"
#include "engine/contract/syntax/parse.h"
#include "engine/core/paths.h"

namespace kwitness::inline driver {
namespace {

namespace fs = std::filesystem;

// A diagnosis costs several replays, and nobody reads a hundred.
constexpr size_t kMostDiagnosed = 20;

// The jobs share one server. Whatever goes wrong here goes wrong in the job too, which reports it.
void StartServerFor(const fs::path& file, DeviceKind device, ForkServer& server) {
  ErrorOf("", [&] {
    const Witness witness = ReadWitness(file);
    if (witness.task) {
      server.Start(DeviceKind::kCpu);
      return server.Start(device);
    }
    const std::vector<Contract> contracts = ReadContracts(witness.contract_file);
    if (std::ranges::count(contracts, HostLanguage::kPython, &Contract::host) > 0) {
      server.Start(device);
    }
  });
}

}  // namespace

void ReplayAll(const std::vector<fs::path>& files, ReplayOptions options, int jobs,
               ForkServer& server, const std::function<void(const fs::path&)>& show,
               const std::function<void(Result)>& add) {
  options.trusts_record &= files.size() > kMostDiagnosed;
  if (jobs == 1 || files.size() == 1) {
    for (const fs::path& file : files) {
      show(file);
      add(Replay(file, options, server));
    }
    return;
  }
  const auto prepare = [&](size_t number) {
    StartServerFor(files[number], options.device, server);
    return std::nullopt;
  };
  const auto unanswered = [&](size_t number) {
    return Result{.target = DisplayPath(files[number]), .replayed = files[number]};
  };
  RunBatch({.size = files.size(),
            .jobs = jobs,
            .prepare = prepare,
            .work = [&](size_t number) { return Replay(files[number], options, server); },
            .unanswered = unanswered,
            .show = [&](size_t first, size_t /*done*/) { show(files[first]); }},
           add);
}

}  // namespace kwitness::inline driver
