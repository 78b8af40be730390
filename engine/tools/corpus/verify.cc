#include <fmt/core.h>

#include "engine/contract/syntax/parse.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/report/paragraphs.h"
#include "engine/report/reports.h"
#include "engine/tools/corpus/corpus.h"

namespace kwitness::inline corpus {
namespace {

namespace fs = std::filesystem;

bool Decided(const Result& result) {
  return result.verdict == Verdict::kAccept || result.verdict == Verdict::kReject;
}

Verification Undecided(const Result& result) {
  return {result, result.verdict, LocatedReason(result)};
}

std::string Claim(const Result& rejection) {
  return rejection.findings.at(0).failure.finding.message;
}

}  // namespace

const SavedFailure* Verification::failure() const {
  return observed.findings.empty() ? nullptr : observed.findings.data();
}

Verification Verifier::Verify(const CorpusEntry& entry) const {
  if (entry.ShouldFail()) return VerifyBroken(entry);
  if (entry.correct) return VerifyCorrect(entry);
  return Undecided({.reason = "it has a contract, but no label"});
}

// The first result that is not an accept, or else the last.
Result Verifier::Search(const CorpusEntry& entry) const {
  Result result;
  CatchInto(result, [&] {
    const std::vector<Contract> contracts = ReadContracts(entry.file);
    if (contracts.empty()) throw UserError("it has no contract", {entry.file});
    for (const Contract& contract : contracts) {
      result = Check(contract, search_, server_, [](const Progress&) {});
      if (result.verdict != Verdict::kAccept) break;
    }
  });
  return result;
}

Result Verifier::Rerun(const CorpusEntry& entry, const CorpusEntry::Stored& stored,
                       const fs::path& source) const {
  ReplayOptions options = run_;
  options.source = source;
  options.diagnose = entry.bug_class.empty();
  options.strict |= IsWarning(stored.witness.failure.finding);
  return Replay(stored.file, options, server_, source == entry.file ? inspect_ : nullptr);
}

Verification Verifier::VerifyCorrect(const CorpusEntry& entry) const {
  // Witnesses from before a fix are the likeliest inputs to fail.
  Result result = {.verdict = Verdict::kAccept};
  for (const CorpusEntry::Stored& stored : entry.witnesses) {
    if (result.verdict == Verdict::kAccept) result = Rerun(entry, stored, entry.file);
  }
  if (result.verdict == Verdict::kAccept) result = Search(entry);
  if (!Decided(result)) return Undecided(result);
  if (result.verdict == Verdict::kAccept) return {result};
  return {result, Verdict::kReject, "it is labelled correct, but " + Claim(result)};
}

Verification Verifier::VerifyBroken(const CorpusEntry& entry) const {
  Verification verification;
  for (const CorpusEntry::Stored& stored : entry.witnesses) {
    verification = VerifyWitness(entry, stored);
    if (verification.verdict != Verdict::kAccept) break;
  }
  if (!entry.witnesses.empty()) return verification;

  const Result result = Search(entry);
  if (!Decided(result)) return Undecided(result);
  if (result.verdict == Verdict::kAccept) {
    return {result, Verdict::kReject,
            fmt::format("it is labelled broken, but has no witness and passes {}",
                        Counted(result.tally.cases, "case"))};
  }
  const fs::path file = result.findings.at(0).witness;
  if (file.empty()) return {result, Verdict::kError, result.reason};
  const auto verify = [&] { verification = VerifyWitness(entry, {file, ReadWitness(file)}); };
  const std::optional<Result> error = ErrorOf("", verify);
  return error ? Undecided(*error) : verification;
}

Verification Verifier::VerifyWitness(const CorpusEntry& entry,
                                     const CorpusEntry::Stored& stored) const {
  const Result result = Rerun(entry, stored, entry.file);
  if (!Decided(result)) return Undecided(result);
  const std::string witness = DisplayPath(stored.file);
  if (result.verdict == Verdict::kAccept) {
    return {result, Verdict::kReject, witness + " no longer fails"};
  }
  // A GPU shows one fault in other ways than checked memory does.
  const Kind kind = stored.witness.failure.finding.kind;
  if (run_.device == DeviceKind::kCpu && result.findings.at(0).failure.finding.kind != kind) {
    return {
        result, Verdict::kReject,
        fmt::format("{} no longer shows {}, but that {}", witness, NameOf(kind), Claim(result))};
  }
  if (entry.twin.empty()) return {result};

  const Result twin = Rerun(entry, stored, entry.twin);
  if (twin.verdict == Verdict::kAccept) return {result};
  return {result, twin.verdict,
          fmt::format("{} does not pass on the twin, {}: {}", witness, DisplayPath(entry.twin),
                      Decided(twin) ? Claim(twin) : LocatedReason(twin))};
}

}  // namespace kwitness::inline corpus
