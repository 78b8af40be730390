// The launch that a kernel's text asks for on its first line, which is a comment in TTIR and PTX:
//
//   // launch PROGRAMS THREADS SCHEDULE HUGE ARGUMENT...
//
// An argument is a number, or a buffer: `floats` and `ints` are inputs, `state` and `zeros` may be
// written, and `fresh` never has been.
#pragma once

#include <deque>
#include <functional>
#include <string_view>
#include <vector>

#include "engine/machine/machine.h"

namespace kwitness {

class LaunchLine {
 public:
  // Begins a case on the machine.
  LaunchLine(std::string_view text, Machine& machine);

  // Holds what `launch` does to the laws that are the same for both interpreters.
  void Run(const std::function<void()>& launch);

  Grid grid{1, 1, 1};
  Grid block{1, 1, 1};
  std::vector<Number> arguments;  // A buffer is its host address.

 private:
  Number AddBuffer(const std::string& kind);

  Machine& machine_;
  std::deque<std::pair<std::string, Tensor>> buffers_;
};

}  // namespace kwitness
