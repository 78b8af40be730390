#include "engine/target/cuda/nvcc.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <set>
#include <sstream>

#include "engine/contract/source_lines.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/protocol/cuda_call.h"
#include "engine/target/cuda/command.h"
#include "engine/target/cuda/compile_cache.h"
#include "engine/target/cuda/diagnostics.h"

namespace kwitness {
namespace {

namespace fs = std::filesystem;

// nvcc and the host compiler read these, so they are part of the cache's key.
constexpr std::array kVariables = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH",
                                   "CPLUS_INCLUDE_PATH"};

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

fs::path FindNvcc(const SourceLocation& contract) {
  const std::string home = Variable("CUDA_HOME");
  std::istringstream folders(fmt::format("{}:{}:/usr/local/cuda/bin", Variable("PATH"),
                                         home.empty() ? "" : home + "/bin"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    const fs::path nvcc = fs::path(folder) / "nvcc";
    // nvcc looks for its own files beside the path that it was run by.
    if (!folder.empty() && access(nvcc.c_str(), X_OK) == 0) return AbsolutePath(nvcc);
  }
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

std::vector<std::string> NvccCommand(const fs::path& nvcc, int capability) {
  return {nvcc, "shim.cu", fmt::format("-gencode=arch=compute_{0},code=compute_{0}", capability),
          "-lineinfo", "--expt-relaxed-constexpr", "--extended-lambda", "-w",
          "-Xcompiler=@flags,-fPIC,-g1,-fsanitize-coverage=trace-pc,-fsanitize-coverage=trace-cmp",
          "-shared", "-cudart=none", "-cudadevrt=none",
          // The runner takes these calls, to turn them into findings. The file's own functions
          // must win over the C library's, as they would in a program.
          "-Xlinker=--wrap=exit,--wrap=abort,--wrap=__assert_fail,--wrap=__cxa_throw,-Bsymbolic",
          "--keep", "--keep-dir=kept", "-MD", "-MF=kept/inputs", "-o", kCudaLibraryFile};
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

// A function for each that the library calls and nothing defines, such as cuBLAS's. The runner's
// own come first, so a stub runs only for a call that kwitness lacks.
std::string Stubs(const std::string& relocations) {
  std::set<std::string> missing;
  std::istringstream lines(relocations);
  for (std::string line; std::getline(lines, line);) {
    std::string offset, info, type, value, name;
    if (!(std::istringstream(line) >> offset >> info >> type >> value >> name)) continue;
    // A name from a library that was linked has a version. A variable must not pass for a function.
    if (value.find_first_not_of('0') == std::string::npos && name.find('@') == std::string::npos &&
        (type.ends_with("JUMP_SLOT") || name.starts_with("cuda") || name.starts_with("cublas"))) {
      missing.insert(name);
    }
  }
  std::string stubs = "void kwitness_missing(const char*);\n";
  for (int number = 0; const std::string& name : missing) {
    stubs += fmt::format(
        "void stub{0}(void) __asm__(\"{1}\");\nvoid stub{0}(void) {{ kwitness_missing(\"{1}\"); "
        "}}\n",
        number++, name);
  }
  return stubs;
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
      folders.insert({folder, folder.lexically_normal()});
    }
  }
  return {folders.begin(), folders.end()};
}

}  // namespace

CompiledShim CompileShim(const std::string& shim, const fs::path& source, int capability,
                         const NvccFlags& flags, const SourceLocation& contract) {
  const auto run = [&](const std::vector<std::string>& words, const fs::path& folder) {
    CommandResult result = RunCommand(words, folder);
    if (!result.succeeded) throw FirstCompilerError(result.output, contract);
    return std::move(result.output);
  };
  const fs::path nvcc = FindNvcc(contract);
  const std::vector<std::string> command = NvccCommand(nvcc, capability);
  const std::string flags_file = FlagsFile(flags);

  std::string key = fmt::format("{}\n{}\n{}\n{}", run({nvcc, "--version"}, "/"),
                                fmt::join(command, " "), flags_file, shim);
  for (const char* name : kVariables) key += "\n" + Variable(name);
  std::vector<fs::path> search_folders = {source.parent_path()};
  for (const fs::path& folder : flags.include_folders) {
    search_folders.push_back(AbsolutePath(folder));
  }

  const Compiled compiled = CompileOnce(key, search_folders, [&](const fs::path& folder) {
    const fs::path kept = folder / "kept";
    WriteTextFile(folder / "shim.cu", shim);
    WriteTextFile(folder / "flags", flags_file);
    fs::create_directory(kept);
    run(command, folder);
    WriteTextFile(kept / "stubs.c", Stubs(run({"readelf", "-rW", kCudaLibraryFile}, folder)));
    run({"gcc", "-shared", "-fPIC", "-fexceptions", "kept/stubs.c", "-o", kCudaStubsFile}, folder);
    fs::rename(kept / kCudaPtxFile, folder / kCudaPtxFile);
    std::vector<std::string> inputs = ReadInputs(kept / "inputs");
    fs::remove_all(kept);
    return inputs;
  });
  return {compiled.folder, LibraryFolders(compiled.inputs)};
}

}  // namespace kwitness
