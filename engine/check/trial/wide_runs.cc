#include "engine/check/trial/wide_runs.h"

#include "engine/check/trial/poison.h"
#include "engine/core/append.h"
#include "oracles/judge/sample.h"

namespace kwitness::inline trial {
namespace {

constexpr int kMostFailures = 64;
// The interpreters are slower when they run wide.
constexpr uint64_t kWorkFactor = 8;

}  // namespace

bool WideRuns::are_possible() const {
  return !runner_->on_gpu() && failures_in_a_row_ < kMostFailures;
}

Request WideRuns::Widened(Request request) {
  request.arithmetic = {Arithmetic::Mode::kWide};
  request.fill = request.input.sampled ? kBlank : kFills[0];
  request.ignore_races = true;
  request.check_resources = request.input.platform.ptx = false;
  request.work_limit *= kWorkFactor;
  return request;
}

std::optional<Results> WideRuns::Run(Request request, double launcher_seconds, Feedback& feedback) {
  Reply reply = runner_->Run(Widened(std::move(request)), kWorkFactor * launcher_seconds);
  Append(feedback.reach, reply.feedback.reach);
  feedback.work += runner_->backend().case_work() + reply.feedback.work;
  was_partial_ = reply.partial;
  failures_in_a_row_ = reply.stop ? failures_in_a_row_ + 1 : 0;
  return reply.stop ? std::nullopt : std::optional(std::move(reply.results));
}

}  // namespace kwitness::inline trial
