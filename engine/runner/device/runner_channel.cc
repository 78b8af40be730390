#include "engine/runner/device/runner_channel.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/core/errors.h"

namespace kwitness::inline device {
namespace {

// Past these limits, a longer batch saves next to nothing, and keeps the search waiting.
constexpr std::chrono::milliseconds kLongestTurn{20};
constexpr size_t kMostBytesInTurn = 1 << 20;

}  // namespace

RunnerChannel::RunnerChannel(int doorbell, int memory)
    : channel_(Channel::Side::kRunner, Descriptor(doorbell), Descriptor(memory)) {}

void RunnerChannel::MoveTo(const Descriptor& doorbell, const Descriptor& memory) {
  Checked(dup3(doorbell.get(), channel_.doorbell().get(), O_CLOEXEC), "dup3");
  // The status is the start of the mapping.
  const void* mapping = mmap(&status(), lseek(memory.get(), 0, SEEK_END), PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_FIXED, memory.get(), 0);
  Checked(mapping == MAP_FAILED ? -1 : 0, "mmap");
}

std::span<const std::byte> RunnerChannel::Exchange(Reply reply) {
  try {
    channel_.Post(ToBytes(reply));
  } catch (const TooCostly& error) {
    reply = {.stop = Stop{Stop::Cause::kTooCostly, {.message = error.what()}},
             .feedback = std::move(reply.feedback)};
    channel_.Post(ToBytes(reply));
  }
  if (MayGoOnAfter(reply)) {
    if (const std::span<const std::byte> next = channel_.Take(); !next.empty()) return next;
  }
  channel_.Ring();
  if (!channel_.Wait()) return {};
  turn_began_ = Clock::now();
  return channel_.Take();
}

// A case that stopped may have left the launcher's state half made, and one that asked for the SM
// count may have kept it. The engine decides which runner gets the next.
bool RunnerChannel::MayGoOnAfter(const Reply& reply) {
  return !reply.stop && reply.sm_count_reads == 0 && !status().spent &&
         channel_.posted_bytes() < kMostBytesInTurn && Clock::now() - turn_began_ < kLongestTurn;
}

}  // namespace kwitness::inline device
