#include "engine/protocol/rights.h"

#include <sys/socket.h>

#include <cstring>
#include <vector>

namespace kwitness {

void SendWithRights(const Descriptor& socket, std::string_view text,
                    std::span<const int> descriptors) {
  iovec part = {const_cast<char*>(text.data()), text.size()};
  std::vector<char> rights(CMSG_SPACE(descriptors.size_bytes()));
  msghdr message = {.msg_iov = &part,
                    .msg_iovlen = 1,
                    .msg_control = rights.data(),
                    .msg_controllen = rights.size()};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  header->cmsg_len = CMSG_LEN(descriptors.size_bytes());
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
  Checked(sendmsg(socket.get(), &message, MSG_NOSIGNAL), "passing work to a Python process");
}

}  // namespace kwitness
