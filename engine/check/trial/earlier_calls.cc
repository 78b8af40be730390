#include "engine/check/trial/earlier_calls.h"

#include "engine/check/trial/examination.h"
#include "engine/core/append.h"
#include "engine/core/errors.h"

namespace kwitness::inline trial {

void MakeEarlierCalls(RunnerClient& runner, Request later, double launcher_seconds,
                      Outcome& outcome) {
  Input last = std::move(later.input);
  Request request = std::move(later);
  request.trace.reset();
  request.transcribe = false;
  // No value is compared, but a call that the reference refuses may not be held against another.
  request.record_reference = true;
  request.run_launcher = !last.interleaved;
  for (uint32_t number = 0; number < last.earlier_calls.size(); ++number) {
    request.earlier_call = number;
    request.input = std::move(last.earlier_calls[number]);
    request.input.platform = last.platform;
    Reply reply = runner.Run(request, LauncherSecondsFor(request.input, launcher_seconds));
    outcome.feedback.work += runner.backend().case_work() + reply.feedback.work;
    Append(outcome.feedback.reach, reply.feedback.reach);
    if (reply.stop) {
      throw Unsupported("an earlier call does not get to its end: " + reply.stop->finding.message);
    }
    outcome.earlier_features = std::move(reply.feedback.features);
  }
}

}  // namespace kwitness::inline trial
