// Conditionals, calls, assertions, and the program's place in the grid.

#include "engine/core/findings/accesses.h"
#include "engine/core/findings/control.h"
#include "engine/machine/races/races.h"
#include "engine/machine/ttir/arithmetic.h"
#include "engine/machine/ttir/branches.h"
#include "engine/machine/ttir/scanner.h"

namespace kwitness::ttir {
namespace {

Values DecodeArm(const Op& op, size_t arm) {
  return op.region(arm).empty() ? Values{} : op.decoder.DecodeRegion(op.region(arm), {});
}

Values IfSideBySide(const Op& op) {
  const Value& condition = op.operand(0);
  const Value outer = op.decoder.side_by_side->active;
  op.decoder.side_by_side->active = IntegerOp(op.builder, "and", {outer, condition});
  Values results = DecodeArm(op, 0);
  op.decoder.side_by_side->active =
      IntegerOp(op.builder, "and", {outer, Not(op.builder, condition)});
  const Values otherwise = DecodeArm(op, 1);
  op.decoder.side_by_side->active = outer;
  RequireWellFormed(results.size() == otherwise.size());
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = Select(op.builder, condition, results[i], otherwise[i]);
  }
  return results;
}

Values If(const Op& op) {
  if (op.decoder.side_by_side) return IfSideBySide(op);
  const Label otherwise = op.builder.NewLabel();
  const Label end = op.builder.NewLabel();
  EmitBranch(op, op.operand(0), otherwise);
  Values results = NewVariables(op.builder, DecodeArm(op, 0));
  EmitJump(op.builder, end);
  op.builder.Place(otherwise);
  Assign(op.builder, results, DecodeArm(op, 1));
  op.builder.Place(end);
  return results;
}

Values Call(const Op& op) {
  Scanner callee(op.Attribute("callee"));
  callee.Expect("@");
  const std::string_view name = callee.Sees("\"") ? callee.Quoted() : callee.Word();
  return op.decoder.DecodeFunction(op.decoder.FindFunction(name), op.operands);
}

Values GridQuery(const Op& op) {
  const auto axis = static_cast<size_t>(op.Integer("axis"));
  RequireWellFormed(axis < 3);
  const bool wants_id = op.variant == "id";
  const Value result = NewValue(op.builder, {DType::kI32});
  const auto run = [out = result.lanes, axis, wants_id](Frame& frame) {
    const Machine& machine = frame.machine();
    const Grid grid = wants_id ? machine.ProgramId(machine.program()) : machine.grid();
    *frame.Lanes<int32_t>(out) = static_cast<int32_t>(grid[axis]);
  };
  op.builder.Emit({.run = run, .writes = {result.lanes}, .pure = !wants_id});
  return {Splat(op.builder, result, op.type().shape)};
}

// The op's condition, made true in lanes that are not running it.
Value Claim(const Op& op) {
  RequireWellFormed(op.operand(0).type.element == DType::kBool);
  if (!op.decoder.side_by_side) return op.operand(0);
  return IntegerOp(op.builder, "or",
                   {op.operand(0), Not(op.builder, op.decoder.side_by_side->active)});
}

// The stand-in GPU states the rules of tensor descriptors as assertions that begin with these.
constexpr std::string_view kAlignmentRule = "kwitness.misaligned: ";
constexpr std::string_view kNegativeOffsetRule = "kwitness.negative_offset";

Values Assert(const Op& op) {
  const Value claim = Claim(op);
  const auto run = [&site = op.site, holds = claim.lanes, lanes = claim.type.lanes(),
                    text = op.String("message")](Frame& frame) {
    Machine& machine = frame.machine();
    if (const TaintCode* taints = frame.Taints(holds)) {
      machine.ReportUse(GravestTaint(taints, nullptr, lanes), site, findings::Use::kAssertion);
    }
    const int64_t failed = lanes - CountTrue(frame.Lanes<uint8_t>(holds), lanes);
    if (failed == 0) return;
    if (text.starts_with(kAlignmentRule)) {
      throw Fault(findings::MisalignedDescriptor(machine.ProgramAt(site),
                                                 text.substr(kAlignmentRule.size())));
    }
    if (text == kNegativeOffsetRule) {
      throw Fault(findings::NegativeDescriptorOffset(machine.ProgramAt(site)));
    }
    throw Fault(findings::ProgramFailsAssertion(machine.ProgramAt(site), text, failed, lanes));
  };
  op.builder.Emit({.run = run, .reads = {claim.lanes}, .work = PassOver(claim.type.bytes())});
  return {};
}

Values Assume(const Op& op) {
  const Value claim = Claim(op);
  const auto run = [&site = op.site, holds = claim.lanes,
                    lanes = claim.type.lanes()](Frame& frame) {
    Machine& machine = frame.machine();
    if (frame.Taints(holds) != nullptr || CountTrue(frame.Lanes<uint8_t>(holds), lanes) == lanes ||
        machine.HasWarned(Kind::kFalseHint, site)) {
      return;
    }
    machine.Warn(findings::FalseAssumption(machine.ProgramAt(site)));
  };
  op.builder.Emit({.run = run, .reads = {claim.lanes}});
  return {};
}

Values GridWait(const Op& op) {
  op.builder.Emit(
      {.run = [&site = op.site](Frame& frame) { WaitForKernelBefore(frame.machine(), site); }});
  return {};
}

Values GridLaunch(const Op& op) {
  op.builder.Emit({.run = [](Frame& frame) { LaunchDependents(frame.machine()); }});
  return {};
}

// A program's threads run as one, so there is nothing to wait for.
Values Nothing(const Op& /*op*/) { return {}; }

constexpr Rule kControlRules[] = {
    {"scf.if", If, Class::kBranch},
    {"tt.call", Call},
    {"tt.get_program_id", GridQuery, Class::kIndex, "id"},
    {"tt.get_num_programs", GridQuery, Class::kIndex, "size"},
    {"tt.assert", Assert, Class::kBranch},
    {"llvm.intr.assume", Assume},
    {"tt.print", Nothing},
    {"gpu.barrier", Nothing, Class::kBarrier},
    {"ttg.barrier", Nothing, Class::kBarrier},
    {"ttg.local_barrier", Nothing, Class::kBarrier},
    {"tt.grid_dependency_wait", GridWait},
    {"tt.grid_dependency_launch_dependents", GridLaunch},
};

}  // namespace

std::span<const Rule> ControlRules() { return kControlRules; }

}  // namespace kwitness::ttir
