#include "engine/check/driver/known.h"

#include <algorithm>

#include "engine/contract/syntax/grammar.h"
#include "engine/contract/syntax/source_lines.h"
#include "engine/contract/syntax/spelling.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"

namespace kwitness::inline driver {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostListBytes = 1 << 20;

// What a condition can name. Types are numbered, so that `T == f16` is arithmetic too.
Dims NamesIn(const Input& input) {
  Dims names = input.dims;
  for (DType type : kAllDTypes) names.emplace(NameOf(type), static_cast<int>(type));
  for (const auto& [name, type] : input.types) names[name] = static_cast<int>(type);
  return names;
}

std::optional<std::string> MissingName(const Expression& condition, const Dims& names) {
  std::optional<std::string> missing;
  ForEachNode(condition, [&](const Expression& node) {
    if (node.form == Expression::Form::kName && !names.contains(node.text)) missing = node.text;
  });
  return missing;
}

bool Covers(const Listing& listing, const Input& input) {
  if (!listing.condition) return true;
  const Dims names = NamesIn(input);
  if (MissingName(*listing.condition, names)) return false;
  const std::optional<Number> value = Evaluate(*listing.condition, names);
  return value && AsDouble(*value) != 0;
}

void ReadCondition(const Line& line, Listing& listing) {
  TokenStream tokens({&line, 1});
  tokens.Expect("when");
  listing.condition = ParseExpression(tokens);
  tokens.ExpectEnd();
  const Input& input = listing.witness.failure.input;
  const Dims names = NamesIn(input);
  if (const std::optional<std::string> missing = MissingName(*listing.condition, names)) {
    std::vector<std::string> known;
    for (const auto& [name, value] : names) known.push_back(name);
    throw UserError(UnknownWord("name", *missing, known), line.where);
  }
  if (!Covers(listing, input)) {
    throw UserError("this does not hold for the witness's own input", line.where);
  }
}

Listing ReadListing(const Line& line) {
  const std::string_view text = line.text;
  constexpr std::string_view kEnding = ".json";
  const size_t ending = text.find(kEnding);
  if (ending == std::string_view::npos) {
    throw UserError("expected a witness, such as witnesses/softmax.run/mismatch-1f3a.json",
                    line.where);
  }
  const size_t end = ending + kEnding.size();
  const fs::path file = fs::path(line.where.file).parent_path() / text.substr(0, end);
  if (!fs::exists(file)) throw UserError("there is no witness " + DisplayPath(file), line.where);

  Listing listing = {AbsolutePath(file), ReadWitness(file)};
  const std::string_view rest = Trim(text.substr(end, text.find('#', end) - end));
  if (!rest.empty())
    ReadCondition({std::string(rest), line.At(rest.data() - text.data())}, listing);
  return listing;
}

void ApplyListing(const Listing& listing, Result& replayed) {
  const auto is_listed = [&](const SavedFailure& today) {
    return FailsAsSaved(listing.witness.failure.finding, today.failure.finding);
  };
  std::vector<SavedFailure>& findings = replayed.findings;
  if (const auto found = std::ranges::find_if(findings, is_listed); found != findings.end()) {
    replayed.known.push_back(std::move(*found));
    findings.erase(found);
    if (findings.empty()) replayed.verdict = Verdict::kKnown;
  } else if (replayed.verdict == Verdict::kReject) {
    replayed.reason =
        DisplayPath(listing.file) + " is listed, but no longer fails in the way that it records";
  } else if (replayed.verdict == Verdict::kAccept &&
             std::ranges::none_of(replayed.warnings, is_listed)) {
    replayed.fixed.push_back(listing.file);
  }
}

bool IsOf(const Listing& listing, const Contract& contract) {
  return listing.witness.entry == contract.launcher.name &&
         AbsolutePath(listing.witness.contract_file) == AbsolutePath(contract.where.file);
}

}  // namespace

std::vector<Listing> ReadListings(const fs::path& file) {
  const std::string text = NormalizeText(ReadTextFile(file, kMostListBytes));
  std::vector<Listing> listings;
  int number = 0;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    ++number;
    const std::string_view line = Trim(std::string_view(text).substr(start, end - start));
    if (line.empty() || line.starts_with('#')) continue;
    const int column = static_cast<int>(line.data() - &text[start]) + 1;
    listings.push_back(ReadListing({std::string(line), {file, number, column}}));
  }
  return listings;
}

void ApplyListings(const std::vector<Listing>& listings, Result& replayed) {
  if (listings.empty() || replayed.verdict == Verdict::kError) return;
  const auto listing = std::ranges::find(listings, AbsolutePath(replayed.replayed), &Listing::file);
  if (listing != listings.end()) ApplyListing(*listing, replayed);
}

bool IsListed(const std::vector<Listing>& listings, const std::vector<PresentBug>& present,
              const Input& input, const Finding& finding) {
  return std::ranges::any_of(present, [&](const PresentBug& bug) {
    return SameFinding(bug.finding, finding) && Covers(listings.at(bug.listing), input);
  });
}

ListedBugs ListedBugs::Replay(const Contract& contract, const std::vector<Listing>& listings,
                              const Replayer& replay) {
  ListedBugs listed;
  for (size_t position = 0; position < listings.size(); ++position) {
    const Listing& listing = listings[position];
    if (!IsOf(listing, contract)) continue;
    listed.files.push_back(listing.file);
    Result& replayed = listed.replays.emplace_back(replay(listing.file));
    ApplyListing(listing, replayed);
    for (const SavedFailure& bug : replayed.known) {
      listed.present.push_back({position, bug.failure.finding});
    }
  }
  return listed;
}

void ListedBugs::Amend(Result& result) const {
  for (const Result& replayed : replays) {
    std::ranges::copy(replayed.known, std::back_inserter(result.known));
    std::ranges::copy(replayed.fixed, std::back_inserter(result.fixed));
    if (replayed.verdict == Verdict::kReject && result.findings.empty()) {
      result.verdict = Verdict::kReject;
      result.reason = replayed.reason;
      result.findings = replayed.findings;
    }
  }
  if (result.verdict == Verdict::kAccept && !result.known.empty()) result.verdict = Verdict::kKnown;
}

Result CheckForNewBugs(const Contract& contract, const std::vector<Listing>& listings,
                       CheckOptions options, const Replayer& replay,
                       const std::function<Result(const CheckOptions&)>& check) {
  const ListedBugs listed = ListedBugs::Replay(contract, listings, replay);
  options.spared = listed.files;
  options.is_known = [&](const Input& input, const Finding& finding) {
    return IsListed(listings, listed.present, input, finding);
  };
  Result result = check(options);
  listed.Amend(result);
  return result;
}

}  // namespace kwitness::inline driver
