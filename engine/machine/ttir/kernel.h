// A Triton kernel, decoded from TTIR in MLIR's generic form and ready to launch.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "engine/core/number.h"
#include "engine/machine/machine.h"

namespace kwitness::ttir {

struct ParameterType {
  std::string name;
  DType type = DType::kI32;
  bool is_pointer = false;
};

// What a kernel sees of a host address. A storage that has no name takes the parameter's.
Address PassPointer(Memory& memory, uintptr_t host, const std::string& parameter);

class Kernel {
 public:
  // Locations in files under `library_folder` (Triton's own package) give way to their call
  // sites. The machine must outlive the kernel. Throws Unsupported, naming the op, or TooCostly.
  Kernel(Machine& machine, std::string_view text, std::string_view library_folder);
  ~Kernel();

  std::vector<ParameterType> Signature() const;

  // One argument for each parameter of the public function, converted to its type here. A pointer
  // is a host address, in or one past a storage that the machine's memory knows, or null.
  // The grid is within CUDA's limits and not empty. Throws Fault, Unsupported or TooCostly.
  void Launch(const Grid& grid, std::span<const Number> arguments,
              int64_t resident_programs = INT64_MAX);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kwitness::ttir
