#include "engine/check/campaign/search_state.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/check/driver/job.h"
#include "engine/core/errors.h"
#include "engine/core/hash.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"

namespace kwitness::inline campaign {
namespace {

namespace fs = std::filesystem;

// Raise it when a field of SearchState or of Case changes, or what a counter stands for.
constexpr int kLayoutVersion = 3;
constexpr size_t kMostBytes = size_t{256} << 20;

std::string HeaderFor(std::string_view body) {
  return fmt::format("kwitness search state {} {:016x}\n", kLayoutVersion, Hash(body));
}

std::string FromCorpus(const fs::path& file, const fs::path& corpus) {
  return file.lexically_relative(AbsolutePath(corpus));
}

// Smallest first, and each once.
void Tidy(std::vector<Case>& cases) {
  std::map<std::pair<double, std::string>, Case> sorted;
  for (Case& source : cases) {
    double size = 1;
    for (const int64_t dim : source.dims) size *= static_cast<double>(dim);
    sorted.emplace(std::pair(size, Encode(source)), source);
  }
  cases.clear();
  for (auto& [key, source] : sorted) cases.push_back(std::move(source));
}

}  // namespace

void SearchState::Merge(const SearchState& other) {
  for (const auto& [file, hash] : other.sources) {
    uint64_t& ours = sources.try_emplace(file, hash).first->second;
    if (ours != hash) ours = kConflictingHash;
  }
  kept = MergeKept(std::move(kept), other.kept);
  unchecked.insert(unchecked.end(), other.unchecked.begin(), other.unchecked.end());
  Tidy(unchecked);
  for (const auto& [run, cases] : other.cases_by_run) {
    cases_by_run[run] = std::max(cases_by_run[run], cases);
  }
}

void SearchState::Uncheck() {
  for (KeptCase& one : std::exchange(kept, {})) unchecked.push_back(std::move(one.source));
  Tidy(unchecked);
}

int64_t SearchState::Cases() const {
  int64_t all = 0;
  for (const auto& [run, cases] : cases_by_run) all += cases;
  return all;
}

fs::path StateFolder(const fs::path& corpus) { return corpus / ".search"; }

fs::path StateFile(const fs::path& corpus, const SearchState& state) {
  const uint64_t hash = Mix(Hash(FromCorpus(state.contract_file, corpus)), Hash(state.setting));
  const fs::path label = fs::path(state.contract_file).stem().string() + "." + state.entry;
  return StateFolder(corpus) / fmt::format("{}-{:016x}.state", label.filename().string(), hash);
}

SearchState ReadState(const fs::path& file, const fs::path& corpus) {
  const std::string text = ReadTextFile(file, kMostBytes);
  const size_t start = text.find('\n') + 1;
  const std::string_view body = std::string_view(text).substr(start);
  std::optional<SearchState> state;
  if (text.substr(0, start) == HeaderFor(body)) state = Decode<SearchState>(body);
  if (!state) throw UserError("it is damaged, or from another release", {file});
  state->contract_file = (AbsolutePath(corpus) / state->contract_file).lexically_normal();
  return *std::move(state);
}

void WriteState(const fs::path& corpus, SearchState state) {
  const fs::path file = StateFile(corpus, state);
  state.contract_file = FromCorpus(state.contract_file, corpus);
  const std::string body = Encode(state);
  WriteTextFile(file, HeaderFor(body) + body);
  // Witnesses belong in version control, and this does not.
  const fs::path ignore = StateFolder(corpus) / ".gitignore";
  if (!fs::exists(ignore)) WriteTextFile(ignore, "*\n");
}

}  // namespace kwitness::inline campaign
