// The bytes that a bulk copy or a wgmma has read, with their taints and residues.
#pragma once

#include <vector>

#include "engine/machine/ptx/memory/flights.h"

namespace kwitness::ptx {

class Parcel {
 public:
  // It starts as zeros. Taints are tracked for units of `unit` bytes, which no span may split.
  Parcel(Machine& machine, const Site& site, size_t size, int unit);

  std::byte* bytes(size_t at = 0) { return &bytes_[at]; }
  size_t size() const { return bytes_.size(); }
  int unit() const { return unit_; }

  bool is_tainted() const { return !taints_.empty(); }
  TaintCode TaintAt(size_t at) const { return is_tainted() ? taints_[at / unit_] : kClean; }
  void SetTaint(size_t at, TaintCode taint);
  // Only in a wide run.
  std::byte* residues(size_t at) { return &residues_[at]; }
  bool is_wide() const { return !residues_.empty(); }

  // Between memory, and the parcel from byte `at` on. None of these looks for races.
  void Gather(size_t at, const Span& from);
  void Scatter(size_t at, const Span& to);
  // Takes on the taints of what Combine will find. Call it before the reduction is noted as a
  // write.
  void MergeTaints(size_t at, const Span& to);
  // Combines each unit with what memory holds. `adds_narrow_floats` is as in Transfer.
  void Combine(size_t at, const Span& to, AtomicFunction function, bool adds_narrow_floats);

 private:
  Machine& machine_;
  const Site& site_;
  int unit_;
  std::vector<std::byte> bytes_;
  std::vector<std::byte> residues_;
  std::vector<TaintCode> taints_;  // Empty until there is one.
};

}  // namespace kwitness::ptx
