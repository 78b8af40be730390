#include "engine/check/campaign/cluster.h"

#include <sys/prctl.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "engine/check/driver/job.h"
#include "engine/os/socket.h"

namespace kwitness::inline campaign {
namespace {

constexpr int kShutdownMilliseconds = 20'000;
constexpr std::string_view kReady = "ready ";
// A reply that begins so is a message from cluster.py, and no report.
constexpr std::string_view kFailed = "failed: ";

SliceReport ReportOfReply(std::string_view reply) {
  SliceReport lost = {ReportOfDeath()};
  if (!reply.starts_with(kFailed)) return Decode<SliceReport>(reply).value_or(lost);
  lost.search.doubt = reply.substr(kFailed.size());
  return lost;
}

}  // namespace

Cluster::Cluster(const std::filesystem::path& python, const std::string& address, DeviceKind device,
                 const std::vector<std::string>& command_line) {
  std::vector<std::string> arguments = {address, device == DeviceKind::kCuda ? "GPU" : "CPU",
                                        std::filesystem::read_symlink("/proc/self/exe")};
  arguments.insert(arguments.end(), command_line.begin(), command_line.end());
  arguments.emplace_back(kSliceWord);
  python_ = StartPython(python, "cluster", arguments, device, SOCK_SEQPACKET);
  const std::string answer = ReadPacket(python_.socket());
  if (!answer.starts_with(kReady)) {
    Stop();
    throw UserError(answer.empty() ? "Python ended while it was connecting to Ray" : answer);
  }
  slots_ = std::atoi(answer.c_str() + kReady.size());
}

Cluster::~Cluster() { Stop(); }

// cluster.py needs a moment to stop a Ray that it has started.
void Cluster::Stop() {
  shutdown(python_.socket().get(), SHUT_WR);
  ReadToEnd(python_.socket(), kShutdownMilliseconds);
  python_.Kill();
}

void Cluster::Relay(const SliceRequest& request, SearchStatus& status,
                    const Descriptor& socket) const {
  std::string reply;
  const SearchReport fault = ReportOfFault([&] {
    auto [ours, theirs] = SocketPair(SOCK_STREAM);
    SendWithRights(python_.socket(), "slice", std::array{theirs.get()});
    theirs = {};
    WriteAll(ours, Encode(request));
    shutdown(ours.get(), SHUT_WR);
    status.stage = SearchStatus::Stage::kSearching;
    while (!WaitReadable(ours, kTickMilliseconds)) {
      if (status.cancelled) SendAndExit(socket, Encode(SliceReport{}));
    }
    reply = ReadToEnd(ours, -1);
  });
  if (!fault.doubt.empty()) reply = std::string(kFailed) + "the link to Ray has ended";
  SendAndExit(socket, Encode(ReportOfReply(reply)));
}

void ServeSlice(const SliceContext& context) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const std::string message = ReadToEnd(Descriptor(dup(STDIN_FILENO)), -1);
  Job job([&](SearchStatus& status, const Descriptor& socket) {
    const SearchReport fault = ReportOfFault([&] {
      const SliceRequest request = Decode<SliceRequest>(message).value();
      const Contract contract = ReadContract(request.contract_file, request.entry, request.ordinal);
      if (!AreUnchanged(contract, request.sources)) {
        throw UserError("a Ray worker has another version of this source", {request.contract_file});
      }
      RunSlice(contract, context, request, status, socket);
    });
    SendAndExit(socket, Encode(SliceReport{fault}));
  });
  const std::string report = Encode(job.Collect(SliceReport{ReportOfDeath()}));
  std::fwrite(report.data(), 1, report.size(), stdout);
}

}  // namespace kwitness::inline campaign
