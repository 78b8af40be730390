#include "engine/runner/cuda_runtime/loader/compilers.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "engine/runner/cuda_runtime/runtime.h"
#include "engine/runner/gpu_code/elf_file.h"
#include "engine/runner/gpu_code/images.h"
#include "engine/runner/gpu_code/kept_sources.h"
#include "engine/runner/gpu_code/ptx_rewriting.h"

namespace kwitness::cuda {
namespace {

// None of these functions takes more than six words.
using Words = std::array<uintptr_t, 6>;
using Wrapper = std::function<int(Words)>;

// A wrapper must know its copy of the library, and a C function has no room for that.
constexpr size_t kMostWrappers = 32;
std::array<Wrapper, kMostWrappers> wrappers;
size_t wrapper_count = 0;

template <size_t kNumber>
int CallWrapper(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f) {
  // Compiling is no fault of the launcher's, however long it takes.
  std::atomic<Phase>* phase = OnRunnerThread() ? &TheRuntime()->device.status().phase : nullptr;
  const Phase before = phase == nullptr ? Phase::kOurs : phase->exchange(Phase::kBuilding);
  const int result = wrappers[kNumber]({a, b, c, d, e, f});
  if (phase != nullptr) *phase = before;
  return result;
}

template <size_t... kNumbers>
void* AsFunction(Wrapper wrapper, std::index_sequence<kNumbers...> /*all*/) {
  constexpr std::array kFunctions = {CallWrapper<kNumbers>...};
  wrappers[wrapper_count] = std::move(wrapper);
  return reinterpret_cast<void*>(kFunctions[wrapper_count++]);
}

int CallWith(uintptr_t function, const Words& words) {
  return std::apply(reinterpret_cast<decltype(&CallWrapper<0>)>(function), words);
}

template <typename T>
uintptr_t WordOf(const T* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

const char* TextAt(uintptr_t word) { return word == 0 ? "" : reinterpret_cast<const char*>(word); }

// The options of a call that has their count and then the list.
class CompilerOptions {
 public:
  CompilerOptions(uintptr_t count, uintptr_t list) {
    const auto* first = reinterpret_cast<const char* const*>(list);
    words_.assign(first, first + std::max(static_cast<int>(count), 0));
  }

  bool HasAny(std::initializer_list<std::string_view> names) const {
    return std::ranges::find_first_of(words_, names) != words_.end();
  }
  void Add(const char* option) { words_.push_back(option); }
  int PassTo(uintptr_t function, uintptr_t handle) const {
    return CallWith(function, {handle, words_.size(), WordOf(words_.data())});
  }

 private:
  std::vector<const char*> words_;
};

int CreateProgram(uintptr_t create, Words words) {
  const std::string source = TextAt(words[1]);
  if (source.empty() || MappedFile(TextAt(words[2])).bytes() == source)
    return CallWith(create, words);
  const std::string kept = KeepSource(source);
  words[1] = WordOf(kept.c_str());
  return CallWith(create, words);
}

int CompileWithLines(uintptr_t compile, const Words& words) {
  CompilerOptions options(words[1], words[2]);
  if (!options.HasAny({"-lineinfo", "--generate-line-info", "-G", "--device-debug"})) {
    options.Add("-lineinfo");
  }
  return options.PassTo(compile, words[0]);
}

// With link-time optimisation nvJitLink gives PTX itself. Any PTX among the inputs is linked here.
class JitLinker {
 public:
  explicit JitLinker(const CompilerFunctions& own) {
    for (const auto& [name, address] : own) own_[PlainNameOf(name)] = address;
  }

  // "nvJitLinkCreate" for __nvJitLinkCreate_13_0.
  static std::string PlainNameOf(const std::string& name) {
    const size_t first = name.find_first_not_of('_');
    return name.substr(first, name.find('_', first) - first);
  }

  int Create(uintptr_t create, const Words& words) {
    CompilerOptions options(words[1], words[2]);
    const bool optimises = options.HasAny({"-lto"});
    if (optimises && !options.HasAny({"-ptx"})) options.Add("-ptx");
    if (optimises && !options.HasAny({"-lineinfo", "-g"})) options.Add("-lineinfo");
    const int result = options.PassTo(create, words[0]);
    const std::scoped_lock lock(mutex_);
    if (result == 0) links_[*reinterpret_cast<uintptr_t*>(words[0])] = {optimises};
    return result;
  }

  int AddData(uintptr_t add, Words words) {
    constexpr uintptr_t kPtx = 2;
    const std::string_view data(TextAt(words[2]), words[3]);
    if (ElfFile::Begins(data) || !IsPtx(data)) return CallWith(add, words);
    words[1] = kPtx;  // NVRTC has given it for a cubin.
    return KeepPtx(words[0], data) ? 0 : CallWith(add, words);
  }

  int AddFile(uintptr_t add, const Words& words) {
    const MappedFile file(TextAt(words[2]));
    return IsPtx(file.bytes()) && KeepPtx(words[0], file.bytes()) ? 0 : CallWith(add, words);
  }

  int GiveCubin(uintptr_t give, const Words& words, bool only_size) {
    const std::string ptx = LinkedPtx(words[0]);
    if (ptx.empty()) return CallWith(give, words);
    if (only_size) {
      *reinterpret_cast<size_t*>(words[1]) = ptx.size() + 1;
    } else {
      std::copy_n(ptx.c_str(), ptx.size() + 1, reinterpret_cast<char*>(words[1]));
    }
    return 0;
  }

 private:
  struct Link {
    bool optimises = false;
    std::vector<std::string> parts;
  };

  // Whether nvJitLink itself must not get it.
  bool KeepPtx(uintptr_t handle, std::string_view ptx) {
    const std::scoped_lock lock(mutex_);
    links_[handle].parts.emplace_back(ptx.substr(0, ptx.find('\0')));
    return links_[handle].optimises;
  }

  std::string LinkedPtx(uintptr_t handle) {
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> parts = links_[handle].parts;
    size_t size = 0;
    if (links_[handle].optimises &&
        CallWith(own_["nvJitLinkGetLinkedPtxSize"], {handle, WordOf(&size)}) == 0) {
      std::vector<char> text(size + 1);
      CallWith(own_["nvJitLinkGetLinkedPtx"], {handle, WordOf(text.data())});
      parts.emplace(parts.begin(), text.data());
    }
    try {
      return LinkPtx(parts);
    } catch (const std::exception&) {
      return "";
    }
  }

  CompilerFunctions own_;
  std::mutex mutex_;
  std::map<uintptr_t, Link> links_;
};

// Empty for a function that stays as it is.
Wrapper WrapperOf(const std::string& name, uintptr_t address,
                  const std::shared_ptr<JitLinker>& linker) {
  if (name == "nvrtcCreateProgram") return std::bind_front(CreateProgram, address);
  if (name == "nvrtcCompileProgram") return std::bind_front(CompileWithLines, address);
  if (name == "nvJitLinkCreate") return std::bind_front(&JitLinker::Create, linker, address);
  if (name == "nvJitLinkAddData") return std::bind_front(&JitLinker::AddData, linker, address);
  if (name == "nvJitLinkAddFile") return std::bind_front(&JitLinker::AddFile, linker, address);
  // This one is wrapped only so that its time counts as compiling.
  if (name == "nvJitLinkComplete") return std::bind_front(CallWith, address);
  if (!name.starts_with("nvJitLinkGetLinkedCubin")) return nullptr;
  return [=](Words words) { return linker->GiveCubin(address, words, name.ends_with("Size")); };
}

}  // namespace

std::map<std::string, void*> WrappersFor(const CompilerFunctions& own) {
  std::map<std::string, void*> functions;
  for (const std::string suffix : {"", "Size"}) {
    const auto ptx = own.find("nvrtcGetPTX" + suffix);
    if (ptx != own.end())
      functions["nvrtcGetCUBIN" + suffix] = reinterpret_cast<void*>(ptx->second);
  }
  // Each release of nvJitLink adds names for the same functions, which can share a wrapper.
  std::map<std::string, void*> by_plain_name;
  const auto linker = std::make_shared<JitLinker>(own);
  for (const auto& [name, address] : own) {
    const std::string plain = JitLinker::PlainNameOf(name);
    Wrapper wrapper = WrapperOf(plain, address, linker);
    if (!wrapper || wrapper_count == kMostWrappers) continue;
    void*& function = by_plain_name[plain];
    if (function == nullptr) {
      function = AsFunction(std::move(wrapper), std::make_index_sequence<kMostWrappers>());
    }
    functions[name] = function;
  }
  return functions;
}

}  // namespace kwitness::cuda
