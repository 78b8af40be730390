#include "engine/protocol/channel.h"

#include <sys/mman.h>

#include "engine/core/errors.h"
#include "engine/protocol/pipe.h"

namespace kwitness {
namespace {

// Only the pages that a message touches take memory.
constexpr size_t kCapacity = size_t{256} << 20;
constexpr size_t kMappingSize = sizeof(Channel::Status) + kCapacity;

}  // namespace

Descriptor Channel::NewMemory() {
  Descriptor memory(Checked(memfd_create("kwitness", MFD_CLOEXEC), "memfd_create"));
  Checked(ftruncate(memory.get(), kMappingSize), "ftruncate");
  return memory;
}

Channel::Channel(Descriptor doorbell, const Descriptor& memory) : doorbell_(std::move(doorbell)) {
  void* mapping = mmap(nullptr, kMappingSize, PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  Checked(mapping == MAP_FAILED ? -1 : 0, "mmap");
  status_ = static_cast<Status*>(mapping);
}

Channel::~Channel() { munmap(status_, kMappingSize); }

bool Channel::Send(const Bytes& bytes) {
  if (bytes.size() > kCapacity) throw TooCostly("its tensors take more than 256 MiB");
  std::memcpy(message(), bytes.data(), bytes.size());
  status_->message_size = bytes.size();
  return WriteAll(doorbell_, "!");
}

std::span<const std::byte> Channel::Receive() {
  char ring = 0;
  if (TEMP_FAILURE_RETRY(read(doorbell_.get(), &ring, 1)) != 1) return {};
  return {message(), std::min(status_->message_size, kCapacity)};
}

}  // namespace kwitness
