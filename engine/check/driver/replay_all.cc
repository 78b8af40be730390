#include "engine/check/driver/replay_all.h"

#include <sched.h>

#include <algorithm>
#include <map>

#include "engine/check/driver/job.h"
#include "engine/contract/syntax/parse.h"
#include "engine/core/paths.h"

namespace kwitness::inline driver {
namespace {

namespace fs = std::filesystem;

// Each may hold a runner's worth of memory.
constexpr int kMostJobsByDefault = 4;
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

int DefaultReplayJobs() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return std::clamp(CPU_COUNT(&cores), 1, kMostJobsByDefault);
}

void ReplayAll(const std::vector<fs::path>& files, ReplayOptions options, int jobs,
               ForkServer& server, const std::function<void(const fs::path&)>& show,
               const std::function<void(Result)>& add) {
  options.trusts_record &= files.size() > kMostDiagnosed;
  std::map<size_t, Job> running;
  std::map<size_t, Result> finished;
  size_t started = 0;
  for (size_t next = 0; next < files.size(); ++next) {
    show(files[next]);
    if (jobs == 1 || files.size() == 1) finished[next] = Replay(files[next], options, server);
    while (!finished.contains(next)) {
      for (; started < files.size() && std::ssize(running) < jobs; ++started) {
        StartServerFor(files[started], options.device, server);
        running.try_emplace(started, [&](SearchStatus& /*status*/, const Descriptor& socket) {
          SendAndExit(socket, Encode(Replay(files[started], options, server)));
        });
      }
      std::vector<Job*> all;
      all.reserve(running.size());
      for (auto& [position, job] : running) all.push_back(&job);
      Job::AwaitAny(all, -1);
      const auto ended =
          std::ranges::find_if(running, [](auto& one) { return one.second.HasEnded(); });
      if (ended == running.end()) continue;
      const fs::path& file = files[ended->first];
      finished[ended->first] = ended->second.Collect(Result{
          .target = DisplayPath(file), .replayed = file, .reason = "the replay's process died"});
      running.erase(ended);
    }
    add(std::move(finished.extract(next).mapped()));
  }
}

}  // namespace kwitness::inline driver
