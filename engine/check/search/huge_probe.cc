#include "engine/check/search/huge_probe.h"

#include <algorithm>

#include "generators/huge.h"

namespace kwitness::inline search {
namespace {

// Enough for a few blocks to get well into their loops.
constexpr uint64_t kWorkPerInput = 25'000'000;

class HugeProbe {
 public:
  HugeProbe(const Contract& contract, Trial& trial, const SearchOptions& options,
            SearchReport& report)
      : cases_(contract), trial_(trial), options_(options), report_(report) {}

  void Run(const std::function<bool()>& give_up) {
    Tally& tally = report_.tally;
    bool reaches_far = false;
    for (const auto* list :
         {&cases_.within_bounds(), &cases_.far_reaching(), &cases_.long_gridded()}) {
      for (const HugeCase& source : *list) {
        if (IsSettled()) return;
        // Within the bounds every input runs, as any of them may turn a warning into an error.
        if (list != &cases_.within_bounds() && HasFound(list == &cases_.long_gridded())) break;
        if (give_up()) {
          tally.huge_skip = "time ran out";
          return;
        }
        const Outcome outcome = Try(source);
        if (cases_.ReachesFar(source)) {
          reaches_far = true;
          if (outcome.status == Outcome::Status::kJudged) ++tally.huge_inputs;
          if (tally.huge_skip.empty()) tally.huge_skip = outcome.reason;
        }
        if (outcome.findings.empty()) continue;
        const Finding& finding = outcome.findings[0];
        if (!IsWarning(finding) || !HasFound(finding.fails_launch)) Minimize(source, finding);
      }
    }
    if (!reaches_far && cases_.far_reaching().empty())
      tally.huge_skip = "the contract keeps tensors below 2^31 elements";
  }

 private:
  bool IsSettled() const {
    return std::ranges::any_of(report_.failures, [&](const Failure& failure) {
      return options_.strict || !IsWarning(failure.finding);
    });
  }

  bool HasFound(bool failing_launch) const {
    return std::ranges::any_of(report_.failures, [&](const Failure& failure) {
      return failure.finding.kind == Kind::kIndexOverflow &&
             failure.finding.fails_launch == failing_launch;
    });
  }

  Outcome Try(const HugeCase& source) {
    const std::optional<Input> input = cases_.Materialize(source);
    if (!input) return {.status = Outcome::Status::kUnjudged};
    Outcome outcome = trial_.Run(*input, {.work_limit = kWorkPerInput});
    std::erase_if(outcome.findings, [&](const Finding& finding) {
      return options_.is_known && options_.is_known(*input, finding);
    });
    return outcome;
  }

  void Minimize(HugeCase failing, const Finding& finding) {
    for (int64_t passing = 0; passing + 1 < failing.scale;) {
      HugeCase middle = failing;
      middle.scale = passing + (failing.scale - passing) / 2;
      if (FindSameFinding(Try(middle), finding) != nullptr) {
        failing = middle;
      } else {
        passing = middle.scale;
      }
    }
    if (auto failure = trial_.Confirm(cases_.Materialize(failing).value(), finding)) {
      std::erase_if(report_.failures, [&](const Failure& warning) {
        return SameFinding(warning.finding, failure->finding);
      });
      report_.failures.push_back(*std::move(failure));
    }
  }

  const HugeCases cases_;
  Trial& trial_;
  const SearchOptions& options_;
  SearchReport& report_;
};

}  // namespace

void ProbeHugeInputs(const Contract& contract, Trial& trial, const SearchOptions& options,
                     const std::function<bool()>& give_up, SearchReport& report) {
  HugeProbe(contract, trial, options, report).Run(give_up);
}

}  // namespace kwitness::inline search
