#include "engine/machine/ptx/shared_load.h"

#include "engine/core/vectorize.h"
#include "engine/machine/ptx/block.h"

namespace kwitness::ptx {
namespace {

constexpr int kWord = 4;
constexpr int kWorkPerElement = 20;

// Eight lanes nearly always read one word or eight adjacent ones, so they move as a vector.
constexpr int kOctet = 8;
using Octet = uint32_t __attribute__((vector_size(kOctet * kWord), aligned(kWord), may_alias));

enum Trait : uint32_t { kIllegal = 1, kNotSame = 2, kNotAdjacent = 4 };

[[gnu::always_inline]] inline uint32_t AnyBits(const Octet& bits) {
  using Quad = uint64_t __attribute__((vector_size(sizeof(Octet))));
  const auto wide = reinterpret_cast<Quad>(bits);
  const uint64_t any = wide[0] | wide[1] | wide[2] | wide[3];
  return any | any >> 32;
}

// Each lane reads `count` words at its address plus `shift`. False if one is misaligned or starts
// past `last`, or if a word holds the fill and so may be unwritten.
KWITNESS_VECTORIZED bool Gather(const std::byte* memory, const uint32_t* addresses, uint32_t shift,
                                uint32_t last, int count, uint32_t fill, uint32_t* offsets,
                                PerLane<uint32_t>* words) {
  constexpr Octet kAdjacent = {0, 4, 8, 12, 16, 20, 24, 28};
  const uint32_t low_bits = count * kWord - 1;
  Octet traits = {};
  for (int first = 0; first < kWarpSize; first += kOctet) {
    const Octet own = *reinterpret_cast<const Octet*>(addresses + first) + shift;
    const Octet apart = own - (addresses[first] + shift);
    traits |= (((own > last) | ((own & low_bits) != 0)) & +kIllegal) | ((apart != 0) & +kNotSame) |
              ((apart != kAdjacent) & +kNotAdjacent);
    *reinterpret_cast<Octet*>(offsets + first) = own;
  }
  const uint32_t any = AnyBits(traits);
  if ((any & kIllegal) != 0) return false;

  Octet filled = {};
  for (int element = 0; element < count; ++element, memory += kWord) {
    for (int first = 0; first < kWarpSize; first += kOctet) {
      const auto word = [&](int lane) __attribute__((always_inline)) {
        return reinterpret_cast<const uint32_t*>(memory + offsets[first + lane]);
      };
      const Octet octet = (any & kNotSame) == 0 ? Octet{} + *word(0)
                          : (any & kNotAdjacent) == 0
                              ? *reinterpret_cast<const Octet*>(word(0))
                              : Octet{*word(0), *word(1), *word(2), *word(3),
                                      *word(4), *word(5), *word(6), *word(7)};
      filled |= octet == fill;
      *reinterpret_cast<Octet*>(&words[element][first]) = octet;
    }
  }
  return AnyBits(filled) == 0;
}

}  // namespace

bool TryQuietSharedLoad(Warp& warp, const Site& site, const Pointer& pointer,
                        const LaneValues& elements) {
  const auto* addresses = warp.registers.Lanes<uint32_t>(pointer.base());
  const auto shift = static_cast<uint32_t>(pointer.offset());
  const size_t index = SharedVariableAt(addresses[FirstLane(warp.active())] + shift);
  if (index >= warp.block.shared.size() || warp.registers.is_tainted()) return false;
  ScratchVariable& variable = warp.block.shared[index];
  const auto& [storage, shadow] = variable.allocation;
  const int count = elements.size();
  const size_t size = count * kWord;
  if (shadow.last_write >= warp.block.order.barrier || shadow.taint.cells() != nullptr ||
      storage.size < size || variable.deferred_reads.size() == kMostDeferredReads) {
    return false;
  }

  Machine& machine = warp.launch.machine;
  DeferredRead& read = variable.deferred_reads.emplace_back(warp.active(), size);
  alignas(64) std::array<PerLane<uint32_t>, Transfer::kMaxCount> words;
  if (!Gather(storage.base, addresses, shift - SharedAddress(index), storage.size - size, count,
              0x01010101 * static_cast<uint32_t>(machine.memory().fill()), read.offsets.data(),
              words.data())) {
    variable.deferred_reads.pop_back();
    return false;
  }
  read.id = machine.memory().Log(site, warp.order.warp);
  for (int element = 0; element < count; ++element)
    warp.Write(elements[element], words[element].data());
  machine.Spend(count * kWorkPerElement);
  return true;
}

}  // namespace kwitness::ptx
