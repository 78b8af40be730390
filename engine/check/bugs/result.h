// The answer for one target of `check`, or one witness of `replay`.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/check/bugs/proof.h"
#include "engine/check/diagnose/diagnosis.h"
#include "engine/check/trial/tally.h"
#include "engine/check/trial/trial.h"

namespace kwitness::inline bugs {

// The values are the exit statuses. kKnown, for a target whose only bugs are listed ones, and
// kProved have kAccept's.
enum class Verdict : uint8_t {
  kAccept = 0,
  kReject = 1,
  kError = 2,
  kUnknown = 3,
  kKnown,
  kProved
};

struct SavedFailure {
  Failure failure;
  std::string witness;             // Its file; empty if it could not be saved.
  Diagnosis diagnosis;             // The finding already has its cause, marks and fix.
  std::vector<Argument> built;     // What the contract's `build` lines make of the input.
  std::vector<std::string> tests;  // For `run`: those in which it showed.

  static auto Fields(auto& self) {
    return std::tie(self.failure, self.witness, self.diagnosis, self.built, self.tests);
  }
};

// What `fuzz` knows of a target beyond this run's tally.
struct CampaignTally {
  int64_t earlier_cases = 0;  // Of the runs that it resumed from.
  int64_t features = 0;
  int64_t kept_cases = 0;

  static auto Fields(auto& self) {
    return std::tie(self.earlier_cases, self.features, self.kept_cases);
  }
};

// What a check has learnt of a task's solution, beside its findings.
struct TaskSummary {
  std::string problem;
  std::vector<std::string> torch_ops;    // What the solution leaves to torch, as ATen names it.
  std::vector<std::string> own_weights;  // Those that kept the values that the task gives them.
  std::vector<std::string> shapes;       // The constraints on the sizes that were searched.
  std::string own_shape;                 // How far the task's own shape was checked.

  static auto Fields(auto& self) {
    return std::tie(self.problem, self.torch_ops, self.own_weights, self.shapes, self.own_shape);
  }
};

struct Result {
  std::string target;    // "softmax.py:run"
  std::string replayed;  // For `replay`: the witness's file.
  Verdict verdict = Verdict::kUnknown;
  std::string reason;    // For kUnknown and kError; for others, why a witness was not saved.
  SourceLocation where;  // For kError.
  Tally tally;
  double seconds = 0;
  uint64_t seed = 0;
  std::vector<SavedFailure> findings;
  std::vector<SavedFailure> warnings;  // Under --strict they are findings instead.
  std::vector<SavedFailure> known;     // Under --known: listed bugs that are still there.
  std::vector<std::string> fixed;      // Under --known: listed witnesses that now pass.
  std::optional<CampaignTally> campaign;
  std::optional<TaskSummary> task;
  std::optional<Proof> proof;
  bool watched = false;  // It is of `run`, so each of its tally's cases is a launch.
  bool resumed = false;  // It is that of an earlier run.

  static auto Fields(auto& self) {
    return std::tie(self.target, self.replayed, self.verdict, self.reason, self.where, self.tally,
                    self.seconds, self.seed, self.findings, self.warnings, self.known, self.fixed,
                    self.campaign, self.task, self.proof, self.watched, self.resumed);
  }
};

// "accept", "reject", "error", "unknown", "known" or "proved".
std::string_view NameOf(Verdict verdict);

// The first of error, reject, unknown and accept that occurs. No results at all is an error.
Verdict OverallVerdict(std::span<const Result> results);

// "softmax.py:run"
std::string TargetName(const std::filesystem::path& contract_file, const std::string& entry);
std::string TargetName(const Contract& contract);

// Calls `work`, and turns whatever it throws into the result's verdict and reason.
void CatchInto(Result& result, const std::function<void()>& work);
// The same as a new result for `target`. Empty if `work` throws nothing.
std::optional<Result> ErrorOf(std::string target, const std::function<void()>& work);

}  // namespace kwitness::inline bugs
