#include "engine/tools/prove/cuda/device_launcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <set>

#include "engine/check/runner_client/cuda/call_text.h"
#include "engine/check/runner_client/cuda/compile_cache.h"
#include "engine/check/runner_client/cuda/cuda_types.h"
#include "engine/check/runner_client/cuda/recording.h"
#include "engine/check/runner_client/cuda/toolkit.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/os/subprocess.h"

namespace kwitness::prove {
namespace {

constexpr size_t kMostPtxBytes = size_t{64} << 20;

// What stands in for the host's API. The functions that have no body are known to ptx_reader.cc.
constexpr std::string_view kHostApi = R"(
#include <cuda_runtime.h>
#include <cstdio>
#include <cstdlib>
extern "C" __device__ void* kwitness_allocate(size_t bytes);
extern "C" __device__ void kwitness_free(const void* memory);
extern "C" __device__ void kwitness_read(const void* memory, size_t bytes);
extern "C" __device__ void kwitness_write(const void* memory, size_t bytes);
extern "C" __device__ void kwitness_use_stream(cudaStream_t);
extern "C" __device__ cudaDeviceProp kwitness_any_properties();
extern "C" __device__ int kwitness_sm_count();
extern "C" __device__ int kwitness_any();
#ifdef __CUDA_ARCH__
#define KWITNESS_BODY(...) { __VA_ARGS__; return cudaSuccess; }
#else
#define KWITNESS_BODY(...) { return cudaSuccess; }
#endif
#define KWITNESS_API __host__ __device__ __forceinline__ cudaError_t
template <typename T>
KWITNESS_API kwitness_cudaMalloc(T** out, size_t bytes) KWITNESS_BODY(*out = (T*)kwitness_allocate(bytes))
KWITNESS_API kwitness_cudaFree(const void* memory) KWITNESS_BODY(kwitness_free(memory))
template <typename T>
KWITNESS_API kwitness_cudaMallocAsync(T** out, size_t bytes, cudaStream_t on)
  KWITNESS_BODY(kwitness_use_stream(on); kwitness_cudaMalloc(out, bytes))
KWITNESS_API kwitness_cudaFreeAsync(const void* memory, cudaStream_t on)
  KWITNESS_BODY(kwitness_use_stream(on); kwitness_free(memory))
KWITNESS_API kwitness_cudaMemsetAsync(void* to, int, size_t bytes, cudaStream_t on = 0)
  KWITNESS_BODY(kwitness_use_stream(on); kwitness_write(to, bytes))
KWITNESS_API kwitness_cudaMemset(void* to, int, size_t bytes)
  KWITNESS_BODY(kwitness_cudaMemsetAsync(to, 0, bytes))
KWITNESS_API kwitness_cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind, cudaStream_t on = 0)
  KWITNESS_BODY(kwitness_use_stream(on); kwitness_read(from, bytes); kwitness_write(to, bytes))
KWITNESS_API kwitness_cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind)
  KWITNESS_BODY(kwitness_cudaMemcpyAsync(to, from, bytes, kind))
KWITNESS_API kwitness_cudaGetDeviceProperties(cudaDeviceProp* out, int)
  KWITNESS_BODY(*out = kwitness_any_properties(); out->multiProcessorCount = kwitness_sm_count();
                out->warpSize = 32; out->maxThreadsPerBlock = 1024)
KWITNESS_API kwitness_cudaDeviceGetAttribute(int* out, cudaDeviceAttr which, int)
  KWITNESS_BODY(*out = which == cudaDevAttrMultiProcessorCount ? kwitness_sm_count() : kwitness_any())
KWITNESS_API kwitness_cudaGetDevice(int* out) KWITNESS_BODY(*out = 0)
#define kwitness_cudaFuncSetAttribute(...) cudaSuccess
KWITNESS_API kwitness_cudaGetLastError() KWITNESS_BODY()
KWITNESS_API kwitness_cudaPeekAtLastError() KWITNESS_BODY()
KWITNESS_API kwitness_cudaDeviceSynchronize() KWITNESS_BODY()
KWITNESS_API kwitness_cudaStreamSynchronize(cudaStream_t) KWITNESS_BODY()
__host__ __device__ __forceinline__ const char* kwitness_cudaGetErrorString(cudaError_t) { return ""; }
template <typename... T> KWITNESS_API kwitness_fprintf(T...) KWITNESS_BODY()
template <typename... T> KWITNESS_API kwitness_exit(T...) KWITNESS_BODY(__trap())
template <typename... T> KWITNESS_API kwitness_abort(T...) KWITNESS_BODY(__trap())
#define kwitness_stderr nullptr
namespace std { using ::kwitness_fprintf; using ::kwitness_exit; using ::kwitness_abort; }
)";

bool IsNameCharacter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

struct Token {
  std::string_view text;
  bool in_directive = false;
};

// Names, numbers and single signs, without comments and literals.
std::vector<Token> TokensOf(std::string_view source) {
  std::vector<Token> tokens;
  bool in_directive = false;
  for (size_t at = 0; at < source.size();) {
    const std::string_view rest = source.substr(at);
    size_t length = 1;
    if (rest.starts_with("//")) {
      length = rest.find('\n');
    } else if (rest.starts_with("/*")) {
      length = std::min(rest.find("*/"), rest.size()) + 2;
    } else if (rest[0] == '"' || rest[0] == '\'') {
      while (length < rest.size() && rest[length] != rest[0])
        length += rest[length] == '\\' ? 2 : 1;
      ++length;
    } else if (rest[0] == '\\') {
      length = rest.starts_with("\\\r\n") ? 3 : 2;
    } else if (std::isspace(static_cast<unsigned char>(rest[0])) != 0) {
      in_directive &= rest[0] != '\n';
    } else {
      const bool is_number = std::isdigit(static_cast<unsigned char>(rest[0])) != 0;
      while (IsNameCharacter(rest[0]) && length < rest.size() &&
             (IsNameCharacter(rest[length]) || (is_number && rest[length] == '\''))) {
        ++length;
      }
      in_directive |= rest[0] == '#';
      tokens.push_back({rest.substr(0, length), in_directive});
    }
    at += std::min(length, rest.size());
  }
  return tokens;
}

struct HostFunction {
  const char* name_at = nullptr;
  std::set<std::string_view> mentions;
};

// The functions that are defined outside any class and have no execution space, and the macros.
std::multimap<std::string_view, HostFunction> HostFunctionsIn(const std::vector<Token>& tokens) {
  std::multimap<std::string_view, HostFunction> functions;
  std::vector<std::string_view> head;  // Of the declaration so far.
  HostFunction* inside = nullptr;
  HostFunction* macro = nullptr;
  int depth = 0;
  const auto has = [&](std::string_view word) { return std::ranges::count(head, word) > 0; };
  for (size_t i = 0; i < tokens.size(); ++i) {
    const auto [text, in_directive] = tokens[i];
    if (in_directive) {
      if (i > 1 && tokens[i - 1].text == "define")
        macro = &functions.emplace(text, HostFunction{})->second;
      if (macro != nullptr) macro->mentions.insert(text);
    } else if (depth > 0) {
      depth += text == "{" ? 1 : text == "}" ? -1 : 0;
      if (inside != nullptr) inside->mentions.insert(text);
    } else if (text == "{") {
      const auto open = std::ranges::find(head, "(");
      const bool is_scope = has("namespace") || (head.size() == 1 && has("extern"));
      const bool is_host =
          open != head.begin() && open != head.end() && !has("__global__") && !has("__device__");
      depth = is_scope ? 0 : 1;
      inside =
          is_host ? &functions.emplace(open[-1], HostFunction{open[-1].data()})->second : nullptr;
      head.clear();
    } else if (text == ";" || text == "}") {
      head.clear();
    } else {
      head.push_back(text);
    }
  }
  return functions;
}

// Host code sees no __CUDA_ARCH__, but here it would. A tile size that is chosen by it is then one
// in the launcher and another in its kernel, which a proof must not paper over.
bool HostCodeMayAskForArch(std::string_view source) {
  std::vector<bool> is_device_code = {false};  // For each open brace.
  std::set<std::string_view> head;             // Of the declaration so far.
  for (const auto& [text, in_directive] : TokensOf(source)) {
    if (text.starts_with("__CUDA_ARCH_") && text != "__CUDA_ARCH_LIST__" &&
        !is_device_code.back()) {
      return true;
    }
    if (in_directive) continue;
    if (text == "{") {
      const bool is_marked = head.contains("__global__") || head.contains("__device__");
      is_device_code.push_back(is_device_code.back() || (is_marked && !head.contains("__host__")));
    }
    if (text == "}" && is_device_code.size() > 1) is_device_code.pop_back();
    head.insert(text);
    if (text == "{" || text == "}" || text == ";") head.clear();
  }
  return false;
}

// Looks at the launcher's file, and at its headers other than the toolkit's and the system's.
void RequireOneMeaning(const Contract& contract, const Lookups& lookups) {
  static const std::set<std::string> kSuffixes = {".h",  ".hh", ".hpp", ".hxx", ".cuh",
                                                  ".cu", ".cc", ".cpp", ".inc", ".inl"};
  std::vector<std::filesystem::path> files = {contract.launcher.file};
  const std::string toolkit = ToolkitFolder() + "/";
  for (const auto& [kind, name] : lookups) {
    if (kind == LookupKind::kRead && !name.starts_with(toolkit) && !name.starts_with("/usr/") &&
        kSuffixes.contains(std::filesystem::path(name).extension()) &&
        std::filesystem::is_regular_file(name)) {
      files.emplace_back(name);
    }
  }
  for (const std::filesystem::path& file : files) {
    if (HostCodeMayAskForArch(ReadTextFile(file, kMaxSourceBytes))) {
      throw Unsupported(DisplayPath(file) +
                        " uses __CUDA_ARCH__ outside device functions, so the launcher and its "
                        "kernels may see different code");
    }
  }
}

struct LiteralInCpp {
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(int64_t value) const { return std::to_string(value); }
  std::string operator()(double value) const {
    if (!std::isfinite(value))
      throw Unsupported("a fixed argument that is not finite is not modelled");
    return fmt::format("{:a}", value);
  }
  std::string operator()(std::monostate /*none*/) const { return "nullptr"; }
  std::string operator()(const auto& /*text*/) const {
    throw Unsupported("a string as a CUDA launcher's argument is not modelled");
  }
};

// Declares the contract's names as the shim does, and makes the call.
std::string EntryFor(const Contract& contract, const Variant& variant, size_t number) {
  std::vector<std::string> slots;
  std::string body;
  const auto declare = [&](const std::string& name, const std::string& type, std::string value) {
    slots.push_back(fmt::format("long long kwitness_{}", slots.size()));
    if (const auto constant = variant.constants.find(name); constant != variant.constants.end()) {
      value = std::to_string(constant->second);
    }
    const bool is_constant = !value.empty();
    if (!is_constant) value = fmt::format("({})kwitness_{}", type, slots.size() - 1);
    if (!type.empty()) {
      body += fmt::format("#undef {1}\n{0}{2} {1} = {3};\n", is_constant ? "constexpr " : "", name,
                          type, value);
    }
  };
  const auto pointer_to = [&](const TensorType& type) {
    return std::string(CudaTypeOf(ResolveType(type, variant.types)).name) + "*";
  };
  for (const auto& [name, type] : variant.types) {
    body += fmt::format("#undef {0}\nusing {0} = {1};\n", name, CudaTypeOf(type).name);
  }
  for (const Parameter& parameter : contract.parameters) {
    using enum Parameter::Form;
    if (parameter.form == kTensor) {
      const bool is_written = parameter.inout || parameter.overwritten;
      declare(parameter.name, (is_written ? "" : "const ") + pointer_to(parameter.type), "");
    } else if (parameter.form == kLiteral) {
      const Value& value =
          parameter.choices.empty() ? parameter.literal : variant.choices.at(parameter.name);
      declare(parameter.name, "auto", std::visit(LiteralInCpp(), value));
    } else if (parameter.form == kFloat) {
      declare(parameter.name, "", "");
      body +=
          fmt::format("#undef {0}\nfloat {0} = __int_as_float(kwitness_any());\n", parameter.name);
    } else {
      declare(parameter.name, parameter.form == kBool ? "bool" : "::int64_t", "");
    }
  }
  for (const Output& output : contract.outputs) declare(output.name, pointer_to(output.type), "");
  for (const Dim& dim : contract.dims) declare(dim.name, dim.parameter ? "" : "::int64_t", "");
  const Call call = CallOf(contract);
  declare("stream", UsesCallersStream(contract, call) ? "cudaStream_t" : "", "");
  return fmt::format("extern \"C\" __global__ void {}({}) {{\n{}{};\n}}\n", EntryName(number),
                     fmt::join(slots, ", "), body, AsDeviceCode(call.text, ""));
}

std::string SourceFor(const Contract& contract, const std::vector<Variant>& variants) {
  const std::string file = AbsolutePath(contract.launcher.file);
  if (file.find_first_of("\"\\\n") != std::string::npos || !contract.sources.empty()) {
    throw Unsupported("a launcher in several files, or in one with such a name, is not modelled");
  }
  const std::string text = ReadTextFile(file, kMaxSourceBytes);
  std::set<std::string_view> headers = {"stdint.h"};
  const auto note = [&](const TensorType& tensor) {
    for (const DType type : ChoicesOf(tensor, contract)) headers.insert(CudaTypeOf(type).header);
  };
  for (const Parameter& parameter : contract.parameters) note(parameter.type);
  for (const Output& output : contract.outputs) note(output.type);
  std::string source = fmt::format(
      "{}#line 1 \"{}\"\n{}\n#line 1 \"/kwitness/entry\"\n#include <{}>\n", kHostApi, file,
      AsDeviceCode(text, CallOf(contract).text), fmt::join(headers, ">\n#include <"));
  for (size_t number = 0; number < variants.size(); ++number) {
    source += EntryFor(contract, variants[number], number);
  }
  return source;
}

}  // namespace

std::string ToolkitFolder() { return FindInToolkit("nvcc")->parent_path().parent_path(); }

std::string EntryName(size_t variant) { return fmt::format("kwitness_entry_{}", variant); }

std::string AsDeviceCode(std::string_view source, std::string_view call) {
  const std::vector<Token> tokens = TokensOf(source);
  std::map<const char*, std::string> insertions;
  auto functions = HostFunctionsIn(tokens);
  for (std::vector<Token> todo = TokensOf(call); !todo.empty();) {
    const auto found = functions.extract(todo.back().text);
    if (found.empty()) {
      todo.pop_back();
      continue;
    }
    if (found.mapped().name_at != nullptr)
      insertions[found.mapped().name_at] = "__host__ __device__ ";
    for (const std::string_view name : found.mapped().mentions) todo.push_back({name});
  }
  for (size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    const std::string renamed = "kwitness_" + std::string(text);
    if (kHostApi.find("API " + renamed + "(") != std::string_view::npos ||
        kHostApi.find("define " + renamed + (text == "stderr" ? " " : "(")) !=
            std::string_view::npos ||
        text == "cudaGetErrorString") {
      insertions[text.data()] += "kwitness_";
    }
    // A loop that is unrolled in part has copies and a remainder, and all would need a proof.
    const bool follows_pragma = i > 0 && tokens[i - 1].in_directive && !tokens[i].in_directive;
    if (text == "for" && !follows_pragma && !tokens[i].in_directive) {
      insertions[text.data()] = "_Pragma(\"unroll 1\") ";
    }
  }
  std::string result;
  const char* copied = source.data();
  for (const auto& [at, text] : insertions) {
    result.append(std::exchange(copied, at), at).append(text);
  }
  return result.append(copied, source.data() + source.size());
}

std::string CompileAsDeviceCode(const Contract& contract, const std::vector<Variant>& variants,
                                int capability, const NvccFlags& flags) {
  const std::optional<std::filesystem::path> nvcc = FindInToolkit("nvcc");
  if (!nvcc) throw Unsupported("a CUDA file needs nvcc");
  // As in nvcc.cc, the user's flags go in a file, where nvcc does not split them.
  std::string options;
  const auto add = [&](const std::string& word) {
    for (const char c : word) options += {'\\', c};
    options += '\n';
  };
  add("-iquote" + AbsolutePath(contract.launcher.file).parent_path().string());
  for (const auto& folder : flags.include_folders) add("-I" + AbsolutePath(folder).string());
  for (const std::string& definition : flags.definitions) add("-D" + definition);
  const std::string source = SourceFor(contract, variants);
  const std::string arch = fmt::format("-arch=compute_{}{}", capability, flags.arch_suffix);

  const Compiled compiled =
      CompileOnce(nvcc->string() + arch + options + source, [&](const auto& folder) {
        const Recording recording(folder);
        WriteTextFile(folder / "launcher.cu", source);
        WriteTextFile(folder / "flags", options);
        // Without the last option, a template's call of a host function would be dropped in
        // silence.
        const CommandResult result = RunCommand(
            {*nvcc, recording.alias() / "launcher.cu", "-o", recording.alias() / "launcher.ptx",
             "-ptx", "-rdc=true", "-lineinfo", arch, "--expt-relaxed-constexpr",
             "--extended-lambda", "-Xcompiler=@" + (recording.alias() / "flags").string(),
             "--Werror=cross-execution-space-call"},
            ".", recording.environment());
        if (!result.succeeded) {
          const std::string error =
              result.output.substr(std::min(result.output.find("error"), result.output.size()));
          throw Unsupported(
              "the launcher is followed as device code, and does not compile as that: " +
              error.substr(0, error.find('\n')));
        }
        // A product is reused only if the recorder has seen which headers it is made of.
        const Lookups lookups = recording.lookups();
        const bool saw_headers = std::ranges::any_of(
            lookups, [](const Lookup& lookup) { return lookup.name.ends_with("/cuda_runtime.h"); });
        return saw_headers ? lookups : Lookups{};
      });
  RequireOneMeaning(contract, compiled.lookups);
  return ReadTextFile(compiled.folder / "launcher.ptx", kMostPtxBytes);
}

}  // namespace kwitness::prove
