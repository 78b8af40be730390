#include "engine/target/cuda/nvcc.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <iterator>
#include <set>

#include "engine/contract/source_lines.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/protocol/cuda_call.h"
#include "engine/target/cuda/command.h"
#include "engine/target/cuda/compile_cache.h"
#include "engine/target/cuda/diagnostics.h"
#include "engine/target/cuda/gpu_support.h"
#include "engine/target/cuda/host_library.h"
#include "engine/target/cuda/toolkit.h"

namespace kwitness {
namespace {

namespace fs = std::filesystem;

// Raise it when what is made of the compiler's output would change.
constexpr int kProductVersion = 2;

// nvcc and the host compiler read these, so they are part of the cache's key.
constexpr std::array kVariables = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH",
                                   "CPLUS_INCLUDE_PATH"};

fs::path FindNvcc(const SourceLocation& contract) {
  if (const auto nvcc = FindInToolkit("nvcc")) return *nvcc;
  throw UserError(
      "a CUDA file needs nvcc, which is not on the PATH, in $CUDA_HOME/bin or in "
      "/usr/local/cuda/bin; it comes with the CUDA Toolkit, and needs no GPU",
      contract);
}

// The user's flags go in a file that the host compiler reads, because nvcc would split them at
// commas and hand them to a shell.
std::string FlagsFile(const NvccFlags& flags) {
  std::string text;
  const auto add = [&](const std::string& word) {
    for (const char c : word) text += {'\\', c};
    text += '\n';
  };
  for (const fs::path& folder : flags.include_folders) add("-I" + AbsolutePath(folder).string());
  for (const std::string& definition : flags.definitions) add("-D" + definition);
  return text;
}

// From sm_90 on, the suffix adds the instructions that only this architecture has.
const char* OwnInstructions(int capability) { return capability >= 90 ? "a" : ""; }

std::string NativeCode(int capability) {
  return fmt::format("-gencode=arch=compute_{0}{1},code=sm_{0}{1}", capability,
                     OwnInstructions(capability));
}

std::string PtxCode(int capability, std::string_view suffix = "") {
  return fmt::format("-gencode=arch=compute_{0}{1},code=compute_{0}{1}", capability, suffix);
}

std::vector<std::string> NvccCommand(const fs::path& nvcc, Device device, int capability) {
  std::vector<std::string> words = {
      nvcc, "shim.cu", "-lineinfo", "--expt-relaxed-constexpr", "--extended-lambda", "-w",
      "-Xcompiler=@flags,-fPIC,-g1,-gdwarf-4",
      "-Xcompiler=-fsanitize-coverage=trace-pc,-fsanitize-coverage=trace-cmp", "-shared",
      "-cudadevrt=none",
      // The runner takes these calls, to turn them into findings. The file's own functions
      // must win over the C library's, as they would in a program.
      "-Xlinker=--wrap=exit,--wrap=abort,--wrap=__assert_fail,-Bsymbolic", "--keep",
      "--keep-dir=kept", "-MD", "-MF=kept/inputs", "-o", kCudaLibraryFile};
  if (device == Device::kCpu) {
    words.insert(words.end(), {PtxCode(capability), "-cudart=none"});
  } else {
    words.insert(words.end(), {NativeCode(capability), "-cudart=static",
                               fmt::format("-Xlinker={}", kWrappedCalls)});
  }
  return words;
}

// Make's syntax: the target, then one file on each line.
std::vector<std::string> ReadInputs(const fs::path& file) {
  std::vector<std::string> inputs;
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with('\\')) line.pop_back();
    std::string input(Trim(line));
    for (size_t at = 0; (at = input.find("\\ ", at)) != std::string::npos;) input.erase(at, 1);
    if (input.starts_with('/')) inputs.push_back(input);
  }
  return inputs;
}

std::vector<std::string> LibraryFolders(const std::vector<std::string>& inputs) {
  std::set<std::string> folders = {kShimName, "/usr/include/", "/usr/lib/"};
  for (const std::string& input : inputs) {
    // The toolkit's headers, CCCL where it lies apart from them, and the C++ library's.
    for (const std::string_view sign : {"/cuda_runtime.h", "/cuda/std/", "/include/c++/"}) {
      const size_t at = input.rfind(sign);
      if (at == std::string::npos) continue;
      const fs::path folder =
          input.substr(0, at) + (sign.ends_with("c++/") ? "/include/c++/" : "/");
      folders.insert({folder, folder.lexically_normal(), AbsolutePath(folder) / ""});
    }
  }
  return {folders.begin(), folders.end()};
}

std::string RunTool(const std::vector<std::string>& words, const fs::path& folder,
                    const SourceLocation& contract) {
  CommandResult result = RunCommand(words, folder);
  // Each tool has its own words for a child that was killed, but none blames a line for it.
  if (!result.succeeded && !NamesALine(result.output)) result = RunCommand(words, folder);
  if (result.killed) {
    throw Unsupported(fmt::format("{} was killed twice; the machine may be short of memory",
                                  fs::path(words[0]).filename().string()));
  }
  if (!result.succeeded) throw FirstCompilerError(result.output, contract);
  return std::move(result.output);
}

// Portable PTX comes first, since code that asks for the suffix takes paths that are not modelled.
void BuildLibrary(std::vector<std::string> command, int capability, const fs::path& folder,
                  const SourceLocation& contract) {
  try {
    RunTool(command, folder, contract);
  } catch (const UserError& error) {
    const auto portable = std::ranges::find(command, PtxCode(capability));
    const bool wants_more = std::string_view(error.what()).find("on .target") != std::string::npos;
    if (!wants_more || portable == command.end()) throw;
    *portable = PtxCode(capability, OwnInstructions(capability));
    RunTool(command, folder, contract);
  }
}

std::string CacheKey(const std::vector<std::string>& command, const std::string& texts,
                     const SourceLocation& contract) {
  std::string key = fmt::format("{}\n{}\n{}\n{}", kProductVersion,
                                RunTool({command[0], "--version"}, "/", contract),
                                fmt::join(command, " "), texts);
  for (const char* name : kVariables) key += "\n" + Variable(name);
  return key;
}

std::vector<fs::path> SearchFolders(const fs::path& source, const NvccFlags& flags) {
  std::vector<fs::path> folders = {source.parent_path()};
  for (const fs::path& folder : flags.include_folders) folders.push_back(AbsolutePath(folder));
  return folders;
}

// The file's own `main` is dropped, with whatever only it calls.
std::vector<std::string> LinkCommand(const fs::path& nvcc, const std::string& undefined_symbols) {
  std::vector<std::string> words = {nvcc,
                                    "shim.o",
                                    "main.cc",
                                    "--no-device-link",
                                    "-o",
                                    "program",
                                    "-Xlinker=--wrap=main,--gc-sections"};
  std::istringstream symbols(undefined_symbols);
  std::istringstream libraries(ToolkitLibraries({std::istream_iterator<std::string>(symbols), {}},
                                                nvcc.parent_path().parent_path()));
  for (std::string line; std::getline(libraries, line);) {
    const fs::path library = line;
    words.push_back("-l:" + library.filename().string());
    if (!library.has_parent_path()) continue;
    words.push_back(fmt::format("-Xlinker=-L{0},-rpath={0}", library.parent_path().string()));
  }
  return words;
}

}  // namespace

CompiledShim CompileShim(const std::string& shim, const fs::path& source, Device device,
                         int capability, const NvccFlags& flags, Optimizer optimizer,
                         const SourceLocation& contract) {
  const auto run = [&](const std::vector<std::string>& words, const fs::path& folder) {
    return RunTool(words, folder, contract);
  };
  const fs::path nvcc = FindNvcc(contract);
  std::vector<std::string> command = NvccCommand(nvcc, device, capability);
  if (optimizer == Optimizer::kOff) command.emplace_back("-Xcicc=-O0");
  const std::string flags_file = FlagsFile(flags);

  const std::string key = CacheKey(command, flags_file + "\n" + shim, contract);
  const std::vector<fs::path> search_folders = SearchFolders(source, flags);

  Compiled compiled = CompileOnce(key, search_folders, [&](const fs::path& folder) {
    const fs::path kept = folder / "kept";
    WriteTextFile(folder / "shim.cu", shim);
    WriteTextFile(folder / "flags", flags_file);
    fs::create_directory(kept);
    BuildLibrary(command, capability, folder, contract);
    const std::set<std::string> missing =
        MissingFunctions(run({"readelf", "-rW", kCudaLibraryFile}, folder));
    if (device == Device::kCuda) {
      WriteTextFile(folder / kCudaLibrariesFile,
                    ToolkitLibraries(missing, nvcc.parent_path().parent_path()));
    }
    WriteTextFile(kept / "stubs.c", Stubs(missing));
    run({"gcc", "-shared", "-fPIC", "-fexceptions", "kept/stubs.c", "-o", kCudaStubsFile}, folder);
    fs::rename(kept / kCudaPtxFile, folder / kCudaPtxFile);
    std::vector<std::string> inputs = ReadInputs(kept / "inputs");
    // nvcc lists a sidecar because #line names it. All of it that matters is in the key.
    std::erase_if(inputs, [](const std::string& input) { return input.ends_with(".kw"); });
    std::vector<std::string> not_the_users = LibraryFolders(inputs);
    not_the_users.push_back(AbsolutePath(folder));
    WriteTextFile(
        kept / "addresses",
        RowAddresses(run({"readelf", "-W", "--debug-dump=decodedline", kCudaLibraryFile}, folder)));
    WriteTextFile(
        folder / kCudaLinesFile,
        LineTable(run({"addr2line", "-a", "-i", "-e", kCudaLibraryFile, "@kept/addresses"}, folder),
                  not_the_users));
    fs::remove_all(kept);
    return inputs;
  });
  return {compiled.folder, LibraryFolders(compiled.inputs), std::move(compiled.hold)};
}

Compiled CompileProgram(const std::string& shim, std::string_view main, const fs::path& source,
                        int capability, const NvccFlags& flags, const SourceLocation& contract) {
  const fs::path nvcc = FindNvcc(contract);
  std::vector<std::string> compile = {nvcc, "-c", "shim.cu", NativeCode(capability), "-O3", "-w"};
  compile.insert(compile.end(), {"--expt-relaxed-constexpr", "--extended-lambda",
                                 "-Xcompiler=@flags,-ffunction-sections", "-MD", "-MF=inputs"});
  const std::string flags_file = FlagsFile(flags);
  const std::string key = CacheKey(compile, flags_file + shim + std::string(main), contract);
  return CompileOnce(key, SearchFolders(source, flags), [&](const fs::path& folder) {
    WriteTextFile(folder / "shim.cu", shim);
    WriteTextFile(folder / "main.cc", std::string(main));
    WriteTextFile(folder / "flags", flags_file);
    RunTool(compile, folder, contract);
    RunTool(LinkCommand(nvcc, RunTool({"nm", "-u", "shim.o"}, folder, contract)), folder, contract);
    return ReadInputs(folder / "inputs");
  });
}

}  // namespace kwitness
