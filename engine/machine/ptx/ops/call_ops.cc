// Traps, and calls to the functions that the driver provides.
#include <fmt/core.h>

#include <algorithm>

#include "engine/core/errors.h"
#include "engine/core/findings/control.h"
#include "engine/machine/ptx/decode/decoder.h"
#include "engine/machine/ptx/memory/regions.h"
#include "engine/machine/ptx/ops/device_printf.h"

namespace kwitness::ptx {
namespace {

// What is left of the variable at `address`, for this lane.
std::string_view BytesAt(Warp& warp, int lane, Address address) {
  const Region region = RegionAt(warp, address);
  const Address offset = address - region.base;
  if (region.allocation == nullptr || offset >= static_cast<Address>(region.size)) return {};
  const std::byte* base = region.allocation->storage.base;
  if (region.space == Space::kLocal) base += lane * region.size;
  return {reinterpret_cast<const char*>(base + offset), region.size - offset};
}

Address PointerIn(Warp& warp, int lane, LaneValue parameter) {
  Address pointer = 0;
  BytesAt(warp, lane, warp.registers.Bits(parameter, lane))
      .copy(reinterpret_cast<char*>(&pointer), sizeof pointer);
  return pointer;
}

void FailAssertion(Decoder& decoder, const Operand& arguments) {
  const LaneValue parameter = decoder.Read(arguments.names[0], DType::kI64);
  const auto run = [=, &site = decoder.site()](Warp& warp) {
    const int lane = FirstLane(warp.active());
    const std::string_view condition = BytesAt(warp, lane, PointerIn(warp, lane, parameter));
    throw Fault(findings::ThreadFailsAssertion(warp.FirstThreadAt(site),
                                               condition.substr(0, condition.find('\0'))));
  };
  decoder.Add({run, {parameter}});
}

void Print(Decoder& decoder, const Operand& arguments) {
  if (PrintedText() == nullptr || arguments.names.size() != 2) return;
  const LaneValue format = decoder.Read(arguments.names[0], DType::kI64);
  const LaneValue values = decoder.Read(arguments.names[1], DType::kI64);
  const auto run = [=](Warp& warp) {
    for (LaneMask rest = warp.active(); rest != 0; rest &= rest - 1) {
      const int lane = FirstLane(rest);
      const auto bytes_at = [&](Address address) { return BytesAt(warp, lane, address); };
      *PrintedText() += FormatPrintf(bytes_at(PointerIn(warp, lane, format)),
                                     bytes_at(PointerIn(warp, lane, values)), bytes_at);
    }
  };
  decoder.Add({run, {format, values}});
}

// Calls that could be expanded in place never get here.
void Call(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  const Outline& outline = *decoder.line().instance->outline;
  const std::optional<size_t> callee = CalleeOperand(statement, outline);
  if (!callee) throw Unsupported("a call through a pointer is not modelled");
  const std::string_view name = statement.name(*callee);
  if (name == "__assertfail") return FailAssertion(decoder, statement.operand(*callee + 1));
  if (name == "vprintf") return Print(decoder, statement.operand(*callee + 1));
  const bool is_recursive = outline.functions.at(name).body.has_value();
  throw Unsupported(
      fmt::format("a call to {}{} is not modelled", name, is_recursive ? " this deep" : ""));
}

void Trap(Decoder& decoder) {
  decoder.Add({[&site = decoder.site()](Warp& warp) {
    throw Fault(findings::Trap(warp.FirstThreadAt(site)));
  }});
}

constexpr Rule kCallRules[] = {{"call", Call, {}, Rule::kOtherThreads},
                               {"trap", Trap, {}, Rule::kOtherThreads},
                               {"brkpt", Trap}};

}  // namespace

std::span<const Rule> CallRules() { return kCallRules; }

}  // namespace kwitness::ptx
