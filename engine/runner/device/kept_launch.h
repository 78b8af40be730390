// A launch under `kwitness run`, with what its buffers held before it, in case it needs a witness.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/bytes.h"
#include "engine/core/input.h"
#include "engine/machine/memory/memory.h"
#include "engine/protocol/run_folder.h"

namespace kwitness::inline device {

// A storage that a launch is given. Each is listed once, however many parameters point into it.
struct LaunchBuffer {
  std::string name;
  Address address = 0;  // Anywhere in it, as the host or as kernels see it.
  DType type = DType::kU8;
  Shape shape;  // Used only if it has as many elements as the storage.
  // The tensors in it that the launch is given, unless one is the whole of it or none is known.
  std::vector<MemoryView> views;
};

struct WatchedLaunch {
  KernelName kernel;
  SavedLaunch launch;  // But for `programs`, `unwritten`, `uniform`, `pointers` and `result`.
  std::vector<LaunchBuffer> buffers;
  std::vector<Argument> scalars;
};

// It is valid until the memory is reset.
class KeptLaunch {
 public:
  // Call it just before the launch.
  KeptLaunch(Memory& memory, WatchedLaunch watched);

  const WatchedLaunch& watched() const { return watched_; }
  void set_details(std::string details) { watched_.launch.details = std::move(details); }
  AccessId first_access() const { return first_access_; }
  size_t kept_bytes() const;
  // As SizeOf(Input).
  int64_t size() const { return size_; }
  // The name of the buffer that holds this address. Empty if there is none.
  std::string BufferAt(Address address) const;

  // Call it just after the launch. Large buffers are not looked at.
  std::optional<Finding> FindWriteOutsideViews() const;

  // The launch as a witness holds it, with the buffers that its own point to.
  Input ToInput() const;

 private:
  Memory& memory_;
  WatchedLaunch watched_;
  AccessId first_access_;
  int64_t size_ = 0;
  // For each buffer. A large one has none, and is taken as it is afterwards.
  std::vector<std::optional<Bytes>> copies_;
};

}  // namespace kwitness::inline device
