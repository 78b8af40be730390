#include "engine/check/runner_client/cuda/nvcc.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>

#include "engine/check/runner_client/cuda/compile_cache.h"
#include "engine/check/runner_client/cuda/diagnostics.h"
#include "engine/check/runner_client/cuda/gpu_support.h"
#include "engine/check/runner_client/cuda/host_library.h"
#include "engine/check/runner_client/cuda/recording.h"
#include "engine/check/runner_client/cuda/toolkit.h"
#include "engine/check/runner_client/source_log.h"
#include "engine/core/append.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/os/subprocess.h"
#include "engine/protocol/cuda_call.h"

namespace kwitness::inline runner_client {
namespace {

namespace fs = std::filesystem;

// Raise it when what is made of the compiler's output would change.
constexpr int kProductVersion = 5;

using Words = std::vector<std::string>;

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

// A file for each source, which includes it. Sources of one name would share nvcc's scratch files.
Words WriteSources(const std::vector<std::string>& sources, const fs::path& folder) {
  Words files;
  for (const fs::path source : sources) {
    const char* suffix = source.extension() == ".cu" ? "cu" : "cpp";
    files.push_back(folder / fmt::format("source{}.{}", files.size(), suffix));
    WriteTextFile(files.back(), fmt::format("#include \"{}\"\n", source.string()));
  }
  return files;
}

// `folder` has shim.cu and the flags, and takes what is made of them.
Words CompileCommand(const fs::path& nvcc, const fs::path& folder, const Words& options) {
  Words words = {nvcc,
                 folder / "shim.cu",
                 "--expt-relaxed-constexpr",
                 "--extended-lambda",
                 "-w",
                 "-Xcompiler=@" + (folder / "flags").string()};
  Append(words, options);
  return words;
}

Words LibraryOptions(DeviceKind device, int capability, const NvccFlags& flags,
                     Optimizer optimizer) {
  Words words = {"-lineinfo", "-Xcompiler=-fPIC,-g1,-gdwarf-4",
                 "-Xcompiler=-fsanitize-coverage=trace-pc,-fsanitize-coverage=trace-cmp", "-shared",
                 "-cudadevrt=none",
                 // The runner takes these calls, to turn them into findings. The file's own
                 // functions must win over the C library's, as they would in a program.
                 "-Xlinker=--wrap=exit,--wrap=abort,--wrap=__assert_fail,-Bsymbolic"};
  // For engine/runner/cuda_host/plain_math.h.
  for (const char* name :
       {"sin", "cos", "sincos", "tan", "tanh", "exp", "exp2", "log", "log2", "log10", "pow"}) {
    words.push_back(fmt::format("-Xlinker=--wrap={0},--wrap={0}f", name));
  }
  if (device == DeviceKind::kCpu) {
    words.insert(words.end(),
                 {PtxCode(capability, capability == 90 ? "a" : flags.arch_suffix), "-cudart=none"});
  } else {
    words.insert(words.end(), {NativeCode(capability), "-cudart=static",
                               fmt::format("-Xlinker={}", kWrappedCalls)});
  }
  if (optimizer == Optimizer::kOff) words.emplace_back("-Xcicc=-O0");
  return words;
}

std::vector<std::string> LibraryFolders(const Lookups& lookups) {
  std::set<std::string> folders = {kShimName, "/usr/include/", "/usr/lib/"};
  for (const auto& [kind, input] : lookups) {
    if (kind != LookupKind::kRead) continue;
    // The toolkit's headers, CCCL where it lies apart from them, the C++ library's, torch's, and
    // ours in the place of torch's.
    for (const std::string_view sign : {"/cuda_runtime.h", "/cuda/std/", "/include/c++/",
                                        "/torch/headeronly/", "/kwitness/errors.h"}) {
      const size_t at = input.rfind(sign);
      if (at == std::string::npos) continue;
      const fs::path folder =
          input.substr(0, at) + (sign.ends_with("c++/") ? "/include/c++/" : "/");
      if (folders.contains(folder)) continue;
      folders.insert({folder, folder.lexically_normal(), AbsolutePath(folder) / ""});
    }
  }
  return {folders.begin(), folders.end()};
}

void LogUsersFiles(const Lookups& lookups, const fs::path& nvcc) {
  LogInput(nvcc);
  std::vector<std::string> installed = LibraryFolders(lookups);
  installed.insert(installed.end(), {"/lib/", "/lib64/", nvcc.parent_path() / ""});
  for (const Lookup& lookup : lookups) {
    if (lookup.IsOfFile() && !IsUnderAny(lookup.name, installed)) LogSource(lookup.name);
  }
}

std::string RunTool(const Words& words, const fs::path& folder, const SourceLocation& contract,
                    const Environment& environment = {}) {
  CommandResult result = RunCommand(words, folder, environment);
  // Each tool has its own words for a child that was killed, but none blames a line for it.
  if (!result.succeeded && !NamesALine(result.output))
    result = RunCommand(words, folder, environment);
  if (result.killed) {
    throw Unsupported(fmt::format("{} was killed twice; the machine may be short of memory",
                                  fs::path(words[0]).filename().string()));
  }
  if (!result.succeeded)
    throw ToolError(FirstCompilerError(result.output, contract), result.output);
  return std::move(result.output);
}

// It runs in the working directory, so relative paths in its flags mean what they do in the shell.
void RunNvcc(const Words& words, const Recording& recording, const SourceLocation& contract) {
  try {
    RunTool(words, ".", contract, recording.environment());
  } catch (const UserError&) {
    LogUsersFiles(recording.lookups(), words[0]);
    throw;
  }
}

// Tries sm_100 before sm_100a and the like, since there the suffix enables paths that are not
// modelled.
void BuildLibrary(Words command, int capability, const Recording& recording,
                  const SourceLocation& contract) {
  const fs::path& folder = recording.alias();
  command.insert(command.end(), {"--keep", "--keep-dir", folder / kScratchFolder, "-o",
                                 folder / kCudaLibraryFile});
  try {
    RunNvcc(command, recording, contract);
  } catch (const ToolError& error) {
    const auto portable = std::ranges::find(command, PtxCode(capability));
    const bool wants_more = error.output.find("on .target") != std::string::npos;
    if (!wants_more || portable == command.end()) throw;
    *portable = PtxCode(capability, OwnInstructions(capability));
    RunNvcc(command, recording, contract);
  }
}

// Has ptxas build the PTX as it would for the GPU, and gives what it says of each kernel. Too much
// shared or constant data is left for a launch to refuse.
std::string MeasureKernels(const fs::path& nvcc, const fs::path& file, const Recording& recording,
                           const SourceLocation& contract) {
  const fs::path scratch = recording.alias() / kScratchFolder;
  std::ifstream ptx(file);
  std::string target;
  while (std::getline(ptx, target) && !target.starts_with(".target ")) continue;
  std::istringstream(target) >> target >> target;
  Words words = {nvcc,
                 "-cubin",
                 "-arch=" + target.substr(0, target.find(',')),
                 "--resource-usage",
                 file,
                 "-o",
                 scratch / "shim.cubin"};
  for (;;) {
    try {
      return RunTool(words, ".", contract, recording.environment());
    } catch (const ToolError& error) {
      const auto says = [&](const char* text) {
        return error.output.find(text) != std::string::npos;
      };
      if (says("too much shared data") || says("too much global constant data"))
        return error.output;
      // A call into another file matters only if it is reached.
      if (!says("Unresolved extern") || words.back() == "-rdc=true") throw;
      words.emplace_back("-rdc=true");
    }
  }
}

std::string CacheKey(const fs::path& nvcc, const Words& options, const std::string& texts) {
  return fmt::format("{}\n{}\n{}\n{}", kProductVersion, FindInToolkit("gcc").value_or("").string(),
                     fmt::join(CompileCommand(nvcc, "", options), " "), texts);
}

// The lookups, or none if the recorder missed nvcc or the preprocessor (as when statically linked).
Lookups WholeLookups(const Recording& recording) {
  Lookups lookups = recording.lookups();
  const bool saw_headers = std::ranges::any_of(lookups, [](const Lookup& lookup) {
    return lookup.kind == LookupKind::kRead && lookup.name.ends_with("/cuda_runtime.h");
  });
  if (!saw_headers || !lookups.contains({LookupKind::kVariable, "NVCC_APPEND_FLAGS"})) return {};
  return lookups;
}

// The file's own `main` is dropped, with whatever only it calls.
Words LinkCommand(const fs::path& nvcc, const fs::path& folder,
                  const std::string& undefined_symbols) {
  Words words = {nvcc, folder / "main.cc", "--no-device-link",
                 "-o", folder / "program", "-Xlinker=--wrap=main,--gc-sections"};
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

std::vector<std::string> LinkedSources(const Contract& contract) {
  std::set<fs::path> seen = {AbsolutePath(contract.launcher.file)};
  std::vector<std::string> files;
  for (const auto& [file, where] : contract.sources) {
    if (!fs::is_regular_file(file)) throw UserError("there is no file " + DisplayPath(file), where);
    if (seen.insert(AbsolutePath(file)).second) files.push_back(SourcePath(file));
    if (!files.empty() && files.back().find_first_of("\"\n") != std::string::npos)
      throw UserError("nvcc cannot compile a file with a quotation mark in its path", where);
  }
  return files;
}

CompiledShim CompileShim(const std::string& shim, DeviceKind device, int capability,
                         const NvccFlags& flags, Optimizer optimizer, const Contract& linked) {
  const SourceLocation& contract = linked.where;
  const std::vector<std::string> sources = LinkedSources(linked);
  const fs::path nvcc = FindNvcc(contract);
  const Words options = LibraryOptions(device, capability, flags, optimizer);
  const std::string flags_file = FlagsFile(flags);
  const std::string key = CacheKey(
      nvcc, options, fmt::format("{}\n{}\n{}", flags_file, fmt::join(sources, "\n"), shim));

  Compiled compiled = CompileOnce(key, [&](const fs::path& folder) {
    const auto run = [&](const Words& words) { return RunTool(words, folder, contract); };
    const Recording recording(folder);
    const fs::path scratch = recording.alias() / kScratchFolder;
    WriteTextFile(folder / "shim.cu", shim);
    WriteTextFile(folder / "flags", flags_file);
    const Words others = WriteSources(sources, recording.alias());
    Words command = CompileCommand(nvcc, recording.alias(), options);
    Append(command, others);
    BuildLibrary(command, capability, recording, contract);
    const std::set<std::string> missing =
        MissingFunctions(run({"readelf", "-rW", kCudaLibraryFile}));
    // Only the compiler needs no GPU.
    std::set<std::string> called = missing;
    std::erase_if(called, [&](const std::string& name) {
      return device == DeviceKind::kCpu && !name.starts_with("nvrtc");
    });
    WriteTextFile(folder / kCudaLibrariesFile,
                  ToolkitLibraries(called, nvcc.parent_path().parent_path()));
    WriteTextFile(scratch / "stubs.c", Stubs(missing, device));
    run({"gcc", "-shared", "-fPIC", "-fexceptions", scratch / "stubs.c", "-o", kCudaStubsFile});
    // Unoptimised code takes registers that no GPU would be asked for.
    const bool measures = device == DeviceKind::kCpu && optimizer == Optimizer::kOn;
    std::string resources;
    if (measures) resources = MeasureKernels(nvcc, scratch / kCudaPtxFile, recording, contract);
    for (const fs::path other : others) {
      if (other.extension() != ".cu") continue;
      const fs::path ptx = scratch / other.filename().replace_extension("ptx");
      if (measures) resources += MeasureKernels(nvcc, ptx, recording, contract);
      // On a real GPU the PTX is only searched for the precision that it uses.
      if (device == DeviceKind::kCuda)
        std::ofstream(scratch / kCudaPtxFile, std::ios::app) << std::ifstream(ptx).rdbuf();
    }
    WriteTextFile(folder / kCudaResourcesFile, resources);
    fs::rename(scratch / kCudaPtxFile, folder / kCudaPtxFile);
    Lookups lookups = WholeLookups(recording);
    std::vector<std::string> not_the_users = LibraryFolders(lookups);
    not_the_users.insert(not_the_users.end(), {AbsolutePath(folder), recording.alias()});
    WriteTextFile(
        scratch / "addresses",
        RowAddresses(run({"readelf", "-W", "--debug-dump=decodedline", kCudaLibraryFile})));
    const std::string places = run(
        {"addr2line", "-a", "-i", "-e", kCudaLibraryFile, "@" + (scratch / "addresses").string()});
    WriteTextFile(folder / kCudaLinesFile, LineTable(places, not_the_users));
    return lookups;
  });
  LogUsersFiles(compiled.lookups, nvcc);
  return {compiled.folder, LibraryFolders(compiled.lookups), std::move(compiled.hold)};
}

Compiled CompileProgram(const std::string& shim, std::string_view main, int capability,
                        const NvccFlags& flags, const Contract& linked) {
  const SourceLocation& contract = linked.where;
  const std::vector<std::string> sources = LinkedSources(linked);
  const fs::path nvcc = FindNvcc(contract);
  const Words options = {"-c", NativeCode(capability), "-O3", "-Xcompiler=-ffunction-sections"};
  const std::string flags_file = FlagsFile(flags);
  const std::string key = CacheKey(
      nvcc, options, fmt::format("{}{}{}{}", flags_file, fmt::join(sources, "\n"), shim, main));
  return CompileOnce(key, [&](const fs::path& folder) {
    const Recording recording(folder);
    WriteTextFile(folder / "shim.cu", shim);
    WriteTextFile(folder / "main.cc", std::string(main));
    WriteTextFile(folder / "flags", flags_file);
    Words files = WriteSources(sources, recording.alias());
    files.insert(files.begin(), recording.alias() / "shim.cu");
    Words objects;
    for (const std::string& file : files) {
      Words compile = CompileCommand(nvcc, recording.alias(), options);
      compile[1] = file;
      compile.insert(compile.end(), {"-o", objects.emplace_back(file + ".o")});
      RunNvcc(compile, recording, contract);
    }
    Words list = {"nm", "-u"};
    Append(list, objects);
    Words link = LinkCommand(nvcc, recording.alias(), RunTool(list, folder, contract));
    link.insert(link.begin() + 1, objects.begin(), objects.end());
    RunNvcc(link, recording, contract);
    return WholeLookups(recording);
  });
}

}  // namespace kwitness::inline runner_client
