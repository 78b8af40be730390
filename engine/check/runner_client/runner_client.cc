#include "engine/check/runner_client/runner_client.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "engine/check/runner_client/runner_process.h"
#include "engine/core/errors.h"
#include "engine/core/findings/host_code.h"
#include "engine/core/paths.h"
#include "engine/os/clock.h"

namespace kwitness::inline runner_client {
namespace {

std::string HowItEnded(const Death& death) {
  if (death.stalled) return "has had no processor time for an hour";
  if (death.timed_out) return "does not return";
  if (death.out_of_memory) {
    return fmt::format("takes more memory than a runner's limit of {} MiB (KWITNESS_RUNNER_MIB)",
                       RunnerMibLimit());
  }
  if (!death.status) return "ends its process";
  if (*death.status >= 0) return fmt::format("exits with status {}", *death.status);
  return fmt::format("crashes with signal {} ({})", -*death.status, strsignal(-*death.status));
}

Stop NeverReturned(const SourceLocation& where) {
  return {Stop::Cause::kUnsupported,
          {.message = "no call of the launcher has returned yet; it hangs here, or does work that "
                      "belongs where its module loads",
           .marks = {{where}}}};
}

// A task's reference and its solution have a runner each.
Request ReferencePart(Request request) {
  request.run_launcher = request.transcribe = false;
  request.trace.reset();
  // No other SM count needs a runner of its own there.
  request.input.platform = {};
  return request;
}

Request SolutionPart(Request request) {
  request.record_reference = request.transcribe = false;
  return request;
}

}  // namespace

RunnerClient::RunnerClient(const Contract& contract, const Backend& backend)
    : contract_(contract.where), backend_(backend) {
  if (const Backend* other = backend.unoptimized())
    unoptimized_ = std::make_unique<RunnerClient>(contract, *other);
  if (const Backend* other = backend.reference())
    reference_ = std::make_unique<RunnerClient>(contract, *other);
}

void RunnerClient::Start() {
  if (runner_) return;
  auto runner = std::make_unique<RunnerProcess>(backend_, sm_count_);
  // A module may run its launcher as it loads, so that phase gets as long as any other.
  Answer answer = std::move(runner->Await(300, times_)[0]);
  if (const auto* death = std::get_if<Death>(&answer)) {
    CountIfKilled(*death);
    throw UserError("it does not load: loading it " + HowItEnded(*death), contract_);
  }
  loaded_ = std::get<Reply>(std::move(answer));
  if (loaded_.stop) {
    if (loaded_.stop->cause == Stop::Cause::kFinding) {
      loaded_.stop->cause = Stop::Cause::kUserError;
      loaded_.stop->finding.message.insert(0, "it does not load: as it loads, ");
    }
    Throw(*loaded_.stop);
  }
  runner_ = std::move(runner);
  keeps_sm_count_ |= loaded_.sm_count_reads > 0;
  askers_.clear();
}

double RunnerClient::own_seconds() const {
  return times_.own + (unoptimized_ ? unoptimized_->own_seconds() : 0) +
         (reference_ ? reference_->own_seconds() : 0);
}

void RunnerClient::Discard() {
  Expect({});
  runner_.reset();
  other_runners_.clear();
  if (unoptimized_) unoptimized_->Discard();
}

Reply RunnerClient::Run(const Request& request, double launcher_seconds) {
  if (reference_ && request.record_reference) {
    Reply recorded = reference_->Run(ReferencePart(request), launcher_seconds);
    // A solution can be at fault where the reference cannot be judged by.
    const bool is_over = recorded.stop && recorded.stop->cause != Stop::Cause::kUnsupported;
    if (is_over || !request.run_launcher) return recorded;
    Reply reply = Run(SolutionPart(request), launcher_seconds);
    if (!reply.stop) reply.stop = std::move(recorded.stop);
    reply.recording = std::move(recorded.recording);
    return reply;
  }
  UseSmCount(request.input.platform.sm_count, launcher_seconds);
  Reply reply = Ask(request, launcher_seconds);
  if (reply.sm_count_reads > 0) askers_.try_emplace(reply.sm_count_reads, request);
  // A run without the reference only repeats one that had it.
  if (unoptimized_ && !reply.stop && request.record_reference) {
    AddUnoptimizedFault(request, launcher_seconds, reply);
  }
  return reply;
}

// The optimiser has removed such a fault from the code that a GPU runs, so it is only a warning.
void RunnerClient::AddUnoptimizedFault(const Request& request, double launcher_seconds,
                                       Reply& reply) {
  Request again = request;
  again.record_reference = false;
  again.trace.reset();
  Reply other = unoptimized_->Run(again, launcher_seconds);
  reply.feedback.work += backend_.case_work() + other.feedback.work;
  if (other.stop && other.stop->finding.kind == Kind::kUninitialized) {
    // The host may have written a value that only looks like this fill.
    again.fill ^= std::byte{0x80};
    other = unoptimized_->Run(again, launcher_seconds);
  }
  if (!other.stop || other.stop->cause == Stop::Cause::kTooCostly) return;
  other.stop->finding.message.insert(0, "without optimisation, ");
  if (other.stop->cause != Stop::Cause::kFinding) Throw(*other.stop);
  other.stop->finding.warning = true;
  reply.warnings.push_back(std::move(other.stop->finding));
}

void RunnerClient::UseSmCount(int32_t sm_count, double launcher_seconds) {
  if (sm_count == sm_count_) return;
  for (auto& [reads, request] : askers_) {
    if (!request || !runner_ || keeps_sm_count_) continue;
    keeps_sm_count_ = Ask(*request, launcher_seconds).sm_count_reads < reads;
    request.reset();
  }
  const int32_t last_count = std::exchange(sm_count_, sm_count);
  if (!keeps_sm_count_) return;
  const bool is_new = !other_runners_.contains(sm_count);
  other_runners_[last_count] = std::exchange(runner_, std::move(other_runners_[sm_count]));
  if (!is_new) return;
  const auto began = std::chrono::steady_clock::now();
  Start();
  reload_seconds_ += SecondsSince(began);
}

void RunnerClient::Expect(std::span<const Request> requests) {
  SkipExpected(expected_.size());
  expected_.clear();
  answers_.clear();
  next_ = 0;
  std::vector<Request> for_reference;
  for (const Request& request : requests) {
    expected_.push_back(backend_.Encode(reference_ ? SolutionPart(request) : request));
    if (reference_ && request.record_reference) for_reference.push_back(ReferencePart(request));
  }
  if (reference_) reference_->Expect(for_reference);
}

// Drops expected requests but keeps their Reach, since a runner reports each line only once.
void RunnerClient::SkipExpected(size_t end) {
  for (; next_ < end; ++next_) {
    if (next_ == answers_.size()) answers_.emplace_back();
    if (auto* reply = std::get_if<Reply>(&answers_[next_])) {
      std::ranges::move(reply->feedback.reach, std::back_inserter(loaded_.feedback.reach));
    }
  }
}

Answer RunnerClient::AnswerTo(const Bytes& request, double launcher_seconds) {
  const std::span<const Bytes> expected = expected_;
  // Comparing vectors of std::byte would go byte by byte.
  const auto is_it = [&](const Bytes& other) {
    return other.size() == request.size() &&
           std::memcmp(other.data(), request.data(), request.size()) == 0;
  };
  const size_t place = std::ranges::find_if(expected.subspan(next_), is_it) - expected.begin();
  // Each case of code that asks for the SM count may need another runner.
  const bool ask_alone = place >= answers_.size() && (keeps_sm_count_ || !askers_.empty());
  if (place == expected.size() || ask_alone) {
    return std::move(TakeTurn({&request, 1}, launcher_seconds)[0]);
  }
  SkipExpected(place);
  if (place == answers_.size()) {
    std::ranges::move(TakeTurn(expected.subspan(place), launcher_seconds),
                      std::back_inserter(answers_));
  }
  return std::move(answers_[next_++]);
}

std::vector<Answer> RunnerClient::TakeTurn(std::span<const Bytes> requests,
                                           double launcher_seconds) {
  if (runner_ && runner_->spent()) runner_.reset();
  Start();
  runner_->Send(requests);
  std::vector<Answer> answers = runner_->Await(launcher_seconds, times_);
  if (std::holds_alternative<Death>(answers.back())) runner_.reset();
  return answers;
}

Reply RunnerClient::Ask(const Request& request, double launcher_seconds) {
  // A kernel that never ends on a real GPU looks like a launcher that does not return.
  const bool may_be_starting = !patience_.has_answered() && !on_gpu();
  if (may_be_starting && patience_.is_spent()) return {.stop = NeverReturned(loaded_.launcher)};
  // A huge input that takes too long is dropped, and no hang.
  const bool can_hang = request.run_launcher && !request.input.huge;
  Answer answer = AnswerTo(backend_.Encode(request),
                           can_hang ? patience_.SecondsFor(launcher_seconds) : launcher_seconds);
  if (const auto* death = std::get_if<Death>(&answer)) {
    CountIfKilled(*death);
    const Stop stop = Blame(*death);
    if (!can_hang || stop.finding.kind != Kind::kHang) return {.stop = stop};
    patience_.NoteTimeout();
    return {.stop = may_be_starting ? NeverReturned(stop.finding.marks[0].where) : stop};
  }
  if (can_hang) patience_.NoteAnswer(times_.longest_call);
  auto& reply = std::get<Reply>(answer);
  // Kernels that ran during the import have said which lines they have, and will not say it again.
  std::ranges::move(std::exchange(loaded_.feedback.reach, {}),
                    std::back_inserter(reply.feedback.reach));
  return std::move(reply);
}

Stop RunnerClient::Blame(const Death& death) const {
  const auto is_users = [this](const SourceLocation& frame) {
    return frame.file == loaded_.launcher.file;
  };
  const auto is_library = [this](const SourceLocation& frame) {
    return IsUnderAny(frame.file, loaded_.library_folders);
  };
  auto frame = std::ranges::find_if(death.stack, is_users);
  if (frame == death.stack.end()) frame = std::ranges::find_if_not(death.stack, is_library);
  const std::vector<Mark> marks = {{frame == death.stack.end() ? loaded_.launcher : *frame}};

  const std::string how = HowItEnded(death);
  if (death.stalled) return {Stop::Cause::kUnsupported, {.message = "a runner " + how}};
  if (death.out_of_memory) {
    // The launcher may be in a loop that never ends, so passing on smaller inputs is not enough.
    if (death.phase == Phase::kLauncher) {
      return {Stop::Cause::kUnsupported, {.message = "the launcher " + how}};
    }
    return {Stop::Cause::kTooCostly, {.message = "it " + how}};
  }
  if (!death.timed_out && death.status == -SIGKILL) {
    return {Stop::Cause::kUnsupported, {.message = "a runner was killed, perhaps for its memory"}};
  }
  switch (death.phase) {
    case Phase::kLauncher:
      return {.finding =
                  findings::LauncherDies(marks[0].where, death.timed_out, how, death.advice)};
    case Phase::kCompiler:
      if (death.timed_out) return {Stop::Cause::kTooCostly, {.message = "it compiles too slowly"}};
      return {.finding = findings::CompilerDies(marks[0].where, how)};
    case Phase::kBuilding:
      return {Stop::Cause::kUnsupported, {.message = "the build of an extension " + how}};
    case Phase::kReference:
      return {Stop::Cause::kUserError, {.message = "the reference " + how, .marks = marks}};
    default:
      return {Stop::Cause::kUnsupported, {.message = "a fault in kwitness itself: it " + how}};
  }
}

void Throw(const Stop& stop) {
  const Finding& finding = stop.finding;
  const SourceLocation where = finding.marks.empty() ? SourceLocation{} : finding.marks[0].where;
  if (stop.cause == Stop::Cause::kUserError) throw UserError(finding.message, where);
  if (stop.cause == Stop::Cause::kRefused) throw Refused(finding.message, where);
  if (stop.cause == Stop::Cause::kTooCostly) throw TooCostly(finding.message);
  throw Unsupported(where.file.empty() ? finding.message : ToText(where) + ": " + finding.message);
}

}  // namespace kwitness::inline runner_client
