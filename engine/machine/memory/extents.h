// How far the launches of a huge case reach in each storage. A task's own shape asks for this.
//
// A limit on a grid or a loop leaves a corner of a tensor out, and a corner is one end of its
// storage. So where the programs that have run fall short of an end, others are tried.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "engine/machine/machine.h"

namespace kwitness::inline machine {

// Byte offsets. It is empty until something is added.
struct Extent {
  int64_t first = INT64_MAX;
  int64_t end = 0;

  void Add(Extent other) { *this = {std::min(first, other.first), std::max(end, other.end)}; }
};

class Extents {
 public:
  using Use = std::pair<const Allocation*, Intent>;
  struct Reached {
    Extent extent;
    const Site* site = nullptr;  // The first access.
  };

  // With `runs_all`, every program and every trip of a loop runs, and no wrap is looked for.
  Extents(Machine& machine, bool runs_all) : machine_(machine), runs_all_(runs_all) {}

  // An access of the running program.
  void Note(Allocation& allocation, Intent intent, Extent extent, const Site& site);
  // One of a copy or of cuBLAS. A place with no allocation is the host's.
  void NoteCall(const Place& place, int64_t bytes, Intent intent, const Site& site);

  void BeginLaunch();
  // A program that is not among those `taken`, and may reach further. Throws TooCostly.
  std::optional<int64_t> NextProgram(const std::set<int64_t>& taken);

  const std::map<Use, Reached>& reached() const { return reached_; }
  bool runs_all() const { return runs_all_; }

  bool host_has_read = false;  // It has copied values from the device that were never computed.

 private:
  using ByProgram = std::map<int64_t, Extent>;

  std::optional<int64_t> Beyond(int64_t program, const std::set<int64_t>& taken) const;
  std::optional<int64_t> NextOfAll(const std::set<int64_t>& taken);

  Machine& machine_;
  const bool runs_all_;
  std::map<Use, Reached> reached_;

  // Of the running launch.
  std::map<Use, ByProgram> by_program_;
  uint64_t first_work_ = 0;
  int64_t next_ = 0;
};

}  // namespace kwitness::inline machine
