// The IR of proofs: one launch of a kernel, as the memory that it touches.
//
// Each access is written once, for any program, lane and trip of its loops, which are symbols. Its
// terms are over the unbounded integers. They are what the machine computes as long as the launch's
// `no_wraps` hold, and those are proved separately.
#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/errors.h"
#include "engine/tools/prove/logic/term.h"

namespace kwitness::prove {

// What the contract says of an integer input's elements, which are counted in row-major order.
struct Contents {
  std::string name;
  Term count;
  Term low;
  Term high;
  std::vector<Wide> extras;
  bool is_bounded = false;  // By the contract, and not just by the type.
  bool sorted = false;
  bool unique = false;
  bool offsets = false;

  Term ElementAt(Term position) const;
  // All that is known of those elements that the formula mentions.
  Term FactsFor(Term formula) const;
};

struct Axis {
  Term size;
  Term stride;

  bool operator==(const Axis&) const = default;
};

// An input or an allocation. Addresses count elements from its first one.
struct Storage {
  std::string name;
  std::string family;  // Storages of one family may be the same memory.
  int element_bytes = 1;
  int alignment = 1;  // Of its first byte.
  std::vector<Axis> axes;
  bool dense = false;  // Its elements leave no gaps.
  bool read_only = false;
  bool may_overlap = false;  // Two elements may have one address.
  bool per_block = false;    // Each block has its own, as with shared memory.
  bool per_thread = false;
  std::optional<Contents> contents;
  Term exists = Truth(true);  // A CUDA launcher may allocate it under a branch.

  Term count() const;
  // From its first element to just past its last, if it has any.
  Term span() const;
};

// A stride that is `usual` unless its axis has size 1. torch then leaves it at any value.
struct LooseStride {
  Term stride;
  Term size;
  Term usual;
};

// A place in the kernel's control flow.
struct Point {
  int position = 0;  // Within one trip of each loop, what runs later has a larger one.
  Terms trips;       // The counter of each loop around it, outermost first, from 0.
  Term reached;
};

struct Barrier : Point {
  bool of_warp = false;     // As __syncwarp.
  bool is_partial = false;  // It may wait for only some threads of its block or warp.
};

// A set of accesses, by position. Those past its end are in none.
using Loads = std::bitset<512>;

struct Access {
  enum class Kind : uint8_t { kLoad, kStore, kAtomic };

  Kind kind = Kind::kLoad;
  size_t storage = 0;
  Term address;
  Term live;  // Includes `point.reached`.
  Point point;
  Terms lanes;  // A symbol for each axis of its block, or 0 for an axis of length 1.
  std::optional<Term> stored;
  bool is_block_scoped = false;  // An atomic that other programs may not see as one.
  bool is_cached = false;        // A load that may miss what its launch has written, as __ldg.
  bool is_by_warp = false;       // A warp's threads share its elements out among them.
  Loads uses;                    // The loads on which it may depend.
  SourceLocation where;
};

// Something that must hold wherever `given` does.
struct Claim {
  Term given;
  Term holds;
  SourceLocation where;
  std::optional<Term> address;  // That of the access, if `given` says that one is live.
  const char* what = "this hint to the compiler is true";  // For one of Launch::hints.
};

struct Launch {
  std::string kernel;
  SourceLocation where;
  Term facts;  // What the contract and the launcher's path say.
  std::vector<LooseStride> loose_strides;
  std::array<Term, 3> grid;
  int threads = 0;                   // The most that a program has.
  bool lanes_are_threads = false;    // As in CUDA. In Triton, the compiler deals lanes to threads.
  Term thread_exists = Truth(true);  // This and the next are only for lanes that are threads.
  Term warp;
  std::vector<Storage> storages;

  std::vector<Access> accesses;
  std::vector<Barrier> barriers;
  std::vector<Claim> no_wraps;
  std::vector<Claim> hints;  // If one is false, the GPU makes other accesses than these.
};

// A float has neither a value nor a storage.
struct KernelArgument {
  std::optional<Term> value;  // For a pointer: its offset in bytes.
  std::optional<size_t> storage;
};

// A kernel does something that the IR cannot express.
struct NotModelled : Unsupported {
  NotModelled(const std::string& what, SourceLocation place)
      : Unsupported(what), where(std::move(place)) {}

  SourceLocation where;
};

// The program's index along an axis of the grid.
Term ProgramId(const Launch& launch, int axis);
// Says that the program is one of the grid's.
Term IsInGrid(const Launch& launch);

std::string ToText(const Launch& launch);

// An address, taken apart into an index for each axis of a storage.
struct Location {
  std::vector<Axis> axes;  // Outermost first. Some may be several of the storage's, merged.
  Terms index;
  // If this holds, the address is that of this element. It is the same in a sum of products only
  // by luck, and where it fails the address may still be that of another.
  Term is_element;
  Term plain_address;  // With usual strides for loose ones. The same, where `is_plain` holds.
  Term is_plain;
  Term position;  // Counts the elements in the order of the storage's own axes.
};

Location Locate(const Launch& launch, const Storage& storage, Term address);

// Puts usual strides for loose ones in the storages, and marks those that are then dense.
void SettleLayouts(Launch& launch);

}  // namespace kwitness::prove
