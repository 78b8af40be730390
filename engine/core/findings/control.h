// Words for a kernel that cannot get to its end, or breaks a promise on the way.
#pragma once

#include <span>

#include "engine/core/finding.h"

namespace kwitness::findings {

// Deadlocks. `noun` is what the kernel's language calls a program: "program" or "block".
Finding EndlessWait(const Actor& program, std::string_view noun, bool is_alone);
Finding DifferentBarriers(const Actor& first, const Actor& second);
Finding LaneOutsideItsMask(const Actor& thread, uint32_t mask);
// The first waiter is at a barrier, or else waits for `absent_lanes` of its warp.
Finding ThreadsNeverCome(std::span<const Actor> waiters, std::optional<uint32_t> absent_lanes);
Finding PartOfWarp(const Actor& thread, std::string_view opcode, int threads);

Finding ProgramHangs(const Actor& program);
Finding ThreadHangs(const Actor& thread, int64_t trips);

Finding ProgramFailsAssertion(const Actor& program, std::string_view text, int64_t failed,
                              int64_t lanes);
Finding ThreadFailsAssertion(const Actor& thread, std::string_view condition);
Finding Trap(const Actor& thread);
Finding IllegalBarrier(const Actor& thread);

// Triton's hints to its compiler. The value is empty for a pointer, whose address is made up.
Finding FalseAssumption(const Actor& program);
Finding FalseMultiple(const Actor& program, std::optional<int64_t> value, int64_t multiple);
// This lane and the one before it break tl.max_constancy, or else tl.max_contiguous.
Finding FalseGroup(const Actor& program, bool is_constancy, int64_t lane, int64_t group);
// A compiled kernel is launched directly, with an argument that it was not specialised for.
Finding StaleKernel(const SourceLocation& launch, std::string_view parameter, int multiple,
                    bool is_pointer);

}  // namespace kwitness::findings
