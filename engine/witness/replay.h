// Runs saved witnesses against today's source and today's contract.
//
// A witness passes only if its input now runs and is judged with no finding at all: a fix that
// trades one bug for another does not pass.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "engine/witness/result.h"
#include "engine/witness/witness.h"

namespace kwitness {

enum class Device : uint8_t { kCpu, kCuda };

// Throws Unsupported unless a runner exists for this contract's language on this device.
void RequireRunner(const Contract& contract, Device device);

struct ReplayOptions {
  Device device = Device::kCpu;
  bool strict = false;
  std::optional<int> capability;  // In place of each witness's own.
};

class Replayer {
 public:
  // The server is started when a witness first needs it.
  Replayer(const ReplayOptions& options, ForkServer& server);
  ~Replayer();

  // Errors come back as the verdict.
  Result Replay(const std::filesystem::path& file);

 private:
  struct Loaded;

  Trial& TrialFor(const Contract& contract, int capability);

  ReplayOptions options_;
  ForkServer& server_;
  // The witnesses of one contract lie together, so keeping the last runner is enough.
  std::unique_ptr<Loaded> loaded_;
};

}  // namespace kwitness
