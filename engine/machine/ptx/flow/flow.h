// A kernel's control flow, with every call that can be expanded in place.
//
// The blocks are in an order that makes divergent lanes meet again as early as they can, if the
// lanes that are furthest behind always run first: each block comes after those that lead to it,
// each loop is in one piece, and all of a loop's trips end in one last block.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "engine/core/source_location.h"
#include "engine/machine/ptx/syntax/body.h"
#include "engine/machine/ptx/syntax/outline.h"

namespace kwitness::ptx {

struct Instance;

// What a name stands for. Each instance of a function has its own registers and local variables.
struct Symbol {
  const Declaration* declaration = nullptr;  // Null for a name that nothing declares.
  const Instance* instance = nullptr;
  std::string_view name;

  auto operator<=>(const Symbol&) const = default;
};

// A statement, in one instance of its function.
struct Line {
  const Statement* statement = nullptr;
  const Instance* instance = nullptr;

  // Looks a name up. A function's parameter resolves to the caller's variable.
  Symbol Resolve(std::string_view name) const;
  // The user's line that it came from, through any library code that was inlined there.
  const SourceLocation& where() const;
  bool is_library_code() const;
};

struct Instance {
  struct Origin {
    SourceLocation where;
    bool is_library_code = false;
  };

  const Outline* outline = nullptr;
  const Function* function = nullptr;
  const Body* body = nullptr;
  Line call;                    // Empty for the kernel itself.
  std::vector<Origin> origins;  // By line note.
};

struct BasicBlock {
  enum class End : uint8_t {
    kJump,
    kBranch,    // To next[0] where the guard of `last` holds, else to next[1].
    kSwitch,    // To the one that the first operand of `last` picks.
    kNextTrip,  // Back to the head of a loop.
    kExit,
  };

  std::vector<Line> lines;  // Their guards have already been turned into branches.
  End end = End::kExit;
  Line last;
  std::vector<size_t> next;

  bool in_loop = false;
  // For kNextTrip. Loops are numbered as they end, so its inner loops are the ones just before it.
  size_t loop = 0;
  size_t inner_loops = 0;
};

struct Flow {
  std::map<const Function*, Body> bodies;
  std::deque<Instance> instances;
  std::vector<BasicBlock> blocks;  // The entry first.
  size_t loops = 0;
};

bool AnyStatement(const Flow& flow, bool (*holds)(const Statement&));

// Which operand of a call names a function, if any does.
std::optional<size_t> CalleeOperand(const Statement& call, const Outline& outline);

// Throws Unsupported or TooCostly.
Flow FlowOf(const Function& kernel, const Outline& outline);

// Puts the blocks in the order described above, and drops those that cannot run.
void OrderBlocks(Flow& flow);

}  // namespace kwitness::ptx
