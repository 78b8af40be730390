#include "engine/core/findings/control.h"

#include <fmt/core.h>

namespace kwitness::findings {
namespace {

Finding At(const Actor& actor, Kind kind, std::string message, std::string label,
           const char* fix = "", Cause cause = Cause::kUnknown) {
  return {.kind = kind,
          .message = std::move(message),
          .marks = {{actor.where, std::move(label)}},
          .cause = cause,
          .fix = fix};
}

Mark WaitsHere(const Actor& thread) { return {thread.where, thread.name + " waits here"}; }

constexpr const char* kDropTheHint = "drop the hint, or exclude such inputs in the contract";

Finding FalseHint(const Actor& program, std::string_view function, std::string_view breach) {
  return At(program, Kind::kFalseHint,
            fmt::format("a {} hint is false in {}: {}", function, program.name, breach),
            "the hint is about this value", kDropTheHint);
}

}  // namespace

Finding EndlessWait(const Actor& program, std::string_view noun, bool is_alone) {
  const std::string why = is_alone ? fmt::format("no other {} is left", noun)
                                   : fmt::format("every {} that is left waits too", noun);
  return At(program, Kind::kDeadlock, program.name + " waits for a write that never comes: " + why,
            "spins here for ever");
}

Finding DifferentBarriers(const Actor& first, const Actor& second) {
  return {.kind = Kind::kDeadlock,
          .message = fmt::format("barrier divergence: {} and {} wait at different barriers",
                                 first.name, second.name),
          .marks = {WaitsHere(first), WaitsHere(second)},
          .cause = Cause::kBarrierDivergence,
          .fix = "make every thread of the block reach each barrier equally often"};
}

Finding LaneOutsideItsMask(const Actor& thread, uint32_t mask) {
  return At(
      thread, Kind::kDeadlock,
      fmt::format(
          "barrier divergence: {} calls __syncwarp({:#010x}), a mask that leaves out its own lane",
          thread.name, mask),
      "the mask must name every lane that comes here",
      "add the lane to the mask, or keep it from the call", Cause::kBarrierDivergence);
}

Finding ThreadsNeverCome(std::span<const Actor> waiters, std::optional<uint32_t> absent_lanes) {
  Finding finding = {.kind = Kind::kDeadlock};
  for (const Actor& waiter : waiters) finding.marks.push_back(WaitsHere(waiter));
  if (absent_lanes) {
    finding.message = fmt::format("{} waits for lanes {:#010x} of its warp, which never come",
                                  waiters[0].name, *absent_lanes);
    finding.fix = "let every lane in the mask reach the call, or name only those that do";
  } else if (!waiters.empty()) {
    finding.message = waiters[0].name + " waits at a barrier for threads that never come";
  }
  return finding;
}

Finding PartOfWarp(const Actor& thread, std::string_view opcode, int threads) {
  return At(thread, Kind::kDeadlock,
            fmt::format("{} needs a whole warp, but {} reaches it with {} of 32 threads", opcode,
                        thread.name, threads),
            "only part of the warp comes here",
            "let whole warps leave or stay together, in blocks of whole warps");
}

Finding ProgramHangs(const Actor& program) {
  return At(program, Kind::kHang, program.name + " is in a loop that does not end",
            "it runs far more often than the input's size explains");
}

Finding ThreadHangs(const Actor& thread, int64_t trips) {
  return At(thread, Kind::kHang,
            fmt::format("{} is still in a loop after {} trips", thread.name, trips),
            "this loop does not end");
}

Finding ProgramFailsAssertion(const Actor& program, std::string_view text, int64_t failed,
                              int64_t lanes) {
  return At(
      program, Kind::kLaunchError,
      fmt::format("{} fails a device assertion{}{}", program.name, text.empty() ? "" : ": ", text),
      lanes == 1 ? "this is false" : fmt::format("false in {} of {} lanes", failed, lanes));
}

Finding ThreadFailsAssertion(const Actor& thread, std::string_view condition) {
  return At(thread, Kind::kException,
            fmt::format("{} fails the assertion `{}`", thread.name, condition), "fails here",
            "if this input is not meant to work, exclude it with a constraint in the contract");
}

Finding Trap(const Actor& thread) {
  return At(thread, Kind::kLaunchError, thread.name + " aborts the kernel with a trap",
            "traps here");
}

Finding IllegalBarrier(const Actor& thread) {
  return At(thread, Kind::kLaunchError, thread.name + " runs an illegal instruction",
            "barriers go from 0 to 15, and count whole warps");
}

Finding FalseAssumption(const Actor& program) {
  return At(program, Kind::kFalseHint, "an assume hint is false in " + program.name,
            "this is false", kDropTheHint);
}

Finding FalseMultiple(const Actor& program, std::optional<int64_t> value, int64_t multiple) {
  return FalseHint(program, "multiple_of",
                   fmt::format("{} is not a multiple of {}",
                               value ? std::to_string(*value) : "an address", multiple));
}

Finding FalseGroup(const Actor& program, bool is_constancy, int64_t lane, int64_t group) {
  return FalseHint(program, is_constancy ? "max_constancy" : "max_contiguous",
                   fmt::format("lanes {} and {} are in one group of {}, and are not {}", lane - 1,
                               lane, group, is_constancy ? "equal" : "consecutive"));
}

Finding StaleKernel(const SourceLocation& launch, std::string_view parameter, int multiple,
                    bool is_pointer) {
  return At(
      {.where = launch}, Kind::kFalseHint,
      fmt::format("the kernel was compiled for {} {} that is a multiple of {}, and this one is not",
                  is_pointer ? "an address in" : "a value of", parameter, multiple),
      "launches a kernel that was compiled for other arguments",
      "launch the @triton.jit function, or list the argument in do_not_specialize");
}

}  // namespace kwitness::findings
