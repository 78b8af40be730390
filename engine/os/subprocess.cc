#include "engine/os/subprocess.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

namespace kwitness::inline os {
namespace {

// Runs `program` in a child, and exits as it does. If the engine dies first, this process kills its
// whole process group: otherwise the program's own children, such as nvcc's, would live on.
[[noreturn]] void LeadProcessGroup(const std::function<void()>& program) {
  setpgid(0, 0);
  std::signal(SIGTERM, [](int /*signal*/) { kill(0, SIGKILL); });
  sigset_t none{};
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  const int status = Subprocess([&](const Descriptor& /*socket*/) { program(); }).Wait();
  if (status < 0) raise(SIGKILL);
  _exit(status);
}

}  // namespace

Subprocess::Subprocess(const Body& body, int socket_type) {
  auto [ours, theirs] = SocketPair(socket_type);
  const pid_t parent = getpid();
  pid_ = Checked(fork(), "fork");
  if (pid_ != 0) {
    socket_ = std::move(ours);
    return;
  }
  ours = {};
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);  // It died before the signal was asked for.
  try {
    body(theirs);
  } catch (...) {
    _exit(1);  // Unwinding further would run the parent's code in the child.
  }
  _exit(0);
}

Subprocess::Subprocess(Subprocess&& other) noexcept
    : pid_(std::exchange(other.pid_, 0)), socket_(std::move(other.socket_)) {}

Subprocess& Subprocess::operator=(Subprocess&& other) noexcept {
  std::swap(pid_, other.pid_);
  std::swap(socket_, other.socket_);
  return *this;
}

int Subprocess::Wait() {
  const pid_t child = std::exchange(pid_, 0);
  int status = 0;
  if (child == 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) return 1;
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

int Subprocess::Kill() {
  if (pid_ != 0) kill(pid_, SIGKILL);
  return Wait();
}

std::string Subprocess::ReadAndWait() {
  std::string text = ReadToEnd(socket_, -1);
  Wait();
  return text;
}

std::string Exec(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  execvp(pointers[0], pointers.data());
  const char* reason = std::strerror(errno);
  return "cannot run " + words[0] + ": " + reason;
}

std::string ExecAwayFromTerminal(const std::vector<std::string>& words, std::span<const int> kept) {
  std::signal(SIGINT, SIG_IGN);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  for (const int descriptor : kept) fcntl(descriptor, F_SETFD, 0);
  return Exec(words);
}

CommandResult RunCommand(const std::vector<std::string>& words, const std::filesystem::path& folder,
                         const Environment& environment) {
  Subprocess leader([&](const Descriptor& output) {
    LeadProcessGroup([&] {
      dup2(output.get(), STDOUT_FILENO);
      dup2(output.get(), STDERR_FILENO);
      setenv("LC_ALL", "C", 1);
      for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
      WriteAll(output, chdir(folder.c_str()) == 0
                           ? Exec(words)
                           : "cannot run " + words[0] + ": " + std::strerror(errno));
      _exit(1);
    });
  });
  std::string output = ReadToEnd(leader.socket(), -1);
  const int status = leader.Wait();
  return {status == 0, status < 0, std::move(output)};
}

}  // namespace kwitness::inline os
