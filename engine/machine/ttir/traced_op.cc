#include "engine/machine/ttir/traced_op.h"

#include <algorithm>

namespace kwitness::ttir {
namespace {

using enum TracedOp::Class;

// Every other op that has a result works lane by lane.
constexpr std::pair<std::string_view, TracedOp::Class> kClasses[] = {
    {"arith.constant", kConstant},
    {"ub.poison", kConstant},
    {"tt.make_range", kIndex},
    {"tt.get_program_id", kIndex},
    {"tt.get_num_programs", kIndex},
    {"arith.extsi", kConvert},
    {"arith.extui", kConvert},
    {"arith.trunci", kConvert},
    {"arith.sitofp", kConvert},
    {"arith.uitofp", kConvert},
    {"arith.fptosi", kConvert},
    {"arith.fptoui", kConvert},
    {"arith.extf", kConvert},
    {"arith.truncf", kConvert},
    {"tt.fp_to_fp", kConvert},
    {"arith.cmpi", kCompare},
    {"arith.cmpf", kCompare},
    {"arith.select", kSelect},
    {"tt.splat", kRearrange},
    {"tt.unsplat", kRearrange},
    {"tt.reshape", kRearrange},
    {"tt.expand_dims", kRearrange},
    {"ttg.convert_layout", kRearrange},
    {"tt.broadcast", kRearrange},
    {"tt.trans", kRearrange},
    {"tt.join", kRearrange},
    {"tt.cat", kRearrange},
    {"tt.split", kRearrange},
    {"tt.gather", kGather},
    {"tt.reduce", kReduce},
    {"tt.scan", kScan},
    {"tt.dot", kDot},
    {"tt.load", kLoad},
    {"tt.atomic_load", kLoad},
    {"tt.store", kStore},
    {"tt.atomic_store", kStore},
    {"tt.atomic_rmw", kAtomic},
    {"tt.atomic_cas", kAtomic},
    {"scf.if", kBranch},
    {"scf.condition", kBranch},
    {"cf.cond_br", kBranch},
    {"tt.assert", kBranch},
    {"scf.for", kTrip},
    {"scf.while", kTrip},
    {"gpu.barrier", kBarrier},
    {"ttg.barrier", kBarrier},
    {"ttg.local_barrier", kBarrier},
    {"tt.dot_scaled", kOpaque},
    {"tt.histogram", kOpaque},
    {"tt.atomic_poll", kOpaque},
};

// In the order of MLIR's and Triton's enums.
constexpr std::string_view kIntegerSigns[] = {"==", "!=", "<",  "<=", ">",
                                              ">=", "<",  "<=", ">",  ">="};
constexpr std::string_view kFloatSigns[] = {"false", "==", ">",       ">=", "<",
                                            "<=",    "!=", "ordered", "==", ">",
                                            ">=",    "<",  "<=",      "!=", "unordered"};
constexpr std::string_view kAtomicFunctions[] = {"",    "and", "or",   "xor",  "add",     "add",
                                                 "max", "min", "umax", "umin", "exchange"};

std::string Entry(std::span<const std::string_view> table, int64_t index) {
  RequireWellFormed(index >= 0 && index < std::ssize(table));
  return std::string(table[index]);
}

std::string CombinerOf(const Op& op) {
  std::string names;
  for (const Block& block : op.region()) {
    for (const Operation& inner : block.operations) {
      if (inner.results.empty()) continue;
      names.append(names.empty() ? "" : " ").append(inner.name);
    }
  }
  return op.Flag("reverse") ? names + " reverse" : names;
}

std::string DetailOf(const Op& op, TracedOp::Class kind) {
  const std::string_view name = op.syntax.name;
  if (name == "arith.cmpi") return Entry(kIntegerSigns, op.Integer("predicate"));
  if (name == "arith.cmpf") return Entry(kFloatSigns, op.Integer("predicate"));
  if (name == "tt.atomic_rmw") return Entry(kAtomicFunctions, op.Integer("atomic_rmw_op"));
  if (name == "tt.extern_elementwise") return op.String("symbol");
  return kind == kReduce || kind == kScan ? CombinerOf(op) : "";
}

}  // namespace

std::optional<TracedOp> DescribeOp(const Op& op) {
  const std::string_view name = op.syntax.name;
  const auto* row = std::ranges::find(kClasses, name, [](const auto& row) { return row.first; });
  const bool is_listed = row != std::end(kClasses);
  if (!is_listed && (op.result_types.empty() || name == "tt.call")) return std::nullopt;

  const TracedOp::Class kind = is_listed ? row->second : kLanewise;
  TracedOp traced = {.kind = kind,
                     .name = std::string(name),
                     .detail = DetailOf(op, kind),
                     .where = op.site.where};
  if (op.syntax.Find("axis")) traced.axes = {op.Integer("axis")};
  if (name == "tt.trans") traced.axes = op.Integers("order");
  const uint32_t mask = kind == kLoad ? 1 : 2;
  const bool is_access = kind == kLoad || kind == kStore || name == "tt.atomic_rmw";
  if (is_access && op.operands.size() > mask) traced.mask = mask;
  return traced;
}

}  // namespace kwitness::ttir
