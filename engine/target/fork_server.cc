#include "engine/target/fork_server.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>

#include "engine/core/errors.h"
#include "engine/protocol/pipe.h"
#include "engine/protocol/rights.h"
#include "engine/target/own_files.h"

namespace kwitness {
namespace {

namespace fs = std::filesystem;

// Neither the working directory nor our package's neighbours may shadow torch's imports.
constexpr const char* kBootstrap =
    "import sys; sys.path[:sys.path[0] == ''] = [sys.argv[1]]; import kwitness; del sys.path[0]; "
    "from kwitness.{} import main; descriptor, *rest = sys.argv[2:]; del sys.argv[1:]; "
    "main(int(descriptor), *rest)";

constexpr std::array<std::pair<const char*, const char*>, 7> kEnvironment = {{
    // Forking is safe only with one thread.
    {"OMP_NUM_THREADS", "1"},
    {"MKL_NUM_THREADS", "1"},
    {"OPENBLAS_NUM_THREADS", "1"},
    // torch.compile would replace the launcher's code with its own.
    {"TORCHDYNAMO_DISABLE", "1"},
    {"TRITON_INTERPRET", "0"},
    {"PYTHONHASHSEED", "0"},
    {"PYTHONUNBUFFERED", "1"},
}};

fs::path DefaultPython() {
  if (const char* chosen = std::getenv("KWITNESS_PYTHON")) return chosen;
  // The command as it was run, links not followed: in a virtual environment's bin folder.
  const fs::path command = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  const fs::path beside = fs::absolute(command).parent_path() / "python3";
  return fs::exists(beside) ? beside : "python3";
}

}  // namespace

void ExecPython(fs::path python, const std::string& module, const Descriptor& control,
                const std::vector<std::string>& arguments, Device device) {
  if (python.empty()) python = DefaultPython();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Ctrl-C is the engine's to handle.
  std::signal(SIGINT, SIG_IGN);
  // Whatever the user's code prints must stay out of --json.
  dup2(STDERR_FILENO, STDOUT_FILENO);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  for (const auto& [name, value] : kEnvironment) setenv(name, value, 1);
  if (device == Device::kCpu) setenv("CUDA_VISIBLE_DEVICES", "", 1);
  // A wheel holds no links, and has the command inside the package: kwitness/bin/kwitness.
  const fs::path package =
      OwnFile(fs::exists(OwnFile("python")) ? "python" : "../..").lexically_normal();
  fcntl(control.get(), F_SETFD, 0);
  const std::string bootstrap = fmt::format(kBootstrap, module);
  const std::string descriptor = std::to_string(control.get());
  std::vector<const char*> line = {python.c_str(), "-c", bootstrap.c_str(), package.c_str(),
                                   descriptor.c_str()};
  for (const std::string& argument : arguments) line.push_back(argument.c_str());
  line.push_back(nullptr);
  execvp(python.c_str(), const_cast<char* const*>(line.data()));
  WriteAll(control, fmt::format("cannot run {}: {}", python.string(), std::strerror(errno)));
  _exit(1);
}

ForkServer::ForkServer(fs::path python)
    : python_(python.empty() ? DefaultPython() : std::move(python)) {}

ForkServer::~ForkServer() {
  for (Process& process : processes_) process.Stop();
}

void ForkServer::Process::Stop() {
  if (pid == 0) return;
  kill(pid, SIGKILL);
  waitpid(std::exchange(pid, 0), nullptr, 0);
}

void ForkServer::Start(Device device) {
  Process& process = processes_.at(static_cast<size_t>(device));
  auto& [pid, control] = process;
  // Once it is ready it says nothing more, so anything to read means that it has gone.
  if (pid != 0 && !WaitReadable(control, 0)) return;
  process.Stop();
  {
    auto [ours, theirs] = SocketPair(SOCK_SEQPACKET);
    pid = Checked(fork(), "fork");
    if (pid == 0) ExecPython(python_, "server", theirs, {NameOf(device)}, device);
    control = std::move(ours);
  }
  std::string answer(4096, '\0');
  answer.resize(std::max<ssize_t>(0, read(control.get(), answer.data(), answer.size())));
  if (answer == "ready") return;
  process.Stop();
  if (answer.empty()) answer = python_.string() + " ended while importing torch and Triton";
  throw UserError(answer + "; --python chooses another interpreter");
}

void ForkServer::Fork(Device device, const std::string& setup,
                      std::span<const int, 3> descriptors) const {
  SendWithRights(processes_.at(static_cast<size_t>(device)).control, setup, descriptors);
}

}  // namespace kwitness
