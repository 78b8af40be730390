// The kernels and variables of one compiled CUDA file, read from its PTX and ready to launch.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/machine/machine.h"
#include "engine/machine/ptx/syntax/outline.h"

namespace kwitness::ptx {

// What a launch must agree with.
struct KernelTraits : LaunchRules {
  std::vector<size_t> parameter_sizes;
  int64_t static_shared_bytes = 0;
  std::string unmodelled;  // Why some instruction of it cannot run, if one cannot.
  // It has a volatile store or a system-wide fence or atomic, by which host code may poll it.
  bool may_signal_host = false;
};

struct LaunchShape {
  Grid grid{1, 1, 1};
  Grid block{1, 1, 1};
  int64_t dynamic_shared_bytes = 0;
  bool cooperative = false;             // The blocks may wait for each other with grid.sync().
  int64_t resident_blocks = INT64_MAX;  // How many fit the GPU at once.
  bool from_triton = false;             // See memory/triton_races.h.
  Grid cluster{};                       // Zeros leave it to the kernel's own directive.
  int64_t registers = 0;                // What a thread starts with, if setmaxnreg can change that.
  // For Gluon, whose author manages shared memory: a bit for each warp that starts a partition.
  uint32_t gluon_partitions = 0;
};

class Module {
 public:
  // Locations in files under `library_folders` give way to their call sites. The machine must
  // outlive the module. Throws Unsupported if the text is not PTX.
  Module(Machine& machine, std::string text, const std::vector<std::string>& library_folders);
  ~Module();

  // The __device__ and __constant__ variables keep their values, as they do between calls on a GPU.
  // This says whether a kernel of the current case has written one of them.
  bool WroteVariables() const;
  // The host memory behind one of them, by its name in the PTX. Empty if there is none.
  std::span<std::byte> Variable(std::string_view name);

  // Kernels go by their names in the PTX, and are decoded on first use. Throws Unsupported.
  const KernelTraits& Traits(std::string_view kernel);

  // `arguments` points to each parameter's bytes. A pointer among them is an Address, or a host
  // address in a storage that the machine's memory knows. The shape is within CUDA's limits.
  // Throws Fault, Unsupported or TooCostly.
  void Launch(std::string_view kernel, const LaunchShape& shape, const void* const* arguments);

  // For Triton's PTX, with the notes of triton_interface.h. `arguments` are the bits of those that
  // its TTIR takes, and the grid counts programs.
  void LaunchTriton(std::string_view kernel, LaunchShape shape,
                    std::span<const uint64_t> arguments);
  // Whether its TTIR is a mere signature, so that only the PTX can run.
  bool IsOnlyCode() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kwitness::ptx
