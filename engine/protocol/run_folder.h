// The folder through which `kwitness run` talks to the program that it watches.
//
// The engine leaves its settings there. Each process of the program that launches kernels appends
// records to a file of its own, so nothing is lost when one crashes, and none needs a lock.
#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/bytes.h"
#include "engine/core/feedback.h"
#include "engine/core/finding.h"
#include "engine/core/input.h"
#include "engine/core/trace_request.h"
#include "engine/protocol/messages.h"

namespace kwitness::inline protocol {

// The environment variable that names the folder.
inline constexpr const char* kRunVariable = "KWITNESS_RUN";
// While a test runs, python/kwitness/run/watch.py keeps its process's id, a space and its name
// here.
inline constexpr const char* kTestVariable = "KWITNESS_TEST";

// As a witness's file and entry. Both are empty for what the program does outside any kernel.
struct KernelName {
  std::string file;
  std::string entry;

  auto operator<=>(const KernelName&) const = default;
  static auto Fields(auto& self) { return std::tie(self.file, self.entry); }
};

// A bug that --known lists, as its witness shows it today.
struct ListedBug {
  KernelName kernel;  // Its file is empty if the witness has only a copy or a module's name.
  Finding finding;

  bool Covers(const KernelName& other, const Finding& found) const;
  static auto Fields(auto& self) { return std::tie(self.kernel, self.finding); }
};

struct RunSettings {
  int32_t capability = 90;
  bool strict = false;
  uint64_t launch_work = 0;  // As in Request.
  std::vector<ListedBug> listed;
  std::optional<TraceRequest> trace;  // For `diff`, of a compiled program.
  // A command, and where to run it. Given a subfolder with one record, it succeeds if the launch in
  // that shows its finding under other fills too.
  std::vector<std::string> confirm_command;
  std::string working_folder;

  static auto Fields(auto& self) {
    return std::tie(self.capability, self.strict, self.launch_work, self.listed, self.trace,
                    self.confirm_command, self.working_folder);
  }
};

// Code that was made at run time, and so has no file that a witness could name.
struct GeneratedSource {
  std::string text;
  std::string extension;  // ".py" or ".ptx"

  static auto Fields(auto& self) { return std::tie(self.text, self.extension); }
};

// One occurrence of a finding or a warning.
struct Sighting {
  Finding finding;
  std::optional<uint32_t> listed;  // Its position in RunSettings::listed.
  // The launch, unless an earlier sighting has given one nearly as small, or no one launch will do.
  std::optional<Input> input;
  std::optional<GeneratedSource> source;

  static auto Fields(auto& self) {
    return std::tie(self.finding, self.listed, self.input, self.source);
  }
};

// What one kernel has done since its last record.
struct RunRecord {
  KernelName kernel;
  std::string test;  // Empty outside one.
  int64_t launches = 0;
  int64_t whole_launches = 0;  // Those that ran to their end, with every program.
  int64_t ptx_launches = 0;    // Those that were repeated as Triton's PTX. They count only here.
  std::vector<Reach> reach;
  std::optional<Sighting> sighting;
  // Why the test or the program was not checked to its end, if that is for no fault of its own.
  std::string gap;
  bool too_costly = false;  // The gap is only its size.
  bool stopped = false;     // The test, or else the program, went no further.
  bool resumed = false;     // After all it did, as the launch of a listed bug was seen through.
  Bytes execution;          // Under RunSettings::trace, in a process's last record.

  static auto Fields(auto& self) {
    return std::tie(self.kernel, self.test, self.launches, self.whole_launches, self.ptx_launches,
                    self.reach, self.sighting, self.gap, self.too_costly, self.stopped,
                    self.resumed, self.execution);
  }
};

// What has stopped a process that a test has started, and so is that test's outcome.
struct ChildStop {
  Stop stop;
  bool is_listed = false;

  static auto Fields(auto& self) { return std::tie(self.stop, self.is_listed); }
};

struct ParentTest {
  std::string process;
  std::string name;
};

// The test that has started this process, unless this process is running one of its own.
std::optional<ParentTest> TestOfParent();

// Whether two findings of one kernel are one bug, whatever its inputs and wherever its file is.
bool AreOneBug(const Finding& a, const Finding& b);
// The same for two kernels: the fault is in a function that both call.
bool AreOneSharedBug(const Finding& a, const Finding& b);

// All of these throw UserError.
void WriteRunSettings(const std::filesystem::path& folder, const RunSettings& settings);
RunSettings ReadRunSettings(const std::filesystem::path& folder);
void AppendRunRecord(const std::filesystem::path& folder, const RunRecord& record);
// A record that a dying process has cut short is left out.
std::vector<RunRecord> ReadRunRecords(const std::filesystem::path& folder);
void AppendChildStop(const std::filesystem::path& folder, const ParentTest& test,
                     const ChildStop& stop);
// Those that have been left for this process since it last asked.
std::vector<ChildStop> TakeChildStops(const std::filesystem::path& folder);

}  // namespace kwitness::inline protocol
