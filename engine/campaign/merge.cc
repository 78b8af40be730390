#include "engine/campaign/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/campaign/ledger.h"
#include "engine/campaign/search_state.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/witness/folder_lock.h"
#include "engine/witness/reopen.h"
#include "engine/witness/store.h"

namespace kwitness {
namespace {

namespace fs = std::filesystem;

struct Candidate {
  fs::path place;  // From the corpus's folder.
  Witness witness;
  std::string text;  // As it would be at that place in the output.
};

bool LiesUnder(const fs::path& path, const fs::path& folder) {
  return *path.lexically_relative(folder).begin() != "..";
}

Candidate ReadCandidate(const fs::path& folder, const fs::path& file, const fs::path& output) {
  const fs::path place = file.lexically_relative(folder);
  const fs::path home = (output / place).parent_path();
  Witness witness = ReadWitness(file);
  std::string text = ReadTextFile(file, SIZE_MAX);
  // A corpus that was fetched from another machine names its sources from where it lay there.
  Witness unmoved = ParseWitness(text, output / place);
  const bool fits_as_it_is =
      !fs::exists(witness.contract_file) ||
      AbsolutePath(witness.contract_file) == AbsolutePath(unmoved.contract_file);
  if (fits_as_it_is) return {place, std::move(unmoved), std::move(text)};
  text = FormatWitness(witness, home);
  return {place, std::move(witness), std::move(text)};
}

// Empty unless it still fails in the way that it records.
std::optional<Symptom> SymptomToday(Witness witness, Device device, ForkServer& server) {
  const Contract contract = TodaysContract(witness, witness.contract_file);
  const std::unique_ptr<Backend> backend =
      BackendFor(contract, witness, {.device = device}, server);
  Trial trial(contract, *backend);
  for (Failure& today : FailuresToday(contract, trial, witness.failure)) {
    if (today.finding.kind != witness.failure.finding.kind) continue;
    return SymptomReader(contract, *backend).Identify(std::move(today)).symptom;
  }
  return std::nullopt;
}

class Merger {
 public:
  Merger(const fs::path& output, Device device, ForkServer& server)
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
  bool Attempt(const fs::path& path, const std::function<void()>& work) {
    Result result = {.target = DisplayPath(path), .verdict = Verdict::kAccept};
    CatchInto(result, work);
    if (result.verdict == Verdict::kAccept) return true;
    merged_.errors.push_back(std::move(result));
    return false;
  }

  void Gather(const fs::path& folder) {
    for (const fs::path& file : WitnessesUnder(folder)) {
      const bool is_output = folder == output_;
      if (!is_output && LiesUnder(file, output_) && LiesUnder(output_, folder)) continue;
      const bool whole = Attempt(file, [&] { Add(ReadCandidate(folder, file, output_)); });
      if (is_output) (whole ? outdated_ : taken_).insert(file);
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
        fmt::format("{}:{}", AbsolutePath(witness.contract_file).string(), witness.entry);
    const std::pair size(ElementCount(witness.failure.input), FormatWitness(witness, output_));
    Candidate& same = by_target_[target].try_emplace(size, candidate).first->second;
    if (std::tie(candidate.place, candidate.text) < std::tie(same.place, same.text)) {
      same = std::move(candidate);
    }
  }

  std::vector<const Candidate*> Winners() {
    std::vector<const Candidate*> winners;
    for (const auto& [target, candidates] : by_target_) {
      std::vector<std::pair<const Witness*, Symptom>> bugs;
      Result running = {.verdict = Verdict::kAccept};
      for (const auto& [size, candidate] : candidates) {
        const Witness& witness = candidate.witness;
        std::optional<Symptom> symptom;
        if (candidates.size() > 1) {
          CatchInto(running, [&] { symptom = SymptomToday(witness, device_, server_); });
        }
        const auto is_same = [&](const auto& bug) {
          return SameTarget(*bug.first, witness) && OneBug(bug.second, *symptom);
        };
        if (symptom && std::ranges::any_of(bugs, is_same)) {
          ++merged_.dropped;
          continue;
        }
        if (symptom) bugs.emplace_back(&witness, *symptom);
        winners.push_back(&candidate);
      }
      if (running.verdict == Verdict::kAccept) continue;
      merged_.remarks.push_back(fmt::format("witnesses of {} that cannot run are all kept: {}",
                                            DisplayPath(target), running.reason));
    }
    return winners;
  }

  // Nothing is overwritten or removed until all that takes its place is on disk.
  void WriteWitnesses() {
    std::vector<const Candidate*> winners = Winners();
    std::ranges::sort(winners, {},
                      [](const Candidate* one) { return std::tie(one->place, one->text); });
    std::map<fs::path, const Candidate*> placed;
    std::vector<const Candidate*> homeless;
    for (const Candidate* winner : winners) {
      const fs::path file = output_ / winner->place;
      if (taken_.contains(file) || !placed.emplace(file, winner).second) homeless.push_back(winner);
    }
    for (const Candidate* winner : homeless) {
      fs::path file = output_ / winner->place;
      Write(file.replace_filename(fmt::format("{}-{:08x}.json", file.stem().string(),
                                              static_cast<uint32_t>(Mix(Hash(winner->text))))),
            winner->text);
    }
    for (const auto& [file, winner] : placed) Write(file, winner->text);
    for (const fs::path& file : outdated_) fs::remove(file);
  }

  void Write(const fs::path& file, const std::string& text) {
    const FolderLock lock(file.parent_path());
    if (outdated_.erase(file) == 0 || ReadTextFile(file, SIZE_MAX) != text)
      WriteTextFile(file, text);
    ++merged_.witnesses;
  }

  const fs::path output_;
  const Device device_;
  ForkServer& server_;

  // Smallest first. The text that breaks a tie also tells copies of one witness.
  std::map<std::string, std::map<std::pair<int64_t, std::string>, Candidate>> by_target_;
  std::map<fs::path, SearchState> states_;
  std::set<fs::path> outdated_;  // The output's witnesses, until they prove to stay.
  std::set<fs::path> taken_;     // The output's damaged ones, which are left for people to mend.
  Merged merged_;
};

}  // namespace

Merged MergeCorpora(const std::vector<fs::path>& inputs, const fs::path& output, Device device,
                    ForkServer& server) {
  return Merger(output, device, server).Run(inputs);
}

}  // namespace kwitness
