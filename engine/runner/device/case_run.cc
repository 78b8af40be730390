#include "engine/runner/device/case_run.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/core/append.h"
#include "engine/core/errors.h"
#include "engine/core/findings/host_code.h"
#include "engine/core/findings/launches.h"
#include "engine/core/findings/results.h"
#include "engine/machine/memory/wide_memory.h"
#include "engine/runner/device/unbacked.h"

namespace kwitness::inline device {
namespace {

constexpr Grid kGridLimits = {INT32_MAX, 65535, 65535};

// More launches than this are a hang. It leaves room for one launch for each element, and for an
// autotuner that tries every config.
int64_t LaunchBudget(const Input& input) { return 4096 + 8 * SizeOf(input); }

const std::byte* AddressIn(const MemoryView& view, int64_t element) {
  const Shape index = Unflatten(element, view.shape);
  int64_t position = 0;
  for (size_t axis = 0; axis < index.size(); ++axis) position += index[axis] * view.strides[axis];
  return view.first + position * view.element_size;
}

// A backward pass needs all of what the forward pass saves. A wide run is slower, and should still
// get to the programs that the real run did. A call with no tensors is a task's, which makes them
// itself, and is the one look at that size.
std::optional<uint64_t> LaunchWork(const Request& request) {
  constexpr uint64_t kLaunchWork = 100'000'000;
  if (!request.input.sampled) return request.launch_work;
  return kLaunchWork * (request.input.upstream.empty() ? 1 : 6) *
         (request.arithmetic.keeps_wide_values() ? 3 : 1) *
         (ElementCount(request.input) == 0 ? 10 : 1);
}

DType TypeOf(const Request& request, size_t argument) {
  return request.input.At(argument).tensor()->values.type;
}

}  // namespace

int64_t SizeOf(const Input& input) {
  const auto magnitude = [](int64_t value) {
    return std::abs(std::clamp<int64_t>(value, -INT32_MAX, INT32_MAX));
  };
  int64_t size = ElementCount(input);
  for (const auto& [name, dim] : input.dims) size += magnitude(dim);
  for (const Argument& argument : input.arguments) {
    if (const auto* scalar = std::get_if<int64_t>(&argument.value)) size += magnitude(*scalar);
  }
  if (input.launch) {
    for (const auto& [name, count] : input.launch->uniform) size += count;
  }
  for (const Input& other : input.earlier_calls) {
    if (input.interleaved) size += SizeOf(other);
  }
  return size;
}

CaseRun::CaseRun(Machine& machine, Request request)
    : machine_(machine), request_(std::move(request)) {
  if (request_.trace) recorder_.emplace(machine_.memory(), *request_.trace);
  machine_.BeginCase({.fill = request_.fill,
                      .schedule_seed = request_.input.platform.schedule_seed,
                      .sm_count = request_.input.platform.sm_count,
                      .ignore_races = request_.ignore_races,
                      .size = SizeOf(request_.input),
                      .work_limit = request_.work_limit,
                      .launch_work = LaunchWork(request_),
                      .huge = request_.input.huge,
                      .recorder = recorder_ ? &*recorder_ : nullptr,
                      .arithmetic = request_.arithmetic,
                      .programs = request_.input.launch.value_or(SavedLaunch{}).programs,
                      .lists_turns = request_.launch_work.has_value()});
  if (request_.input.huge) CapMemory();
}

bool CaseRun::Attempt(const std::function<void()>& step) {
  try {
    if (!reply_.stop) step();
  } catch (const Fault& fault) {
    End({Stop::Cause::kFinding, fault.finding});
  } catch (const TooCostly& error) {
    End({Stop::Cause::kTooCostly, {.message = error.what()}});
  } catch (const std::bad_alloc&) {
    End({Stop::Cause::kTooCostly, {.message = "it needs more memory than a runner has"}});
  } catch (const Unsupported& error) {
    End({Stop::Cause::kUnsupported, {.message = error.what()}});
  } catch (const std::exception& error) {
    End({Stop::Cause::kUnsupported,
         {.message = fmt::format("a fault in kwitness itself: {}", error.what())}});
  }
  return !reply_.stop;
}

void CaseRun::End(Stop stop) {
  if (!reply_.stop) reply_.stop = std::move(stop);
}

void CaseRun::Place(size_t argument, std::byte* base) {
  const bool writable = std::ranges::count(request_.inout, argument) > 0 ||
                        std::ranges::count(request_.overwritten, argument) > 0;
  const auto placed =
      storages_.try_emplace(argument, request_.input.At(argument), writable, base, request_.fill);
  if (base == nullptr || !checks_memory_) return;
  const ArgumentStorage& storage = placed.first->second;
  machine_.memory().Add(storage.AsStorage());
  // An input holds no rounding error. Integers are marked too, as they may be packed narrow floats.
  const DType type = TypeOf(request_, argument);
  if (request_.arithmetic.keeps_wide_values() && (IsNarrowFloat(type) || !IsFloat(type))) {
    MarkExact(PlaceOfHost(machine_.memory(), base), storage.AsStorage().size);
  }
  if (recorder_) recorder_->NoteArgument(argument, type, storage.AsView());
}

bool CaseRun::BeginLaunch(const Grid& grid, const SourceLocation& where, uint64_t work) {
  if (++reply_.launches > LaunchBudget(request_.input)) {
    throw Fault(findings::LaunchesForEver(where, reply_.launches));
  }
  if (recorder_) recorder_->NoteLaunchSite(where);
  reply_.feedback.work += work;
  if (reply_.feedback.work > request_.work_limit) throw TooCostly("it launches too many kernels");

  if (std::ranges::min(grid) <= 0 || skips_launches_) return false;
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    if (grid[axis] <= kGridLimits[axis]) continue;
    // No other axis has more room, so only a limit on the input could help.
    if (axis == 0 && request_.input.huge) throw Unsupported("the grid has 2^31 programs or more");
    throw Fault(findings::GridAxisTooLong(where, axis, grid[axis], kGridLimits[axis]));
  }
  return true;
}

std::vector<std::optional<Tensor>>& CaseRun::NextResults() {
  return forward_done_ ? reply_.results.gradients : reply_.results.returned;
}

void CaseRun::AddReturned(DType type, const MemoryView& view) {
  Tensor values = Collect(type, view);
  NextResults().emplace_back(std::move(values));
}

Tensor CaseRun::Collect(DType type, const MemoryView& view) {
  Inspect(type, view);
  if (request_.arithmetic.mode == Arithmetic::Mode::kWide && IsFloat(type) && type != DType::kF64) {
    return GatherWide(machine_, type, view, /*is_result=*/true);
  }
  return Gather(type, view.shape, view.strides, view.first);
}

void CaseRun::AddReturnedNone() { NextResults().emplace_back(); }

void CaseRun::CollectArguments() {
  for (const uint32_t argument : request_.inout) {
    const auto storage = storages_.find(argument);
    if (storage == storages_.end()) {
      reply_.results.updated.emplace_back();
      continue;
    }
    Tensor values = Collect(TypeOf(request_, argument), storage->second.AsView());
    reply_.results.updated.emplace_back(std::move(values));
  }
  forward_done_ = true;
  RefuseChanges();
}

void CaseRun::RefuseChanges() {
  for (auto& [argument, storage] : storages_) {
    if (auto change = storage.FindForbiddenChange()) throw Fault(std::move(*change));
  }
}

void CaseRun::RefuseChangedResult(const std::string& culprit, const std::string& name,
                                  const Tensor& before, const MemoryView& view) {
  const Tensor after = Gather(before.type, view.shape, view.strides, view.first);
  if (after == before) return;
  const int64_t element =
      (std::ranges::mismatch(before.bytes, after.bytes).in1 - before.bytes.begin()) /
      view.element_size;
  Finding finding = findings::ResultChanged(culprit, name, before, after, element);
  if (const auto writer = machine_.memory().LastWriter(AddressIn(view, element))) {
    finding.marks = {*writer};
  }
  throw Fault(std::move(finding));
}

// Asks shadow memory about the result that is to be added next.
void CaseRun::Inspect(DType type, const MemoryView& view) {
  if (!checks_memory_ || ElementCount(view.shape) == 0) return;
  const size_t result = reply_.results.size();
  if (recorder_) recorder_->NoteResult(result, type, view);
  if (const auto taint = machine_.memory().FindTaint(view)) {
    reply_.suspicions.push_back({taint->kind, {result, taint->element}, taint->origin});
  }
  if (request_.locate && request_.locate->result == result) {
    reply_.writer = machine_.memory().LastWriter(AddressIn(view, request_.locate->element));
  }
}

Reply CaseRun::Finish() {
  const Feedback kernels = machine_.TakeFeedback();
  Append(reply_.feedback.features, kernels.features);
  Append(reply_.feedback.comparisons, kernels.comparisons);
  Append(reply_.feedback.reach, kernels.reach);
  reply_.feedback.work += kernels.work;
  reply_.observed.Merge(machine_.observed());
  reply_.narrowing_lines.assign(machine_.narrowing_lines().begin(),
                                machine_.narrowing_lines().end());
  if (request_.arithmetic.mode == Arithmetic::Mode::kWide && machine_.lost_wide_value()) {
    End({Stop::Cause::kUnjudged, {.message = "it relies on a value that was already rounded"}});
  }
  reply_.partial = machine_.left_programs_out;
  reply_.warnings = machine_.TakeWarnings();
  if (recorder_) reply_.execution = recorder_->Take();
  return std::move(reply_);
}

}  // namespace kwitness::inline device
