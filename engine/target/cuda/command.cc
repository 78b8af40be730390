#include "engine/target/cuda/command.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "engine/protocol/pipe.h"

namespace kwitness {

void Exec(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  execvp(pointers[0], pointers.data());
}

CommandResult RunCommand(const std::vector<std::string>& words,
                         const std::filesystem::path& folder) {
  auto [ours, theirs] = SocketPair(SOCK_STREAM);
  const pid_t pid = Checked(fork(), "fork");
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(theirs.get(), STDOUT_FILENO);
    dup2(theirs.get(), STDERR_FILENO);
    setenv("LC_ALL", "C", 1);
    if (chdir(folder.c_str()) == 0) Exec(words);
    WriteAll(theirs, fmt::format("cannot run {}: {}", words[0], std::strerror(errno)));
    _exit(1);
  }
  theirs = {};
  std::string output = ReadToEnd(ours, -1);
  int status = 0;
  Checked(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)), "waitpid");
  return {status == 0, std::move(output)};
}

}  // namespace kwitness
