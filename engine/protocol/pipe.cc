#include "engine/protocol/pipe.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>

namespace kwitness {

std::pair<Descriptor, Descriptor> SocketPair(int type) {
  std::array<int, 2> ends{};
  Checked(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

bool WaitReadable(const Descriptor& socket, int milliseconds) {
  pollfd watch = {.fd = socket.get(), .events = POLLIN};
  return Checked(TEMP_FAILURE_RETRY(poll(&watch, 1, milliseconds)), "poll") > 0;
}

std::string ReadToEnd(const Descriptor& socket, int milliseconds) {
  std::string data;
  std::array<char, 65536> buffer{};
  while (WaitReadable(socket, milliseconds)) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(socket.get(), buffer.data(), buffer.size()));
    if (count <= 0) break;
    data.append(buffer.data(), count);
  }
  return data;
}

bool WriteAll(const Descriptor& socket, std::string_view data) {
  while (!data.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(send(socket.get(), data.data(), data.size(), MSG_NOSIGNAL));
    if (count < 0) return false;
    data.remove_prefix(count);
  }
  return true;
}

}  // namespace kwitness
