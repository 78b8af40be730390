// The stand-in GPU that the interpreters run on.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/core/feedback.h"
#include "engine/core/finding.h"
#include "engine/machine/arithmetic/rounder.h"
#include "engine/machine/memory/memory.h"
#include "engine/machine/memory/runs.h"
#include "engine/machine/races/happens_before.h"
#include "engine/machine/races/launch_overlap.h"
#include "engine/machine/trace/coverage.h"

namespace kwitness::inline machine {

using Grid = std::array<int64_t, 3>;

// The coordinates of item `number` of a grid or a block, with x varying fastest.
Grid CoordinatesIn(const Grid& shape, int64_t number);
// "2", or "(2, 0)" in a shape of two axes.
std::string NameIn(const Grid& shape, int64_t number);

class Recorder;
class Wraps;

// Thrown when a kernel does something that ends the case.
struct Fault : std::runtime_error {
  explicit Fault(Finding found) : std::runtime_error(found.message), finding(std::move(found)) {}
  Finding finding;
};

struct CaseSettings {
  std::byte fill{};  // What fresh storages and gaps hold.
  uint32_t schedule_seed = 0;
  int32_t sm_count = 132;
  bool ignore_races = false;
  // The case's elements plus the magnitudes of its integer scalars. Scales the budget past which
  // a loop is a hang.
  int64_t size = 0;
  // Past this much work in all of the case's launches, TooCostly is thrown.
  uint64_t work_limit = UINT64_MAX;
  // If set, a launch that would take more work than this runs only a sample of its programs.
  std::optional<uint64_t> launch_work;
  bool huge = false;             // As in Input.
  Recorder* recorder = nullptr;  // If set, kernels are decoded with instructions that record to it.
  Arithmetic arithmetic;
  // If there are any, only these programs run, in this order, unless one of them waits for others.
  std::vector<int64_t> programs;
  bool lists_turns = false;  // Asks for Machine::turns.
};

// A process may have several machines, but only one thread may use them.
class Machine {
 public:
  Machine();
  ~Machine();

  void BeginCase(const CaseSettings& settings);

  // For a case that is not known in advance: sets CaseSettings::size before each launch.
  void SetSize(int64_t size) { settings_.size = size; }

  Memory& memory() { return memory_; }

  // What the launches since BeginCase did, also if one of them threw.
  Feedback TakeFeedback();
  // At most one of each kind and site. They do not stop a launch.
  std::vector<Finding> TakeWarnings();
  ObservedPrecision& observed() { return observed_; }
  std::set<SourceLocation>& narrowing_lines() { return narrowing_lines_; }
  // Whether a wide run has had to go on with a value that was rounded.
  bool lost_wide_value() const { return lost_wide_value_; }

  // The programs of the latest launch, in the order in which they started.
  std::vector<int64_t> turns;

  // The rest is for interpreters.

  // Starts a launch, which is ordered after all earlier accesses. `site` stands for the kernel, and
  // `noun` is what messages call a program.
  void BeginLaunch(const Grid& grid, Site& site, const char* noun = "program");
  // A program starts or resumes. Programs are numbered with x varying fastest.
  void BeginTurn(int64_t program);

  // Asked after an atomic: whether the running program should give up its turn.
  bool Interrupts();

  const Grid& grid() const { return grid_; }
  int64_t program() const { return program_; }
  Grid ProgramId(int64_t program) const { return CoordinatesIn(grid_, program); }
  // "program 2", or "program (2, 0)" in a grid of two axes.
  std::string ProgramName(int64_t program) const;
  const char* noun() const { return noun_; }
  Actor ProgramAt(const Site& site) const { return {ProgramName(program_), site.where}; }

  bool HasWarned(Kind kind, const Site& site) const;
  void Warn(Finding warning);
  // The running program lets a tainted value decide something.
  // Throws Fault for poison, and warns of an undefined value or of an offset that has wrapped.
  void ReportUse(TaintCode taint, const Site& site, findings::Use use);

  // Takes over what the rounder saw as it decoded the kernel that is being launched.
  void NoteRoundings(const Rounder& rounder);
  // An atomic has rounded this element to 16 bits.
  void NoteNarrowAdd(const std::byte* element);
  void LoseWideValue() { lost_wide_value_ = true; }
  // In a wide run: a kernel has bitcast floats with more digits than any narrow type to integers.
  bool long_floats_became_bits = false;
  bool left_programs_out = false;  // As Reply::partial.

  void Spend(uint64_t work) { work_ += work; }
  uint64_t work() const { return work_; }
  // Past this many trips, one run of a loop is a hang.
  int64_t trip_limit() const;

  // Counts that tell a spin-wait from work: accesses that can see another program's writes, and
  // writes that may have changed memory.
  struct Activity {
    uint64_t polls = 0;
    uint64_t changes = 0;
  };
  Activity& activity() { return activity_; }

  // What the running launch may still spend on AccessLists, whose checks can take quadratic time.
  struct RaceBudget {
    int64_t pushes = 1 << 16;
    int64_t visits = 1 << 16;
    uint32_t warned_of = 0;  // A bit for each findings::Gap: a launch warns of each only once.
  };
  RaceBudget& race_budget() { return race_budget_; }

  const CaseSettings& settings() const { return settings_; }
  Coverage& coverage() { return coverage_; }
  HappensBefore& order() { return order_; }
  LaunchOverlap& overlap() { return overlap_; }
  Wraps& wraps() { return *wraps_; }

  // Buffers that every kernel shares, so that none is allocated per launch or per access.
  // The registers are 64-byte aligned, and their contents do not survive the next call.
  std::byte* Registers(size_t bytes);
  std::vector<LaneRun>& runs() { return runs_; }

 private:
  CaseSettings settings_;
  Memory memory_;
  Coverage coverage_;
  HappensBefore order_;
  LaunchOverlap overlap_;
  RaceBudget race_budget_;
  std::unique_ptr<Wraps> wraps_;
  std::vector<Finding> warnings_;
  uint64_t work_ = 0;
  ObservedPrecision observed_;
  std::set<SourceLocation> narrowing_lines_;
  bool lost_wide_value_ = false;
  std::unordered_map<const std::byte*, int64_t> narrow_adds_;
  Activity activity_;
  Grid grid_{1, 1, 1};
  const char* noun_ = "program";
  int64_t program_ = 0;
  int interruptions_left_ = 0;
  ZeroedMemory registers_;
  std::vector<LaneRun> runs_;
};

}  // namespace kwitness::inline machine
