// What the engine and a runner say to each other. A new runner speaks first, with a Reply that
// says whether the user's code loaded. After that each Request gets one Reply.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/core/bytes.h"
#include "engine/core/failure.h"
#include "engine/core/feedback.h"
#include "engine/core/finding.h"
#include "engine/core/findings/values.h"
#include "engine/core/input.h"
#include "engine/core/trace_request.h"

namespace kwitness::inline protocol {

// One element of a result. Results are numbered as in Results::At.
struct ResultElement {
  size_t result = 0;
  int64_t element = 0;

  static auto Fields(auto& self) { return std::tie(self.result, self.element); }
};

struct Request {
  Input input;
  std::vector<uint32_t> inout;  // Positions among the arguments.
  std::byte fill{};             // What memory holds before anyone writes it.
  uint64_t work_limit = UINT64_MAX;
  bool record_reference = true;
  bool ignore_races = false;  // Run on past a race, as a GPU does.
  Configs pinned_configs;     // Forces these autotuner configs, overriding Platform::tuner_choice.
  std::optional<ResultElement> locate;  // Asks for Reply::writer.
  std::vector<uint32_t> overwritten;    // Arguments that may be left in any state, as in Input::At.
  // Compile just the variant that a GPU would get, and see which configs fit it. This is slow.
  bool check_resources = false;
  std::optional<TraceRequest> trace;  // Asks for Reply::execution.
  bool run_launcher = true;           // If not, only the reference is recorded.
  bool transcribe = false;            // Asks for Reply::transcript.
  // Set if the input is one of Input::earlier_calls: how many of them have come before it.
  std::optional<uint32_t> earlier_call;
  Arithmetic arithmetic;
  // Set under `kwitness run`: a launch that would take more work than this is only sampled.
  std::optional<uint64_t> launch_work;

  static auto Fields(auto& self) {
    return std::tie(self.input, self.launch_work, self.ignore_races, self.inout, self.fill,
                    self.work_limit, self.record_reference, self.pinned_configs, self.locate,
                    self.overwritten, self.check_resources, self.trace, self.run_launcher,
                    self.transcribe, self.earlier_call, self.arithmetic);
  }
};

// Why a case ended early.
struct Stop {
  // kUnjudged: nothing is wrong, but nothing can be learnt from this input.
  // kRefused: the reference raises on this input.
  enum class Cause : uint8_t {
    kFinding,
    kUnsupported,
    kTooCostly,
    kUserError,
    kUnjudged,
    kRefused,
  };

  Cause cause = Cause::kFinding;
  Finding finding;  // For the other causes, only its message and marks.

  static auto Fields(auto& self) { return std::tie(self.cause, self.finding); }
};

// An element of a result that shadow memory marks as unwritten or tainted. See trial/poison.h.
struct Suspicion {
  Kind kind = Kind::kUninitialized;
  ResultElement at;
  std::optional<findings::Origin> origin;

  static auto Fields(auto& self) { return std::tie(self.kind, self.at, self.origin); }
};

struct Tuning {
  Configs winners;
  uint32_t most_configs = 0;  // How many the largest tuner had to choose from.
  bool narrowed = false;      // Whether a tuner ruled a config out for this call.

  static auto Fields(auto& self) {
    return std::tie(self.winners, self.most_configs, self.narrowed);
  }
};

// What Triton's real compiler has to build for a case's launches, as hashes with no repeats.
struct Builds {
  // A kernel with its types and constants, whichever config its tuner picks.
  std::vector<uint64_t> variants;
  // A variant with its config, and with which arguments are 1 or multiples of 16.
  std::vector<uint64_t> specializations;

  // Under Platform::ptx.
  int64_t ptx_launches = 0;
  int32_t other_capability = 0;  // Set if code for an older GPU had to stand in for the real one.
  std::string skip;              // Why a launch ran as TTIR after all, if one did.
  uint64_t work = 0;  // What compiling costs with cold caches, for code that is new to the runner.

  static auto Fields(auto& self) {
    return std::tie(self.variants, self.specializations, self.ptx_launches, self.other_capability,
                    self.skip, self.work);
  }
};

struct Reply {
  std::optional<Stop> stop;
  Results results;
  Bytes recording;
  std::vector<Suspicion> suspicions;
  std::vector<Finding> warnings;
  std::optional<Mark> writer;
  Feedback feedback;
  Tuning tuning;
  Builds builds;
  int64_t launches = 0;
  // Under Input::sampled: some programs did not run. What they might have written is all ones.
  bool partial = false;
  ObservedPrecision observed;
  std::vector<SourceLocation> narrowing_lines;  // Under Arithmetic::Mode::kWideLine.
  // The returned results that can take an upstream gradient. Only with a recording.
  std::vector<uint32_t> differentiable;
  uint32_t sm_count_reads = 0;  // How often host code asked for the SM count.
  Bytes execution;              // An Execution, also of a run that stopped early.
  std::string transcript;       // Empty if the reference cannot be written as formulas.
  std::string task_facts;       // JSON, from a runner of a task. See check/task/description.h.

  // In the first reply only.
  SourceLocation launcher;
  std::vector<std::string> library_folders;  // Code under these is not the user's.

  static auto Fields(auto& self) {
    return std::tie(self.stop, self.results, self.recording, self.suspicions, self.warnings,
                    self.writer, self.feedback, self.tuning, self.builds, self.launches,
                    self.partial, self.observed, self.narrowing_lines, self.differentiable,
                    self.sm_count_reads, self.execution, self.launcher, self.library_folders,
                    self.task_facts, self.transcript);
  }
};

}  // namespace kwitness::inline protocol
