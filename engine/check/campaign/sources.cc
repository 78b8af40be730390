#include "engine/check/campaign/sources.h"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <utility>

#include "engine/contract/syntax/parse.h"
#include "engine/core/errors.h"
#include "engine/core/hash.h"
#include "engine/core/paths.h"

namespace kwitness::inline campaign {
namespace {

namespace fs = std::filesystem;

fs::path FolderOf(const Contract& contract) {
  return AbsolutePath(contract.where.file).parent_path();
}

uint64_t HashOf(const fs::path& file) {
  std::ostringstream bytes;
  std::error_code gone;
  const fs::file_type type = fs::status(file, gone).type();
  if (type != fs::file_type::regular) return Mix(static_cast<uint8_t>(type)) | 1;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return Hash(bytes.view()) | 1;
}

std::vector<Contract> ContractsFor(const fs::path& file, const std::string& entry) {
  std::vector<Contract> contracts = ReadContracts(file);
  std::erase_if(contracts, [&](const Contract& other) { return other.launcher.name != entry; });
  return contracts;
}

}  // namespace

SourceHashes SourcesOf(const Contract& contract) {
  SourceHashes sources;
  AddSource(contract, contract.where.file, sources);
  AddSource(contract, contract.launcher.file, sources);
  for (const auto& function : {contract.reference, contract.setup, contract.reset}) {
    if (function) AddSource(contract, function->file, sources);
  }
  return sources;
}

void AddSource(const Contract& contract, const fs::path& file, SourceHashes& sources) {
  if (file.empty()) return;
  const std::string name = AbsolutePath(file).lexically_relative(FolderOf(contract));
  if (!sources.contains(name)) sources[name] = HashOf(file);
}

bool AreUnchanged(const Contract& contract, const SourceHashes& sources) {
  const fs::path folder = FolderOf(contract);
  return std::ranges::all_of(
      sources, [&](const auto& source) { return HashOf(folder / source.first) == source.second; });
}

void SourceWatch::Add(const fs::path& file) {
  if (!file.empty() && !hashes_.contains(file)) hashes_[file] = HashOf(file);
}

void SourceWatch::AddNamedBy(const Contract& contract) {
  Add(contract.where.file);
  Add(contract.launcher.file);
  if (contract.reference) Add(contract.reference->file);
}

bool SourceWatch::LookForChanges() {
  bool changed = false;
  for (auto& [file, hash] : hashes_) {
    const uint64_t today = HashOf(file);
    changed |= std::exchange(hash, today) != today;
  }
  return changed;
}

bool SourceWatch::WasAnyWrittenSince(ChangeTime time) const {
  return std::ranges::any_of(hashes_,
                             [&](const auto& one) { return WasWrittenSince(one.first, time); });
}

size_t OrdinalOf(const Contract& contract) {
  return std::ranges::count_if(
      ContractsFor(contract.where.file, contract.launcher.name),
      [&](const Contract& other) { return other.where.line < contract.where.line; });
}

Contract ReadContract(const fs::path& file, const std::string& entry, size_t ordinal) {
  std::vector<Contract> contracts = ContractsFor(file, entry);
  if (ordinal >= contracts.size()) {
    throw UserError("it no longer has this contract for " + entry, {file});
  }
  return std::move(contracts[ordinal]);
}

}  // namespace kwitness::inline campaign
