#include "engine/witness/store.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/contract/admit.h"
#include "engine/core/errors.h"
#include "engine/core/hash.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/witness/folder_walk.h"
#include "engine/witness/witness.h"

namespace kwitness {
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

// What a stored witness shows today, if that is the bug that `found` shows.
std::optional<Failure> ShowsSameBug(const fs::path& file, const Witness& found,
                                    const Contract& contract, Trial& trial) {
  try {
    Witness stored = ReadWitness(file);
    Failure& failure = stored.failure;
    if (AbsolutePath(stored.contract_file) != found.contract_file || stored.entry != found.entry ||
        stored.capability != found.capability ||
        stored.nvcc.definitions != found.nvcc.definitions ||
        failure.finding.kind != found.failure.finding.kind || Admit(contract, failure.input)) {
      return std::nullopt;
    }
    for (Input& earlier : failure.input.earlier_calls) {
      if (Admit(contract, earlier)) return std::nullopt;
    }
    return trial.Confirm(failure.input, found.failure.finding, failure.configs);
  } catch (const std::runtime_error&) {
    // One that is damaged or cannot run is left as it is, for `replay` to report.
    return std::nullopt;
  }
}

void Write(const fs::path& file, const std::string& text) {
  // Never store what could not be opened again, such as tensors past the reader's limit.
  ParseWitness(text, file);
  WriteTextFile(file, text);
}

SavedFailure Diagnosed(Failure failure, const fs::path& file, const Contract& contract,
                       const Backend& backend) {
  Diagnosis diagnosis = Diagnose(contract, backend, failure);
  Annotate(failure.finding, diagnosis);
  return {std::move(failure), file, std::move(diagnosis)};
}

// The witness is on disk before its diagnosis starts, so an interrupt does not lose it.
SavedFailure WriteAndDiagnose(const fs::path& file, Witness witness, const Contract& contract,
                              const Backend& backend) {
  Write(file, FormatWitness(witness, file.parent_path()));
  SavedFailure saved = Diagnosed(witness.failure, file, contract, backend);
  witness.failure = saved.failure;
  Write(file, FormatWitness(witness, file.parent_path()));
  return saved;
}

SavedFailure Save(const fs::path& folder, const Witness& witness, const Contract& contract,
                  Trial& trial, std::span<const fs::path> spared) {
  const Failure& failure = witness.failure;
  const Backend& backend = trial.target().backend();
  if (fs::is_directory(folder)) {
    for (const fs::path& file : FilesUnder(folder)) {
      if (!LooksLikeWitness(file) || std::ranges::count(spared, AbsolutePath(file)) > 0) continue;
      std::optional<Failure> stored = ShowsSameBug(file, witness, contract, trial);
      if (!stored) continue;
      // On a tie the file stays as it is, so that checking again leaves version control clean.
      if (ElementCount(stored->input) <= ElementCount(failure.input)) {
        return Diagnosed(*std::move(stored), file, contract, backend);
      }
      return WriteAndDiagnose(file, witness, contract, backend);
    }
  }
  const std::string text = FormatWitness(witness, folder);
  const fs::path file = UnusedName(folder, failure.finding.kind, Mix(Hash(text)));
  return WriteAndDiagnose(file, witness, contract, backend);
}

}  // namespace

SavedFailure SaveWitness(const fs::path& corpus, const Contract& contract, const Backend& backend,
                         const Failure& failure, std::span<const fs::path> spared) {
  const fs::path source = contract.where.file;
  const fs::path folder = corpus / (source.stem().string() + "." + contract.launcher.name);
  try {
    Trial trial(contract, backend);
    return Save(folder,
                {AbsolutePath(source), contract.launcher.name, contract.text, backend.capability(),
                 failure, backend.flags(), backend.device()},
                contract, trial, spared);
  } catch (const fs::filesystem_error& error) {
    throw UserError("cannot write it: " + error.code().message(), {folder});
  }
}

std::vector<fs::path> FindWitnesses(const fs::path& path) {
  if (!fs::exists(path)) throw UserError("there is no such file or folder", {path});
  if (!fs::is_directory(path)) return {path};
  std::vector<fs::path> files = FilesUnder(path);
  std::erase_if(files, [](const fs::path& file) { return !LooksLikeWitness(file); });
  if (files.empty()) throw UserError("there is no witness in this folder", {path});
  return files;
}

}  // namespace kwitness
