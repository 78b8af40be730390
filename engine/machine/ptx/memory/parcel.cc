#include "engine/machine/ptx/memory/parcel.h"

#include <algorithm>
#include <cstring>

#include "engine/machine/arithmetic/residue.h"
#include "engine/machine/memory/wide_memory.h"

namespace kwitness::ptx {
namespace {

bool MayBeTainted(const Span& span, std::byte fill) {
  const auto& [storage, shadow] = *span.allocation;
  const int64_t first = span.offset >> shadow.shift;
  const int64_t end = ((span.offset + span.size - 1) >> shadow.shift) + 1;
  const auto holds = [&](const auto* cells, auto test) {
    return std::any_of(cells + first, cells + end, test);
  };
  if (shadow.taint.cells() != nullptr && holds(shadow.taint.cells(), std::identity())) return true;
  if (!storage.fresh) return false;
  if (shadow.writer.cells() != nullptr && !holds(shadow.writer.cells(), std::logical_not())) {
    return false;
  }
  return std::memchr(span.bytes(), static_cast<int>(fill), span.size) != nullptr;
}

}  // namespace

Parcel::Parcel(Machine& machine, const Site& site, size_t size, int unit)
    : machine_(machine),
      site_(site),
      unit_(unit),
      bytes_(size),
      residues_(machine.settings().arithmetic.keeps_wide_values() ? size : 0) {
  machine.Spend(is_wide() ? 8 * size : size / 4);
}

void Parcel::SetTaint(size_t at, TaintCode taint) {
  if (taint == kClean) return;
  taints_.resize(size() / unit_);
  taints_[at / unit_] = taint;
}

void Parcel::Gather(size_t at, const Span& from) {
  if (const std::optional<uint64_t>& pattern = from.allocation->storage.unbacked) {
    const uint64_t bits = *pattern >> (64 - 8 * unit_);
    for (int64_t i = 0; i < from.size; i += unit_) std::memcpy(bytes(at + i), &bits, unit_);
    return;
  }
  std::memcpy(bytes(at), from.bytes(), from.size);
  for (int64_t i = 0; is_wide() && i < from.size; i += unit_) {
    const uint64_t residue = LoadResidue({from.allocation, from.offset + i}, unit_);
    std::memcpy(residues(at + i), &residue, unit_);
  }
  Memory& memory = machine_.memory();
  if (!MayBeTainted(from, memory.fill())) return;
  machine_.Spend(5 * from.size / unit_);
  for (int64_t i = 0; i < from.size; i += unit_) {
    SetTaint(at + i, memory.TaintOfLoad({from.allocation, from.offset + i}, unit_, site_));
  }
}

void Parcel::Scatter(size_t at, const Span& to) {
  auto& [storage, shadow] = *to.allocation;
  if (storage.unbacked) return;
  std::memcpy(to.bytes(), bytes(at), to.size);
  for (int64_t i = 0; is_wide() && i < to.size; i += unit_) {
    uint64_t residue = 0;
    std::memcpy(&residue, residues(at + i), unit_);
    StoreResidue({to.allocation, to.offset + i}, unit_, residue);
  }
  if (!is_tainted()) {
    return Memory::SetTaint({to.allocation, to.offset}, static_cast<int>(to.size), kClean);
  }
  shadow.Resolve(unit_, storage.size);
  for (int64_t i = 0; i < to.size; i += unit_) {
    Memory::SetTaint({to.allocation, to.offset + i}, unit_, TaintAt(at + i));
  }
}

void Parcel::MergeTaints(size_t at, const Span& to) {
  Memory& memory = machine_.memory();
  if (to.allocation->storage.unbacked || !MayBeTainted(to, memory.fill())) return;
  for (int64_t i = 0; i < to.size; i += unit_) {
    const TaintCode found = memory.TaintOfLoad({to.allocation, to.offset + i}, unit_, site_);
    SetTaint(at + i, std::max(TaintAt(at + i), found));
  }
}

void Parcel::Combine(size_t at, const Span& to, AtomicFunction function, bool adds_narrow_floats) {
  auto& [storage, shadow] = *to.allocation;
  if (storage.unbacked) return;
  shadow.Resolve(unit_, storage.size);
  machine_.Spend(10 * to.size / unit_);
  for (int64_t i = 0; i < to.size; i += unit_) {
    const Place place = {to.allocation, to.offset + i};
    uint64_t old = 0;
    uint64_t operand = 0;
    std::memcpy(&old, to.bytes() + i, unit_);
    std::memcpy(&operand, bytes(at + i), unit_);
    // As for any atomic, a residue is lost.
    if (is_wide()) {
      uint64_t residue = 0;
      std::memcpy(&residue, residues(at + i), unit_);
      if (IsInexact(residue)) machine_.LoseWideValue();
      RequireExact(machine_, place, unit_);
      StoreResidue(place, unit_, 0);
    }
    const uint64_t updated = function(old, operand);
    std::memcpy(to.bytes() + i, &updated, unit_);
    if (adds_narrow_floats) machine_.NoteNarrowAdd(to.bytes() + i);
    Memory::SetTaint(place, unit_, TaintAt(at + i));
  }
}

}  // namespace kwitness::ptx
