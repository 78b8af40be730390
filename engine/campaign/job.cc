#include "engine/campaign/job.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "engine/protocol/pipe.h"

namespace kwitness {
namespace {

[[noreturn]] void Search(const Contract& contract, const Backend& backend,
                         const SearchOptions& options, SearchStatus& status,
                         const Descriptor& socket) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  Trial trial(contract, backend);
  const auto finish = [&](const SearchReport& report) {
    trial.target().Discard();
    const Bytes bytes = ToBytes(report);
    WriteAll(socket, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    _exit(0);
  };
  try {
    Searcher(contract, trial, options, status).Run(finish);
  } catch (const UserError& error) {
    finish({.error = Mark{error.where(), error.what()}});
  } catch (const std::exception& error) {
    finish({.doubt = error.what()});
  }
  _exit(1);
}

}  // namespace

Job::Job(const Contract& contract, const Backend& backend, const SearchOptions& options) {
  void* page = mmap(nullptr, sizeof(SearchStatus), PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  Checked(page == MAP_FAILED ? -1 : 0, "mmap");
  status_ = new (page) SearchStatus();
  auto [ours, theirs] = SocketPair(SOCK_STREAM);
  pid_ = Checked(fork(), "fork");
  if (pid_ == 0) Search(contract, backend, options, *status_, theirs);
  socket_ = std::move(ours);
}

Job::~Job() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
  munmap(status_, sizeof(SearchStatus));
}

const SearchReport* Job::Await(int milliseconds) {
  if (!report_ && WaitReadable(socket_, milliseconds)) {
    try {
      report_ =
          FromBytes<SearchReport>(std::as_bytes(std::span<const char>(ReadToEnd(socket_, -1))));
    } catch (const MalformedBytes&) {
      report_ = {.doubt = "the search process died"};
    }
  }
  return report_ ? &*report_ : nullptr;
}

}  // namespace kwitness
