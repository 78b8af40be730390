#include <cmath>

#include "engine/contract/syntax/parse.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/report/json_text.h"
#include "engine/report/reports.h"
#include "engine/tools/corpus/corpus.h"
#include "engine/tools/prove/prove.h"

namespace kwitness::inline corpus {
namespace {

constexpr size_t kMostSourceBytes = 16 << 20;

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

// Nested values are JSON text, because a column of a dataset has one type and their keys vary.
Json RowJson(const ExportRow& row) {
  const CorpusEntry& entry = row.entry;
  const StandardTest test = row.test.value_or(StandardTest());
  const SavedFailure* saved = row.verification.failure();
  const Failure* failure = saved == nullptr ? nullptr : &saved->failure;
  const std::string language = LanguageOf(entry);
  const bool finite = std::isfinite(test.max_abs_error.value_or(NAN));
  std::optional<bool> correct = entry.correct;
  std::string bug_class = entry.bug_class;
  if (!correct && failure != nullptr) correct = false;
  if (bug_class.empty() && failure != nullptr) bug_class = NameOf(failure->finding.cause);
  Json columns = {
      {"name", entry.name},
      {"family", TextOrNull(entry.family)},
      {"bug_class", TextOrNull(bug_class)},
      {"language", TextOrNull(language)},
      {"source", TextOrNull(row.source)},
      {"triton_source", language == "triton" ? TextOrNull(row.source) : Json()},
      {"correct", OrNull(correct)},
      {"numerically_observable", OrNull(test.numerically_observable)},
      {"why_standard_misses", TextOrNull(test.why_missed)},
      {"witness_inputs", TextOrNull(row.witness_inputs)},
      {"witness_dims", failure == nullptr ? Json() : Json(Dump(failure->input.dims))},
      {"witness_kind", failure == nullptr ? Json() : Json(NameOf(failure->finding.kind))},
      {"witness_max_abs_error", finite ? OrNull(test.max_abs_error) : Json()},
      {"standard_test_detects", OrNull(test.detects)},
      {"standard_test_dims", test.dims.empty() ? Json() : Json(Dump(test.dims))},
      {"litmus_verdict", NameOf(row.verification.observed.verdict)},
      {"twin", TextOrNull(entry.twin.stem().string())},
      {"summary", TextOrNull(entry.summary)},
      {"report", TextOrNull(entry.report)},
      {"looks_wrong", TextOrNull(entry.looks_wrong)},
  };
  if (const std::optional<Proof>& proof = row.proof) {
    columns["proof_bounds"] = NameOf(proof->bounds);
    columns["proof_races"] = NameOf(proof->races);
    columns["proof_overflow"] = NameOf(proof->overflow);
    columns["proof_assumes"] = Dump(proof->assumes);
  }
  return columns;
}

// A spreadsheet would run it as a formula, or turn it into a number or a date.
bool NeedsApostrophe(std::string_view text) {
  const size_t first = text.find_first_not_of(" \n");
  if (first == std::string_view::npos) return false;
  return std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos ||
         text.find_first_not_of("0123456789.,:/%eE+- ") == std::string_view::npos;
}

std::string CsvCell(const Json& value) {
  if (value.is_null()) return "";
  if (!value.is_string()) return Dump(value);
  // The round trip mends text that is not UTF-8.
  const std::string text = Json::parse(Dump(value));
  std::string cell = NeedsApostrophe(text) ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::string InputsOf(const std::filesystem::path& witness) {
  const Json text = Json::parse(FormatWitness(ReadWitness(witness), "."));
  Json inputs = text.at("arguments");
  for (const Json& gradient : text.value("upstream", Json::array())) inputs.push_back(gradient);
  return Dump(inputs);
}

void MeasureLoaded(const Contract& contract, const Backend& backend, const Failure* failure,
                   ExportRow& row) {
  if (!contract.launcher.file.empty()) {
    row.source = ReadTextFile(contract.launcher.file, kMostSourceBytes);
  }
  row.test = RunStandardTest(contract, backend, failure);
}

// For a kernel that no replay has loaded.
void LoadAndMeasure(const CheckOptions& options, ForkServer& server, ExportRow& row) {
  const Contract contract = ReadContracts(row.entry.file).at(0);
  const std::unique_ptr<Backend> backend =
      MakeBackend(contract, options.device, options.capability, options.nvcc, server);
  MeasureLoaded(contract, *backend, nullptr, row);
}

}  // namespace

ExportRow MeasureRow(const CorpusEntry& entry, const CheckOptions& search, const ReplayOptions& run,
                     ForkServer& server) {
  ExportRow row = {entry};
  const auto inspect = [&](const Contract& contract, const Backend& backend, const Failure& saved,
                           const Result& today) {
    MeasureLoaded(contract, backend, today.findings.empty() ? nullptr : &saved, row);
  };
  row.verification = Verifier(search, run, server, inspect).Verify(entry);
  const std::optional<Result> error = ErrorOf("", [&] {
    if (!row.test && row.verification.verdict != Verdict::kError)
      LoadAndMeasure(search, server, row);
    const SavedFailure* saved = row.verification.failure();
    if (saved != nullptr && !saved->witness.empty()) row.witness_inputs = InputsOf(saved->witness);
  });
  if (error && row.verification.verdict == Verdict::kAccept) {
    row.verification.verdict = error->verdict;
    row.verification.reason = "the standard test does not run: " + LocatedReason(*error);
  }
  return row;
}

Proof ProofOf(const CorpusEntry& entry, CheckOptions options, ForkServer& server) {
  options.seconds.reset();
  options.corpus.clear();
  Result result;
  CatchInto(result,
            [&] { result = prove::Prove(ReadContracts(entry.file).at(0), {options}, server); });
  return result.proof.value_or(Proof{});
}

std::string JsonLines(std::span<const ExportRow> rows) {
  std::string text;
  for (const ExportRow& row : rows) text += Dump(RowJson(row)) + "\n";
  return text;
}

std::string Csv(std::span<const ExportRow> rows) {
  std::string header;
  std::string body;
  for (const ExportRow& row : rows) {
    header.clear();
    const Json columns = RowJson(row);
    for (const auto& [name, value] : columns.items()) {
      const char* comma = header.empty() ? "" : ",";
      header += comma + name;
      body += comma + CsvCell(value);
    }
    body += "\r\n";
  }
  return header + "\r\n" + body;
}

}  // namespace kwitness::inline corpus
