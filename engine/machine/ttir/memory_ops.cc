// Pointer arithmetic, loads, stores and atomics.
#include <algorithm>
#include <cstring>

#include "engine/core/errors.h"
#include "engine/machine/arithmetic/lanewise.h"
#include "engine/machine/arithmetic/wraps.h"
#include "engine/machine/ttir/arithmetic.h"
#include "engine/machine/ttir/masked_access.h"
#include "engine/machine/ttir/wide_ops.h"

namespace kwitness::ttir {
namespace {

template <typename Offset, int kSize>
Address Advance(Address pointer, Offset offset) {
  return pointer + static_cast<Address>(int64_t{offset}) * kSize;
}

template <typename Offset>
constexpr LaneFunction kAdvance[] = {Lanewise<Advance<Offset, 1>>, Lanewise<Advance<Offset, 2>>,
                                     Lanewise<Advance<Offset, 4>>, Lanewise<Advance<Offset, 8>>};

Values AddPointer(const Op& op) {
  const Value& pointers = op.operand(0);
  RequireWellFormed(pointers.type.pointee.has_value());
  const int log_size = std::countr_zero<unsigned>(SizeOf(*pointers.type.pointee));
  const bool is_wide = op.operand(1).type.element == DType::kI64;
  const Value offsets = Convert(op.builder, op.operand(1), is_wide ? DType::kI64 : DType::kI32);
  const LaneFunction advance = (is_wide ? kAdvance<int64_t> : kAdvance<int32_t>)[log_size];
  return {Map(op.builder, advance, pointers.type, {pointers, offsets})};
}

Ordering OrderingOf(const Op& op) {
  // In the order of Triton's enum, which starts at 1.
  constexpr Ordering kOrderings[] = {Ordering::kRelaxed, Ordering::kAcquire, Ordering::kRelease,
                                     Ordering::kAcquireRelease};
  if (!op.syntax.Find("sem")) return op.Flag("isVolatile") ? Ordering::kVolatile : Ordering::kPlain;
  const auto index = static_cast<size_t>(op.Integer("sem")) - 1;
  RequireWellFormed(index < std::size(kOrderings));
  return kOrderings[index];
}

// Whether a load has the cache modifier .cg or .cv.
bool IsUncached(const Op& op) {
  // Triton 3.6 has a number, and later versions a policy with the modifier's name.
  constexpr int kCg = 3;
  constexpr int kCv = 7;
  if (op.syntax.Find("cache")) return op.Integer("cache") == kCg || op.Integer("cache") == kCv;
  const std::string_view policy = op.syntax.Find("cachePolicy").value_or("");
  return policy.find("modifier = cg") != policy.npos || policy.find("modifier = cv") != policy.npos;
}

AccessMode ModeOf(const Op& op) {
  constexpr int kCtaScope = 2;
  const bool is_narrow = op.syntax.Find("scope") && op.Integer("scope") == kCtaScope;
  return {OrderingOf(op), is_narrow ? ops::ThreadScope::kBlock : ops::ThreadScope::kGpu,
          IsUncached(op) ? AccessRole::kUncached : AccessRole::kData};
}

// Dead lanes that have no `other` are zero, as on today's GPUs, but nothing promises that.
void FillDeadLanes(Frame& frame, const Access& access, std::optional<Register> other, Register out,
                   LazyTaints& taints) {
  if (access.all_live) return;
  if (other) {
    std::memcpy(frame.Lanes(out), frame.Lanes(*other), access.lanes * access.size);
    return taints.Merge(frame.Taints(*other), access.live);
  }
  std::memset(frame.Lanes(out), 0, access.lanes * access.size);
  taints.Merge(UndefinedCode(frame.machine(), {findings::Source::kDeadLane, access.site}),
               access.live);
}

Register PackedOperand(const Op& op, size_t index, const Type& type) {
  const Value& value = op.operand(index);
  RequireWellFormed(value.type.element == type.element && value.type.lanes() == type.lanes());
  return Pack(op.builder, value).lanes;
}

Value EmitLoad(const Op& op, const Type& type, const std::optional<Value>& mask, bool has_other) {
  const MaskedAccess lanes(op, type, mask, Intent::kRead);
  std::optional<Register> other;
  if (has_other) other = PackedOperand(op, 2, type);
  const Value packed = NewValue(op.builder, type);
  const auto run = [=, out = packed.lanes, mode = ModeOf(op)](Frame& frame) {
    const Access access = lanes.Resolve(frame);
    LazyTaints taints = frame.StartTaints(out, access.lanes);
    FillDeadLanes(frame, access, other, out, taints);
    Load(frame.machine(), access, mode, frame.Lanes(out), taints);
    lanes.AddMaskTaints(frame, taints);
    frame.SettleTaints(out, taints);
  };
  op.builder.Emit(lanes.ToInstruction(run, other ? std::vector{*other} : std::vector<Register>{},
                                      {packed.lanes}));
  Value loaded = Unpack(op.builder, packed, type);
  if (!op.builder.rounder.is_wide()) return loaded;
  return WidenLoaded(op.builder, lanes, loaded, has_other ? op.optional_operand(2) : std::nullopt);
}

Values LoadLanes(const Op& op) {
  return {EmitLoad(op, op.type(), op.optional_operand(1), op.operands.size() > 2)};
}

Values StoreLanes(const Op& op) {
  const MaskedAccess lanes(op, op.operand(1).type, op.optional_operand(2), Intent::kWrite);
  const Register values = Pack(op.builder, op.operand(1)).lanes;
  const auto run = [=](Frame& frame) {
    Store(frame.machine(), lanes.Resolve(frame), frame.Lanes(values), frame.Taints(values));
  };
  op.builder.Emit(lanes.ToInstruction(run, {values}, {}));
  if (op.builder.rounder.is_wide()) StoreResidues(op.builder, lanes, op.operand(1));
  return {};
}

bool AnyOperation(const Operation& parent, const std::function<bool(const Operation&)>& holds) {
  for (const Region& region : parent.regions) {
    for (const Block& block : region) {
      for (const Operation& operation : block.operations) {
        if (holds(operation) || AnyOperation(operation, holds)) return true;
      }
    }
  }
  return false;
}

// Errs towards true: in a called function, and where two arms give their values one name.
bool MayBeUsed(const Op& op) {
  if (op.syntax.results.empty()) return false;
  const Operation& kernel = op.decoder.FindFunction(std::nullopt);
  return !AnyOperation(kernel, [&](const Operation& other) { return &other == &op.syntax; }) ||
         AnyOperation(kernel, [&](const Operation& other) {
           return std::ranges::count(other.operands, std::string_view(op.syntax.results[0])) > 0;
         });
}

Value EmitAtomic(const Op& op, AtomicFunction function, std::optional<size_t> expected_index,
                 size_t operand_index) {
  const Type& type = op.operand(operand_index).type;
  const MaskedAccess lanes(op, type, op.optional_operand(operand_index + 1), Intent::kWrite);
  if (op.builder.rounder.is_wide() && IsNarrowFloat(type.element) && function != nullptr) {
    return AddWide(op.builder, lanes, op.operand(operand_index));
  }
  const Register operands = PackedOperand(op, operand_index, type);
  const Register expected = expected_index ? PackedOperand(op, *expected_index, type) : operands;
  const Value packed = NewValue(op.builder, type);
  const auto run = [=, out = packed.lanes, mode = ModeOf(op), is_read = MayBeUsed(op),
                    may_pause = !op.decoder.side_by_side](Frame& frame) {
    const Access access = lanes.Resolve(frame);
    AtomicUpdate update{function, mode, frame.Lanes(operands), frame.Taints(operands)};
    update.is_read = is_read;
    if (expected_index) {
      update.expected = frame.Lanes(expected);
      if (const TaintCode* taints = frame.Taints(expected)) {
        frame.machine().ReportUse(GravestTaint(taints, access.live, access.lanes), *access.site,
                                  findings::Use::kCompareAndSwap);
      }
    }
    if (!access.all_live) std::memset(frame.Lanes(out), 0, access.lanes * access.size);
    LazyTaints taints = frame.StartTaints(out, access.lanes);
    Update(frame.machine(), access, update, frame.Lanes(out), taints);
    frame.SettleTaints(out, taints);
    if (may_pause && frame.machine().Interrupts()) frame.Pause(Stop::kWaiting, *access.site);
  };
  op.builder.Emit(lanes.ToInstruction(run, {operands, expected}, {packed.lanes}));
  return Unpack(op.builder, packed, type);
}

Values ReadModifyWrite(const Op& op) {
  // In the order of Triton's enum, which starts at 1.
  constexpr std::string_view kNames[] = {"and", "or",  "xor",  "add",  "add",
                                         "max", "min", "umax", "umin", "exchange"};
  const auto index = static_cast<size_t>(op.Integer("atomic_rmw_op")) - 1;
  RequireWellFormed(index < std::size(kNames));
  const AtomicFunction function = FindAtomicFunction(kNames[index], op.type().element);
  RequireWellFormed(function != nullptr || kNames[index] == "exchange");
  return {EmitAtomic(op, function, std::nullopt, 1)};
}

Values CompareAndSwap(const Op& op) { return {EmitAtomic(op, nullptr, 1, 2)}; }

Values AtomicStore(const Op& op) {
  EmitAtomic(op, nullptr, std::nullopt, 1);
  return {};
}

// Loads until every lane is as expected. With a timeout, it gives up once others have had a turn.
Values Poll(const Op& op) {
  if (op.decoder.side_by_side) throw Unsupported("a wait in a function of lanes is not modelled");
  Builder& builder = op.builder;
  const Value& expected = op.operand(1);
  const Loop loop{&op.site, builder.NewRegister(sizeof(LoopState)), builder.NewLabel(),
                  builder.NewLabel()};
  builder.Emit({.run = [loop](Frame& frame) { *frame.Lanes<LoopState>(loop.state) = {}; },
                .writes = {loop.state}});
  builder.EnterLoop(loop, {});
  const Value matched =
      IntegerTest(builder, "eq", EmitLoad(op, expected.type, std::nullopt, false), expected);
  const auto run = [loop, matches = matched.lanes, lanes = matched.type.lanes(),
                    times_out = op.operands.size() > 2](Frame& frame) {
    if (const TaintCode* taints = frame.Taints(matches)) {
      frame.machine().ReportUse(GravestTaint(taints, nullptr, lanes), *loop.site,
                                findings::Use::kWait);
    }
    if (CountTrue(frame.Lanes<uint8_t>(matches), lanes) == lanes) return;
    if (times_out && frame.Lanes<LoopState>(loop.state)->trips++ > 0) return;
    frame.Jump(loop.head);
    frame.Pause(times_out ? Stop::kWaiting : Stop::kStuck, *loop.site);
  };
  builder.Emit({.run = run, .reads = {matched.lanes, loop.state}});
  builder.LeaveLoop(loop);
  return {matched};
}

constexpr Rule kMemoryRules[] = {
    {"tt.addptr", AddPointer, Verb::kAdd},
    {"tt.load", LoadLanes, Class::kLoad},
    {"tt.store", StoreLanes, Class::kStore},
    {"tt.atomic_rmw", ReadModifyWrite, Class::kAtomic},
    {"tt.atomic_cas", CompareAndSwap, {Class::kAtomic, Verb::kCompareAndSwap}},
    {"tt.atomic_load", LoadLanes, Class::kLoad},
    {"tt.atomic_store", AtomicStore, Class::kStore},
    {"tt.atomic_poll", Poll, Class::kOpaque},
};

}  // namespace

std::span<const Rule> MemoryRules() { return kMemoryRules; }

}  // namespace kwitness::ttir
