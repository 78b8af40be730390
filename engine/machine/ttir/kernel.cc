#include "engine/machine/ttir/kernel.h"

#include <map>

#include "engine/core/errors.h"
#include "engine/machine/races/scheduler.h"
#include "engine/machine/ttir/decoder.h"
#include "engine/machine/ttir/hangs.h"
#include "engine/machine/ttir/locations.h"
#include "engine/machine/ttir/op_tracer.h"

namespace kwitness::ttir {

constexpr size_t kMaxWaitingBytes = size_t{256} << 20;

struct Parameter {
  Value value;
  std::string name;
};

struct Decoded {
  Site* site = nullptr;
  std::vector<Parameter> parameters;
  Code code;
  uint32_t traced_kernel = 0;
  Rounder rounder;
};

namespace {

Decoded Decode(Coverage& coverage, std::string_view text, std::string_view library_folder,
               const CaseSettings& settings) {
  const Module module = Parse(text);
  Decoder decoder(coverage, module, library_folder);
  decoder.watches_wraps = settings.huge;
  decoder.builder().rounder = Rounder(settings.arithmetic);
  const Operation& function = decoder.FindFunction(std::nullopt);
  Decoded decoded{&decoder.SiteOf(function)};
  std::optional<OpTracer> tracer;
  if (Recorder* recorder = settings.recorder) {
    decoder.tracer = &tracer.emplace(*recorder, decoder.builder(), module, function);
    decoded.traced_kernel = tracer->kernel();
  }
  Values arguments;
  std::vector<Register> registers;
  for (const BlockArgument& argument : function.regions[0][0].arguments) {
    Value& value = arguments.emplace_back(NewValue(decoder.builder(), ParseType(argument.type)));
    RequireWellFormed(value.type.shape.empty());
    registers.push_back(value.lanes);
    decoded.parameters.push_back({value, NameInLocation(module, argument.location)});
    if (tracer) tracer->AddParameter(value, decoded.parameters.back().name, decoded.site->where);
  }
  decoder.DecodeFunction(function, arguments);
  decoded.rounder = decoder.builder().rounder;
  decoded.code = std::move(decoder.builder()).Finish(registers);
  return decoded;
}

void SetParameter(Frame& frame, const Parameter& parameter, const Number& argument) {
  const auto& [value, name] = parameter;
  WriteLane(value.type.element, argument, frame.Lanes(value.lanes));
  if (!value.type.pointee) return;
  Address& pointer = *frame.Lanes<Address>(value.lanes);
  pointer = PassPointer(frame.machine().memory(), pointer, name);
}

// Runs the current program until it ends or waits.
Stop RunTurn(Frame& frame, const Code& code) {
  for (;;) {
    const Stop stop = frame.RunUntil(code.instructions.size());
    if (stop != Stop::kOutOfWork) return stop;
    JudgeOverrun(frame, code);
  }
}

void RunPrograms(Frame& frame, const Code& code, int64_t resident) {
  Machine& machine = frame.machine();
  Scheduler scheduler(machine, resident);
  std::map<int64_t, Frame::Snapshot> waiting;
  while (const std::optional<Scheduler::Turn> turn = scheduler.Next()) {
    if (turn->resumes) {
      frame.Restore(waiting.extract(turn->program).mapped());
    } else {
      frame.MoveTo(code.program_start);
    }
    const Stop stop = RunTurn(frame, code);
    // A program that is still in its loop may be running on a loan of work.
    if (stop != Stop::kWaiting) RequireWorkLeft(machine);
    if (stop == Stop::kEnded) continue;
    if (waiting.size() * code.frame_bytes > kMaxWaitingBytes) {
      throw TooCostly("too many programs are waiting at once");
    }
    scheduler.Wait(frame.paused_in(), stop == Stop::kStuck);
    waiting.emplace(turn->program, frame.Save());
    machine.Spend(4 * PassOver(code.frame_bytes));
  }
}

}  // namespace

Address PassPointer(Memory& memory, uintptr_t host, const std::string& parameter) {
  const Address pointer = memory.FromHost(host);
  Allocation* target = memory.Locate(pointer).allocation;
  if (target != nullptr && target->storage.name.empty()) target->storage.name = parameter;
  return pointer;
}

struct Kernel::State {
  State(Machine& machine, std::string_view text, std::string_view library_folder,
        const CaseSettings& settings = {})
      : text(text),
        library_folder(library_folder),
        decoded(Decode(machine.coverage(), text, library_folder, settings)),
        frame(machine, decoded.code) {}

  // Huge cases and other arithmetic run other code, which is decoded when it is first needed. A
  // traced case gets code of its own.
  State& ForThisCase() {
    const CaseSettings& settings = frame.machine().settings();
    if (Recorder* recorder = settings.recorder) {
      if (traced_for != recorder->serial()) {
        traced = std::make_unique<State>(frame.machine(), text, library_folder, settings);
        traced_for = recorder->serial();
      }
      return *traced;
    }
    if (!settings.huge && settings.arithmetic == Arithmetic{}) return *this;
    std::unique_ptr<State>& variant = variants[{settings.huge, settings.arithmetic}];
    if (!variant)
      variant = std::make_unique<State>(frame.machine(), text, library_folder, settings);
    return *variant;
  }

  std::string text;
  std::string library_folder;
  std::map<std::pair<bool, Arithmetic>, std::unique_ptr<State>> variants;  // The bool: huge.
  std::unique_ptr<State> traced;
  uint64_t traced_for = 0;
  Decoded decoded;
  Frame frame;
};

Kernel::Kernel(Machine& machine, std::string_view text, std::string_view library_folder)
    : state_(std::make_unique<State>(machine, text, library_folder)) {}

Kernel::~Kernel() = default;

std::vector<ParameterType> Kernel::Signature() const {
  std::vector<ParameterType> types;
  for (const auto& [value, name] : state_->decoded.parameters) {
    types.push_back({name, value.type.element, value.type.pointee.has_value()});
  }
  return types;
}

void Kernel::Launch(const Grid& grid, std::span<const Number> arguments,
                    int64_t resident_programs) {
  State& state = state_->ForThisCase();
  const auto& [site, parameters, code, traced_kernel, rounder] = state.decoded;
  Frame& frame = state.frame;
  if (arguments.size() != parameters.size()) {
    throw Unsupported("a kernel with " + std::to_string(parameters.size()) +
                      " parameters was launched with " + std::to_string(arguments.size()));
  }
  frame.machine().BeginLaunch(grid, *site);
  frame.machine().NoteRoundings(rounder);
  if (Recorder* recorder = frame.machine().settings().recorder)
    recorder->BeginLaunch(traced_kernel, grid);
  frame.BeginLaunch();
  for (size_t i = 0; i < arguments.size(); ++i) SetParameter(frame, parameters[i], arguments[i]);
  frame.RunUntil(code.program_start);
  RunPrograms(frame, code, resident_programs);
}

}  // namespace kwitness::ttir
