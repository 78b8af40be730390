// Any kernel that decodes runs to its end, to a fault or to its limit on work.
#include "engine/machine/ttir/kernel.h"
#include "fuzz/harness.h"
#include "fuzz/launch_line.h"

void kwitness::Fuzz(std::string_view input) {
  Machine machine;
  LaunchLine line(input, machine);
  std::optional<ttir::Kernel> kernel;
  line.Run([&] { kernel.emplace(machine, input, "/library").Launch(line.grid, line.arguments); });
}
