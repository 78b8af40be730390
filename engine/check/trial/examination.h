// One call of the launcher, with the further runs that it takes to judge it.
#pragma once

#include <optional>

#include "engine/check/trial/trial.h"

namespace kwitness::inline trial {

// TrialOptions::launcher_seconds, scaled to the input.
double LauncherSecondsFor(const Input& input, double seconds);

class Examination {
 public:
  // Fills `outcome` in as it goes, so that it keeps the feedback if Unsupported or TooCostly is
  // thrown.
  Examination(const Contract& contract, RunnerClient& target, Transcripts& transcripts,
              WideRuns& wide_runs, Request request, const TrialOptions& options, Outcome& outcome);

  // Returns the last reply that was judged, if a backward pass could follow it.
  std::optional<Reply> Conduct() &&;

 private:
  Reply Run(std::byte fill);
  void RunFirst();
  void NoteStop(const Stop& stop);
  const Bytes& Recording();
  const Results* WideResults();
  Judgement JudgeResults(const Results& results);
  std::optional<Finding> FindWrongResult();
  void DoubtPartialResult();
  void DoubtIfLittleWasJudged();

  const Contract& contract_;
  RunnerClient& runner_;
  Transcripts& transcripts_;
  WideRuns& wide_runs_;
  Request request_;
  const TrialOptions& options_;
  Outcome& outcome_;

  const double launcher_seconds_;
  const bool by_transcript_;
  std::byte fill_;
  Reply reply_;
  bool ran_wide_ = false;
  std::optional<Results> wide_results_;
};

}  // namespace kwitness::inline trial
