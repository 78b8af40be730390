// Loads, stores, and conversions between address spaces.
//
// Follows PTX ISA 8.8, sections 9.7.9.8 to 9.7.9.11, and 9.7.9.15 to 9.7.9.20.
#include <algorithm>

#include "engine/machine/ptx/ops/memory_operands.h"

namespace kwitness::ptx {
namespace {

void AllowLoadAndStoreModifiers(const Decoder& decoder) {
  decoder.AllowOnly({"global", "shared",  "local",    "const",   "param",   "v2",      "v4",
                     "v8",     "weak",    "volatile", "relaxed", "acquire", "release", "mmio",
                     "cta",    "cluster", "gpu",      "sys",     "nc",      "ca",      "cg",
                     "cs",     "lu",      "cv",       "wb",      "wt",      "L1",      "L2"});
}

// The same for every thread, so it is read once, as the launch begins.
void LoadKernelParameter(Decoder& decoder, size_t index, const Transfer& transfer) {
  int64_t offset = decoder.statement().operand(1).offset;
  const int size = transfer.element_size;
  const int64_t room = decoder.flow().instances[0].function->parameters[index].size;
  RequireWellFormed(offset >= 0 && offset <= room - transfer.size());
  LaneValues elements;
  for (int i = 0; i < transfer.count; ++i, offset += size) {
    const auto value = [=](const Warp& warp, int /*lane*/) {
      uint64_t bits = 0;
      std::memcpy(&bits, warp.launch.parameters[index].storage.base + offset, size);
      return bits;
    };
    const DType type = size == 8 ? DType::kI64 : DType::kI32;
    elements.push_back(decoder.out.AddPreset(type, Preset::Varies::kByLaunch, value));
  }
  WriteElements(decoder, 0, elements);
}

void DecodeLoad(Decoder& decoder) {
  AllowLoadAndStoreModifiers(decoder);
  const Statement& statement = decoder.statement();
  const Transfer shape = TransferOf(decoder, Ordering::kPlain);
  if (statement.space() == StateSpace::kParameter) {
    if (const std::optional<size_t> index = decoder.KernelParameter(statement.name(1))) {
      return LoadKernelParameter(decoder, *index, shape);
    }
  }
  if (shape.mode.is_strong()) {
    decoder.open_loads.clear();
  } else if (DecodeSpeculatedLoad(decoder, shape)) {
    return;
  } else if (IsShared(statement.space()) && shape.element_size == 4 &&
             !decoder.out.rounder().is_wide()) {
    return WriteElements(decoder, 0, AddSharedLoad(decoder, shape));
  }
  const Pointer pointer(decoder, 1);
  const LaneValues elements = NewElements(decoder, shape);
  const bool polls = shape.mode.is_strong() && decoder.in_loop();
  // Another block may get in between the test of a volatile flag and the store that follows it.
  const bool may_yield = shape.mode.ordering == Ordering::kVolatile &&
                         !shape.mode.is_library_code && shape.mode.role != AccessRole::kData &&
                         !IsShared(statement.space());
  const auto run = [=](Warp& warp) {
    const PerLane<Address> addresses = pointer.Addresses(warp);
    const Transfer transfer = shape.By(warp.active(), addresses);
    Payload loaded;
    Load(warp, transfer, loaded);
    Unpack(warp, loaded, elements);
    if (polls) Poll(warp, transfer, loaded);
    if (may_yield && warp.launch.machine.Interrupts()) warp.Interrupt(*transfer.site);
  };
  decoder.Add({run, {pointer.base()}, elements, polls});
  WriteElements(decoder, 0, elements);
}

void DecodeStore(Decoder& decoder) {
  AllowLoadAndStoreModifiers(decoder);
  const Transfer shape = TransferOf(decoder, Ordering::kPlain);
  const Pointer pointer(decoder, 0);
  const LaneValues elements = ReadElements(decoder, 1, shape);
  const auto run = [=](Warp& warp) {
    const PerLane<Address> addresses = pointer.Addresses(warp);
    Payload stored;
    Pack(warp, elements, stored);
    Store(warp, shape.By(warp.active(), addresses), stored);
  };
  LaneValues reads = elements;
  reads.push_back(pointer.base());
  decoder.Add({run, reads});
}

LaneValue AddressConstant(Decoder& decoder, Address address) {
  return decoder.out.Constant(DType::kI64, static_cast<int64_t>(address));
}

void ConvertAddress(Decoder& decoder) {
  decoder.AllowOnly({"to", "global", "shared", "local", "const", "param"});
  const Statement& statement = decoder.statement();
  Address change = statement.operand(1).offset;
  if (IsShared(statement.space())) change += statement.Has("to") ? -kSharedBase : kSharedBase;
  LaneValue address = decoder.Source(1, DType::kI64);
  if (change != 0) {
    address = IntegerOp(decoder.out, "add", {address, AddressConstant(decoder, change)});
  }
  if (statement.space() == StateSpace::kLocal || statement.space() == StateSpace::kParameter) {
    const Address base = statement.space() == StateSpace::kLocal ? kLocalBase : kParameterBase;
    address = IntegerOp(decoder.out, "or", {address, AddressConstant(decoder, base)});
  }
  decoder.Write(statement.name(0), address);
}

void TestSpace(Decoder& decoder) {
  decoder.AllowOnly({"global", "shared", "local", "param"});
  const Statement& statement = decoder.statement();
  const LaneValue space = IntegerOp(
      decoder.out, "ushr", {decoder.Source(1, DType::kI64), AddressConstant(decoder, kSpaceBits)});
  const auto is_in = [&](Address base) {
    return IntegerTest(decoder.out, "eq", space, AddressConstant(decoder, base >> kSpaceBits));
  };
  if (statement.space() == StateSpace::kGlobal) {
    const LaneValue other = IntegerOp(decoder.out, "or", {is_in(kSharedBase), is_in(kLocalBase)});
    return decoder.Write(statement.name(0), Not(decoder.out, other));
  }
  if (statement.space() == StateSpace::kShared && decoder.code().has_real_addresses) {
    const LaneValue rank = IntegerOp(
        decoder.out, "ushr",
        {decoder.Source(1, DType::kI32), decoder.out.Constant(DType::kI32, int64_t{kRankShift})});
    const LaneValue is_own =
        IntegerTest(decoder.out, "eq", rank, decoder.Read("%cluster_ctarank", DType::kI32));
    return decoder.Write(statement.name(0),
                         IntegerOp(decoder.out, "and", {is_in(kSharedBase), is_own}));
  }
  decoder.Write(statement.name(0),
                is_in(IsShared(statement.space())               ? kSharedBase
                      : statement.space() == StateSpace::kLocal ? kLocalBase
                                                                : kParameterBase));
}

void MakeCachePolicy(Decoder& decoder) {
  decoder.Write(decoder.statement().name(0), AddressConstant(decoder, 0));
}

// A plain load or store of 128 bits is one of two halves.
template <bool kStores>
void TransferQuadWord(Decoder& decoder) {
  decoder.AllowOnly({"b128", "global", "shared", "local", "weak"});
  const Transfer shape = {
      &decoder.site(), 8, 2, {.is_library_code = decoder.line().is_library_code()}};
  const Pointer pointer(decoder, kStores ? 0 : 1);
  const LaneValues halves = decoder.HalvesOf(decoder.statement().name(kStores ? 1 : 0));
  const LaneValues moved = kStores ? halves : NewElements(decoder, shape);
  const auto run = [=](Warp& warp) {
    const PerLane<Address> addresses = pointer.Addresses(warp);
    Payload payload;
    if (kStores) Pack(warp, moved, payload);
    (kStores ? Store : Load)(warp, shape.By(warp.active(), addresses), payload);
    if (!kStores) Unpack(warp, payload, moved);
  };
  if (kStores) return decoder.Add({run, {pointer.base(), moved[0], moved[1]}});
  decoder.Add({run, {pointer.base()}, moved});
  for (size_t i = 0; i < halves.size(); ++i) decoder.out.Copy(halves[i], moved[i]);
}

// Either side is a register of 128 bits, or a list of its halves.
void MoveQuadWord(Decoder& decoder) {
  const std::vector<std::string_view>& targets = decoder.statement().operand(0).names;
  const std::vector<std::string_view>& sources = decoder.statement().operand(1).names;
  if (targets.size() > 2 || sources.size() > 2) ThrowNotModelled(decoder.statement());
  for (size_t i = 0; i < 2; ++i) {
    const LaneValue half = sources.size() == 1 ? decoder.HalvesOf(sources[0])[i]
                                               : decoder.Read(sources[i], DType::kI64);
    if (targets.size() == 1) {
      decoder.out.Copy(decoder.HalvesOf(targets[0])[i], half);
    } else {
      decoder.Write(targets[i], half);
    }
  }
}

constexpr Rule kQuadWordRules[] = {
    {"ld", TransferQuadWord<false>, Class::kOpaque},
    {"st", TransferQuadWord<true>, Class::kOpaque, Rule::kOtherThreads},
    {"mov", MoveQuadWord, Class::kOpaque}};

// A prefetch is ignored: any address is legal, and it changes no result.
constexpr Rule kMemoryRules[] = {
    {"ld", DecodeLoad, Class::kLoad},
    {"ldu", DecodeLoad, Class::kLoad},
    {"st", DecodeStore, Class::kStore, Rule::kOtherThreads},
    {"cvta", ConvertAddress, Class::kRearrange},
    {"isspacep", TestSpace},
    {"createpolicy", MakeCachePolicy},
    {"prefetch", Ignore},
    {"prefetchu", Ignore},
    {"applypriority", Ignore},
};

}  // namespace

std::span<const Rule> MemoryRules() { return kMemoryRules; }

const Rule* FindQuadWordRule(const Statement& statement) {
  if (!statement.text.ends_with(".b128")) return nullptr;
  const Rule* rule = std::ranges::find(kQuadWordRules, statement.opcode, &Rule::opcode);
  return rule == std::end(kQuadWordRules) ? nullptr : rule;
}

}  // namespace kwitness::ptx
