#include "engine/check/runner_client/runner_process.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <sstream>

#include "engine/os/clock.h"
#include "engine/os/socket.h"

namespace kwitness::inline runner_client {
namespace {

constexpr int kTickMilliseconds = 50;
// Imports from a cold disk, and compiles of heavily unrolled kernels, can take minutes.
constexpr double kSecondsOutsideLauncher = 300;
// For a runner that stays stopped, or stuck on a disk or in a build.
constexpr double kSecondsStalled = 3600;
constexpr int kLastWordsMilliseconds = 2000;
constexpr int kMostWaitsForLastWords = 60;

// Reads a runner's fault handler (`  File "a.py", line 3 in run`, `advice ...`,
// `out of memory`) and the server (`ended -11`).
void ParseLastWords(const std::string& text, Death& death) {
  constexpr std::string_view kFile = "  File \"";
  constexpr std::string_view kLine = "\", line ";
  constexpr std::string_view kEnded = "ended ";
  constexpr std::string_view kAdvice = "advice ";
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const size_t end = line.rfind(kLine);
    if (line.starts_with(kFile) && end != std::string::npos) {
      death.stack.push_back({line.substr(kFile.size(), end - kFile.size()),
                             std::atoi(line.c_str() + end + kLine.size())});
    } else if (line.starts_with(kEnded)) {
      death.status = std::atoi(line.c_str() + kEnded.size());
    } else if (line.starts_with(kAdvice)) {
      death.advice = line.substr(kAdvice.size());
    } else if (line == "out of memory") {
      death.out_of_memory = true;
    }
  }
}

}  // namespace

RunnerProcess::RunnerProcess(const Backend& backend, int32_t sm_count) {
  auto [doorbell, their_doorbell] = SocketPair(SOCK_STREAM);
  auto [last_words, their_last_words] = SocketPair(SOCK_STREAM);
  const Descriptor memory = Channel::NewMemory();
  channel_.emplace(Channel::Side::kEngine, std::move(doorbell), memory);
  channel_->status().first_sm_count = sm_count;
  last_words_ = std::move(last_words);
  child_ = backend.Spawn(std::array{their_doorbell.get(), memory.get(), their_last_words.get()});
}

RunnerProcess::~RunnerProcess() { Signal(SIGKILL); }

pid_t RunnerProcess::pid() {
  return child_.pid() != 0 ? child_.pid() : channel_->status().runner_pid.load();
}

void RunnerProcess::Signal(int number) {
  if (!dead_ && pid() > 0) kill(pid(), number);
}

bool RunnerProcess::spent() {
  return channel_->status().spent || (has_run_case_ && memory_.HasLeaked(pid()));
}

void RunnerProcess::Send(std::span<const Bytes> requests) {
  for (const Bytes& request : requests) channel_->Post(request);
  channel_->Ring();
  asked_ = requests.size();
  has_run_case_ = true;
}

std::vector<Answer> RunnerProcess::Await(double launcher_seconds, RunnerTimes& times) {
  const double own_before = times.own;
  std::optional<Death> death = Watch(launcher_seconds, times);
  // Most turns end before the first tick.
  const double now = ProcessorSeconds(pid());
  times.own = std::max(times.own, own_before + now - std::exchange(processor_seconds_, now));
  std::vector<Answer> answers;
  answers.reserve(asked_);
  while (answers.size() + (death ? 1 : 0) < asked_) {
    const std::span<const std::byte> message = channel_->Take();
    if (message.empty()) break;
    answers.emplace_back(Read(message));
  }
  if (death) answers.emplace_back(*std::move(death));
  if (answers.empty()) answers.emplace_back(Read({}));
  return answers;
}

std::optional<Death> RunnerProcess::Watch(double launcher_seconds, RunnerTimes& times) {
  constexpr double kTick = kTickMilliseconds / 1000.0;
  double in_launcher = 0;
  double elsewhere = 0;
  double building = 0;
  double stalled = 0;
  OwnTime own_time;
  times.longest_call = 0;
  for (size_t answered = 0; !WaitReadable(channel_->doorbell(), kTickMilliseconds);) {
    // A child of the launcher's can keep the doorbell open after the runner has died.
    if (WaitReadable(last_words_, 0)) return Examine(false);
    if (memory_.IsPastLimit(pid())) {
      Signal(SIGKILL);
      Death death = Examine(false);
      death.out_of_memory = true;
      return death;
    }
    if (channel_->received_bytes() > answered) {
      answered = channel_->received_bytes();
      in_launcher = elsewhere = 0;
    }
    const Phase phase = channel_->status().phase;
    if (phase == Phase::kCompiler) times.compiling += kTick;
    const double own = own_time.ShareOf(kTick, pid());
    if (phase == Phase::kBuilding) {
      if (has_run_case_) times.compiling += kTick;
      building += own;
      if (building > kSecondsStalled) return Examine(true);
      continue;
    }
    (phase == Phase::kLauncher ? in_launcher : elsewhere) += own;
    times.own += own;
    times.longest_call = std::max(times.longest_call, in_launcher);
    stalled = own > 0 ? 0 : stalled + kTick;
    if (stalled > kSecondsStalled) return Death{.timed_out = true, .stalled = true};
    if (in_launcher > launcher_seconds || elsewhere > kSecondsOutsideLauncher) return Examine(true);
  }
  if (!channel_->Wait()) return Examine(false);
  return std::nullopt;
}

Reply RunnerProcess::Read(std::span<const std::byte> message) {
  if (std::optional<Reply> reply = ReadReply(message)) return *std::move(reply);
  channel_->status().spent = true;
  return {
      .stop = Stop{
          Stop::Cause::kUnsupported,
          {.message = "a runner's reply is damaged; does host code write outside its memory?"}}};
}

Death RunnerProcess::Examine(bool timed_out) {
  Death death = {.phase = channel_->status().phase, .timed_out = timed_out};
  // The fault handler answers an abort with the stack.
  if (timed_out) Signal(SIGABRT);
  // A runner that is short of processor time takes long to die. But a child of the launcher's can
  // keep the socket open, so its end is not waited for.
  std::string words;
  for (int waits = 0; waits < kMostWaitsForLastWords; ++waits) {
    words += ReadToEnd(last_words_, kLastWordsMilliseconds);
    const bool has_spoken =
        child_.pid() != 0 ? !words.empty() : words.find("\nended ") != std::string::npos;
    if (has_spoken) break;
  }
  ParseLastWords(words, death);
  if (child_.pid() != 0) death.status = child_.Kill();
  dead_ = death.status.has_value();
  return death;
}

}  // namespace kwitness::inline runner_client
