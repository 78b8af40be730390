#include "engine/runner/device/run_log.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>

#include "engine/core/append.h"
#include "engine/core/errors.h"
#include "engine/core/findings/values.h"
#include "engine/core/paths.h"
#include "engine/os/subprocess.h"

namespace kwitness::inline device {
namespace {

// A NaN in every float type, so that poison stays visible in what torch computes from it.
constexpr std::byte kRunFill{0xFF};
constexpr uint64_t kLaunchesOfWorkInCase = 6;
// PTX is some twenty times slower than TTIR, and a race within a program shows in a few.
constexpr uint64_t kPtxLaunchWork = 200'000'000;
constexpr AccessId kCrowdedAccesses = kIdsPerAccess << 22;
constexpr size_t kMostKeptBytes = size_t{128} << 20;
// No number of launches is a hang in a program that nobody has sized.
constexpr int64_t kEndlessSize = int64_t{1} << 30;

// The first and the last write of any kernel to a storage in this case, if there is one.
std::optional<std::pair<AccessId, AccessId>> WritesTo(const Shadow& shadow) {
  if (shadow.writer.cells() == nullptr && shadow.updater.cells() == nullptr) return std::nullopt;
  AccessId first = UINT32_MAX;
  AccessId last = 0;
  for (size_t cell = 0; cell < shadow.cell_count; ++cell) {
    const AccessId write = std::max(shadow.writer.At(cell), shadow.updater.At(cell));
    if (write != 0) first = std::min(first, write);
    last = std::max(last, write);
  }
  return last == 0 ? std::nullopt : std::optional(std::pair(first, last));
}

}  // namespace

RunLog* RunLog::Of(Device& device) {
  static const std::unique_ptr<RunLog> kLog = [&]() -> std::unique_ptr<RunLog> {
    const char* folder = std::getenv(kRunVariable);
    if (folder == nullptr || *folder == '\0') return nullptr;
    return std::make_unique<RunLog>(device, folder);
  }();
  return kLog.get();
}

RunLog::RunLog(Device& device, std::filesystem::path folder)
    : device_(device), folder_(std::move(folder)), settings_(ReadRunSettings(folder_)) {
  device.StandFor(settings_.capability);
}

RunLog::~RunLog() { Flush(); }

Request RunLog::NextCase(std::string test, Pass pass) {
  NoteStop();
  Flush();
  if (std::exchange(pass_, pass) == Pass::kListed && !device_.run().reply().stop) {
    Write({.resumed = true});
  }
  const bool as_ptx = pass == Pass::kPtx;
  test_ = std::move(test);
  kept_.clear();
  kept_bytes_ = 0;
  has_noted_stop_ = is_listed_ = pass == Pass::kListed;
  return {.input = {.dims = {{"size", kEndlessSize}},
                    .platform = {.schedule_seed = kInterruptingSchedule, .ptx = as_ptx}},
          .fill = kRunFill,
          .work_limit = kLaunchesOfWorkInCase * settings_.launch_work,
          .ignore_races = pass == Pass::kListed,
          .launch_work = pass == Pass::kListed ? UINT64_MAX
                         : as_ptx              ? kPtxLaunchWork
                                               : settings_.launch_work};
}

// A test has one limit for all of its work. A program has none.
bool RunLog::IsCrowded() const {
  return device_.memory().next_access() > kCrowdedAccesses ||
         (test_.empty() && device_.machine().work() > settings_.launch_work);
}

void RunLog::NoteGenerated(const KernelName& kernel, GeneratedSource source) {
  generated_[kernel] = std::move(source);
}

void RunLog::BeginLaunch(WatchedLaunch launch) {
  // Messages are to use this kernel's names, not those of the first that was given the storage.
  for (const LaunchBuffer& buffer : launch.buffers) {
    Allocation* allocation = device_.memory().Locate(buffer.address).allocation;
    if (allocation != nullptr && !launch.launch.is_ptx) allocation->storage.name = buffer.name;
  }
  const KeptLaunch& kept = kept_.emplace_back(device_.memory(), std::move(launch));
  device_.machine().SetSize(kept.size());
  device_.machine().turns.clear();
  for (kept_bytes_ += kept.kept_bytes(); kept_bytes_ > kMostKeptBytes && kept_.size() > 1;) {
    kept_bytes_ -= kept_.front().kept_bytes();
    kept_.pop_front();
  }
}

void RunLog::EndLaunch() {
  if (has_noted_stop_) return;
  CaseRun& run = device_.run();
  Machine& machine = device_.machine();
  const KeptLaunch& launch = kept_.back();
  const KernelName& kernel = launch.watched().kernel;
  const bool is_repeat = pass_ == Pass::kPtx;
  const bool is_sample = std::exchange(machine.left_programs_out, false);

  const auto [entry, is_first] = unrecorded_.try_emplace(kernel, RunRecord{kernel});
  RunRecord& record = entry->second;
  if (is_repeat) {
    record.ptx_launches += std::exchange(run.reply().builds.ptx_launches, 0);
  } else {
    ++record.launches;
    record.whole_launches += is_sample || run.reply().stop ? 0 : 1;
  }
  Append(record.reach, std::exchange(run.reply().feedback.reach, {}));
  Append(record.reach, machine.TakeFeedback().reach);
  if (is_first || !record.reach.empty()) Write(std::exchange(record, {kernel}));

  const auto warn = [&](Finding warning, const KeptLaunch* witness) {
    if (!settings_.strict || run.reply().stop) return Sight(kernel, std::move(warning), witness);
    run.End({Stop::Cause::kFinding, std::move(warning)});
    NoteStop(kernel, witness);
  };
  for (Finding& warning : machine.TakeWarnings()) warn(std::move(warning), &launch);
  // A witness holds whole storages, so it could not show this.
  if (auto stray = is_repeat ? std::nullopt : launch.FindWriteOutsideViews()) {
    warn(*std::move(stray), nullptr);
  }
  if (is_sample && !is_repeat) {
    const auto [x, y, z] = machine.grid();
    run.End({Stop::Cause::kTooCostly,
             {.message =
                  fmt::format("a launch of {} is too large to run here, so only {} of its {} "
                              "programs were checked",
                              launch.watched().launch.kernel, machine.turns.size(), x * y * z)}});
  }
  NoteStop(kernel, &launch);
}

void RunLog::NoteStop() {
  if (!device_.has_case()) return;
  // Such as a race between streams, which takes more than one launch.
  const std::optional<Stop>& stop = device_.run().reply().stop;
  const bool is_kernels =
      stop && stop->cause == Stop::Cause::kFinding && !kept_.empty() &&
      (stop->finding.kind == Kind::kRace || !kept_.back().watched().launch.is_ptx);
  NoteStop(is_kernels ? kept_.back().watched().kernel : KernelName{}, nullptr);
}

void RunLog::NoteStop(const KernelName& kernel, const KeptLaunch* launch) {
  const std::optional<Stop>& stop = device_.run().reply().stop;
  if (!stop || std::exchange(has_noted_stop_, true)) return;
  if (stop->cause == Stop::Cause::kFinding) {
    Sight(kernel, stop->finding, launch);
    return Write({.kernel = kernel, .stopped = true});
  }
  // The launch itself has been checked.
  if (pass_ == Pass::kPtx) return;
  const std::vector<Mark>& marks = stop->finding.marks;
  const std::string place = marks.empty() ? "" : ToText(marks[0].where) + ": ";
  Write({.kernel = kernel,
         .gap = place + stop->finding.message,
         .too_costly = stop->cause == Stop::Cause::kTooCostly,
         .stopped = true});
}

void RunLog::AdoptStopOfChild() {
  const std::vector<ChildStop> stops = TakeChildStops(folder_);
  if (stops.empty() || device_.run().reply().stop) return;
  const ChildStop& gravest = *std::ranges::max_element(stops, {}, [](const ChildStop& child) {
    return std::pair(!child.is_listed, child.stop.cause == Stop::Cause::kFinding);
  });
  device_.run().End(gravest.stop);
  has_noted_stop_ = true;  // The child has put it on record.
  is_listed_ = gravest.is_listed;
}

std::optional<uint32_t> RunLog::ListingOf(const KernelName& kernel, const Finding& finding) const {
  for (uint32_t i = 0; i < settings_.listed.size(); ++i) {
    if (settings_.listed[i].Covers(kernel, finding)) return i;
  }
  return std::nullopt;
}

void RunLog::Sight(const KernelName& kernel, Finding finding, const KeptLaunch* launch,
                   const std::optional<BufferView>& result) {
  if (finding.marks.empty() && launch != nullptr)
    finding.marks = {{launch->watched().launch.where}};
  Sighting sighting = {finding, ListingOf(kernel, finding)};
  if (has_noted_stop_) is_listed_ = sighting.listed.has_value();

  auto seen = std::ranges::find_if(seen_, [&](const Seen& other) {
    return other.kernel == kernel && AreOneBug(other.finding, finding);
  });
  if (seen == seen_.end()) seen = seen_.insert(seen, {kernel, finding});
  const bool is_smaller = launch != nullptr && !sighting.listed && launch->size() < seen->size / 2;
  if (std::exchange(seen->test, test_) == test_ && !is_smaller) return;
  if (is_smaller) {
    seen->size = launch->size();
    AddInput(sighting, *launch, result);
  }
  Write({.kernel = kernel, .sighting = std::move(sighting)});
}

void RunLog::AddInput(Sighting& sighting, const KeptLaunch& launch,
                      const std::optional<BufferView>& result) const {
  Input& input = sighting.input.emplace(launch.ToInput());
  input.platform = device_.run().request().input.platform;
  input.platform.sm_count = kAllSms;
  input.launch->result = result;
  const bool is_latest = launch.first_access() == kept_.back().first_access();
  // With `num_ctas`, the machine has run several blocks for each program.
  const Machine& machine = device_.machine();
  if (is_latest && !result && machine.grid() == input.launch->grid) {
    input.launch->programs = machine.turns;
  }
  const auto source = generated_.find(launch.watched().kernel);
  if (source != generated_.end()) sighting.source = source->second;
}

const KeptLaunch* RunLog::LaunchOf(AccessId access) const {
  const auto next = std::ranges::upper_bound(kept_, access, {}, &KeptLaunch::first_access);
  return next == kept_.begin() ? nullptr : &*std::prev(next);
}

bool RunLog::WasJustWritten(Address address) {
  const Allocation* allocation = device_.memory().Locate(address).allocation;
  const auto writes = allocation == nullptr ? std::nullopt : WritesTo(allocation->shadow);
  return writes && !kept_.empty() && writes->second >= kept_.back().first_access();
}

const Site& RunLog::SiteAt(const SourceLocation& where) {
  return sites_.try_emplace(where, Site{where}).first->second;
}

std::optional<RunLog::Suspect> RunLog::FindSuspect(DType type, const MemoryView& view) {
  Memory& memory = device_.memory();
  const auto address = reinterpret_cast<uintptr_t>(view.first);
  const Place place = memory.Locate(address);
  if (place.allocation == nullptr) return std::nullopt;
  const Shadow& shadow = place.allocation->shadow;
  if (shadow.writer.cells() == nullptr && shadow.updater.cells() == nullptr) return std::nullopt;
  const std::optional<TaintedElement> taint = memory.FindTaint(view);
  const auto writes = taint ? WritesTo(shadow) : std::nullopt;
  if (!taint || !writes) return std::nullopt;

  const KeptLaunch* last = LaunchOf(writes->second);
  const std::string buffer = last == nullptr ? "" : last->BufferAt(address);
  const bool is_triton = last == nullptr || !last->watched().launch.is_ptx;
  Suspect suspect = {
      findings::TaintedResult(taint->kind, buffer.empty() ? place.allocation->name() : buffer,
                              Unflatten(taint->element, view.shape), taint->origin, is_triton)};
  const size_t viewed = ElementCount(view.shape) * view.element_size;
  if (viewed != place.allocation->storage.size) {
    suspect.finding.message += ", counting in the view that the program reads";
  }
  if (last == nullptr) return suspect;
  suspect.kernel = last->watched().kernel;
  for (const LaunchBuffer& given : last->watched().buffers) {
    const Allocation* source = memory.Locate(given.address).allocation;
    if (source == nullptr || !taint->origin || given.name != taint->origin->storage) continue;
    const auto filled = WritesTo(source->shadow);
    if (const KeptLaunch* filler = filled ? LaunchOf(filled->first) : last;
        filler && filler != last) {
      suspect.finding.marks.push_back({filler->watched().launch.where,
                                       fmt::format("{} writes only a part of {} here",
                                                   filler->watched().launch.kernel, given.name)});
    }
  }
  suspect.finding.marks.push_back({last->watched().launch.where, "this launch leaves it so"});
  // Of several launches that fill a tensor, any may have left the gap.
  const bool is_alone = taint->kind != Kind::kUnwrittenOutput || LaunchOf(writes->first) == last;
  if (is_alone && !buffer.empty()) suspect.launch = last->first_access();
  suspect.view = {buffer, type, view.shape, view.strides, place.offset / view.element_size};
  return suspect;
}

// It takes seconds, so each suspect is tried only once.
bool RunLog::IsConfirmed(const Suspect& suspect) {
  if (ListingOf(suspect.kernel, suspect.finding)) return true;
  for (const auto& [kernel, finding, is_confirmed] : tried_) {
    if (kernel == suspect.kernel && AreOneBug(finding, suspect.finding)) return is_confirmed;
  }
  const KeptLaunch* launch = LaunchOf(suspect.launch);
  if (launch == nullptr || settings_.confirm_command.empty()) return false;
  RunRecord record = {.kernel = suspect.kernel, .sighting = Sighting{suspect.finding}};
  AddInput(*record.sighting, *launch, suspect.view);
  const std::filesystem::path question = folder_ / std::to_string(getpid());
  std::filesystem::create_directory(question);
  AppendRunRecord(question, record);
  std::vector<std::string> command = settings_.confirm_command;
  command.push_back(question);
  const bool is_confirmed = RunCommand(command, settings_.working_folder).succeeded;
  std::filesystem::remove_all(question);
  tried_.push_back({suspect.kernel, suspect.finding, is_confirmed});
  return is_confirmed;
}

void RunLog::Blame(Suspect suspect, const SourceLocation& where, Doubt doubt) {
  if (device_.run().reply().stop || (doubt == Doubt::kMayNotDepend && !IsConfirmed(suspect)))
    return;
  Finding& finding = suspect.finding;
  if (where.line > 0) finding.marks.push_back({where, "the program reads it here"});
  finding.warning = doubt == Doubt::kMayBeIgnored && !IsWarning(finding);
  const bool stops = settings_.strict || !IsWarning(finding);
  if (stops) {
    device_.run().End({Stop::Cause::kFinding, finding});
    has_noted_stop_ = true;
  }
  // Replay would reject what is only a warning because the program may ignore the element.
  Sight(suspect.kernel, finding, finding.warning ? nullptr : LaunchOf(suspect.launch),
        suspect.view);
  if (stops) Write({.kernel = suspect.kernel, .stopped = true});
}

void RunLog::Flush() {
  for (auto& [kernel, record] : unrecorded_) {
    if (record.launches + record.ptx_launches > 0) Write(std::exchange(record, {kernel}));
  }
}

// A finding that is not on record would be a pass, so the program may not go on.
void RunLog::Write(RunRecord record) {
  const std::optional<ParentTest> parent = TestOfParent();
  record.test = parent ? parent->name : test_;
  try {
    AppendRunRecord(folder_, record);
    if (parent && record.stopped) {
      AppendChildStop(folder_, *parent, {device_.run().reply().stop.value(), is_listed_});
    }
  } catch (const UserError& error) {
    fmt::print(stderr, "kwitness: {}: {}\n", error.where().file, error.what());
    std::_Exit(EXIT_FAILURE);
  }
}

}  // namespace kwitness::inline device
