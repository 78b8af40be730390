#include "engine/check/campaign/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/check/bugs/bug_store.h"
#include "engine/check/bugs/folder_lock.h"
#include "engine/check/bugs/reopen.h"
#include "engine/check/bugs/witness_files.h"
#include "engine/check/campaign/search_state.h"
#include "engine/contract/syntax/parse.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"

namespace kwitness::inline campaign {
namespace {

namespace fs = std::filesystem;

struct Candidate {
  fs::path place;  // From the corpus's folder.
  Witness witness;
  std::string text;          // As it would be at that place in the output.
  bool is_resident = false;  // Whether the output has it already.
};

Candidate ReadCandidate(const fs::path& folder, const fs::path& file, const fs::path& output) {
  const fs::path place = file.lexically_relative(folder);
  const fs::path home = (output / place).parent_path();
  Witness witness = ReadWitness(file);
  std::string text = ReadTextFile(file, SIZE_MAX);
  // A corpus that was fetched from another machine names its sources from where it lay there.
  Witness unmoved = ParseWitness(text, output / place);
  const bool fits_as_it_is =
      !fs::exists(witness.contract_file) ||
      ContractPath(witness.contract_file) == ContractPath(unmoved.contract_file);
  if (fits_as_it_is) return {place, std::move(unmoved), std::move(text)};
  text = FormatWitness(witness, home);
  return {place, std::move(witness), std::move(text)};
}

// Empty unless it still fails in the way that it records.
std::optional<Symptom> SymptomToday(Witness witness, DeviceKind device, ForkServer& server) {
  const Contract contract = TodaysContract(witness, witness.contract_file);
  const std::unique_ptr<Backend> backend =
      BackendFor(contract, witness, {.device = device}, server);
  Trial trial(contract, *backend);
  SymptomReader symptoms(contract, *backend);
  for (const Discovery& today :
       Rediscover({.failure = witness.failure}, contract, trial, symptoms)) {
    if (today.replaceable) return today.symptom;
  }
  return std::nullopt;
}

class Merger {
 public:
  Merger(const fs::path& output, DeviceKind device, ForkServer& server)
      : output_(AbsolutePath(output)), device_(device), server_(server) {}

  Merged Run(const std::vector<fs::path>& inputs) {
    std::set<fs::path> folders;
    for (const fs::path& input : inputs) {
      Attempt(input, [&] {
        if (!fs::is_directory(input)) throw UserError("there is no such folder", {input});
        folders.insert(AbsolutePath(input));
      });
    }
    if (folders.empty()) return merged_;
    Attempt(output_, [&] {
      std::error_code error;
      fs::create_directories(output_, error);
      if (error) throw UserError("cannot write it: " + error.message(), {output_});
      folders.insert(output_);
      for (const fs::path& folder : folders) Attempt(folder, [&] { Gather(folder); });
      WriteWitnesses();
      for (const auto& [file, state] : states_) WriteState(output_, state);
      merged_.search_states = std::ssize(states_);
      merged_.is_written = true;
    });
    return merged_;
  }

 private:
  void Attempt(const fs::path& path, const std::function<void()>& work) {
    if (const auto error = ErrorOf(DisplayPath(path), work)) merged_.errors.push_back(*error);
  }

  void Gather(const fs::path& folder) {
    for (const fs::path& file : WitnessesUnder(folder)) {
      const bool is_output = folder == output_;
      if (!is_output && LiesUnder(file, output_) && LiesUnder(output_, folder)) continue;
      Attempt(file, [&] {
        Candidate candidate = ReadCandidate(folder, file, output_);
        candidate.is_resident = is_output;
        if (is_output) ++merged_.witnesses;
        Add(std::move(candidate));
      });
    }
    if (!fs::is_directory(StateFolder(folder))) return;
    for (const fs::path& file : fs::directory_iterator(StateFolder(folder))) {
      if (file.extension() != ".state") continue;
      try {
        SearchState state = ReadState(file, folder);
        if (!fs::exists(state.contract_file)) state = ReadState(file, output_);
        states_.try_emplace(StateFile(output_, state), state).first->second.Merge(state);
      } catch (const UserError& error) {
        merged_.remarks.push_back(Located(error) + "; that search state is left out");
      }
    }
  }

  void Add(Candidate candidate) {
    const Witness& witness = candidate.witness;
    const std::string target =
        fmt::format("{}:{}", ContractPath(witness.contract_file).string(), witness.entry);
    const std::pair size(ElementCount(witness.failure.input), FormatWitness(witness, output_));
    Candidate& same = by_target_[target].try_emplace(size, candidate).first->second;
    const auto rank = [](const Candidate& one) {
      return std::tuple(!one.is_resident, one.place, one.text);
    };
    if (rank(candidate) < rank(same)) same = std::move(candidate);
  }

  // Adds one target's new witnesses. Those already in the output go first, and so always win.
  void AddWinners(const std::string& target, std::vector<const Candidate*> candidates,
                  std::vector<const Candidate*>& winners) {
    if (std::ranges::stable_partition(candidates, &Candidate::is_resident).empty()) return;
    std::vector<std::pair<const Witness*, Symptom>> bugs;
    Result running = {.verdict = Verdict::kAccept};
    for (const Candidate* candidate : candidates) {
      const Witness& witness = candidate->witness;
      std::optional<Symptom> symptom;
      if (candidates.size() > 1) {
        CatchInto(running, [&] { symptom = SymptomToday(witness, device_, server_); });
      }
      const auto is_same = [&](const auto& bug) {
        return SameTarget(*bug.first, witness) && SameBug(bug.second, *symptom);
      };
      if (!candidate->is_resident && symptom && std::ranges::any_of(bugs, is_same)) {
        ++merged_.dropped;
        continue;
      }
      if (symptom) bugs.emplace_back(&witness, *symptom);
      if (!candidate->is_resident) winners.push_back(candidate);
    }
    if (running.verdict == Verdict::kAccept) return;
    merged_.remarks.push_back(fmt::format("witnesses of {} that cannot run are all kept: {}",
                                          DisplayPath(target), running.reason));
  }

  void WriteWitnesses() {
    std::vector<const Candidate*> winners;
    for (const auto& [target, by_size] : by_target_) {
      std::vector<const Candidate*> candidates;
      for (const auto& [size, candidate] : by_size) candidates.push_back(&candidate);
      AddWinners(target, std::move(candidates), winners);
    }
    std::ranges::sort(winners, {},
                      [](const Candidate* one) { return std::tie(one->place, one->text); });
    for (const Candidate* winner : winners) Write(*winner);
  }

  void Write(const Candidate& winner) {
    fs::path file = output_ / winner.place;
    const FolderLock lock(file.parent_path());
    for (uint64_t hash = Mix(Hash(winner.text)); fs::exists(fs::symlink_status(file)); ++hash) {
      file.replace_filename(
          fmt::format("{}-{:08x}.json", winner.place.stem().string(), static_cast<uint32_t>(hash)));
    }
    WriteTextFile(file, winner.text);
    ++merged_.witnesses;
  }

  const fs::path output_;
  const DeviceKind device_;
  ForkServer& server_;

  // Keyed by size and then by text, so the smallest comes first and copies coincide.
  std::map<std::string, std::map<std::pair<int64_t, std::string>, Candidate>> by_target_;
  std::map<fs::path, SearchState> states_;
  Merged merged_;
};

}  // namespace

Merged MergeCorpora(const std::vector<fs::path>& inputs, const fs::path& output, DeviceKind device,
                    ForkServer& server) {
  return Merger(output, device, server).Run(inputs);
}

}  // namespace kwitness::inline campaign
