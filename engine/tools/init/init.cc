#include "engine/tools/init/init.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "engine/check/runner_client/fork_server.h"
#include "engine/contract/syntax/grammar.h"
#include "engine/contract/syntax/parse.h"
#include "engine/contract/syntax/spelling.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/tools/init/cuda_draft.h"

namespace kwitness::inline init {
namespace {

namespace fs = std::filesystem;
using Fields = std::vector<std::string>;

constexpr const char* kPreamble =
    "# A draft. Correct each line that says \"guess\": a wrong contract gives a wrong verdict.\n";

// python/kwitness/init answers with "ok" and texts, or "error" and its cause, each ended by a NUL.
Fields AskPython(const fs::path& python, const Fields& request) {
  const std::string answer = StartPython(python, "init", request).ReadAndWait();
  Fields fields;
  for (size_t at = 0, end = 0; (end = answer.find('\0', at)) != std::string::npos; at = end + 1) {
    fields.push_back(answer.substr(at, end - at));
  }
  if (fields.size() < 2) throw UserError(answer.empty() ? "Python ended without a draft" : answer);
  if (fields[0] != "ok") throw UserError(fields[1]);
  return {fields.begin() + 1, fields.end()};
}

void RequireUnused(const fs::path& path) {
  if (fs::exists(fs::symlink_status(path))) {
    throw UserError("it exists, and init never overwrites a file; -o names another folder", {path});
  }
}

// "softmax_run" for softmax.py:run, and "LigerSoftmax" for liger.softmax:LigerSoftmax.apply.
std::string StemFor(const FunctionName& launcher) {
  const std::string home = launcher.file.empty()
                               ? launcher.module.substr(launcher.module.rfind('.') + 1)
                               : fs::path(launcher.file).stem().string();
  std::string stem = launcher.name.substr(0, launcher.name.find('<'));
  if (stem.ends_with(".apply")) stem.resize(stem.rfind('.'));
  stem.erase(0, stem.rfind(':') + 1);
  const bool names_a_class = Lowercase(stem) != stem;
  if (!names_a_class && stem.find(home) == std::string::npos) stem = home + "_" + stem;
  std::ranges::replace_if(
      stem, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return stem;
}

std::vector<NewFile> Draft(const InitOptions& options, const fs::path& python) {
  const FunctionName launcher = ParseFunctionName({options.target}, {});
  const std::string file = launcher.file.empty() ? "" : AbsolutePath(launcher.file).string();
  if (!file.empty() && !fs::exists(file)) throw UserError("there is no such file", {launcher.file});
  const fs::path folder = AbsolutePath(options.folder);
  const std::string place = file.empty() ? launcher.module : fs::relative(file, folder).string();
  if (place.find_first_of("#:\\") != std::string::npos) {
    throw UserError("a contract cannot name a path with #, : or \\ in it", {launcher.file});
  }
  const std::string stem = StemFor(launcher);
  const fs::path draft = options.folder / (stem + ".kw");
  RequireUnused(draft);
  const auto contract = [&](const std::string& entry, const std::string& lines) {
    return NewFile{draft, fmt::format("{}kwitness: {}:{}\n{}", kPreamble, place, entry, lines)};
  };

  if (IsCudaFile(file)) {
    if (!options.observed.empty()) throw UserError("--observe needs a Python launcher");
    const CudaDraft cuda = DraftCudaContract(launcher.file, launcher.name, options.references);
    return {contract(cuda.entry, cuda.lines)};
  }
  if (options.references.size() > 1) throw UserError("a Python launcher has one --reference");
  const fs::path reference = options.folder / (stem + "_reference.py");
  Fields request = {"draft",
                    file,
                    launcher.module,
                    launcher.name,
                    folder / reference.filename(),
                    options.references.empty() ? "" : options.references[0],
                    std::to_string(options.capability)};
  request.insert(request.end(), options.observed.begin(), options.observed.end());
  const Fields texts = AskPython(python, request);
  std::vector<NewFile> files = {contract(launcher.name, texts[0])};
  if (texts.size() > 1) files.push_back({reference, texts[1]});
  return files;
}

std::vector<NewFile> Scaffold(const InitOptions& options, const fs::path& python) {
  const Fields texts =
      AskPython(python, {"op", options.op, options.references.at(0), options.body});
  return {{options.folder / (options.op + ".py"), texts[0]}};
}

void WriteNew(const std::vector<NewFile>& files) {
  std::error_code left_to_fopen;
  fs::create_directories(files[0].path.parent_path(), left_to_fopen);
  for (size_t i = 0; i < files.size(); ++i) {
    std::FILE* stream = std::fopen(files[i].path.c_str(), "wx");
    if (stream != nullptr) {
      const bool written = std::fputs(files[i].text.c_str(), stream) >= 0;
      if (std::fclose(stream) == 0 && written) continue;
    }
    const std::string cause = fmt::format("cannot write it: {}", std::strerror(errno));
    for (size_t made = 0; made < i + (stream != nullptr); ++made) fs::remove(files[made].path);
    throw UserError(cause, {files[i].path});
  }
}

}  // namespace

std::vector<NewFile> Init(const InitOptions& options, const fs::path& python) {
  Fields one_liners = options.references;
  one_liners.push_back(options.target);
  for (const std::string& text : one_liners) {
    if (text.find_first_of("\r\n") != std::string::npos) {
      throw UserError("the launcher and each --reference must be on one line");
    }
  }
  std::vector<NewFile> files =
      options.op.empty() ? Draft(options, python) : Scaffold(options, python);
  try {
    ParseContracts(files[0].text, files[0].path);
  } catch (const UserError& error) {
    throw UserError(fmt::format("nothing was written, because line {} would not parse: {}\n\n{}",
                                error.where().line, error.what(), files[0].text));
  }
  for (const NewFile& file : files) RequireUnused(file.path);
  WriteNew(files);
  return files;
}

SuiteDrafts InitFromSuite(const InitOptions& options, const SuiteLimits& limits,
                          const fs::path& python) {
  Fields request = {"suite",
                    options.folder,
                    std::to_string(options.capability),
                    std::to_string(limits.seconds),
                    std::to_string(limits.cases),
                    std::to_string(limits.jobs),
                    fs::read_symlink("/proc/self/exe")};
  request.insert(request.end(), options.observed.begin(), options.observed.end());
  const Fields answer = AskPython(python, request);
  if (answer.size() < 2) throw UserError("Python ended before its drafts were done");
  return {answer[0], answer[1], {answer.begin() + 2, answer.end()}};
}

}  // namespace kwitness::inline init
