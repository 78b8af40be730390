#include "engine/runner/cuda_runtime/host_coverage.h"

#include <algorithm>

#include "engine/runner/cuda_runtime/abi.h"

namespace kwitness::cuda {
namespace {

constexpr uint64_t kBlockWork = 10;

CoveredCode* covered_code = nullptr;

Machine* CoveredMachine() {
  return covered_code == nullptr ? nullptr : covered_code->LaunchersMachine();
}

void CompareOnHost(const void* return_address, const Number& left, const Number& right,
                   Comparison::Op op = Comparison::Op::kOrder) {
  Machine* machine = CoveredMachine();
  Site* site = machine == nullptr ? nullptr : covered_code->SiteAt(return_address);
  if (site != nullptr && Coverage::WantsComparison(*site)) {
    machine->coverage().Compare(*site, op, left, right);
  }
}

void CompareIntegers(const void* return_address, int64_t left, int64_t right) {
  // Anything larger is likely to be an address, which would differ from run to run.
  constexpr int64_t kLargest = int64_t{1} << 40;
  if (std::max(left, right) < kLargest && std::min(left, right) > -kLargest) {
    CompareOnHost(return_address, left, right);
  }
}

}  // namespace

void ReportCoverageOf(CoveredCode& code) { covered_code = &code; }

// NOLINTBEGIN(bugprone-reserved-identifier): the compiler chooses these names.

KWITNESS_EXPORT void __sanitizer_cov_trace_pc() {
  Machine* machine = CoveredMachine();
  if (machine == nullptr) {
    if (covered_code != nullptr) covered_code->NoteOtherBlock();
    return;
  }
  machine->Spend(kBlockWork);
  if (Site* site = covered_code->SiteAt(__builtin_return_address(0))) {
    machine->coverage().Hit(*site, 0);
  }
}

// The const_cmp hooks get the constant first, and the search wants it on the right.
#define KWITNESS_TRACE_COMPARISONS(bytes, Integer)                                           \
  KWITNESS_EXPORT void __sanitizer_cov_trace_cmp##bytes(Integer left, Integer right) {       \
    CompareIntegers(__builtin_return_address(0), left, right);                               \
  }                                                                                          \
  KWITNESS_EXPORT void __sanitizer_cov_trace_const_cmp##bytes(Integer right, Integer left) { \
    CompareIntegers(__builtin_return_address(0), left, right);                               \
  }

KWITNESS_TRACE_COMPARISONS(1, uint8_t)
KWITNESS_TRACE_COMPARISONS(2, uint16_t)
KWITNESS_TRACE_COMPARISONS(4, int32_t)
KWITNESS_TRACE_COMPARISONS(8, int64_t)

KWITNESS_EXPORT void __sanitizer_cov_trace_cmpf(float left, float right) {
  CompareOnHost(__builtin_return_address(0), double{left}, double{right});
}

KWITNESS_EXPORT void __sanitizer_cov_trace_cmpd(double left, double right) {
  CompareOnHost(__builtin_return_address(0), left, right);
}

// `cases` holds their count, their width and then their values.
KWITNESS_EXPORT void __sanitizer_cov_trace_switch(int64_t value, const int64_t* cases) {
  const Machine* machine = CoveredMachine();
  if (machine == nullptr || cases[0] == 0) return;
  // A site keeps few comparisons, so each case reports one label, picked by its size.
  const uint64_t label = (value + machine->settings().size) % static_cast<uint64_t>(cases[0]);
  CompareOnHost(__builtin_return_address(0), value, cases[2 + label], Comparison::Op::kEquality);
}

// NOLINTEND(bugprone-reserved-identifier)

}  // namespace kwitness::cuda
