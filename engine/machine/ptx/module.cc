#include "engine/machine/ptx/module.h"

#include <algorithm>
#include <map>
#include <utility>

#include "engine/core/errors.h"
#include "engine/machine/ptx/decode/decoder.h"
#include "engine/machine/ptx/exec/launch.h"
#include "engine/machine/ptx/triton_interface.h"
#include "engine/machine/trace/recorder.h"

namespace kwitness::ptx {

namespace {

bool MaySignalHost(const Flow& flow) {
  return AnyStatement(flow, [](const Statement& statement) {
    return statement.thread_scope == ThreadScope::kSystem ||
           (statement.opcode == "st" && statement.Has("volatile") &&
            statement.space() != StateSpace::kShared);
  });
}

}  // namespace

struct Kernel {
  Flow flow;
  Code code;
  KernelTraits traits;
  uint32_t traced_kernel = 0;
};

struct Module::State {
  Machine& machine;
  std::string text;
  Outline outline;
  TritonInterface triton;
  std::optional<Variables> variables;
  // By name, by whether it is for huge cases, and by its arithmetic.
  std::map<std::tuple<std::string_view, bool, Arithmetic>, std::unique_ptr<Kernel>> kernels;
  // Like `kernels`, for the latest traced case, which has code of its own.
  decltype(kernels) traced;
  uint64_t traced_for = 0;
  // The workspace's size, then the counter of grid.sync().
  alignas(16) std::array<uint32_t, 4> grid_workspace{};

  Kernel& Find(std::string_view name) {
    const auto entry = outline.functions.find(name);
    if (entry == outline.functions.end() || !entry->second.is_kernel || !entry->second.body) {
      throw Unsupported("the PTX has no kernel " + std::string(name));
    }
    const CaseSettings& settings = machine.settings();
    Recorder* recorder = settings.recorder;
    if (recorder != nullptr &&
        std::exchange(traced_for, recorder->serial()) != recorder->serial()) {
      traced.clear();
    }
    std::unique_ptr<Kernel>& known =
        (recorder != nullptr ? traced
                             : kernels)[{entry->first, settings.huge, settings.arithmetic}];
    if (known) return *known;
    const Function& function = entry->second;
    auto kernel = std::make_unique<Kernel>(Kernel{FlowOf(function, outline)});
    if (recorder != nullptr) kernel->traced_kernel = recorder->AddKernel(std::string(name));
    kernel->code = Decode(kernel->flow, *variables, machine.coverage(), settings);
    KernelTraits& traits = kernel->traits;
    traits = {function.rules};
    traits.may_signal_host = MaySignalHost(kernel->flow);
    traits.unmodelled = kernel->code.unmodelled;
    for (const Declaration& parameter : function.parameters) {
      traits.parameter_sizes.push_back(parameter.size);
    }
    for (const VariableShape& shared : kernel->code.shared) {
      if (!shared.is_reserved) traits.static_shared_bytes += shared.size;
    }
    return *(known = std::move(kernel));
  }

  Address NewGridWorkspace() {
    grid_workspace = {};
    auto* bytes = reinterpret_cast<std::byte*>(grid_workspace.data());
    machine.memory().Add(
        {.base = bytes, .size = 2 * sizeof(uint32_t), .name = "the grid's barrier"});
    return machine.memory().FromHost(reinterpret_cast<uintptr_t>(bytes));
  }
};

Module::Module(Machine& machine, std::string text, const std::vector<std::string>& library_folders)
    : state_(new State{machine, std::move(text)}) {
  machine.coverage().SetLibraryFolders(library_folders);
  state_->outline = ParseOutline(state_->text, library_folders);
  state_->triton = ParseTritonInterface(state_->text);
  state_->variables.emplace(state_->outline, machine.memory());
}

Module::~Module() = default;

bool Module::WroteVariables() const { return state_->variables->AnyWritten(); }

std::span<std::byte> Module::Variable(std::string_view name) {
  return state_->variables->Bytes(name);
}

const KernelTraits& Module::Traits(std::string_view kernel) { return state_->Find(kernel).traits; }

void Module::Launch(std::string_view name, const LaunchShape& shape, const void* const* arguments) {
  Kernel& kernel = state_->Find(name);
  const Grid cluster =
      shape.cluster != Grid{} ? shape.cluster : kernel.traits.cluster.value_or(Grid{1, 1, 1});
  const ClusterGrid clusters = {shape.grid, cluster};
  const auto divides = [](int64_t part, int64_t whole) { return part > 0 && whole % part == 0; };
  RequireWellFormed(std::ranges::equal(cluster, shape.grid, divides) &&
                    clusters.size() <= kMostClusterBlocks);
  ptx::Launch launch = {state_->machine, kernel.code, shape, clusters};
  if (kernel.traits.cluster) launch.shape.cluster = cluster;
  for (size_t size : kernel.traits.parameter_sizes) {
    auto* bytes = static_cast<std::byte*>(const_cast<void*>(*arguments++));
    launch.parameters.push_back(
        {{.base = bytes, .size = size, .name = "a parameter", .read_only = true}});
  }
  if (shape.cooperative) launch.grid_workspace = state_->NewGridWorkspace();
  if (Recorder* recorder = state_->machine.settings().recorder) {
    recorder->BeginLaunch(kernel.traced_kernel, shape.grid, shape.block);
  }
  state_->machine.NoteRoundings(kernel.code.rounder);
  RunBlocks(launch);
}

void Module::LaunchTriton(std::string_view name, LaunchShape shape,
                          std::span<const uint64_t> arguments) {
  const TritonInterface& triton = state_->triton;
  shape.gluon_partitions = triton.partitions;
  shape.grid[0] *= triton.blocks;
  if (triton.blocks > 1) shape.cluster = {triton.blocks, 1, 1};
  const TritonArguments passed(state_->machine, triton, shape.grid, arguments,
                               Traits(name).parameter_sizes);
  Launch(name, shape, passed.pointers());
}

bool Module::IsOnlyCode() const { return state_->triton.is_only_code; }

}  // namespace kwitness::ptx
