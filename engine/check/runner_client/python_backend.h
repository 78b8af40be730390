#pragma once

#include <memory>
#include <string>
#include <utility>

#include "engine/check/runner_client/backend.h"

namespace kwitness::inline runner_client {

// What a runner needs to know of a contract, as the JSON that runner.py reads.
std::string PythonSetup(const Contract& contract, int capability);

class PythonBackend : public Backend {
 public:
  // The server must have been started.
  PythonBackend(const Contract& contract, DeviceKind device, int capability,
                const ForkServer& server, bool is_reference = false);

  Subprocess Spawn(std::span<const int, 3> descriptors) const override;
  Bytes Encode(const Request& request) const override { return ToBytes(request); }
  // Drawing the case, Python's part in it, and judging it.
  uint64_t case_work() const override { return 100'000; }

  const Backend* reference() const override { return reference_.get(); }

  const ForkServer& server() const { return server_; }

 private:
  std::string setup_;
  const ForkServer& server_;
  std::unique_ptr<PythonBackend> reference_;
  // A snapshot of a loaded runner lasts while the first is open (python/kwitness/snapshots.py).
  std::pair<Descriptor, Descriptor> lifeline_ = SocketPair(SOCK_STREAM);
};

}  // namespace kwitness::inline runner_client
