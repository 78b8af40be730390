#include "engine/campaign/job.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "engine/target/killed_runners.h"

namespace kwitness {

Job::Job(const Work& work) {
  void* page = mmap(nullptr, sizeof(SearchStatus), PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  Checked(page == MAP_FAILED ? -1 : 0, "mmap");
  status_ = new (page) SearchStatus();
  auto [ours, theirs] = SocketPair(SOCK_STREAM);
  const pid_t engine = getpid();
  pid_ = Checked(fork(), "fork");
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // An exception must not unwind into this copy of the engine.
    [&]() noexcept {
      if (getppid() == engine) work(*status_, theirs);
    }();
    _exit(1);
  }
  socket_ = std::move(ours);
}

Job::~Job() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
  munmap(status_, sizeof(SearchStatus));
}

bool Job::HasEnded() const { return WaitReadable(socket_, 0); }

void Job::AwaitAny(std::span<Job* const> jobs, int milliseconds) {
  std::vector<pollfd> watches;
  watches.reserve(jobs.size());
  for (const Job* job : jobs) watches.push_back({.fd = job->socket_.get(), .events = POLLIN});
  poll(watches.data(), watches.size(), milliseconds);
}

void SendAndExit(const Descriptor& socket, std::string_view message) {
  WriteAll(socket, message);
  _exit(0);
}

SearchReport ReportOfFault(const std::function<void()>& work) {
  SearchReport report = {.ending = SearchReport::Ending::kHopeless};
  try {
    work();
  } catch (const UserError& error) {
    report.error = {error.where(), error.what()};
  } catch (const std::system_error& error) {
    report.doubt = error.what();
    report.ending = SearchReport::Ending::kCutShort;
  } catch (const std::exception& error) {
    report.doubt = error.what();
  }
  if (KilledRunners() > 0) report.ending = SearchReport::Ending::kCutShort;
  return report;
}

SearchReport ReportOfDeath() {
  return {.doubt = "the search process died", .ending = SearchReport::Ending::kCutShort};
}

}  // namespace kwitness
