#include "engine/protocol/run_folder.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "engine/core/bytes.h"
#include "engine/core/errors.h"

namespace kwitness::inline protocol {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSettingsFile = "settings";
constexpr const char* kRecordsExtension = ".records";

void AppendFrame(const fs::path& file, const Bytes& bytes) {
  std::ofstream stream(file, std::ios::binary | std::ios::app);
  const uint64_t size = bytes.size();
  stream.write(reinterpret_cast<const char*>(&size), sizeof size);
  stream.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  if (!stream.flush()) throw UserError("cannot write it", {file});
}

std::optional<Bytes> NextFrame(std::ifstream& stream) {
  uint64_t size = 0;
  if (!stream.read(reinterpret_cast<char*>(&size), sizeof size)) return std::nullopt;
  Bytes bytes(size);
  if (!stream.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) return std::nullopt;
  return bytes;
}

// Which of a race's two accesses comes first depends on the input.
std::set<int> LinesOf(const Finding& finding) {
  const size_t count = std::min<size_t>(finding.kind == Kind::kRace ? 2 : 1, finding.marks.size());
  std::set<int> lines;
  for (size_t i = 0; i < count; ++i) lines.insert(finding.marks[i].where.line);
  return lines;
}

}  // namespace

bool AreOneBug(const Finding& a, const Finding& b) {
  if (a.kind != b.kind || IsWarning(a) != IsWarning(b)) return false;
  if (a.kind == Kind::kLaunchError) return true;  // Any line may make such a launch.
  return a.index && b.index ? a.tensor == b.tensor : LinesOf(a) == LinesOf(b);
}

void WriteRunSettings(const fs::path& folder, const RunSettings& settings) {
  AppendFrame(folder / kSettingsFile, ToBytes(settings));
}

RunSettings ReadRunSettings(const fs::path& folder) {
  std::ifstream stream(folder / kSettingsFile, std::ios::binary);
  const std::optional<Bytes> bytes = NextFrame(stream);
  if (!bytes) throw UserError("the `kwitness run` that watched this program has ended", {folder});
  return FromBytes<RunSettings>(*bytes);
}

void AppendRunRecord(const fs::path& folder, const RunRecord& record) {
  AppendFrame(folder / (std::to_string(getpid()) + kRecordsExtension), ToBytes(record));
}

std::vector<RunRecord> ReadRunRecords(const fs::path& folder) {
  std::vector<RunRecord> records;
  for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    if (file.extension() != kRecordsExtension) continue;
    std::ifstream stream(file, std::ios::binary);
    while (const std::optional<Bytes> bytes = NextFrame(stream)) {
      records.push_back(FromBytes<RunRecord>(*bytes));
    }
  }
  return records;
}

}  // namespace kwitness::inline protocol
