// A decoded kernel: a flat list of instructions over registers of 32 lanes.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/machine/arithmetic/lane_builder.h"
#include "engine/machine/memory/memory.h"
#include "engine/machine/ptx/exec/lane_mask.h"
#include "engine/machine/trace/coverage.h"

namespace kwitness::ptx {

class Warp;
struct Declaration;

struct Instruction {
  enum class Form : uint8_t { kMap, kSelect, kCopy, kAction };

  // An action reads all of `reads` before it writes anything.
  std::function<void(Warp&)> action;
  LaneValues reads;
  LaneValues writes;
  // The instruction may block the active lanes, and let the warp's other lanes run.
  bool may_wait = false;

  Form form = Form::kAction;
  LaneFunction function = nullptr;
  MapOptions options;
};

// What the dispatch loop needs of an instruction. Operands are offsets into the register file.
struct Step {
  enum class Mode : uint8_t {
    kDirect,             // May overwrite inactive lanes, which nothing reads.
    kDirectIfConverged,  // Inactive lanes must keep their values, so diverged warps need a mask.
    kThroughScratch,
    kAction,
  };

  LaneFunction function = nullptr;
  uint32_t out = 0;
  uint32_t a = 0;
  uint32_t b = 0;
  uint32_t c = 0;
  uint16_t work = 0;
  Mode mode = Mode::kAction;
  bool ran = false;
};

// A register that never changes while a thread runs: a literal, a parameter, an index.
struct Preset {
  enum class Varies : uint8_t { kByLaunch, kByLane, kByBlock };

  LaneValue target;
  uint64_t literal = 0;
  std::function<uint64_t(const Warp&, int lane)> value;  // Empty for a literal.
  Varies varies = Varies::kByLaunch;
};

struct VariableShape {
  std::string name;
  int64_t size = 0;          // 0 for dynamic shared memory.
  bool is_reserved = false;  // By the driver, on top of what the kernel asks for.
  const Declaration* declaration = nullptr;
  Address address = 0;  // For shared memory, in the block of rank 0.
};

struct Code {
  std::vector<Instruction> instructions;
  std::vector<Step> steps;             // One for each instruction.
  std::vector<uint32_t> block_starts;  // By basic block.
  size_t loops = 0;

  // The register file starts with the registers that outlive a stretch of straight code: first the
  // numbers, then the predicates.
  std::vector<uint32_t> offsets;  // By LaneValue::id.
  std::vector<bool> is_read;
  uint32_t lasting_number_bytes = 0;
  uint32_t lasting_bytes = 0;
  uint32_t file_bytes = 0;
  std::vector<Preset> presets;

  std::vector<VariableShape> shared;
  bool has_real_addresses = false;  // See shared_layout.cc.
  std::vector<VariableShape> local;
  size_t product_registers = 0;
  bool has_tensor_memory = false;
  bool cancels_clusters = false;

  Rounder rounder;
  std::string unmodelled;  // As in KernelTraits.

  Site* site = nullptr;  // Stands for the kernel.
  SourceLocation end;
  // The lines that have yet to run, and their basic blocks.
  std::vector<std::pair<size_t, const Site*>> unreached;
};

// Also drops needless copies and unused arithmetic. `widths` are the registers' bytes per lane.
// Throws TooCostly.
void LayOutRegisters(Code& code, std::span<const int> widths);

}  // namespace kwitness::ptx
