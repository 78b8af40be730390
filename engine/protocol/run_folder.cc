#include "engine/protocol/run_folder.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <set>
#include <span>

#include "engine/core/append.h"
#include "engine/core/bytes.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"

namespace kwitness::inline protocol {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSettingsFile = "settings";
constexpr const char* kRecordsExtension = ".records";
constexpr const char* kStopsExtension = ".stops";

void AppendFrame(const fs::path& file, const Bytes& bytes) {
  std::ofstream stream(file, std::ios::binary | std::ios::app);
  const uint64_t size = bytes.size();
  stream.write(reinterpret_cast<const char*>(&size), sizeof size);
  stream.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  if (!stream.flush()) throw UserError("cannot write it", {file});
}

// A frame that is cut short is left out.
template <typename T>
std::vector<T> ReadFrames(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::vector<T> values;
  for (uint64_t size = 0; stream.read(reinterpret_cast<char*>(&size), sizeof size);) {
    Bytes bytes(size);
    if (!stream.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) break;
    values.push_back(FromBytes<T>(bytes));
  }
  return values;
}

// Which of a race's two accesses comes first depends on the input.
std::span<const Mark> AccessesOf(const Finding& finding) {
  const size_t most = finding.kind == Kind::kRace ? 2 : 1;
  return std::span(finding.marks).first(std::min(most, finding.marks.size()));
}

std::set<int> LinesOf(const Finding& finding) {
  std::set<int> lines;
  for (const Mark& mark : AccessesOf(finding)) lines.insert(mark.where.line);
  return lines;
}

std::set<SourceLocation> SitesOf(const Finding& finding) {
  std::set<SourceLocation> sites;
  for (const auto& [where, label] : AccessesOf(finding)) {
    sites.insert({AbsolutePath(where.file), where.line});
  }
  return sites;
}

}  // namespace

bool ListedBug::Covers(const KernelName& other, const Finding& found) const {
  const bool is_its_kernel = other.entry == kernel.entry &&
                             (kernel.file.empty() || AbsolutePath(other.file) == kernel.file);
  return is_its_kernel ? AreOneBug(finding, found) : AreOneSharedBug(finding, found);
}

std::optional<ParentTest> TestOfParent() {
  const char* variable = std::getenv(kTestVariable);
  const std::string text = variable == nullptr ? "" : variable;
  const size_t space = text.find(' ');
  if (space == std::string::npos || text.substr(0, space) == std::to_string(getpid())) return {};
  return ParentTest{text.substr(0, space), text.substr(space + 1)};
}

bool AreOneBug(const Finding& a, const Finding& b) {
  if (a.kind != b.kind || IsWarning(a) != IsWarning(b)) return false;
  if (a.kind == Kind::kLaunchError) return true;  // Any line may make such a launch.
  return a.index && b.index ? a.tensor == b.tensor : LinesOf(a) == LinesOf(b);
}

bool AreOneSharedBug(const Finding& a, const Finding& b) {
  // These are the fault of whoever makes the buffers or the launch.
  if (a.kind == Kind::kUninitialized || a.kind == Kind::kUnwrittenOutput ||
      a.kind == Kind::kLaunchError || a.kind != b.kind || IsWarning(a) != IsWarning(b)) {
    return false;
  }
  return !a.marks.empty() && a.marks[0].where.line > 0 && SitesOf(a) == SitesOf(b);
}

void WriteRunSettings(const fs::path& folder, const RunSettings& settings) {
  AppendFrame(folder / kSettingsFile, ToBytes(settings));
}

RunSettings ReadRunSettings(const fs::path& folder) {
  const auto settings = ReadFrames<RunSettings>(folder / kSettingsFile);
  if (settings.empty()) {
    throw UserError("the `kwitness run` that watched this program has ended", {folder});
  }
  return settings[0];
}

void AppendRunRecord(const fs::path& folder, const RunRecord& record) {
  AppendFrame(folder / (std::to_string(getpid()) + kRecordsExtension), ToBytes(record));
}

std::vector<RunRecord> ReadRunRecords(const fs::path& folder) {
  std::vector<RunRecord> records;
  for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    if (file.extension() == kRecordsExtension) Append(records, ReadFrames<RunRecord>(file));
  }
  return records;
}

void AppendChildStop(const fs::path& folder, const ParentTest& test, const ChildStop& stop) {
  AppendFrame(folder / (test.process + kStopsExtension), ToBytes(stop));
}

std::vector<ChildStop> TakeChildStops(const fs::path& folder) {
  const fs::path file = folder / (std::to_string(getpid()) + kStopsExtension);
  std::vector<ChildStop> stops = ReadFrames<ChildStop>(file);
  std::error_code ignored;
  if (!stops.empty()) fs::remove(file, ignored);
  return stops;
}

}  // namespace kwitness::inline protocol
