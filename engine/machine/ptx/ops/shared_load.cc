#include "engine/machine/ptx/ops/shared_load.h"

#include <algorithm>

#include "engine/core/vectorize.h"
#include "engine/machine/ptx/exec/block.h"
#include "engine/machine/ptx/ops/memory_operands.h"

namespace kwitness::ptx {
namespace {

constexpr int kWordBytes = 4;
constexpr size_t kMostWords = 64;
constexpr int32_t kFarthestShift = 1 << 20;
constexpr int kWorkToCheck = 30;
constexpr int kWorkPerWord = 6;

// Eight lanes nearly always read one word or eight adjacent ones, so they move as a vector.
constexpr int kOctet = 8;
using Octet [[gnu::vector_size(kOctet * kWordBytes), gnu::aligned(kWordBytes), gnu::may_alias]] =
    uint32_t;

enum class Spacing : uint8_t { kSame, kAdjacent, kAny };
enum Trait : uint32_t { kIllegal = 1, kNotSame = 2, kNotAdjacent = 4 };

[[gnu::always_inline]] inline uint32_t AnyBits(const Octet& bits) {
  using Quad = uint64_t __attribute__((vector_size(sizeof(Octet))));
  const auto wide = reinterpret_cast<Quad>(bits);
  const uint64_t any = wide[0] | wide[1] | wide[2] | wide[3];
  return any | any >> 32;
}

// Sets each lane's offset to its address plus `shift`, and gives their traits.
KWITNESS_VECTORIZED uint32_t Survey(const uint32_t* addresses, uint32_t shift, uint32_t last,
                                    uint32_t size, uint32_t* offsets) {
  constexpr Octet kAdjacent = {0, 4, 8, 12, 16, 20, 24, 28};
  Octet traits = {};
  for (int first = 0; first < kWarpSize; first += kOctet) {
    const Octet own = *reinterpret_cast<const Octet*>(addresses + first) + shift;
    const Octet apart = own - (addresses[first] + shift);
    traits |= (((own > last) | ((own & (size - 1)) != 0)) & +kIllegal) |
              ((apart != 0) & +kNotSame) | ((apart != kAdjacent) & +kNotAdjacent);
    *reinterpret_cast<Octet*>(offsets + first) = own;
  }
  return AnyBits(traits);
}

// False if a word holds the fill, and so may be unwritten.
template <Spacing kSpacing>
KWITNESS_VECTORIZED bool Gather(const SharedLoads& loads, const std::byte* memory,
                                const uint32_t* __restrict offsets, uint32_t fill,
                                PerLane<uint32_t>* words) {
  Octet filled = {};
  const int count = loads.count;
  for (const int32_t shift : loads.shifts) {
    const std::byte* from = memory + (shift - loads.least_shift);
    for (int element = 0; element < count; ++element, from += kWordBytes, ++words) {
#pragma GCC unroll 4
      for (int first = 0; first < kWarpSize; first += kOctet) {
        const auto at = [&](int lane) __attribute__((always_inline)) {
          return reinterpret_cast<const uint32_t*>(from + offsets[first + lane]);
        };
        const Octet octet =
            kSpacing == Spacing::kSame ? Octet{} + *at(0)
            : kSpacing == Spacing::kAdjacent
                ? *reinterpret_cast<const Octet*>(at(0))
                : Octet{*at(0), *at(1), *at(2), *at(3), *at(4), *at(5), *at(6), *at(7)};
        filled |= octet == fill;
        *reinterpret_cast<Octet*>(&(*words)[first]) = octet;
      }
    }
  }
  return AnyBits(filled) == 0;
}

// The fast path. Does nothing and returns false if any check might fail.
bool TryAllAtOnce(Warp& warp, const SharedLoads& loads) {
  const auto* addresses = warp.registers.Lanes<uint32_t>(loads.base);
  const Code& code = warp.launch.code;
  const size_t index =
      SharedVariableAt(code, addresses[FirstLane(warp.active())] + loads.least_shift);
  if (index >= warp.block.shared.size() || warp.registers.is_tainted() || warp.launch.shares_memory)
    return false;
  ScratchVariable& variable = warp.block.shared[index];
  const auto& [storage, shadow] = variable.allocation;
  const int size = loads.count * kWordBytes;
  const size_t span = loads.greatest_shift - loads.least_shift + size;
  if (shadow.last_write >= warp.block.order.barrier || shadow.taint.cells() != nullptr ||
      shadow.copier.cells() != nullptr || storage.size < span ||
      variable.deferred_reads.size() == kMostDeferredReads) {
    return false;
  }

  Machine& machine = warp.launch.machine;
  DeferredRead& read = variable.deferred_reads.emplace_back(warp.active(), size, &loads);
  const uint32_t traits = Survey(addresses, loads.least_shift - code.shared[index].address,
                                 storage.size - span, size, read.offsets.data());
  const auto gather = (traits & kNotSame) == 0       ? Gather<Spacing::kSame>
                      : (traits & kNotAdjacent) == 0 ? Gather<Spacing::kAdjacent>
                                                     : Gather<Spacing::kAny>;
  const uint32_t fill = 0x01010101 * static_cast<uint32_t>(machine.memory().fill());
  alignas(64) std::array<PerLane<uint32_t>, kMostWords> words;
  if ((traits & kIllegal) != 0 ||
      !gather(loads, storage.base, read.offsets.data(), fill, words.data())) {
    variable.deferred_reads.pop_back();
    return false;
  }
  read.id = machine.memory().Log(*loads.site, warp.order.warp, loads.mode);
  for (size_t i = 0; i < loads.words.size(); ++i) {
    warp.registers.WriteWords(loads.words[i], warp.active(), words[i]);
  }
  machine.Spend(kWorkToCheck + loads.words.size() * kWorkPerWord);
  return true;
}

void LoadOneByOne(Warp& warp, const SharedLoads& loads, const Pointer& pointer) {
  const PerLane<Address> firsts = pointer.Addresses(warp);
  const Transfer shape = {loads.site, kWordBytes, loads.count, loads.mode};
  auto word = loads.words.begin();
  for (const int32_t shift : loads.shifts) {
    PerLane<Address> addresses;
    for (int lane = 0; lane < kWarpSize; ++lane)
      addresses[lane] = firsts[lane] + (shift - loads.shifts[0]);
    Payload loaded;
    Load(warp, shape.By(warp.active(), addresses), loaded);
    for (int i = 0; i < loads.count; ++i) {
      warp.registers.Write(*word++, warp.active(), loaded.values[i].data(), loaded.Taints(i),
                           loaded.CleanBytesOf(i));
    }
  }
}

}  // namespace

LaneValues AddSharedLoad(Decoder& decoder, const Transfer& shape) {
  const Pointer pointer(decoder, 1);
  RequireWellFormed(std::abs(pointer.offset()) < kFarthestShift);
  const auto shift = static_cast<int32_t>(pointer.offset());
  std::shared_ptr<SharedLoads>& open = decoder.open_loads[pointer.base().id];
  if (!open || open->site->where != shape.site->where || open->count != shape.count ||
      open->mode.role != shape.mode.role || (shift - open->shifts[0]) % shape.size() != 0 ||
      open->words.size() == kMostWords) {
    open = std::make_shared<SharedLoads>(
        SharedLoads{shape.site, pointer.base(), shape.count, {}, shift, shift});
    open->mode = shape.mode;
    const auto run = [pointer, loads = open](Warp& warp) {
      if (!TryAllAtOnce(warp, *loads)) LoadOneByOne(warp, *loads, pointer);
    };
    open->instruction = decoder.out.Add({run, {pointer.base()}});
  }
  open->shifts.push_back(shift);
  open->least_shift = std::min(open->least_shift, shift);
  open->greatest_shift = std::max(open->greatest_shift, shift);
  LaneValues elements = NewElements(decoder, shape);
  for (LaneValue element : elements) {
    open->words.push_back(element);
    decoder.out.AddResult(open->instruction, element);
  }
  return elements;
}

}  // namespace kwitness::ptx
