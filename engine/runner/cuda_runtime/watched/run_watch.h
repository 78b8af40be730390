// Tells the log of `kwitness run` what the stand-in runtime sees: launches of PTX, and memory with
// no data in it that reaches the host.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/runner/cuda_runtime/modules.h"
#include "engine/runner/cuda_runtime/operation.h"
#include "engine/runner/device/run_log.h"

namespace kwitness::cuda {

struct Runtime;

class RunWatch {
 public:
  RunWatch(Runtime& runtime, RunLog& log);
  RunWatch(const RunWatch&) = delete;

  RunLog& log() { return log_; }

  void BeginLaunch(const KernelLaunch& launch);
  // Does nothing unless a launch has begun.
  void EndLaunch();

  void BeforeCopy(const Place& source, size_t size, bool leaves_device);
  void BeforeFree(Address pointer);
  void AfterCall();
  void AtExit();

  // Writes out what kernels have printed, as CUDA does once the host has waited for them.
  void FlushPrinted();

 private:
  // What is the same for each launch of a kernel.
  struct Kernel {
    KernelName name;
    uint64_t code_hash = 0;
    std::vector<std::string> types;           // Of its parameters, in C++. May be empty.
    std::vector<std::string_view> variables;  // Those that it may use.
    std::map<std::string, uint64_t> sources;  // As in LaunchDetails.
  };

  const Kernel& KernelOf(const LoadedCode& loaded, const std::string& symbol);
  void NoteHostWrites(Allocation& allocation);
  // Whether it has found an element there that a kernel has computed from no data.
  bool BlamePoison(const Place& place, size_t size, bool warns);
  MemoryView ViewOf(const Place& place, size_t size) const;
  DType TypeOf(const Allocation* allocation) const;

  Runtime& runtime_;
  RunLog& log_;
  bool in_launch_ = false;
  std::string printed_;
  std::map<std::pair<const LoadedCode*, std::string>, Kernel> kernels_;
  std::map<const Allocation*, DType> types_;  // As kernels have last taken them.
  AccessId checked_until_ = 0;                // Memory that the host can reach.
};

}  // namespace kwitness::cuda
