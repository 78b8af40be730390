// atom and red.
//
// Follows PTX ISA 8.8, sections 9.7.13.5 and 9.7.13.6.
#include <algorithm>

#include "engine/machine/arithmetic/atomic_functions.h"
#include "engine/machine/ptx/ops/memory_operands.h"

namespace kwitness::ptx {
namespace {

using Bits = uint64_t;

AtomicFunction FunctionOf(const Statement& statement) {
  if (statement.Has("exch") || statement.Has("cas")) return [](Bits, Bits b) { return b; };
  const Type& type = statement.type();
  for (const std::string name : {"add", "and", "or", "xor", "min", "max", "inc", "dec"}) {
    if (!statement.Has(name)) continue;
    const bool is_unsigned = type.sign == Sign::kUnsigned && name[0] == 'm';
    if (auto* function = FindAtomicFunction(is_unsigned ? "u" + name : name, type.element)) {
      return function;
    }
  }
  ThrowNotModelled(statement);
}

void DecodeAtomic(Decoder& decoder) {
  decoder.AllowOnly({"global",  "shared", "relaxed", "acquire", "release", "acq_rel", "cta",
                     "cluster", "gpu",    "sys",     "noftz",   "L2",      "v2",      "v4",
                     "v8",      "add",    "and",     "or",      "xor",     "min",     "max",
                     "inc",     "dec",    "exch",    "cas"});
  const Statement& statement = decoder.statement();
  const size_t address = statement.opcode == "red" ? 0 : 1;
  const AtomicFunction function = FunctionOf(statement);
  Transfer shape = TransferOf(decoder, Ordering::kRelaxed);
  shape.adds_narrow_floats = statement.Has("add") && IsNarrowFloat(statement.type().element);
  const bool is_shared = IsShared(statement.space());
  const Pointer pointer(decoder, address);
  const bool compares = statement.Has("cas");
  const LaneValues expected = compares ? ReadElements(decoder, address + 1, shape) : LaneValues{};
  const LaneValues operands = ReadElements(decoder, address + (compares ? 2 : 1), shape);
  const LaneValues found = NewElements(decoder, shape);
  const bool may_poll = address == 1 && decoder.in_loop();

  const auto run = [=, is_pair = statement.type().is_pair,
                    replaces = statement.Has("exch")](Warp& warp) {
    const auto bits = [&](LaneValue value, int lane) {
      return warp.registers.Bits(value, lane) & ~Bits{0} >> (64 - 8 * shape.element_size);
    };
    const auto update = [&](int lane, int element, Bits old) {
      const Bits operand = bits(operands[element], lane);
      if (compares && old != bits(expected[element], lane)) return old;
      if (!is_pair) return function(old, operand);
      return function(old >> 16, operand >> 16) << 16 | function(old & 0xffff, operand & 0xffff);
    };
    const PerLane<Address> addresses = pointer.Addresses(warp);
    const Transfer transfer = shape.By(warp.active(), addresses);
    Payload payload;
    Pack(warp, operands, payload);
    payload.is_read = warp.launch.code.is_read[found[0].id] || found.size() > 1;
    Update(warp, transfer, std::cref(update), replaces, payload);
    if (!payload.is_read) return;
    Unpack(warp, payload, found);
    if (may_poll) Poll(warp, transfer, payload);
    if (!is_shared && warp.launch.machine.Interrupts()) warp.Interrupt(*transfer.site);
  };
  LaneValues reads = operands;
  reads.insert(reads.end(), expected.begin(), expected.end());
  reads.push_back(pointer.base());
  decoder.Add({run, reads, found, may_poll});
  if (address == 1) WriteElements(decoder, 0, found);
}

constexpr Rule kAtomicRules[] = {{"atom", DecodeAtomic, Class::kAtomic, Rule::kOtherThreads},
                                 {"red", DecodeAtomic, Class::kAtomic, Rule::kOtherThreads}};

}  // namespace

std::span<const Rule> AtomicRules() { return kAtomicRules; }

}  // namespace kwitness::ptx
