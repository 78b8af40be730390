// The mistakes that a finding can be traced to. Reports and witnesses give one as `bug_class`.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace kwitness::inline core {

// To add one, list it here and in kCauseNames, and return it from a rule or a detector.
enum class Cause : uint8_t {
  kUnknown,            // The evidence does not say.
  kAlignment,          // A wide access at an address that does not allow it.
  kApproximation,      // The error of an approximate instruction spoils the result.
  kAutotune,           // The launch suits only some configs, or some states of the tuner.
  kBarrierDivergence,  // Threads that must meet at a barrier do not.
  kBlockBoundary,      // State is lost between one block of a loop and the next.
  kCancellation,       // A difference of nearly equal numbers loses its digits.
  kContraction,        // The compiler fuses a product that the code needs rounded.
  kDtypePromotion,     // A value passes through a type that is too narrow or does not match.
  kIndexOverflow,      // A 32-bit offset or size wraps.
  kIndexing,           // The wrong element is read or written.
  kKeptState,          // One call leaves something behind that breaks another.
  kLaunchLimit,        // The launch asks for more than a GPU has.
  kMaskLeak,           // Lanes past the end are used, or padded with the wrong value.
  kMissingGradient,    // The backward pass gives an input no gradient.
  kNoMaxSubtract,      // An exponential overflows or underflows.
  kRace,               // Nothing orders two accesses.
  kReductionInit,      // An accumulator starts from the wrong value.
  kSpecialCase,        // One size or one value takes a wrong path.
  kStride,             // The kernel assumes a layout or a row length.
  kUncoveredTail,      // The grid or a loop stops short of the end.
  kWrongConstant,      // One number in the source is wrong.
  kWrongOperation,     // One operator in the source is wrong.
  kCount,
};

// In the enum's order. Witnesses store these names, so none may change.
inline constexpr auto kCauseNames = std::to_array<std::string_view>({"",
                                                                     "alignment",
                                                                     "approximation",
                                                                     "autotune",
                                                                     "barrier_divergence",
                                                                     "block_boundary",
                                                                     "cancellation",
                                                                     "contraction",
                                                                     "dtype_promotion",
                                                                     "index_overflow",
                                                                     "indexing",
                                                                     "kept_state",
                                                                     "launch_limit",
                                                                     "mask_leak",
                                                                     "missing_gradient",
                                                                     "no_max_subtract",
                                                                     "race",
                                                                     "reduction_init",
                                                                     "special_case",
                                                                     "stride",
                                                                     "uncovered_tail",
                                                                     "wrong_constant",
                                                                     "wrong_operation"});
static_assert(kCauseNames.size() == static_cast<size_t>(Cause::kCount));

// Empty for kUnknown.
constexpr std::string_view NameOf(Cause cause) {
  return kCauseNames.at(static_cast<size_t>(cause));
}

std::optional<Cause> CauseNamed(std::string_view name);

}  // namespace kwitness::inline core
