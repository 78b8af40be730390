// A CUDA launcher's branches are merged as it is read, so each setting has one path.
#include <algorithm>

#include "engine/check/runner_client/cuda/call_text.h"
#include "engine/tools/prove/cuda/device_launcher.h"
#include "engine/tools/prove/cuda/ptx_reader.h"
#include "engine/tools/prove/paths.h"

namespace kwitness::prove {
namespace {

// Any value that is not one of CUDA's own streams.
constexpr int kCallersStream = 0x100;

// Whether a call in this setting may take the variant. A dim that it fixes may be a symbol here.
Term TakesVariant(const Contract& contract, const Setting& setting, const Variant& variant) {
  Terms holds;
  for (const auto& [name, type] : variant.types) {
    holds.push_back(Truth(setting.types[*IndexOf(contract.types, name)] == type));
  }
  for (const auto& [name, value] : variant.constants) {
    const std::optional<size_t> dim = IndexOf(contract.dims, name);
    holds.push_back(Equal(
        dim ? setting.sizes[*dim] : setting.arguments[*IndexOf(contract.parameters, name)].scalar,
        value));
  }
  for (const auto& [name, value] : variant.choices) {
    const size_t parameter = *IndexOf(contract.parameters, name);
    holds.push_back(Truth(ChoiceOf(contract.parameters[parameter], value) ==
                          setting.arguments[parameter].choice));
  }
  return All(holds);
}

HostCall HostCallOf(const Contract& contract, const Setting& setting) {
  HostCall call = {.sm_count = setting.sm_count, .where = contract.launcher.where};
  const auto add = [&](const Storage& tensor) {
    call.arguments.push_back({0, call.tensors.size()});
    call.tensors.push_back(tensor);
  };
  for (const Setting::Given& given : setting.arguments) {
    if (given.tensor.name.empty()) {
      call.arguments.push_back({given.scalar});
    } else {
      add(given.tensor);
    }
  }
  for (const Output& output : contract.outputs) {
    Storage tensor = DenseTensor(contract, setting, output.name, output.type);
    if (output.alignment > 0)
      tensor.alignment = std::max<int>(output.alignment, tensor.element_bytes);
    add(tensor);
  }
  for (const Term size : setting.sizes) call.arguments.push_back({size});
  call.arguments.push_back({UsesCallersStream(contract, CallOf(contract)) ? kCallersStream : 0});
  return call;
}

}  // namespace

bool FollowCuda(const Contract& contract, int capability, const NvccFlags& flags, Solver& solver,
                PathVisitor& visitor) {
  const std::vector<Variant> variants = VariantsOf(contract, CallOf(contract));
  const std::string text = CompileAsDeviceCode(contract, variants, capability, flags);
  PtxModule module = {ptx::ParseOutline(text, {ToolkitFolder(), "/usr/include", "/kwitness"})};
  size_t next = 0;
  while (const std::optional<Setting> setting = NextSetting(contract, capability, next, solver)) {
    HostCall call = HostCallOf(contract, *setting);
    for (size_t number = 0; number < variants.size(); ++number) {
      call.entry = EntryName(number);
      call.facts = All({setting->facts, TakesVariant(contract, *setting, variants[number])});
      if (call.facts == Truth(false)) continue;
      Ending ending = {.assumptions = {"Every loop ends, and the source has no undefined behaviour "
                                       "that makes two builds of it differ."}};
      try {
        for (const Launch& launch : ReadPtx(module, call)) {
          if (visitor.IsDone()) return false;
          if (launch.accesses.empty() && launch.no_wraps.empty()) continue;
          visitor.Visit(launch, {*setting, launch.facts});
        }
      } catch (const NotModelled& error) {
        ending.gap = {error.where, error.what()};
      }
      visitor.End(ending, {*setting, call.facts});
    }
  }
  return true;
}

}  // namespace kwitness::prove
