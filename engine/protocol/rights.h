#pragma once

#include <span>
#include <string_view>

#include "engine/protocol/descriptor.h"

namespace kwitness {

// Sends a message that gives the receiver copies of these descriptors. Throws std::system_error.
void SendWithRights(const Descriptor& socket, std::string_view text,
                    std::span<const int> descriptors);

}  // namespace kwitness
