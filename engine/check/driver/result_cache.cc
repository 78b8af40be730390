#include "engine/check/driver/result_cache.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <set>
#include <tuple>
#include <utility>

#include "engine/check/driver/job.h"
#include "engine/check/runner_client/runner_process.h"
#include "engine/check/runner_client/source_log.h"
#include "engine/core/hash.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/os/files.h"

namespace kwitness::inline driver {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostResultBytes = size_t{1} << 28;
// A larger file, such as a checkpoint, is known by its size and time.
constexpr uintmax_t kMostHashedBytes = 4 << 20;
// Those that steer a check without being named in the user's code.
constexpr std::array<std::string_view, 7> kVariablePrefixes = {
    "KWITNESS_TORCH", "TRITON_", "TORCH", "PYTHONPATH", "CUDA_", "NVCC_", "CPATH"};

struct KeptResult {
  Result result;
  std::vector<std::string> inputs;  // Paths.
  uint64_t fingerprint = 0;         // Of those.

  static auto Fields(auto& self) { return std::tie(self.result, self.inputs, self.fingerprint); }
};

// Every check needs it at its start, and std::hash is far quicker on megabytes than Hash. It has to
// agree only with itself.
uint64_t HashOfCommand() {
  static const uint64_t kHash = std::hash<std::string>()(ReadTextFile("/proc/self/exe", SIZE_MAX));
  return kHash;
}

// A folder on Python's path stands for the packages in it, whose records are named by version.
uint64_t HashOfPackages(const fs::path& folder) {
  uint64_t sum = 0;
  std::error_code error;
  for (fs::directory_iterator next(folder, error), end; !error && next != end;
       next.increment(error)) {
    if (next->path().extension() == ".dist-info") sum += Hash(next->path().filename().native());
  }
  return sum;
}

// Adds each word of the text that is the name of a variable in this process's environment.
void AddVariablesIn(std::string_view text, std::set<std::string>& names) {
  constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  for (size_t end = 0, start = 0; (start = text.find_first_of(kLetters, end)) != text.npos;) {
    end = text.find_first_not_of(kLetters, start);
    const std::string word(text.substr(start, end - start));
    if (word.size() > 1 && std::getenv(word.c_str()) != nullptr) names.insert(word);
  }
}

// Of the files, and of the environment variables that they may read.
uint64_t FingerprintOf(const std::vector<std::string>& paths) {
  uint64_t fingerprint = 0;
  std::set<std::string> variables;
  for (const fs::path path : paths) {
    std::error_code gone;
    const fs::file_type type = fs::status(path, gone).type();
    uint64_t hash = static_cast<uint8_t>(type);
    if (type == fs::file_type::directory) {
      hash = HashOfPackages(path);
    } else if (type == fs::file_type::regular && fs::file_size(path, gone) > kMostHashedBytes) {
      hash = Mix(fs::file_size(path, gone), ChangeTimeOf(path).time_since_epoch().count());
    } else if (type == fs::file_type::regular) {
      std::ifstream file(path, std::ios::binary);
      const std::string bytes(std::istreambuf_iterator<char>(file), {});
      hash = Hash(bytes);
      AddVariablesIn(bytes, variables);
    }
    fingerprint = Mix(fingerprint, hash);
  }
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    const auto begins_it = [&](std::string_view prefix) { return setting.starts_with(prefix); };
    if (variables.contains(std::string(setting.substr(0, setting.find('=')))) ||
        std::ranges::any_of(kVariablePrefixes, begins_it)) {
      fingerprint += Hash(setting);
    }
  }
  return fingerprint;
}

}  // namespace

ResultCache::ResultCache(fs::path folder, const CheckOptions& options, std::string settings)
    : folder_(std::move(folder)) {
  const NvccFlags& nvcc = options.nvcc;
  for (const fs::path& headers : nvcc.include_folders) settings += " -I" + headers.native();
  for (const std::string& definition : nvcc.definitions) settings += " -D" + definition;
  std::error_code gone;
  settings_ = Mix(HashOfCommand(),
                  Hash(fmt::format(
                      "{} {} {} {} {} {} {} {}{} {} {} {}", settings, options.seconds.value_or(0),
                      options.cases.value_or(0), options.jobs, options.guided, options.strict,
                      NameOf(options.device), options.capability, nvcc.arch_suffix,
                      nvcc.unoptimized, options.corpus.native(), fs::current_path(gone).native())));
}

fs::path ResultCache::FileFor(const Subject& subject) const {
  return folder_ / fmt::format("{:016x}", Mix(settings_, Hash(subject.key))) / "result";
}

std::optional<Result> ResultCache::Find(const Subject& subject) const {
  std::optional<KeptResult> kept;
  ErrorOf("", [&] { kept = Decode<KeptResult>(ReadTextFile(FileFor(subject), kMostResultBytes)); });
  if (!kept || kept->fingerprint != FingerprintOf(kept->inputs)) return std::nullopt;
  kept->result.resumed = true;
  return std::move(kept->result);
}

Result ResultCache::Keep(const Subject& subject, const std::function<Result()>& check) const {
  const ChangeTime began = ChangeTime::clock::now();
  const int killed = KilledRunners();
  StartSourceLog();
  for (const fs::path& file : subject.files) LogSource(AbsolutePath(file));
  KeptResult kept = {.result = check(), .inputs = LoggedInputs()};
  const bool was_edited = std::ranges::any_of(
      kept.inputs, [&](const std::string& file) { return WasWrittenSince(file, began); });
  // An error may be the machine's, such as a missing package, and is quick to get again.
  const bool stands =
      kept.result.verdict != Verdict::kError && !was_edited && KilledRunners() == killed;
  for (const auto* failures : {&kept.result.findings, &kept.result.warnings}) {
    for (const SavedFailure& saved : *failures) kept.inputs.push_back(saved.witness);
  }
  ErrorOf("", [&] {
    fs::remove(FileFor(subject));
    if (!stands) return;
    kept.fingerprint = FingerprintOf(kept.inputs);
    WriteTextFile(FileFor(subject), Encode(kept));
    WriteTextFile(folder_ / ".gitignore", "*\n");
  });
  return std::move(kept.result);
}

}  // namespace kwitness::inline driver
