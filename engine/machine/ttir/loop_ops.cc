// Loops: their trips, their hangs, and the waits for other programs that they can hide.
#include <cstring>

#include "engine/core/errors.h"
#include "engine/core/findings/control.h"
#include "engine/machine/ttir/arithmetic.h"
#include "engine/machine/ttir/decoder.h"
#include "engine/machine/ttir/hangs.h"

namespace kwitness::ttir {
namespace {

// A counted loop below this is slow at worst, whatever the case's size.
constexpr int64_t kFiniteTrips = int64_t{1} << 26;
// A loop that polls memory and also counts may be a wait with a timeout, so it takes turns.
constexpr int64_t kTripsPerTurn = 64;

// A step of this size is a chunk's length, which the search should pass.
constexpr int64_t kLeastChunk = 256;

Loop NewLoop(const Op& op) {
  if (op.decoder.side_by_side) throw Unsupported("a loop in a function of lanes is not modelled");
  return {&op.site, op.builder.NewRegister(sizeof(LoopState)), op.builder.NewLabel(),
          op.builder.NewLabel()};
}

std::vector<Register> RegistersOf(const Values& values) {
  std::vector<Register> registers;
  for (const Value& value : values) registers.push_back(value.lanes);
  return registers;
}

void StartNextTrip(Frame& frame, const Loop& loop) {
  frame.Jump(loop.head);
  if (frame.machine().work() > frame.work_limit) frame.Pause(Stop::kOutOfWork, *loop.site);
}

// The counter of a `for`. It wraps, as the GPU's does.
struct Counter {
  using Wide = __int128_t;

  Wide Read(const Frame& frame, Register r) const {
    return Wrap(bits == 64 ? *frame.Lanes<int64_t>(r) : *frame.Lanes<int32_t>(r));
  }

  void Write(const Frame& frame, Wide number) const {
    const auto extended = static_cast<int64_t>(number) << (64 - bits) >> (64 - bits);
    std::memcpy(frame.Lanes(value), &extended, bits == 64 ? 8 : 4);
  }

  Wide lowest() const { return is_unsigned ? 0 : -(Wide{1} << (bits - 1)); }
  Wide Wrap(Wide number) const {
    return ((number - lowest()) & ((Wide{1} << bits) - 1)) + lowest();
  }

  // Whether a loop that does start makes more than `limit` trips.
  bool Exceeds(const Frame& frame, int64_t limit) const {
    const Wide from = Read(frame, start);
    const Wide by = Read(frame, step);
    if (by <= 0) return from + by * limit >= lowest();
    const Wide trips = (Read(frame, end) - from + by - 1) / by;
    return trips > limit || Wrap(from + trips * by) != from + trips * by;
  }

  Register value;
  Register start;
  Register end;
  Register step;
  int bits;
  bool is_unsigned;
};

void BeginFor(Frame& frame, const Loop& loop, const Counter& counter) {
  Machine& machine = frame.machine();
  for (Register bound : {counter.start, counter.end, counter.step}) {
    // What has wrapped as a signed number may be right as an unsigned one.
    if (counter.is_unsigned && machine.settings().huge) break;
    machine.ReportUse(frame.TaintOf(bound), *loop.site, findings::Use::kLoopBound);
  }
  const Counter::Wide start = counter.Read(frame, counter.start);
  if (start >= counter.Read(frame, counter.end)) {
    machine.coverage().HitCount(*loop.site, 0);
    return frame.Jump(loop.end);
  }
  const auto step = static_cast<int64_t>(counter.Read(frame, counter.step));
  if (step >= kLeastChunk && Coverage::WantsComparison(*loop.site)) {
    const auto end = static_cast<int64_t>(counter.Read(frame, counter.end));
    machine.coverage().Compare(*loop.site, Comparison::Op::kRemainder, end, step);
  }
  counter.Write(frame, start);
  *frame.Lanes<LoopState>(loop.state) = {
      .endless = counter.Exceeds(frame, std::max(kFiniteTrips, machine.trip_limit()))};
}

void EndForTrip(Frame& frame, const Loop& loop, const Counter& counter) {
  Machine& machine = frame.machine();
  LoopState& state = *frame.Lanes<LoopState>(loop.state);
  ++state.trips;
  const Counter::Wide step = counter.Read(frame, counter.step);
  const Counter::Wide end = counter.Read(frame, counter.end);
  const Counter::Wide next = counter.Wrap(counter.Read(frame, counter.value) + step);
  if (next >= end) return machine.coverage().HitCount(*loop.site, state.trips);
  if (state.endless && state.trips > machine.trip_limit())
    throw Fault(findings::ProgramHangs(machine.ProgramAt(*loop.site)));
  counter.Write(frame, next);
  StartNextTrip(frame, loop);
}

Values For(const Op& op) {
  Builder& builder = op.builder;
  const Loop loop = NewLoop(op);
  const Value index = NewValue(builder, op.operand(0).type);
  const Counter counter{index.lanes,
                        op.operand(0).lanes,
                        op.operand(1).lanes,
                        op.operand(2).lanes,
                        8 * SizeOf(index.type.element),
                        op.Flag("unsignedCmp")};
  Values variables = NewVariables(builder, {op.operands.begin() + 3, op.operands.end()});
  builder.Emit({.run = [=](Frame& frame) { BeginFor(frame, loop, counter); },
                .reads = {counter.start, counter.end, counter.step},
                .writes = {counter.value, loop.state}});

  Values arguments = variables;
  arguments.insert(arguments.begin(), index);
  builder.EnterLoop(loop, RegistersOf(arguments));
  Assign(builder, variables, op.decoder.DecodeRegion(op.region(), arguments));
  if (op.decoder.watches_wraps)
    SkipTrips(op, loop, arguments, {{index, op.operand(1), counter.is_unsigned}});
  builder.Emit({.run = [=](Frame& frame) { EndForTrip(frame, loop, counter); },
                .reads = {counter.value, counter.end, counter.step, loop.state},
                .writes = {counter.value, loop.state}});
  builder.LeaveLoop(loop);
  return variables;
}

void BeginWhileTrip(Frame& frame, const Loop& loop) {
  Machine& machine = frame.machine();
  LoopState& state = *frame.Lanes<LoopState>(loop.state);
  // Others have made progress while this program waited, so its trips so far prove nothing.
  if (state.activity.changes != machine.activity().changes) state.trips = 0;
  state.activity = machine.activity();
  state.next_access = machine.memory().next_access();
}

void TestWhile(Frame& frame, const Loop& loop) {
  const Register condition = loop.as_while->condition;
  frame.machine().ReportUse(frame.TaintOf(condition), *loop.site, findings::Use::kBranch);
  if (*frame.Lanes<uint8_t>(condition) != 0) return;
  frame.machine().coverage().HitCount(*loop.site, frame.Lanes<LoopState>(loop.state)->trips);
  frame.Jump(loop.end);
}

void EndWhileTrip(Frame& frame, const Loop& loop) {
  Machine& machine = frame.machine();
  LoopState& state = *frame.Lanes<LoopState>(loop.state);
  const bool polled = machine.activity().polls != state.activity.polls;
  const bool idle =
      !state.variables_changed && machine.activity().changes == state.activity.changes;
  const bool read_writable_memory = polled || machine.memory().next_access() != state.next_access;
  if (++state.trips > machine.trip_limit() || (idle && !read_writable_memory)) {
    throw Fault(findings::ProgramHangs(machine.ProgramAt(*loop.site)));
  }
  state.activity = machine.activity();
  if (polled && state.trips % kTripsPerTurn == 0) frame.Pause(Stop::kWaiting, *loop.site);
  StartNextTrip(frame, loop);
  if (idle) frame.Pause(Stop::kStuck, *loop.site);
}

void EmitChangeTest(Builder& builder, const Loop& loop, const Values& variables,
                    const Values& next) {
  RequireWellFormed(variables.size() == next.size());
  std::vector<Register> reads = {loop.state};
  std::vector<int64_t> bytes;
  for (size_t i = 0; i < next.size(); ++i) {
    reads.insert(reads.end(), {variables[i].lanes, next[i].lanes});
    bytes.push_back(variables[i].type.bytes());
  }
  const auto run = [reads, bytes](Frame& frame) {
    bool changed = false;
    for (size_t i = 0; i < bytes.size() && !changed; ++i) {
      changed =
          std::memcmp(frame.Lanes(reads[2 * i + 1]), frame.Lanes(reads[2 * i + 2]), bytes[i]) != 0;
    }
    frame.Lanes<LoopState>(reads[0])->variables_changed = changed;
  };
  builder.Emit({.run = run, .reads = reads});
}

Values While(const Op& op) {
  Builder& builder = op.builder;
  Loop loop = NewLoop(op);
  const Values variables = NewVariables(builder, op.operands);
  builder.Emit({.run = [loop](Frame& frame) { *frame.Lanes<LoopState>(loop.state) = {}; },
                .writes = {loop.state}});

  builder.EnterLoop(loop, RegistersOf(variables));
  builder.Emit(
      {.run = [loop](Frame& frame) { BeginWhileTrip(frame, loop); }, .reads = {loop.state}});
  const std::vector<ComparedPair>& compared = op.decoder.compared;
  const ptrdiff_t compared_before = std::ssize(compared);
  Values results = op.decoder.DecodeRegion(op.region(0), variables);
  const std::vector<ComparedPair> tests(compared.begin() + compared_before, compared.end());
  RequireWellFormed(!results.empty());
  loop.as_while = {results[0].lanes, builder.NewLabel(), builder.NewLabel()};
  results.erase(results.begin());
  builder.Place(loop.as_while->test);
  builder.Emit({.run = [loop](Frame& frame) { TestWhile(frame, loop); },
                .reads = {loop.as_while->condition, loop.state}});

  const Values next = op.decoder.DecodeRegion(op.region(1), results);
  EmitChangeTest(builder, loop, variables, next);
  builder.Place(loop.as_while->next_trip);
  Assign(builder, variables, next);
  if (op.decoder.watches_wraps) SkipTrips(op, loop, variables, tests);
  builder.Emit({.run = [loop](Frame& frame) { EndWhileTrip(frame, loop); }, .reads = {loop.state}});
  builder.LeaveLoop(loop);
  return results;
}

constexpr Rule kLoopRules[] = {
    {"scf.for", For, Class::kTrip},
    {"scf.while", While, {Class::kTrip, Verb::kWhile}},
};

}  // namespace

std::span<const Rule> LoopRules() { return kLoopRules; }

}  // namespace kwitness::ttir
