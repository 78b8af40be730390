#include "engine/runner/gpu_code/kept_sources.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "engine/core/cache_folder.h"
#include "engine/core/errors.h"
#include "engine/core/hash.h"
#include "engine/core/text_file.h"
#include "engine/runner/gpu_code/elf_file.h"

namespace kwitness::inline gpu_code {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kKeptPrefix = "text-";
constexpr const char* kKeptSource = "generated.cu";
constexpr int kMostMatchedLines = 20'000;
constexpr size_t kMostCandidates = 200;
// A shorter line, such as a brace, is in every kernel.
constexpr size_t kShortestTelling = 8;

struct Content {
  std::string_view text;
  int64_t column = 0;
};

// A line without what makes it part of a string in Python or C++: its quotes and its `\n`.
Content ContentOf(std::string_view line) {
  std::string_view text = line;
  const auto drop_end = [&](std::string_view characters) {
    text = text.substr(0, text.find_last_not_of(characters) + 1);
  };
  drop_end(" \t\r\\");
  if (text.ends_with("\";") || text.ends_with("\",")) text.remove_suffix(1);
  drop_end("\"'");
  if (text.ends_with("\\n")) text.remove_suffix(2);
  drop_end(" \t");
  const size_t column = std::min(text.find_first_not_of(" \t\"'"), text.size());
  return {text.substr(column), static_cast<int64_t>(column)};
}

// A source of one line may stand anywhere in a line of the file.
std::map<int64_t, WrittenSource::Line> MatchOneLine(int64_t number, Content content,
                                                    const std::vector<std::string>& file) {
  for (int64_t at = 0; at < std::ssize(file); ++at) {
    const size_t column = file[at].find(content.text);
    if (column == std::string::npos) continue;
    return {{number + 1, {at + 1, static_cast<int64_t>(column) - content.column}}};
  }
  return {};
}

std::vector<fs::path> CandidatesNear(const std::vector<fs::path>& near) {
  static const std::set<fs::path> kSources = {".cu", ".cuh", ".cpp", ".cc", ".c", ".h", ".hpp"};
  std::vector<fs::path> files = near;
  std::set<fs::path> folders;
  for (const fs::path& file : near) folders.insert(file.parent_path());
  std::set<fs::path> beside;
  for (const fs::path& folder : folders) {
    std::error_code error;
    for (fs::directory_iterator next(folder, error), end; !error && next != end;
         next.increment(error)) {
      if (kSources.contains(next->path().extension())) beside.insert(*next);
    }
  }
  files.insert(files.end(), beside.begin(), beside.end());
  // A program holds its strings too.
  std::erase_if(files,
                [](const fs::path& file) { return ElfFile::Begins(MappedFile(file).bytes()); });
  files.resize(std::min(files.size(), kMostCandidates));
  return files;
}

}  // namespace

fs::path KeepText(const std::string& text, const std::string& folder, const std::string& name) {
  fs::path file = fs::path(fmt::format("{}{:016x}", kKeptPrefix, Hash(text))) / folder / name;
  try {
    file = CacheFolder("cuda") / file;
    std::error_code absent;
    if (!fs::exists(file, absent)) WriteTextFile(file, text);
  } catch (const UserError&) {
    // A report then has the line's number, but not its text.
  }
  return file;
}

bool IsKept(const fs::path& file) {
  return file.parent_path().parent_path().filename().native().starts_with(kKeptPrefix);
}

std::string Quoted(const fs::path& file) {
  std::string text = "\"";
  for (const unsigned char c : file.native()) {
    const bool is_plain = c >= ' ' && c != '"' && c != '\\';
    text += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:03o}", c);
  }
  return text + "\"";
}

std::string KeepSource(const std::string& source) {
  const std::string text(WithoutByteOrderMark(source));
  return fmt::format("#line 1 {}\n{}", Quoted(KeepText(text, "source", kKeptSource)), text);
}

// Each line votes for the distances at which the file has it. It then takes the most popular of its
// own, so that a source may be put together from several strings, and have near twins.
std::map<int64_t, WrittenSource::Line> MatchLines(const std::vector<std::string>& source,
                                                  const std::vector<std::string>& file) {
  std::unordered_map<std::string_view, std::vector<int64_t>> places;
  for (int64_t at = 0; at < std::ssize(file); ++at) places[ContentOf(file[at]).text].push_back(at);
  std::vector<int64_t> telling;
  std::map<int64_t, int> votes;
  for (int64_t at = 0; at < std::ssize(source); ++at) {
    const std::string_view text = ContentOf(source[at]).text;
    if (text.size() < kShortestTelling) continue;
    telling.push_back(at);
    for (const int64_t place : places[text]) ++votes[place - at];
  }
  if (telling.size() == 1) return MatchOneLine(telling[0], ContentOf(source[telling[0]]), file);

  std::map<int64_t, WrittenSource::Line> lines;
  for (const int64_t at : telling) {
    const Content content = ContentOf(source[at]);
    const std::vector<int64_t>& own = places[content.text];
    if (own.empty()) continue;
    const int64_t place = std::ranges::max(own, {}, [&](int64_t one) { return votes[one - at]; });
    lines[at + 1] = {place + 1, ContentOf(file[place]).column - content.column};
  }
  if (2 * lines.size() < telling.size()) return {};

  // A line that is short, or has something filled in, lies where its neighbours say.
  const std::map<int64_t, WrittenSource::Line> found = lines;
  for (int64_t number = 1; number <= std::ssize(source) && !found.empty(); ++number) {
    const auto after = found.lower_bound(number);
    const auto& [near, place] = after == found.end() ? *found.rbegin() : *after;
    const auto& [before, earlier] = after == found.begin() ? *after : *std::prev(after);
    const int64_t guess = place.number - near + number;
    const bool agree = guess == earlier.number - before + number;
    const bool is_enclosed = before < number && number < near;
    if (!agree || guess < 1 || guess > std::ssize(file)) continue;
    if (is_enclosed || std::abs(near - number) == 1) lines.insert({number, {guess, place.indent}});
  }
  return lines;
}

std::optional<WrittenSource> FindAsWritten(const fs::path& kept,
                                           const std::vector<fs::path>& near) {
  if (!IsKept(kept) || kept.filename() != kKeptSource) return std::nullopt;
  const std::vector<std::string> source = ReadFirstLines(kept, kMostMatchedLines);
  std::optional<WrittenSource> best;
  size_t most_equal = 0;
  for (const fs::path& file : CandidatesNear(near)) {
    const std::vector<std::string> text = ReadFirstLines(file, kMostMatchedLines);
    WrittenSource written = {file, MatchLines(source, text)};
    const size_t equal = std::ranges::count_if(written.lines, [&](const auto& line) {
      return text[line.second.number - 1].find(ContentOf(source[line.first - 1]).text) !=
             std::string::npos;
    });
    if (equal <= most_equal) continue;
    most_equal = equal;
    best = std::move(written);
  }
  return best;
}

}  // namespace kwitness::inline gpu_code
