#include "engine/machine/ptx/ops/memory_operands.h"

#include <algorithm>

#include "engine/core/findings/asynchrony.h"
#include "engine/core/hash.h"
#include "engine/core/vectorize.h"
#include "engine/machine/ptx/exec/block.h"

namespace kwitness::ptx {
namespace {

constexpr std::pair<std::string_view, Ordering> kOrderings[] = {
    {"volatile", Ordering::kVolatile},
    {"relaxed", Ordering::kRelaxed},
    {"acquire", Ordering::kAcquire},
    {"release", Ordering::kRelease},
    {"acq_rel", Ordering::kAcquireRelease},
    // These two go round the caches, so code polls with them.
    {"cv", Ordering::kRelaxed},
    {"mmio", Ordering::kRelaxed}};

template <typename T>
KWITNESS_VECTORIZED void Offset(const T* __restrict bases, T offset, Address space,
                                Address* __restrict addresses) {
  for (int lane = 0; lane < kWarpSize; ++lane) addresses[lane] = space + T{bases[lane] + offset};
}

DType LaneTypeOf(const Transfer& transfer) {
  return transfer.element_size == 8 ? DType::kI64 : DType::kI32;
}

}  // namespace

Pointer::Pointer(Decoder& decoder, size_t operand, StateSpace space)
    : site_(&decoder.site()),
      base_(decoder.Source(operand, IsShared(space) ? DType::kI32 : DType::kI64)),
      offset_(decoder.statement().operand(operand).offset),
      is_local_(space == StateSpace::kLocal),
      is_own_shared_(space == StateSpace::kShared) {}

PerLane<Address> Pointer::Addresses(const Warp& warp) const {
  // The maths library indexes its own arrays by its argument, also where the result is dropped.
  if (warp.registers.is_tainted() && !is_local_) {
    warp.RequireClean(base_, *site_, findings::Use::kAddress);
  }
  PerLane<Address> addresses;
  if (base_.type == DType::kI32) {
    Offset<uint32_t>(warp.registers.Lanes<uint32_t>(base_), offset_, kSharedBase, addresses.data());
  } else {
    Offset<Address>(warp.registers.Lanes<Address>(base_), offset_, 0, addresses.data());
  }
  if (is_local_) {
    for (Address& address : addresses) address |= kLocalBase;  // It may have been cut to 32 bits.
  }
  for (int lane : EachLane(is_own_shared_ && warp.launch.shares_memory ? warp.active() : 0)) {
    const auto rank = static_cast<int>(RankOf(addresses[lane]));
    if (rank == warp.block.rank() || rank >= warp.launch.clusters.size()) continue;
    throw Fault(findings::PeerAddressAsOwn({warp.NameOf(lane), site_->where}));
  }
  return addresses;
}

Transfer TransferOf(Decoder& decoder, Ordering by_default) {
  const Statement& statement = decoder.statement();
  Transfer transfer = {.site = &decoder.site(),
                       .element_size = statement.type().size(),
                       .count = statement.Has("v2")   ? 2
                                : statement.Has("v4") ? 4
                                : statement.Has("v8") ? 8
                                                      : 1,
                       .mode = {by_default, statement.thread_scope.value_or(ThreadScope::kGpu),
                                decoder.role(), decoder.line().is_library_code()}};
  for (const auto& [name, ordering] : kOrderings) {
    if (statement.Has(name)) transfer.mode.ordering = ordering;
  }
  RequireWellFormed(transfer.size() <= Transfer::kMaxBytes);
  return transfer;
}

LaneValues ReadElements(Decoder& decoder, size_t operand, const Transfer& transfer) {
  const std::vector<std::string_view>& names = decoder.statement().operand(operand).names;
  RequireWellFormed(std::ssize(names) == transfer.count);
  const Type& type = decoder.statement().type();
  const bool is_word = transfer.element_size >= 4;
  LaneValues elements;
  for (std::string_view name : names) {
    // Only the low bytes of a narrow element are stored, so what is above them may be anything.
    const DType as = is_word && !type.is_pair ? type.element : IntegerOfSize(transfer.element_size);
    elements.push_back(decoder.Read(name, as).As(LaneTypeOf(transfer)));
  }
  return elements;
}

LaneValues NewElements(Decoder& decoder, const Transfer& transfer) {
  LaneValues elements(transfer.count);
  for (LaneValue& element : elements) element = decoder.out.NewRegister(LaneTypeOf(transfer));
  return elements;
}

void WriteElements(Decoder& decoder, size_t operand, const LaneValues& elements) {
  const std::vector<std::string_view>& names = decoder.statement().operand(operand).names;
  RequireWellFormed(names.size() == elements.size());
  const Type& type = decoder.statement().type();
  const Sign sign = IsFloat(type.element) ? Sign::kUnsigned : type.sign;
  for (size_t i = 0; i < names.size(); ++i) {
    // An unsigned element already has its zeros above.
    const DType as = sign == Sign::kSigned ? type.element : elements[i].type;
    decoder.Write(names[i], decoder.Reinterpret(elements[i], as), sign);
  }
}

void Pack(const Warp& warp, const LaneValues& elements, Payload& payload) {
  payload.is_tainted = warp.registers.is_tainted();
  for (size_t i = 0; i < elements.size(); ++i) {
    std::memcpy(payload.values[i].data(), warp.registers.Lanes<std::byte>(elements[i]),
                kWarpSize * LaneWidth(elements[i].type));
    if (warp.registers.is_wide()) {
      std::memcpy(payload.residues[i].data(), warp.registers.Residues(elements[i]),
                  kWarpSize * LaneWidth(elements[i].type));
    }
    if (!payload.is_tainted) continue;
    std::copy_n(warp.registers.Taints(elements[i]), kWarpSize, payload.taints[i].begin());
    const CleanBytes* clean = warp.registers.CleanBytesOf(elements[i]);
    payload.has_clean_bytes = clean != nullptr;
    if (clean != nullptr) std::copy_n(clean, kWarpSize, payload.clean_bytes[i].begin());
  }
}

void Unpack(Warp& warp, Payload& payload, const LaneValues& elements) {
  for (size_t i = 0; i < elements.size(); ++i) {
    warp.registers.Write(elements[i], warp.active(), payload.values[i].data(), payload.Taints(i),
                         payload.CleanBytesOf(i), payload.residues[i].data());
  }
}

void Poll(Warp& warp, const Transfer& transfer, Payload& seen, const MbarrierOrder* mbarrier,
          bool only_waits) {
  uint64_t hash = 1;
  for (int lane : EachLane(transfer.lanes)) {
    uint64_t value = 0;
    std::memcpy(&value, seen.At(0, lane, transfer.element_size), transfer.element_size);
    hash = Mix(hash + value, transfer.addresses[lane]);
  }
  ++warp.launch.machine.activity().polls;
  warp.Poll(*transfer.site, hash, mbarrier, only_waits);
}

}  // namespace kwitness::ptx
