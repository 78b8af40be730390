// Child processes. This is the only place where the engine forks.
#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "engine/os/socket.h"

namespace kwitness::inline os {

// A forked child, with a socket to it. The child is killed when this object is destroyed, or when
// the thread that made it dies.
class Subprocess {
 public:
  // Runs in the child, and is given the child's end of the socket. The child exits with 0 if it
  // returns, and with 1 if it throws.
  using Body = std::function<void(const Descriptor& socket)>;

  Subprocess() = default;  // No child.
  // Throws std::system_error.
  explicit Subprocess(const Body& body, int socket_type = SOCK_STREAM);
  Subprocess(Subprocess&& other) noexcept;
  Subprocess& operator=(Subprocess&& other) noexcept;
  ~Subprocess() { Kill(); }

  // 0 if there is no child, or it has been waited for.
  pid_t pid() const { return pid_; }
  const Descriptor& socket() const { return socket_; }

  // Both give the exit status, or minus the signal that ended the child; 1 if there is no child.
  // Killing a child that is already ending does not change its status.
  int Wait();
  int Kill();

  // Reads all that the child sends, and waits for it to end.
  std::string ReadAndWait();

 private:
  pid_t pid_ = 0;
  Descriptor socket_;
};

// Replaces this process with a program from the PATH. If that fails, returns a message that says
// why.
std::string Exec(const std::vector<std::string>& words);

// The same, for a program that runs the user's code. It inherits the descriptors in `kept`, ignores
// Ctrl-C, which is the engine's to handle, and prints to stderr, so that it cannot spoil --json.
std::string ExecAwayFromTerminal(const std::vector<std::string>& words, std::span<const int> kept);

struct CommandResult {
  bool succeeded = false;
  bool killed = false;  // By a signal. Of the program's own children, only its output tells.
  std::string output;   // Both streams.
};

// Variables to set, on top of this process's.
using Environment = std::map<std::string, std::string>;

// Runs a program from the PATH in `folder`, with no shell and with its messages in English.
CommandResult RunCommand(const std::vector<std::string>& words, const std::filesystem::path& folder,
                         const Environment& environment = {});

}  // namespace kwitness::inline os
