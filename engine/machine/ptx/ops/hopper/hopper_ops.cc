// The table of sm_90's instructions, and the small ones: those of clusters, and setmaxnreg.
// Bulk copies share their opcode with cp.async, and are listed in async_copy_ops.cc.
//
// Follows PTX ISA 8.8, sections 9.7.9.23, 9.7.9.24, 9.7.13.3 and 9.7.19.5.
#include "engine/machine/ptx/ops/hopper/hopper_ops.h"

#include "engine/core/findings/asynchrony.h"
#include "engine/machine/ptx/decode/decoder.h"
#include "engine/machine/ptx/exec/cluster.h"

namespace kwitness::ptx {
namespace {

void DecodeClusterBarrier(Decoder& decoder) {
  decoder.AllowOnly({"cluster", "arrive", "wait", "release", "acquire", "relaxed", "aligned"});
  const Statement& statement = decoder.statement();
  if (statement.Has("arrive")) {
    return decoder.Add({[releases = !statement.Has("relaxed")](Warp& warp) {
      warp.block.cluster.Arrive(warp, releases);
    }});
  }
  const auto wait = [&site = decoder.site()](Warp& warp) { warp.block.cluster.Wait(warp, site); };
  decoder.Add({wait, {}, {}, /*may_wait=*/true});
  decoder.Add({[](Warp& warp) { warp.block.cluster.Leave(warp); }});
}

// A generic address has the rank in the same bits as a shared one.
void MapAddress(Decoder& decoder) {
  decoder.AllowOnly({"shared"});
  const Statement& statement = decoder.statement();
  Assembler& out = decoder.out;
  const auto number = [&](Address bits) {
    return out.Constant(DType::kI64, static_cast<int64_t>(bits));
  };
  const LaneValue address =
      IntegerOp(out, "add", {decoder.Source(1, DType::kI64), number(statement.operand(1).offset)});
  const LaneValue rank =
      IntegerOp(out, "shl", {decoder.Source(2, DType::kI64), number(kRankShift)});
  decoder.Write(statement.name(0), IntegerOp(out, "or",
                                             {IntegerOp(out, "and", {address, number(~kRankBits)}),
                                              IntegerOp(out, "and", {rank, number(kRankBits)})}));
}

void GetRank(Decoder& decoder) {
  decoder.AllowOnly({"shared"});
  const LaneValue shift = decoder.out.Constant(DType::kI32, int64_t{kRankShift});
  decoder.Write(decoder.statement().name(0),
                IntegerOp(decoder.out, "ushr", {decoder.Source(1, DType::kI32), shift}));
}

// A warp waits until its block has the registers to spare. So the first requests of all its warps
// must fit together.
void SetRegisterCount(Decoder& decoder) {
  decoder.AllowOnly({"inc", "dec", "sync", "aligned"});
  const Statement& statement = decoder.statement();
  decoder.Add({[count = BitsOfNumber(statement.name(0)) & 0x1ff,
                &site = decoder.site()](Warp& warp) {
    if (warp.asked_registers != 0 || warp.launch.shape.registers == 0) return;
    warp.asked_registers = count;
    int64_t asked = 0;
    for (const Warp& other : warp.block.warps()) {
      if (other.asked_registers == 0) return;
      asked += other.asked_registers * kWarpSize;
    }
    const int64_t held = warp.launch.shape.registers * std::ssize(warp.block.warps()) * kWarpSize;
    if (asked > held)
      throw Fault(findings::RegistersNeverFree(warp.FirstThreadAt(site), asked, held));
  }});
}

constexpr Rule kHopperRules[] = {
    {"barrier.cluster", DecodeClusterBarrier, Class::kBarrier, Rule::kOtherThreads},
    {"mapa", MapAddress},
    {"getctarank", GetRank},
    {"st.async", DecodeRemoteStore, Class::kOpaque, Rule::kOtherThreads},
    {"red.async", DecodeRemoteStore, Class::kOpaque, Rule::kOtherThreads},
    {"tensormap", DecodeTensorMap, Class::kOpaque, Rule::kOtherThreads},
    {"wgmma", DecodeWgmma, Class::kOpaque, Rule::kOtherThreads},
    {"setmaxnreg", SetRegisterCount}};

}  // namespace

std::span<const Rule> HopperRules() { return kHopperRules; }

}  // namespace kwitness::ptx
