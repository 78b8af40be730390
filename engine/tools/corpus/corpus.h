// `kwitness corpus`: lists, verifies and exports a corpus.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/check/bugs/replay.h"
#include "engine/check/bugs/result.h"
#include "engine/check/driver/check.h"
#include "engine/report/printable.h"
#include "engine/tools/corpus/standard_test.h"
#include "engine/witness/witness.h"

namespace kwitness::inline corpus {

// A labelled kernel, or a witness of a kernel that has no label. Texts that it lacks are empty.
struct CorpusEntry {
  struct Stored {
    std::filesystem::path file;
    Witness witness;
  };

  std::string name;
  std::filesystem::path file;   // The one that holds its contracts.
  std::optional<bool> correct;  // Its label.
  std::string family;
  std::string bug_class;
  std::filesystem::path twin;
  std::string summary;
  std::string report;       // A link to a public report of the same mistake.
  std::string looks_wrong;  // Why a correct kernel may be taken for a broken one.
  std::vector<Stored> witnesses;

  bool ShouldFail() const { return correct ? !*correct : !witnesses.empty(); }
};

struct Corpus {
  std::vector<CorpusEntry> entries;
  std::vector<Result> damaged;  // An error for each witness that does not open.
};

// Labelled kernels come first, in their order. Throws UserError.
Corpus ReadCorpus(const std::filesystem::path& folder);

// "triton" or "cuda"; empty if the file or its contract is gone.
std::string LanguageOf(const CorpusEntry& entry);

// Holds an entry to its label.
struct Verification {
  // What kwitness says of the kernel: from its witnesses, or from a search if it has none to fail.
  Result observed;
  // kAccept if the label holds, and kReject if it does not.
  Verdict verdict = Verdict::kAccept;
  std::string reason;  // Unless it holds.

  // The failure that a broken kernel showed.
  const SavedFailure* failure() const;
};

class Verifier {
 public:
  // The server must outlive it. `inspect` sees each replay of a witness on its own kernel.
  Verifier(CheckOptions search, ReplayOptions run, ForkServer& server, ReplayInspector inspect = {})
      : search_(std::move(search)),
        run_(std::move(run)),
        server_(server),
        inspect_(std::move(inspect)) {}

  // A broken kernel's witnesses must still fail in the same way, and pass on its twin. One that has
  // none must be rejected by a search. A correct kernel must be accepted by one.
  Verification Verify(const CorpusEntry& entry) const;

 private:
  Result Search(const CorpusEntry& entry) const;
  Result Rerun(const CorpusEntry& entry, const CorpusEntry::Stored& stored,
               const std::filesystem::path& source) const;
  Verification VerifyCorrect(const CorpusEntry& entry) const;
  Verification VerifyBroken(const CorpusEntry& entry) const;
  Verification VerifyWitness(const CorpusEntry& entry, const CorpusEntry::Stored& stored) const;

  CheckOptions search_;
  ReplayOptions run_;
  ForkServer& server_;
  ReplayInspector inspect_;
};

// A corpus as a table, with a row for each entry. corpus/README.md lists the columns.
struct ExportRow {
  const CorpusEntry& entry;
  Verification verification;
  std::string source;          // The launcher's file, if it has one.
  std::string witness_inputs;  // JSON.
  std::optional<StandardTest> test;
  std::optional<Proof> proof;
};

// Verifies the entry and runs the standard test. What keeps that from running becomes the
// verification's verdict.
ExportRow MeasureRow(const CorpusEntry& entry, const CheckOptions& search, const ReplayOptions& run,
                     ForkServer& server);

// All is unknown for a kernel that does not load. No witness is saved.
Proof ProofOf(const CorpusEntry& entry, CheckOptions options, ForkServer& server);

std::string JsonLines(std::span<const ExportRow> rows);
std::string Csv(std::span<const ExportRow> rows);

// What `corpus list`, `verify` and `export` print.
std::string ListTable(std::span<const CorpusEntry> entries);

// The report of `check`, with these results, and with the entries beside them.
std::string CorpusJson(std::span<const Result> results, std::span<const CorpusEntry> entries);

// The verdict is the label's, and the findings are what the kernel showed.
Result ResultOf(const CorpusEntry& entry, const Verification& verification);

// One line, and another with the reason if the label does not hold.
std::string VerificationText(const CorpusEntry& entry, const Verification& verification,
                             Palette paint);

}  // namespace kwitness::inline corpus
