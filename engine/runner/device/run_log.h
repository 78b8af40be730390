// Tells `kwitness run` what the kernels of this process do. See engine/protocol/run_folder.h.
//
// No engine sends cases here, so a case is a stretch of the program: a test, or as many launches as
// checked memory should remember. Once a case has stopped, the test or the program must not go on.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/protocol/run_folder.h"
#include "engine/runner/device/device.h"
#include "engine/runner/device/kept_launch.h"

namespace kwitness::inline device {

// What is not sure, when a program reads an element that checked memory suspects.
enum class Doubt : uint8_t {
  kNone,
  kMayBeIgnored,  // It has read many at once. That is a warning.
  kMayNotDepend,  // Poison went into it, and does not show. Only other fills can tell.
};

// What a case is for.
enum class Pass : uint8_t {
  kProgram,
  kPtx,     // It repeats a few programs of Triton's launches as their PTX.
  kListed,  // It sees the launch of a listed bug through, past its races. Nothing in it is
            // reported.
};

class RunLog {
 public:
  // Null unless the environment names a run's folder. The first call reads the settings, and has
  // the device stand for their GPU. Throws UserError.
  static RunLog* Of(Device& device);

  RunLog(Device& device, std::filesystem::path folder);
  RunLog(const RunLog&) = delete;
  ~RunLog();

  const RunSettings& settings() const { return settings_; }

  // Ends the current case's records, and gives the request to begin the next with. `test` is empty
  // outside one.
  Request NextCase(std::string test, Pass pass = Pass::kProgram);
  // Whether checked memory holds so much that a new case should begin before the next launch.
  bool IsCrowded() const;

  void NoteGenerated(const KernelName& kernel, GeneratedSource source);
  // Call these around each launch, the second also if it has stopped the case. That one stops it
  // for a launch that was only sampled, and under --strict for a warning. Neither throws.
  void BeginLaunch(WatchedLaunch launch);
  void EndLaunch();
  // For a case that may have stopped between launches. It records a stop only once.
  void NoteStop();
  // The same, if it is known whose stop it is. `launch` is for the witness, and may be null.
  void NoteStop(const KernelName& kernel, const KeptLaunch* launch);
  // Stops the case if a process that its test has started was stopped.
  void AdoptStopOfChild();
  // Whether the case has stopped for a bug that --known lists.
  bool is_listed() const { return is_listed_; }

  // Whether the latest launch has written to the storage that holds this address.
  bool WasJustWritten(Address address);
  // The launch of this case that has made an access. Null if it is too long ago, or for 0.
  const KeptLaunch* LaunchOf(AccessId access) const;
  // A site that lasts, for what host code does there.
  const Site& SiteAt(const SourceLocation& where);

  // An element that a kernel has left with no data, or with an undefined value.
  struct Suspect {
    Finding finding;
    KernelName kernel;
    AccessId launch = 0;  // The first access of the launch that accounts for it, if one alone does.
    BufferView view;
  };
  // Empty if the view has none, or no kernel has written its storage in this case.
  std::optional<Suspect> FindSuspect(DType type, const MemoryView& view);
  // The program has come to depend on one at `where`. Stops the case if that is a finding.
  void Blame(Suspect suspect, const SourceLocation& where, Doubt doubt);

  // Writes the counts that are not yet on record.
  void Flush();

 private:
  // A bug that this process has recorded, and the size of the smallest launch that it gave for it.
  struct Seen {
    KernelName kernel;
    Finding finding;
    int64_t size = INT64_MAX;
    std::optional<std::string> test;  // The latest.
  };

  // What other fills have said of a suspect.
  struct Tried {
    KernelName kernel;
    Finding finding;
    bool is_confirmed = false;
  };

  void Sight(const KernelName& kernel, Finding finding, const KeptLaunch* launch,
             const std::optional<BufferView>& result = {});
  void AddInput(Sighting& sighting, const KeptLaunch& launch,
                const std::optional<BufferView>& result) const;
  std::optional<uint32_t> ListingOf(const KernelName& kernel, const Finding& finding) const;
  bool IsConfirmed(const Suspect& suspect);
  void Write(RunRecord record);

  Device& device_;
  std::filesystem::path folder_;
  RunSettings settings_;
  std::map<KernelName, GeneratedSource> generated_;
  std::map<KernelName, RunRecord> unrecorded_;
  std::vector<Seen> seen_;
  std::vector<Tried> tried_;
  std::map<SourceLocation, Site> sites_;

  // About the current case.
  std::string test_;
  std::deque<KeptLaunch> kept_;
  size_t kept_bytes_ = 0;
  Pass pass_ = Pass::kProgram;
  bool has_noted_stop_ = false;
  bool is_listed_ = false;
};

}  // namespace kwitness::inline device
