// What a corpus holds. It is a folder of witnesses, or of kernels with a labels.json and witnesses.
#include <algorithm>

#include "engine/check/bugs/folder_walk.h"
#include "engine/check/bugs/witness_files.h"
#include "engine/contract/syntax/parse.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/tools/corpus/corpus.h"
#include "engine/witness/json_node.h"

namespace kwitness::inline corpus {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLabelsFile = "labels.json";
constexpr size_t kMostLabelBytes = 16 << 20;

std::string OptionalText(const JsonNode& label, const std::string& key) {
  const std::optional<JsonNode> node = label.Find(key);
  return node && !node->IsNull() ? node->AsString() : "";
}

CorpusEntry* EntryOf(std::vector<CorpusEntry>& entries, const fs::path& absolute) {
  const auto found = std::ranges::find(entries, absolute, &CorpusEntry::file);
  return found == entries.end() ? nullptr : &*found;
}

CorpusEntry ReadLabel(const JsonNode& label, const fs::path& folder) {
  const fs::path file = label["file"].AsString();
  const std::string twin = OptionalText(label, "twin");
  CorpusEntry entry = {.name = file.stem(),
                       .file = ContractPath(folder / file),
                       .correct = label["correct"].AsBool(),
                       .family = OptionalText(label, "family"),
                       .bug_class = OptionalText(label, "bug_class"),
                       .twin = twin.empty() ? fs::path() : ContractPath(folder / twin),
                       .summary = OptionalText(label, "summary"),
                       .report = OptionalText(label, "report"),
                       .looks_wrong = OptionalText(label, "looks_wrong")};
  if (entry.bug_class.empty() && !entry.ShouldFail()) entry.bug_class = "none";
  return entry;
}

std::vector<CorpusEntry> ReadLabels(const fs::path& folder) {
  const fs::path file = folder / kLabelsFile;
  const JsonNode labels = JsonNode::Parse(ReadTextFile(file, kMostLabelBytes), file)["kernels"];
  std::vector<CorpusEntry> entries;
  for (size_t i = 0; i < labels.Length(); ++i) {
    CorpusEntry entry = ReadLabel(labels[i], folder);
    if (EntryOf(entries, entry.file) != nullptr) labels[i]["file"].Refuse("is labelled twice");
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::string NameUnder(const fs::path& folder, fs::path file) {
  return file.replace_extension().lexically_relative(folder);
}

std::vector<fs::path> WitnessesIfAny(const fs::path& folder) {
  try {
    return FindWitnesses(folder);
  } catch (const UserError&) {
    return {};
  }
}

void AddWitnesses(const fs::path& folder, Corpus& corpus) {
  std::vector<CorpusEntry> unlabelled;
  for (const fs::path& file : WitnessesIfAny(folder)) {
    const std::optional<Result> error = ErrorOf(DisplayPath(file), [&] {
      Witness witness = ReadWitness(file);
      const fs::path source = ContractPath(witness.contract_file);
      CorpusEntry* entry = EntryOf(corpus.entries, source);
      if (entry == nullptr) {
        entry = &unlabelled.emplace_back(CorpusEntry{NameUnder(folder, file), source});
        entry->bug_class = NameOf(witness.failure.finding.cause);
      }
      entry->witnesses.push_back({file, std::move(witness)});
    });
    if (error) corpus.damaged.push_back(*error);
  }
  std::ranges::move(unlabelled, std::back_inserter(corpus.entries));
}

bool HoldsContract(const fs::path& file) {
  if (!MayHoldContracts(file)) return false;
  try {
    return MayContain(file, "kwitness") && !ReadContracts(file).empty();
  } catch (const UserError&) {
    return true;  // A broken one, which its check will report.
  }
}

}  // namespace

Corpus ReadCorpus(const fs::path& folder) {
  if (!fs::is_directory(folder)) throw UserError("there is no such folder", {folder});
  const bool labelled = fs::exists(fs::symlink_status(folder / kLabelsFile));
  Corpus corpus;
  if (labelled) corpus.entries = ReadLabels(folder);
  AddWitnesses(folder, corpus);
  for (const fs::path& file : FilesUnder(folder)) {
    if (labelled && EntryOf(corpus.entries, ContractPath(file)) == nullptr && HoldsContract(file)) {
      corpus.entries.push_back({file.stem(), ContractPath(file)});
    }
  }
  if (corpus.entries.empty() && corpus.damaged.empty()) {
    throw UserError("there is no witness in this folder, and no kernel in a labels.json", {folder});
  }
  return corpus;
}

std::string LanguageOf(const CorpusEntry& entry) {
  try {
    for (const Contract& contract : ReadContracts(entry.file)) {
      if (entry.witnesses.empty() || entry.witnesses[0].witness.entry == contract.launcher.name) {
        return contract.host == HostLanguage::kCuda ? "cuda" : "triton";
      }
    }
  } catch (const UserError&) {
    return "";  // Verifying it says why.
  }
  return "";
}

}  // namespace kwitness::inline corpus
