#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "engine/protocol/descriptor.h"

namespace kwitness {

// Two connected sockets, closed on exec. `type` is SOCK_STREAM or SOCK_SEQPACKET.
std::pair<Descriptor, Descriptor> SocketPair(int type);

// Whether a read would return at once, with data or at the end.
bool WaitReadable(const Descriptor& socket, int milliseconds);

// Until the other end is closed, or says nothing for this long.
std::string ReadToEnd(const Descriptor& socket, int milliseconds);

// False if the other end is closed.
bool WriteAll(const Descriptor& socket, std::string_view data);

}  // namespace kwitness
