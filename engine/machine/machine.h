// The stand-in GPU that the interpreters run on.
#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "engine/core/feedback.h"
#include "engine/core/finding.h"
#include "engine/machine/memory.h"

namespace kwitness {

using Grid = std::array<int64_t, 3>;

// Thrown when a kernel does something that ends the case.
struct Fault : std::runtime_error {
  explicit Fault(Finding found) : std::runtime_error(found.message), finding(std::move(found)) {}
  Finding finding;
};

struct CaseSettings {
  std::byte fill{};  // What fresh storages and gaps hold.
  uint32_t schedule_seed = 0;
  int32_t sm_count = 132;
  // The case's elements plus the magnitudes of its integer scalars. Scales the budget past which
  // a loop is a hang.
  int64_t size = 0;
  // Past this much work in all of the case's launches, TooCostly is thrown.
  uint64_t work_limit = UINT64_MAX;
};

class Machine {
 public:
  void BeginCase(const CaseSettings& settings);

  Memory& memory();

  // What the launches since BeginCase did, also if one of them threw.
  Feedback TakeFeedback();
  // At most one of each kind and site. They do not stop a launch.
  std::vector<Finding> TakeWarnings();
};

}  // namespace kwitness
