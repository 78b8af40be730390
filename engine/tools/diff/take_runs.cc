#include "engine/tools/diff/take_runs.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "engine/check/bugs/reopen.h"
#include "engine/check/trial/tuners.h"
#include "engine/contract/source_files.h"
#include "engine/contract/syntax/parse.h"
#include "engine/core/errors.h"
#include "engine/core/hash.h"
#include "engine/core/paths.h"
#include "engine/protocol/run_folder.h"
#include "engine/report/paragraphs.h"
#include "engine/tools/diff/other_inputs.h"
#include "engine/tools/diff/program_trace.h"
#include "engine/tools/diff/trace_file.h"
#include "engine/tools/diff/traced_run.h"

namespace kwitness::inline diff {
namespace {

// Each new size may need a compile, and a neighbour of a hang may hang too.
constexpr std::chrono::seconds kSearchTime{60};
constexpr uint64_t kSpareWork = 1'000'000'000;

// A warning counts against a run only if the witness is of a warning.
const Finding* ComplaintOf(const Outcome& outcome, const Finding& saved) {
  if (outcome.findings.empty()) return nullptr;
  return IsWarning(outcome.findings[0]) ? FindSameFinding(outcome, saved) : outcome.findings.data();
}

bool Passes(const Outcome& outcome, const Finding& saved) {
  return outcome.status == Outcome::Status::kJudged && ComplaintOf(outcome, saved) == nullptr;
}

uint64_t HashOfArguments(const Input& input) {
  uint64_t hash = 0;
  for (const std::vector<Argument>* arguments : {&input.arguments, &input.upstream}) {
    const Bytes bytes = ToBytes(*arguments);
    hash = Mix(hash, Hash({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
  }
  return hash;
}

void KeepExcerpts(TracedRun& run) {
  const auto keep = [&](const SourceLocation& where) {
    if (run.excerpts.contains(where)) return;
    if (std::optional<Excerpt> excerpt = ExcerptAt(where))
      run.excerpts[where] = *std::move(excerpt);
  };
  keep(run.stop);
  for (const TracedLaunch& launch : run.execution.launches) keep(launch.where);
  for (const TracedOp& op : run.execution.ops) {
    keep(op.where);
    keep({op.where.file, op.where.line});
  }
}

// A witness's launcher, ready to be traced on its input or on others.
// All throw UserError or Unsupported.
class WitnessTracer {
 public:
  // `file` is the witness's own.
  WitnessTracer(Witness witness, const std::filesystem::path& file, const ReplayOptions& options,
                const TraceRequest& request, ForkServer& server)
      : witness_(std::move(witness)),
        contract_(TodaysContract(witness_, file)),
        backend_(BackendFor(contract_, witness_, options, server)),
        trial_(contract_, *backend_),
        request_(request) {}

  TracedRun TraceOwnInput(std::string origin) {
    return TraceCall(witness_.failure, std::move(origin));
  }

  TracedRun TraceWith(const std::vector<Setting>& settings, std::string origin) {
    Failure call = witness_.failure;
    try {
      call.input = ApplySettings(contract_, call.input, settings);
    } catch (const UserError& error) {
      throw UserError(fmt::format("{}: {}", origin, error.what()));
    }
    return TraceCall(std::move(call), std::move(origin));
  }

  // After TraceOwnInput. Throws Unsupported if that passed, or no neighbour does.
  TracedRun TraceNearestPassing() {
    const char* advice = "; name a B to compare it with, or give one with --set";
    if (passed_) throw Unsupported(std::string("this witness passes today") + advice);
    if (witness_.failure.input.launch)
      throw Unsupported(
          "a single launch has no contract to say which other inputs are fair; name a B");
    if (witness_.failure.input.huge) {
      throw Unsupported(
          "a huge input is not compared with other inputs; name another version of the source as "
          "B");
    }
    const uint64_t work_limit = std::min(TrialOptions{}.work_limit, 4 * work_ + kSpareWork);
    const auto deadline = std::chrono::steady_clock::now() + kSearchTime;
    std::optional<TracedRun> found;
    int tried = 0;
    trial_.runner().Discard();
    VisitNeighbours(contract_, witness_.failure, configs_, [&](const Neighbour& neighbour) {
      Failure call = neighbour.call;
      ++tried;
      const Outcome outcome = Run(call, std::nullopt, work_limit);
      if (outcome.launches > 0 && Passes(outcome, witness_.failure.finding)) {
        found = TraceCall(std::move(call), "the nearest passing input: " + neighbour.change);
        if (!passed_) found.reset();
      }
      // What one call leaves behind must not hurt the next.
      if (witness_.failure.calls > 1 || !witness_.failure.input.earlier_calls.empty())
        trial_.runner().Discard();
      return found || std::chrono::steady_clock::now() > deadline;
    });
    if (!found)
      throw Unsupported(fmt::format("none of {} passes{}", Counted(tried, "nearby input"), advice));
    return *std::move(found);
  }

 private:
  // Gives the call upstream gradients of ones, if it has lost the witness's.
  Outcome Run(Failure& call, const std::optional<TraceRequest>& request, uint64_t work_limit) {
    const Case ones;
    const bool lost_upstream =
        call.input.upstream.empty() && !witness_.failure.input.upstream.empty();
    TrialOptions options = {.work_limit = work_limit, .pinned_configs = call.configs};
    if (lost_upstream) options.upstream = &ones;
    for (int earlier = 1; earlier < call.calls; ++earlier) trial_.Run(call.input, options);
    options.trace = request;
    Outcome outcome = RunOnFittingConfigs(trial_, call.input, options);
    if (lost_upstream) call.input.upstream = outcome.upstream;
    call.configs = outcome.tuning.winners;
    return outcome;
  }

  // In a fresh runner.
  TracedRun TraceCall(Failure call, std::string origin) {
    trial_.runner().Discard();
    const Outcome outcome = Run(call, request_, TrialOptions{}.work_limit);
    trial_.runner().Discard();
    if (outcome.status == Outcome::Status::kUnsupported ||
        outcome.status == Outcome::Status::kTooCostly) {
      throw Unsupported(fmt::format("{} cannot be traced: {}", origin, outcome.reason));
    }
    passed_ = Passes(outcome, witness_.failure.finding);
    work_ = outcome.feedback.work;
    configs_ = outcome.tuning.most_configs;

    TracedRun run = {.target = TargetName(witness_.contract_file, witness_.entry),
                     .origin = std::move(origin),
                     .input = InputLines(call),
                     .input_hash = HashOfArguments(call.input),
                     .outcome = passed_ ? "passes" : "unjudged",
                     .message = outcome.reason,
                     .execution = UnpackExecution(outcome.execution)};
    if (const Finding* finding = ComplaintOf(outcome, witness_.failure.finding)) {
      run.outcome = NameOf(finding->kind);
      run.message = finding->message;
      run.stopped = !outcome.returned;
      run.stop = finding->marks[0].where;
    }
    KeepExcerpts(run);
    return run;
  }

  Witness witness_;
  Contract contract_;
  std::unique_ptr<Backend> backend_;
  Trial trial_;
  TraceRequest request_;

  // Of the last trace.
  bool passed_ = false;
  uint64_t work_ = 0;
  uint32_t configs_ = 0;
};

namespace fs = std::filesystem;

constexpr const char* kTraceExtension = ".kwtrace";

// The name tells a trace that has been emptied; the content tells one that has been renamed.
bool IsTrace(const fs::path& file) {
  return file.extension() == kTraceExtension || IsZstdFile(file);
}

void RequireFile(const fs::path& file) {
  if (!fs::exists(file)) throw UserError("there is no such file", {file});
  if (!fs::is_regular_file(file))
    throw UserError("it is not a file; diff takes one witness or trace", {file});
}

// What an argument names.
struct DiffOperand {
  explicit DiffOperand(const std::string& word) : file(word) {
    const size_t colon = word.rfind(':');
    if (colon != std::string::npos && !fs::exists(file) &&
        MayHoldContracts(word.substr(0, colon))) {
      file = word.substr(0, colon);
      entry = word.substr(colon + 1);
    }
    RequireFile(file);
  }

  fs::path file;
  std::string entry;
};

// A file with one launcher needs no ENTRY, even if it has been renamed.
Witness OnOtherSource(Witness witness, const DiffOperand& source) {
  const std::vector<Contract> contracts = ReadContracts(source.file);
  witness.contract_file = ContractPath(source.file);
  if (!source.entry.empty()) witness.entry = source.entry;
  if (source.entry.empty() && contracts.size() == 1) witness.entry = contracts[0].launcher.name;
  for (const Contract& contract : contracts) {
    if (contract.launcher.name == witness.entry) return witness;
  }
  throw UserError("it has no contract for " + witness.entry, {source.file});
}

class RunTaker {
 public:
  RunTaker(const DiffRequest& request, ForkServer& server)
      : request_(request), server_(server), a_(request.a) {
    if (MayHoldContracts(a_.file))
      throw UserError("A should be a witness or a saved trace; a source file can be B", {a_.file});
    if (!request.b.empty()) b_.emplace(request.b);
  }

  TracedRun TakeA() {
    if (IsTrace(a_.file)) return ReadTrace(a_.file);
    if (IsElfFile(a_.file)) return TraceWhole(a_.file);
    return Open(ReadWitness(a_.file), a_.file).TraceOwnInput(DisplayPath(a_.file));
  }

  TracedRun TakeB() {
    if (!b_) {
      RequireInputOfA();
      if (request_.settings.empty()) return tracer_->TraceNearestPassing();
      return tracer_->TraceWith(request_.settings, "the input from --set");
    }
    const std::string name = DisplayPath(b_->file);
    if (MayHoldContracts(b_->file)) {
      RequireInputOfA();
      return TraceChanged(Open(OnOtherSource(ReadWitness(a_.file), *b_), a_.file),
                          "the same input on " + name);
    }
    if (IsElfFile(b_->file) && !tracer_) return TraceWhole(b_->file);
    if (IsElfFile(b_->file) || b_->file.extension() == ".ptx" ||
        b_->file.extension() == ".fatbin") {
      RequireInputOfA();
      Witness witness = ReadWitness(a_.file);
      const std::optional<SavedLaunch>& launch = witness.failure.input.launch;
      if (!launch || !launch->is_ptx)
        throw UserError("compiled code can be B only if A is a program, or a launch of one",
                        {b_->file});
      witness.contract_file = b_->file;
      return TraceChanged(Open(std::move(witness), a_.file), "the same launch of " + name);
    }
    if (IsTrace(b_->file)) {
      if (!request_.settings.empty())
        throw UserError("--set cannot change a saved trace", {b_->file});
      return ReadTrace(b_->file);
    }
    if (std::optional<std::vector<Setting>> settings = ReadSettings(b_->file)) {
      RequireInputOfA();
      settings->insert(settings->end(), request_.settings.begin(), request_.settings.end());
      return tracer_->TraceWith(*settings, name);
    }
    return TraceChanged(Open(ReadWitness(b_->file), b_->file), name);
  }

 private:
  WitnessTracer& Open(Witness witness, const fs::path& file) {
    return tracer_.emplace(std::move(witness), file, request_.run, request_.trace, server_);
  }

  TracedRun TraceWhole(const fs::path& program) const {
    if (!request_.settings.empty()) throw UserError("--set cannot change a program", {program});
    TracedRun run =
        TraceProgram(program, request_.arguments,
                     request_.run.capability.value_or(RunSettings().capability), request_.trace);
    KeepExcerpts(run);
    return run;
  }

  TracedRun TraceChanged(WitnessTracer& tracer, const std::string& origin) const {
    if (request_.settings.empty()) return tracer.TraceOwnInput(origin);
    return tracer.TraceWith(request_.settings, origin + ", with --set");
  }

  void RequireInputOfA() const {
    if (!tracer_ && IsElfFile(a_.file))
      throw UserError("a program is compared with another, or with a saved trace", {a_.file});
    if (!tracer_)
      throw UserError("a saved trace cannot be run again, so B should be a trace or a witness",
                      {a_.file});
  }

  const DiffRequest& request_;
  ForkServer& server_;
  DiffOperand a_;
  std::optional<DiffOperand> b_;
  std::optional<WitnessTracer> tracer_;
};

TracedRun Saved(TracedRun run, const DiffRequest& request, int side) {
  if (request.save_folder.empty()) return run;
  const fs::path file = SavedTracePath(request, side);
  if (request.history) {
    WriteTrace(file, Pruned(run, *request.history), request.zstd_level);
  } else {
    WriteTrace(file, run, request.zstd_level);
  }
  return run;
}

}  // namespace

Sides<TracedRun> TakeRuns(const DiffRequest& request, ForkServer& server) {
  RunTaker taker(request, server);
  TracedRun a = Saved(taker.TakeA(), request, 0);
  return {std::move(a), Saved(taker.TakeB(), request, 1)};
}

fs::path SavedTracePath(const DiffRequest& request, int side) {
  return request.save_folder / (std::string(side == 0 ? "a" : "b") + kTraceExtension);
}

}  // namespace kwitness::inline diff
