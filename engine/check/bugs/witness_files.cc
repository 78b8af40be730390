#include "engine/check/bugs/witness_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "engine/check/bugs/folder_walk.h"
#include "engine/contract/syntax/parse.h"
#include "engine/core/errors.h"
#include "engine/core/hash.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"

namespace kwitness::inline bugs {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kNameCount = 0x10000;  // Four hex digits.

// The name tells a witness that has been emptied; the text tells one that has been renamed.
bool LooksLikeWitness(const fs::path& file) {
  const std::string name = file.filename();
  return file.extension() == ".json" &&
         (KindNamed(name.substr(0, name.find('-'))) || MayContain(file, kWitnessFormat));
}

fs::path UnusedName(const fs::path& folder, Kind kind, uint64_t hash) {
  for (uint64_t step = 0; step < kNameCount; ++step) {
    fs::path file =
        folder / fmt::format("{}-{:04x}.json", NameOf(kind), (hash + step) % kNameCount);
    std::error_code left_to_the_writer;
    if (!fs::exists(fs::symlink_status(file, left_to_the_writer))) return file;
  }
  throw UserError("it has no room for another witness", {folder});
}

void Write(const fs::path& file, const std::string& text) {
  // Never store what could not be opened again, such as tensors past the reader's limit.
  ParseWitness(text, file);
  WriteTextFile(file, text);
}

}  // namespace

std::vector<fs::path> FindWitnesses(const fs::path& path) {
  if (!fs::exists(path)) throw UserError("there is no such file or folder", {path});
  if (!fs::is_directory(path)) return {path};
  std::vector<fs::path> files = WitnessesUnder(path);
  if (files.empty()) throw UserError("there is no witness in this folder", {path});
  return files;
}

fs::path NewRescueFolder() {
  std::error_code left_to_mkdtemp;
  std::string name = fs::temp_directory_path(left_to_mkdtemp) / "kwitness-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw UserError(std::strerror(errno), {name});
  return name;
}

fs::path WitnessFolder(const fs::path& corpus, const Contract& contract) {
  return corpus / (fs::path(contract.where.file).stem().string() + "." + contract.launcher.name);
}

std::vector<fs::path> WitnessesUnder(const fs::path& folder) {
  if (!fs::is_directory(folder)) return {};
  std::vector<fs::path> files = FilesUnder(folder);
  std::erase_if(files, [](const fs::path& file) { return !LooksLikeWitness(file); });
  return files;
}

Witness BlankWitness(const Contract& contract, DeviceKind device, int capability,
                     const NvccFlags& flags) {
  return {ContractPath(contract.where.file),
          contract.launcher.name,
          contract.text,
          capability,
          {},
          contract.host == HostLanguage::kCuda ? flags : NvccFlags{},
          device,
          contract.task};
}

bool SameTarget(const Witness& a, const Witness& b) {
  return a.entry == b.entry && a.capability == b.capability &&
         a.nvcc.definitions == b.nvcc.definitions && a.nvcc.arch_suffix == b.nvcc.arch_suffix &&
         ContractPath(a.contract_file) == ContractPath(b.contract_file);
}

fs::path AddWitness(const fs::path& folder, const Witness& witness) {
  const std::string text = FormatWitness(witness, folder);
  fs::path file = UnusedName(folder, witness.failure.finding.kind, Mix(Hash(text)));
  Write(file, text);
  return file;
}

void ReplaceWitness(const fs::path& file, const Witness& witness) {
  Write(file, FormatWitness(witness, file.parent_path()));
}

}  // namespace kwitness::inline bugs
