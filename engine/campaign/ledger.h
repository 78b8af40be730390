// The bugs that a campaign knows in one target, each with its one witness.
//
// It runs nothing. A stored witness counts as a bug only once a turn has replayed it, and nothing
// is saved while one awaits that, so campaigns that share a folder do not each save the same bug.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/campaign/turn.h"

namespace kwitness {

// Takes a line for people: a label such as "found", and its text.
using Log = std::function<void(std::string_view, const std::string&)>;

// "witnesses/a.run: cannot write it: ..."
std::string Located(const UserError& error);

class Ledger {
 public:
  struct Entry : Discovery {
    bool saved = false;  // Whether the file has this input.
  };

  // The contract and the options must outlive it. It leaves the files in `spared` alone.
  Ledger(const Contract& contract, const CheckOptions& options,
         std::vector<std::filesystem::path> spared, Log log);

  // Looks for witnesses that are new or changed since it last did. Returns whether any await
  // replay.
  bool Scan();
  std::vector<StoredWitness> TakeStored();
  void NoteStored(std::vector<Discovery> discoveries);

  void NoteFound(Discovery discovery);

  // Writes what is unsaved. Only the `last` call goes ahead while witnesses await replay.
  void Save(bool last);

  bool AwaitsReplayToSave() const;
  bool IsReplaying() const { return replaying_; }
  const std::vector<Entry>& entries() const { return entries_; }
  const std::string& trouble() const { return trouble_; }  // Why a witness is not in the corpus.

 private:
  using Stamp = std::pair<std::filesystem::file_time_type, uintmax_t>;

  bool HasUnsaved() const;
  Entry* EntryFor(const Bug& bug);
  bool NoteStamp(const std::filesystem::path& file);
  void Write(Entry& entry);
  void Announce(std::string_view label, const Entry& entry) const;

  const Contract& contract_;
  const CheckOptions& options_;
  std::filesystem::path folder_;
  std::vector<std::filesystem::path> spared_;
  Log log_;

  std::vector<Entry> entries_;
  std::map<std::filesystem::path, Stamp> seen_;
  std::vector<StoredWitness> to_replay_;
  bool replaying_ = false;
  std::string trouble_;
};

}  // namespace kwitness
