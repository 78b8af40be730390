#include "engine/tools/run/launch_witness.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/check/bugs/bug_store.h"
#include "engine/check/bugs/launch_contract.h"
#include "engine/check/bugs/replay.h"
#include "engine/check/bugs/witness_files.h"
#include "engine/core/errors.h"
#include "engine/core/hash.h"
#include "engine/core/text_file.h"
#include "engine/tools/run/run.h"

namespace kwitness::run {
namespace {

namespace fs = std::filesystem;

constexpr int kMostRunsOfPrograms = 96;
// Floats seldom steer a kernel. Integers do, and other values might break it once it is fixed.
constexpr int64_t kMostKeptFloats = 256;
constexpr int64_t kMostKeptIntegers = 1 << 20;

// Holds the simplest input so far that shows the finding.
class LaunchShrinker {
 public:
  LaunchShrinker(Trial& trial, Input input, Finding finding)
      : trial_(trial), input_(std::move(input)), finding_(std::move(finding)) {}

  // Throws Unsupported if the input does not show it.
  Failure Shrink() && {
    if (!CutPrograms()) throw Unsupported(trouble_);
    Input plain = input_;
    plain.platform.schedule_seed = 0;
    Try(std::move(plain));
    FlattenValues();
    if (std::optional<Failure> failure = trial_.Confirm(input_, finding_)) return *failure;
    throw Unsupported(kPassesAlone);
  }

 private:
  static constexpr const char* kPassesAlone = "its launch does not show it when it is run alone";

  bool Try(Input candidate) {
    const Outcome outcome = trial_.Run(candidate);
    if (outcome.status != Outcome::Status::kJudged) trouble_ = outcome.reason;
    for (const Finding& found : outcome.findings) {
      if (!AreOneBug(found, finding_)) continue;
      input_ = std::move(candidate);
      finding_ = found;
      return true;
    }
    return false;
  }

  bool TryPrograms(std::vector<int64_t> programs) {
    --runs_left_;
    Input candidate = input_;
    candidate.launch->programs = std::move(programs);
    return Try(std::move(candidate));
  }

  // Returns whether any of them show it. The last to start is the one that a fault has stopped.
  bool CutPrograms() {
    const std::vector<int64_t> all = input_.launch->programs;
    // Of fewer programs, one might wait for ever just because another is missing.
    if (all.empty() || finding_.kind == Kind::kDeadlock) return TryPrograms({});
    if (TryPrograms({all.back()})) return true;
    if (all.size() > 2 && TryPrograms({all[all.size() - 2], all.back()})) return true;
    if (!TryPrograms(all)) return false;
    const std::vector<int64_t>& programs = input_.launch->programs;
    for (size_t chunk = all.size(); chunk > 1 && runs_left_ > 0;) {
      chunk = (std::min(chunk, programs.size()) + 1) / 2;
      for (size_t at = 0; at < programs.size() && chunk < programs.size() && runs_left_ > 0;) {
        std::vector<int64_t> rest(programs.begin(), programs.begin() + at);
        rest.insert(rest.end(), programs.begin() + std::min(at + chunk, programs.size()),
                    programs.end());
        if (!TryPrograms(std::move(rest))) at += chunk;
      }
    }
    return true;
  }

  // False if the argument is to stay as it is.
  static bool Flatten(Argument& argument) {
    auto* tensor = std::get_if<TensorArgument>(&argument.value);
    if (tensor == nullptr) return false;
    Tensor& values = tensor->values;
    if (values.size() <= (IsFloat(values.type) ? kMostKeptFloats : kMostKeptIntegers)) return false;
    // Zeros would make NaNs of quotients.
    values.Set(0, IsFloat(values.type) ? Number(1.0) : Number(int64_t{0}));
    const size_t width = SizeOf(values.type);
    for (size_t at = width; at < values.bytes.size(); ++at)
      values.bytes[at] = values.bytes[at - width];
    return true;
  }

  void FlattenValues() {
    Input all = input_;
    if (std::ranges::count_if(all.arguments, Flatten) == 0 || Try(std::move(all))) return;
    for (size_t i = 0; i < input_.arguments.size(); ++i) {
      Input one = input_;
      if (Flatten(one.arguments[i])) Try(std::move(one));
    }
  }

  Trial& trial_;
  Input input_;
  Finding finding_;
  std::string trouble_ = kPassesAlone;
  int runs_left_ = kMostRunsOfPrograms;
};

// Generated code is kept in the corpus, as nothing else will have it when the witness is replayed.
fs::path SourceOf(const KernelName& kernel, const Sighting& sighting, const fs::path& corpus) {
  if (!sighting.source) return kernel.file;
  const auto& [text, extension] = *sighting.source;
  fs::path file = fs::absolute(corpus) / kGeneratedFolder /
                  fmt::format("kernel_{:08x}{}", static_cast<uint32_t>(Mix(Hash(text))), extension);
  WriteTextFile(file, text);
  return file;
}

std::optional<SavedFailure> FindStored(const fs::path& folder, const Witness& blank,
                                       const Finding& finding, ForkServer& server) {
  for (const fs::path& file : WitnessesUnder(folder)) {
    Witness stored;
    if (ErrorOf(file, [&] { stored = ReadWitness(file); })) continue;
    if (!SameTarget(stored, blank) || stored.failure.finding.kind != finding.kind) continue;
    for (SavedFailure& today : Replay(file, {.strict = true}, server).findings) {
      if (AreOneBug(today.failure.finding, finding)) return std::move(today);
    }
  }
  return std::nullopt;
}

}  // namespace

SavedFailure SaveWitness(const KernelName& kernel, const Sighting& sighting, int capability,
                         const fs::path& corpus, ForkServer& server, std::string& trouble) {
  const Input& input = sighting.input.value();
  const Contract contract =
      ContractOfLaunch(SourceOf(kernel, sighting, corpus), kernel.entry, input);
  const Witness blank = BlankWitness(contract, DeviceKind::kCpu, capability, {});
  if (auto stored = FindStored(WitnessFolder(corpus, contract), blank, sighting.finding, server)) {
    return *std::move(stored);
  }

  const std::unique_ptr<Backend> backend =
      MakeBackend(contract, DeviceKind::kCpu, capability, {}, server);
  Trial trial(contract, *backend);
  BugStore::Entry entry;
  entry.capability = capability;
  entry.shown.failure = LaunchShrinker(trial, input, sighting.finding).Shrink();
  // The launch alone cannot say where the program went on to read a result.
  if (input.launch->result) {
    Finding& finding = entry.shown.failure.finding = sighting.finding;
    for (Mark& mark : finding.marks) {
      if (mark.where.file == kernel.file) mark.where.file = contract.where.file;
    }
  }
  Explain(entry.shown, contract, *backend);

  BugStore store(contract, blank, corpus, {}, [](std::string_view, const std::string&) {});
  const FolderLock lock = store.Lock();
  store.Write(entry);
  if (!store.trouble().empty()) trouble = store.trouble();
  return std::move(entry.shown);
}

bool Confirms(const fs::path& subfolder, ForkServer& server) {
  const RunRecord record = ReadRunRecords(subfolder).at(0);
  const Sighting& sighting = record.sighting.value();
  const Contract contract = ContractOfLaunch(SourceOf(record.kernel, sighting, subfolder),
                                             record.kernel.entry, sighting.input.value());
  const int capability = ReadRunSettings(subfolder.parent_path()).capability;
  const std::unique_ptr<Backend> backend =
      MakeBackend(contract, DeviceKind::kCpu, capability, {}, server);
  return std::ranges::any_of(
      Trial(contract, *backend).Run(*sighting.input).findings,
      [&](const Finding& found) { return AreOneBug(found, sighting.finding); });
}

}  // namespace kwitness::run
