#include "engine/check/runner_client/fork_server.h"

#include <fmt/core.h>
#include <sys/auxv.h>

#include <array>

#include "engine/core/errors.h"
#include "engine/os/files.h"
#include "engine/protocol/run_folder.h"

namespace kwitness::inline runner_client {
namespace {

namespace fs = std::filesystem;

// Neither the working directory nor our package's neighbours may shadow torch's imports.
constexpr const char* kBootstrap =
    "import sys; sys.path[:sys.path[0] == ''] = [sys.argv[1]]; import kwitness; del sys.path[0]; "
    "from kwitness.{} import main; descriptor, *rest = sys.argv[2:]; del sys.argv[1:]; "
    "main(int(descriptor), *rest)";

constexpr std::array<std::pair<const char*, const char*>, 6> kEnvironment = {{
    // Forking is safe only with one thread.
    {"OMP_NUM_THREADS", "1"},
    {"MKL_NUM_THREADS", "1"},
    {"OPENBLAS_NUM_THREADS", "1"},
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

// A wheel holds no links, and has the command inside the package: kwitness/bin/kwitness.
fs::path PythonPackageRoot() {
  return OwnFile(fs::exists(OwnFile("python")) ? "python" : "../..").lexically_normal();
}

Subprocess StartPython(const fs::path& python, const std::string& module,
                       const std::vector<std::string>& arguments, DeviceKind device,
                       int socket_type) {
  const fs::path package = PythonPackageRoot();
  const auto exec = [&](const Descriptor& socket) {
    for (const auto& [name, value] : kEnvironment) setenv(name, value, 1);
    unsetenv(kRunVariable);  // The engine may be part of a program that `run` watches.
    if (device == DeviceKind::kCpu) setenv("CUDA_VISIBLE_DEVICES", "", 1);
    std::vector<std::string> words = {python.empty() ? DefaultPython() : python, "-c",
                                      fmt::format(kBootstrap, module), package,
                                      std::to_string(socket.get())};
    words.insert(words.end(), arguments.begin(), arguments.end());
    WriteAll(socket, ExecAwayFromTerminal(words, std::array{socket.get()}));
    _exit(1);
  };
  return Subprocess(exec, socket_type);
}

ForkServer::ForkServer(fs::path python)
    : python_(python.empty() ? DefaultPython() : std::move(python)) {}

void ForkServer::Start(DeviceKind device) {
  Subprocess& server = processes_.at(static_cast<size_t>(device));
  // Once it is ready it says nothing more, so anything to read means that it has gone.
  if (server.pid() != 0 && !WaitReadable(server.socket(), 0)) return;
  server = StartPython(python_, "server", {NameOf(device)}, device, SOCK_SEQPACKET);
  std::string answer = ReadPacket(server.socket());
  if (answer == "ready") return;
  server.Kill();
  if (answer.empty()) answer = python_.string() + " ended while importing torch and Triton";
  throw UserError(answer + "; --python chooses another interpreter");
}

void ForkServer::Fork(DeviceKind device, const std::string& setup,
                      std::span<const int> descriptors) const {
  SendWithRights(processes_.at(static_cast<size_t>(device)).socket(), setup, descriptors);
}

}  // namespace kwitness::inline runner_client
