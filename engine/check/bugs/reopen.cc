#include "engine/check/bugs/reopen.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/check/bugs/launch_contract.h"
#include "engine/check/bugs/task_contract.h"
#include "engine/contract/admit/admit.h"
#include "engine/contract/syntax/parse.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"

namespace kwitness::inline bugs {
namespace {

namespace fs = std::filesystem;

bool SameText(const std::string& a, const std::string& b) {
  const auto trimmed = [](std::string_view text) {
    return text.substr(0, text.find_last_not_of('\n') + 1);
  };
  return trimmed(a) == trimmed(b);
}

void RequireSource(const Witness& witness, const fs::path& file) {
  if (fs::exists(witness.contract_file)) return;
  throw UserError(fmt::format("its source, {}, is gone; move witnesses along with their source",
                              DisplayPath(witness.contract_file)),
                  {file});
}

// A launcher may have several contracts. The one with the witness's own text comes first.
std::vector<Contract> ContractsOf(const Witness& witness, const fs::path& file) {
  RequireSource(witness, file);
  if (witness.task) {
    return {TaskContract(witness.contract_file, *witness.task, witness.contract_text)};
  }
  std::vector<Contract> contracts = ReadContracts(witness.contract_file);
  std::erase_if(contracts, [&](const Contract& c) { return c.launcher.name != witness.entry; });
  if (contracts.empty()) {
    throw UserError(fmt::format("{} no longer has a contract for {}",
                                DisplayPath(witness.contract_file), witness.entry),
                    {file});
  }
  std::ranges::stable_partition(
      contracts, [&](const Contract& c) { return SameText(c.text, witness.contract_text); });
  return contracts;
}

std::optional<std::string> Objection(const Contract& contract, Input& input) {
  if (std::optional<std::string> objection = Admit(contract, input)) return objection;
  for (Input& earlier : input.earlier_calls) {
    if (const auto objection = Admit(contract, earlier)) return "in an earlier call, " + *objection;
  }
  return std::nullopt;
}

// The first contract that allows the input, which is fitted to it. Throws Unsupported.
const Contract& FirstToAdmit(const std::vector<Contract>& contracts, Input& input) {
  std::string first_objection;
  for (const Contract& contract : contracts) {
    Input fitted = input;
    const std::optional<std::string> objection = Objection(contract, fitted);
    if (!objection) {
      input = std::move(fitted);
      return contract;
    }
    if (first_objection.empty()) first_objection = *objection;
  }
  throw Unsupported("today's contract excludes this input: " + first_objection);
}

NvccFlags Override(NvccFlags saved, const ReplayOptions& options) {
  const NvccFlags& given = options.nvcc;
  if (options.capability) saved.arch_suffix = given.arch_suffix;
  if (!given.include_folders.empty()) saved.include_folders = given.include_folders;
  if (!given.definitions.empty()) saved.definitions = given.definitions;
  saved.unoptimized |= given.unoptimized;
  return saved;
}

}  // namespace

bool Admits(const Contract& contract, Input& input) { return !Objection(contract, input); }

Contract TodaysContract(Witness& witness, const fs::path& file) {
  if (const std::optional<SavedLaunch>& launch = witness.failure.input.launch) {
    if (launch->module.empty()) RequireSource(witness, file);
    return ContractOfLaunch(witness.contract_file, witness.entry, witness.failure.input);
  }
  return FirstToAdmit(ContractsOf(witness, file), witness.failure.input);
}

std::unique_ptr<Backend> BackendFor(const Contract& contract, const Witness& witness,
                                    const ReplayOptions& options, ForkServer& server) {
  return MakeBackend(contract, options.device, options.capability.value_or(witness.capability),
                     Override(witness.nvcc, options), server);
}

}  // namespace kwitness::inline bugs
