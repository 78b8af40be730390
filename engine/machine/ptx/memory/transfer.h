// A warp's loads, stores and atomics, with every check. All throw Fault.
#pragma once

#include <functional>

#include "engine/machine/memory/access.h"
#include "engine/machine/ptx/memory/regions.h"
#include "engine/machine/ptx/ops/arithmetic/bit_moves.h"

namespace kwitness::ptx {

// One memory instruction, as some lanes run it. Each lane moves `count` adjacent elements.
struct Transfer {
  static constexpr int kMaxCount = 8;
  static constexpr int kMaxBytes = 32;

  const Site* site = nullptr;
  int element_size = 4;
  int count = 1;
  AccessMode mode;
  bool adds_narrow_floats = false;
  LaneMask lanes = 0;
  const Address* addresses = nullptr;  // Generic.

  int size() const { return element_size * count; }
  Transfer By(LaneMask these, const PerLane<Address>& at) const {
    return {site, element_size, count, mode, adds_narrow_floats, these, at.data()};
  }
};

// The values of a transfer, laid out like registers: an element of up to four bytes is a uint32_t
// with zeros above, and a larger one a uint64_t.
struct Payload {
  template <typename T>
  T* Lanes(int element) {
    return reinterpret_cast<T*>(values[element].data());
  }
  const TaintCode* Taints(int element) const {
    return is_tainted ? taints[element].data() : nullptr;
  }
  const CleanBytes* CleanBytesOf(int element) const {
    return has_clean_bytes ? clean_bytes[element].data() : nullptr;
  }
  void SetTaint(int element, int lane, TaintCode taint, CleanBytes clean = 0);

  // Where one lane's element is.
  std::byte* At(int element, int lane, int element_size) {
    return Lanes<std::byte>(element) + lane * (element_size == 8 ? 8 : 4);
  }

  std::byte* ResidueAt(int element, int lane, int element_size) {
    return reinterpret_cast<std::byte*>(residues[element].data()) +
           lane * (element_size == 8 ? 8 : 4);
  }

  alignas(64) std::array<PerLane<uint64_t>, Transfer::kMaxCount> values;
  std::array<PerLane<uint64_t>, Transfer::kMaxCount> residues;  // Set only in a wide run.
  std::array<PerLane<TaintCode>, Transfer::kMaxCount> taints;
  std::array<PerLane<CleanBytes>, Transfer::kMaxCount> clean_bytes;
  bool is_tainted = false;
  bool has_clean_bytes = false;
  bool is_read = false;  // The kernel uses what an atomic found.
};

void Load(Warp& warp, const Transfer& transfer, Payload& loaded);
// A plain load that is not checked for races.
void LoadUntracked(Warp& warp, const Transfer& transfer, Payload& loaded);
void Store(Warp& warp, const Transfer& transfer, Payload& stored);

// The element that an atomic leaves, from the one that it finds.
using Updater = std::function<uint64_t(int lane, int element, uint64_t old)>;

// Updates the lanes one after another. `payload` brings the operands' taints, and takes back what
// each lane found. Pass `replaces` if the new element does not depend on the old.
void Update(Warp& warp, const Transfer& transfer, const Updater& updater, bool replaces,
            Payload& payload);

}  // namespace kwitness::ptx
