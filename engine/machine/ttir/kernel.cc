#include "engine/machine/ttir/kernel.h"

#include <map>

#include "engine/core/errors.h"
#include "engine/machine/scheduler.h"
#include "engine/machine/ttir/decoder.h"
#include "engine/machine/ttir/hangs.h"
#include "engine/machine/ttir/locations.h"

namespace kwitness::ttir {
namespace {

constexpr size_t kMaxWaitingBytes = size_t{256} << 20;

struct Parameter {
  Value value;
  std::string name;
};

struct Decoded {
  Site* site = nullptr;
  std::vector<Parameter> parameters;
  Code code;
};

Decoded Decode(Coverage& coverage, std::string_view text, std::string_view library_folder,
               bool watches_wraps) {
  const Module module = Parse(text);
  Decoder decoder(coverage, module, library_folder);
  decoder.watches_wraps = watches_wraps;
  const Operation& function = decoder.FindFunction(std::nullopt);
  Decoded decoded{&decoder.SiteOf(function)};
  Values arguments;
  std::vector<Register> registers;
  for (const BlockArgument& argument : function.regions[0][0].arguments) {
    const Value& value =
        arguments.emplace_back(NewValue(decoder.builder(), ParseType(argument.type)));
    RequireWellFormed(value.type.shape.empty());
    registers.push_back(value.lanes);
    decoded.parameters.push_back({value, NameInLocation(module, argument.location)});
  }
  decoder.DecodeFunction(function, arguments);
  decoded.code = std::move(decoder.builder()).Finish(registers);
  return decoded;
}

void SetParameter(Frame& frame, const Parameter& parameter, const Number& argument) {
  const auto& [value, name] = parameter;
  WriteLane(value.type.element, argument, frame.Lanes(value.lanes));
  if (!value.type.pointee) return;
  Memory& memory = frame.machine().memory();
  Address& pointer = *frame.Lanes<Address>(value.lanes);
  pointer = memory.FromHost(pointer);
  Allocation* allocation = memory.Locate(pointer).allocation;
  if (allocation != nullptr && allocation->storage.name.empty()) allocation->storage.name = name;
}

// Runs the current program until it ends or waits.
Stop RunTurn(Frame& frame, const Code& code) {
  for (;;) {
    const Stop stop = frame.RunUntil(code.instructions.size());
    if (stop != Stop::kOutOfWork) return stop;
    JudgeOverrun(frame, code);
  }
}

void RunPrograms(Frame& frame, const Code& code) {
  Machine& machine = frame.machine();
  Scheduler scheduler(machine);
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

struct Kernel::State {
  State(Machine& machine, std::string_view text, std::string_view library_folder,
        bool watches_wraps = false)
      : text(text),
        library_folder(library_folder),
        decoded(Decode(machine.coverage(), text, library_folder, watches_wraps)),
        frame(machine, decoded.code) {}

  // A huge case runs slower code, which is decoded when the first one comes.
  State& ForThisCase() {
    if (!frame.machine().settings().huge) return *this;
    if (!watching) watching = std::make_unique<State>(frame.machine(), text, library_folder, true);
    return *watching;
  }

  std::string text;
  std::string library_folder;
  std::unique_ptr<State> watching;
  Decoded decoded;
  Frame frame;
};

Kernel::Kernel(Machine& machine, std::string_view text, std::string_view library_folder)
    : state_(std::make_unique<State>(machine, text, library_folder)) {}

Kernel::~Kernel() = default;

void Kernel::Launch(const Grid& grid, std::span<const Number> arguments) {
  State& state = state_->ForThisCase();
  const auto& [site, parameters, code] = state.decoded;
  Frame& frame = state.frame;
  if (arguments.size() != parameters.size()) {
    throw Unsupported("a kernel with " + std::to_string(parameters.size()) +
                      " parameters was launched with " + std::to_string(arguments.size()));
  }
  frame.machine().BeginLaunch(grid, *site);
  frame.BeginLaunch();
  for (size_t i = 0; i < arguments.size(); ++i) SetParameter(frame, parameters[i], arguments[i]);
  frame.RunUntil(code.program_start);
  RunPrograms(frame, code);
}

}  // namespace kwitness::ttir
