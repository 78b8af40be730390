#include "engine/tools/run/program.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "engine/check/bugs/witness_files.h"
#include "engine/check/runner_client/fork_server.h"
#include "engine/core/errors.h"
#include "engine/protocol/driver_library.h"

namespace kwitness::run {
namespace {

namespace fs = std::filesystem;

constexpr std::array kSignalsForProgram = {SIGINT, SIGTERM, SIGHUP};

pid_t watched_process = 0;

// The terminal has sent its Ctrl-C to the program too.
void PassOn(int number, siginfo_t* sender, void* /*context*/) {
  if (sender->si_code != SI_KERNEL) kill(watched_process, number);
}

// `item`, and then what the variable lists already.
std::string Before(const std::string& item, const char* variable, char separator) {
  const char* rest = std::getenv(variable);
  return rest == nullptr || *rest == '\0' ? item : item + separator + rest;
}

}  // namespace

RunFolder::RunFolder(const RunSettings& settings) : path_(NewRescueFolder()) {
  WriteRunSettings(path_, settings);
}

RunFolder::~RunFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Environment RunFolder::Variables() const {
  fs::path driver = PythonPackageRoot() / "kwitness" / kDriverLibrary;
  // The loader splits its list at these.
  if (driver.native().find_first_of(" :") != std::string::npos) {
    const fs::path link = fs::absolute(path_) / kDriverLibrary;
    std::error_code made_already;
    fs::create_symlink(std::exchange(driver, link), link, made_already);
  }
  return {{kRunVariable, fs::absolute(path_)},
          {"LD_PRELOAD", Before(driver, "LD_PRELOAD", ':')},
          {"ASAN_OPTIONS", Before("verify_asan_link_order=0", "ASAN_OPTIONS", ':')},
          {"PYTHONPATH", Before(PythonPackageRoot() / "kwitness/run/startup", "PYTHONPATH", ':')},
          {"PYTEST_PLUGINS", Before("kwitness.run.pytest_hooks", "PYTEST_PLUGINS", ',')},
          {"CUDA_VISIBLE_DEVICES", ""},
          {"TRITON_INTERPRET", "0"}};
}

std::vector<std::string> CommandFor(std::vector<std::string> words, const fs::path& python) {
  const fs::path first = words.at(0);
  const bool is_script = first.extension() == ".py";
  if (is_script && !fs::exists(first)) throw UserError("there is no such file", {first});
  if (is_script || first == "-m") {
    words.insert(words.begin(), python);
  } else if (!first.has_parent_path() && fs::is_regular_file(first)) {
    words[0] = "./" + words[0];
  }
  return words;
}

int RunToEnd(const std::vector<std::string>& command, const Environment& variables,
             bool prints_to_stderr) {
  Subprocess program([&](const Descriptor& socket) {
    for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
    if (prints_to_stderr) dup2(STDERR_FILENO, STDOUT_FILENO);
    WriteAll(socket, Exec(command));
  });
  // The socket closes as the program starts.
  if (const std::string error = ReadToEnd(program.socket(), -1); !error.empty()) {
    throw UserError(error);
  }
  watched_process = program.pid();
  struct sigaction action = {};
  action.sa_sigaction = PassOn;
  action.sa_flags = SA_SIGINFO;
  std::array<struct sigaction, kSignalsForProgram.size()> before{};
  for (size_t i = 0; i < before.size(); ++i) sigaction(kSignalsForProgram[i], &action, &before[i]);
  const int status = program.Wait();
  for (size_t i = 0; i < before.size(); ++i) sigaction(kSignalsForProgram[i], &before[i], nullptr);
  return status;
}

}  // namespace kwitness::run
