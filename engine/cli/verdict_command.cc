#include "engine/cli/verdict_command.h"

#include <fcntl.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <functional>
#include <thread>
#include <tuple>

#include "engine/cli/terminal.h"
#include "engine/core/paths.h"
#include "engine/os/descriptor.h"

namespace kwitness::inline cli {
namespace {

constexpr std::array kEndingSignals = {SIGINT, SIGTERM};
// `timeout` sends its signal twice at once. One that comes later than this means "now".
constexpr time_t kEchoSeconds = 1;

pid_t watching_process = 0;
int wake_descriptor = -1;
std::atomic<time_t> signalled_at = 0;

void Wake() { std::ignore = write(wake_descriptor, "", 1); }

void HandleEndingSignal(int number) {
  const int error = errno;
  const time_t now = std::time(nullptr);
  if (signalled_at == 0) signalled_at = now;
  if (getpid() == watching_process && now - signalled_at <= kEchoSeconds) {
    Wake();
  } else {
    std::signal(number, SIG_DFL);
    raise(number);
  }
  errno = error;
}

// Lets a command have the last word on SIGINT or SIGTERM, whatever it is waiting for.
// There may be only one at a time. Processes that are forked meanwhile take signals as usual.
class OnInterrupt {
 public:
  // `finish` runs on a thread of its own, and the process then ends with the status that it
  // returns.
  explicit OnInterrupt(std::function<int()> finish) {
    std::array<int, 2> ends{};
    Checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
    read_end_ = Descriptor(ends[0]);
    write_end_ = Descriptor(ends[1]);
    watching_process = getpid();
    wake_descriptor = write_end_.get();

    // The thread takes no signal itself, so a campaign that blocks them still gets its own.
    sigset_t all{};
    sigset_t mask{};
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    finisher_ = std::jthread([this, finish = std::move(finish)] {
      char byte = 0;
      if (read(read_end_.get(), &byte, 1) != 1 || signalled_at == 0) return;
      const int status = finish();
      std::fflush(stdout);
      _exit(status);
    });
    pthread_sigmask(SIG_SETMASK, &mask, nullptr);

    struct sigaction action = {};
    action.sa_handler = HandleEndingSignal;
    action.sa_flags = SA_RESTART;
    for (size_t i = 0; i < kEndingSignals.size(); ++i) {
      sigaction(kEndingSignals[i], nullptr, &before_[i]);
      if (before_[i].sa_handler != SIG_IGN) sigaction(kEndingSignals[i], &action, nullptr);
    }
  }

  OnInterrupt(const OnInterrupt&) = delete;

  ~OnInterrupt() {
    StopIfSignalled();
    for (size_t i = 0; i < kEndingSignals.size(); ++i) {
      sigaction(kEndingSignals[i], &before_[i], nullptr);
    }
    Wake();
  }

  // Never returns once a signal has come. It may have ended child processes too, so what the caller
  // has learnt from them since then is not to be trusted.
  static void StopIfSignalled() {
    while (signalled_at != 0) pause();
  }

 private:
  Descriptor read_end_;
  Descriptor write_end_;
  std::array<struct sigaction, 2> before_{};
  std::jthread finisher_;
};

}  // namespace

int VerdictCommand::Run() {
  ForkServer server(python_);
  print_.json = json_;
  Printer printer(print_);
  Expect({Unfinished("")});
  {
    const OnInterrupt on_interrupt([&] {
      const std::scoped_lock lock(printing_);
      EraseProgressLine();
      for (Result& result : expected_) printer.Add(std::move(result));
      return printer.Finish();
    });
    Collect(server, [&](Result result) {
      OnInterrupt::StopIfSignalled();
      const std::scoped_lock lock(printing_);
      if (!expected_.empty()) expected_.pop_front();
      printer.Add(std::move(result));
    });
  }
  return printer.Finish();
}

Result VerdictCommand::Unfinished(std::string target) {
  return {.target = std::move(target), .reason = "it was interrupted"};
}

void VerdictCommand::Expect(std::deque<Result> results) {
  OnInterrupt::StopIfSignalled();
  const std::scoped_lock lock(printing_);
  expected_ = std::move(results);
}

void VerdictCommand::Foresee(size_t places_ahead, const Result& result) {
  OnInterrupt::StopIfSignalled();
  const std::scoped_lock lock(printing_);
  expected_.at(places_ahead) = result;
}

void VerdictCommand::Collect(ForkServer& server, const ResultSink& add) {
  std::vector<Listing> listings;
  const auto read = [&] { listings = ReadListings(known_); };
  if (const auto error = known_.empty() ? std::nullopt : ErrorOf(known_, read)) return add(*error);
  Judge(listings, server, add);
}

void VerdictCommand::DeclareShared(Options& options, Word default_arch) {
  DeclareRunOptions(options, default_arch);
  DeclarePython(options);
  options.Flag("--strict", "Reject on warnings too", run_.strict);
  options.Value("--known", "FILE", "A list of witnesses whose bugs do not fail the run",
                [this](Word word) { known_ = ReadPath(word); });
  DeclareJson(options);
  options.Value("--junit", "FILE", "Also write a JUnit XML report", [this](Word word) {
    print_.junit = ReadPath(word);
    RequireReplaceable(print_.junit, ".xml", "<?xml");
  });
}

void VerdictCommand::SuggestReplay(const std::string& corpus) {
  std::vector<std::string>& words = print_.next_command;
  words = {"kwitness", "replay", corpus.starts_with('-') ? "./" + corpus : corpus};
  if (run_.device == DeviceKind::kCuda) words.insert(words.end(), {"--device", "cuda"});
  if (run_.strict) words.emplace_back("--strict");
  if (!known_.empty()) words.insert(words.end(), {"--known", known_});
  if (!python_.empty()) words.insert(words.end(), {"--python", python_});
}

Result VerdictCommand::ReplayFile(const std::filesystem::path& file, ForkServer& server) const {
  ProgressLine line;
  line.Show("replaying", DisplayPath(file));
  return Replay(file, run_, server);
}

}  // namespace kwitness::inline cli
