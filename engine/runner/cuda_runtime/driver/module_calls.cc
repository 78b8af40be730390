// The driver API's calls that load and link code. A library is a module here, and a kernel is a
// function, so the runtime's calls about libraries are here too.
#include <algorithm>
#include <list>

#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/runner/cuda_runtime/calls.h"
#include "engine/runner/cuda_runtime/driver/contexts.h"
#include "engine/runner/gpu_code/elf_file.h"
#include "engine/runner/gpu_code/ptx_rewriting.h"

namespace kwitness::cuda {
namespace {

constexpr const char* kUnnamedImage = "a module that it loads";

// Nothing is compiled, so the logs are empty. The options are of CUjit_option.
void ClearLogs(unsigned count, const int* options, void** values) {
  enum : int { kInfoLog = 3, kInfoLogSize, kErrorLog, kErrorLogSize };
  for (unsigned i = 0; i < count; ++i) {
    if (options[i] == kInfoLog || options[i] == kErrorLog) Give(static_cast<char*>(values[i]), 0);
    if (options[i] == kInfoLogSize || options[i] == kErrorLogSize) values[i] = nullptr;
  }
}

Error LoadImage(Needs needs, const void** module, const void* image) {
  return ServeDriver(needs, [&](Runtime& runtime) {
    if (image == nullptr) return kInvalidValue;
    if (!IsImage(ImageAt(image))) return kInvalidImage;
    GpuCode code = CodeIn(ImageAt(image), runtime.gpu.capability, kUnnamedImage);
    code.ptx = WithLinesAsWritten(code.ptx, runtime.host.SourceFiles());
    return Give(module, runtime.modules.Add(std::move(code), {}));
  });
}

Error LoadFile(Needs needs, const void** module, const char* path) {
  return ServeDriver(needs, [&](Runtime& runtime) {
    const MappedFile file(path);
    if (file.bytes().empty()) return kNoSuchFile;
    if (!IsImage(file.bytes())) return kInvalidImage;
    GpuCode code = CodeIn(file.bytes(), runtime.gpu.capability, DisplayPath(path));
    // A "cubin" that is PTX has come from NVRTC just now, and the file may not last.
    const bool is_generated = std::string_view(path).ends_with(".cubin") && IsPtx(file.bytes());
    if (is_generated) code.ptx = WithLinesAsWritten(code.ptx, runtime.host.SourceFiles());
    const std::filesystem::path holder =
        is_generated ? std::filesystem::path() : AbsolutePath(path);
    return Give(module, runtime.modules.Add(std::move(code), holder));
  });
}

Error WithModule(const void* module, const std::function<Error(Runtime&, LoadedCode&)>& call) {
  return ServeDriver(Needs::kInit, [&](Runtime& runtime) {
    LoadedCode* loaded = runtime.modules.Find(module);
    return loaded == nullptr ? kBadHandle : call(runtime, *loaded);
  });
}

std::vector<std::string> KernelsOf(const LoadedCode& loaded) {
  std::vector<std::string> names;
  for (const auto& [name, function] : loaded.outline.functions) {
    if (function.is_kernel && function.body) names.emplace_back(name);
  }
  return names;
}

// The "cubin" that a link gives is PTX.
struct Link {
  std::vector<std::string> parts;
  std::string linked;
};

std::list<Link> links;

// By CUjitInputType. One without PTX, such as libcudadevrt, matters only if a kernel calls into it.
Error AddToLink(Runtime& runtime, Link& link, int type, std::string_view image) {
  constexpr int kLibrary = 4;
  if (type == kLibrary) return kSuccess;
  if (!IsImage(image)) return kInvalidImage;
  for (GpuCode& code : AllCodeIn(image, runtime.gpu.capability, "a part that it links")) {
    link.parts.push_back(std::move(code.ptx));
  }
  return kSuccess;
}

}  // namespace

KWITNESS_EXPORT Error cuModuleLoad(const void** module, const char* path) {
  return LoadFile(Needs::kContext, module, path);
}

KWITNESS_EXPORT Error cuModuleLoadDataEx(const void** module, const void* image, unsigned count,
                                         const int* options, void** values) {
  ClearLogs(count, options, values);
  return LoadImage(Needs::kContext, module, image);
}
KWITNESS_EXPORT Error cuModuleLoadData(const void** module, const void* image) {
  return LoadImage(Needs::kContext, module, image);
}
KWITNESS_EXPORT Error cuModuleLoadFatBinary(const void** module, const void* image) {
  return LoadImage(Needs::kContext, module, image);
}

KWITNESS_EXPORT Error cuLibraryLoadData(const void** library, const void* image, const int* options,
                                        void** values, unsigned count) {
  ClearLogs(count, options, values);
  return LoadImage(Needs::kInit, library, image);
}
KWITNESS_EXPORT Error cuLibraryLoadFromFile(const void** library, const char* path) {
  return LoadFile(Needs::kInit, library, path);
}
KWITNESS_EXPORT Error cuLibraryGetModule(const void** module, const void* library) {
  return Give(module, library);
}

KWITNESS_EXPORT Error cuModuleUnload(const void* module) {
  return AsDriverCall(Needs::kInit, [&] {
    return ServeRelease([&](Runtime& runtime) {
      ForgetKernels(module);
      runtime.modules.Remove(module);
    });
  });
}
KWITNESS_EXPORT Error cuLibraryUnload(const void* library) { return cuModuleUnload(library); }

KWITNESS_EXPORT Error cuModuleGetLoadingMode(int* mode) {
  constexpr int kLazy = 2;
  return Give(mode, kLazy);
}

KWITNESS_EXPORT Error cuModuleGetFunction(const void** function, const void* module,
                                          const char* name) {
  return WithModule(module, [&](Runtime& /*runtime*/, LoadedCode& loaded) {
    if (std::ranges::count(KernelsOf(loaded), name) == 0) return kNotFound;
    return Give(function, HandleOfKernel(module, name));
  });
}
KWITNESS_EXPORT Error cuLibraryGetKernel(const void** kernel, const void* library,
                                         const char* name) {
  return cuModuleGetFunction(kernel, library, name);
}

KWITNESS_EXPORT Error cuModuleGetFunctionCount(unsigned* count, const void* module) {
  return WithModule(module, [&](Runtime& /*runtime*/, LoadedCode& loaded) {
    return Give(count, KernelsOf(loaded).size());
  });
}
KWITNESS_EXPORT Error cuLibraryGetKernelCount(unsigned* count, const void* library) {
  return cuModuleGetFunctionCount(count, library);
}

KWITNESS_EXPORT Error cuModuleEnumerateFunctions(const void** functions, unsigned count,
                                                 const void* module) {
  return WithModule(module, [&](Runtime& /*runtime*/, LoadedCode& loaded) {
    const std::vector<std::string> names = KernelsOf(loaded);
    for (size_t i = 0; i < std::min<size_t>(count, names.size()); ++i) {
      functions[i] = HandleOfKernel(module, names[i]);
    }
    return kSuccess;
  });
}
KWITNESS_EXPORT Error cuLibraryEnumerateKernels(const void** kernels, unsigned count,
                                                const void* library) {
  return cuModuleEnumerateFunctions(kernels, count, library);
}

KWITNESS_EXPORT Error cuModuleGetGlobal_v2(Address* pointer, size_t* size, const void* module,
                                           const char* name) {
  return WithModule(module, [&](Runtime& runtime, LoadedCode& loaded) {
    const std::span<std::byte> bytes = loaded.module->Variable(name);
    if (bytes.empty()) return kNotFound;
    Give(pointer, runtime.device.memory().FromHost(reinterpret_cast<uintptr_t>(bytes.data())));
    return Give(size, bytes.size());
  });
}
KWITNESS_EXPORT Error cuLibraryGetGlobal(Address* pointer, size_t* size, const void* library,
                                         const char* name) {
  return cuModuleGetGlobal_v2(pointer, size, library, name);
}

KWITNESS_EXPORT Error cuLinkCreate_v2(unsigned count, const int* options, void** values,
                                      Link** link) {
  ClearLogs(count, options, values);
  return ServeDriver(Needs::kContext,
                     [&](Runtime& /*runtime*/) { return Give(link, &links.emplace_back()); });
}

KWITNESS_EXPORT Error cuLinkAddData_v2(Link* link, int type, const char* data, size_t size) {
  return ServeDriver(Needs::kInit, [&](Runtime& runtime) {
    return AddToLink(runtime, *link, type, {data, size});
  });
}

KWITNESS_EXPORT Error cuLinkAddFile_v2(Link* link, int type, const char* path) {
  return ServeDriver(Needs::kInit, [&](Runtime& runtime) {
    const MappedFile file(path);
    return file.bytes().empty() ? kNoSuchFile : AddToLink(runtime, *link, type, file.bytes());
  });
}

KWITNESS_EXPORT Error cuLinkComplete(Link* link, const void** image, size_t* size) {
  return ServeDriver(Needs::kInit, [&](Runtime& /*runtime*/) {
    link->linked = LinkPtx(link->parts);
    Give(size, link->linked.size() + 1);
    return Give(image, link->linked.c_str());
  });
}

KWITNESS_EXPORT Error cuLinkDestroy(Link* link) {
  return ServeRelease(
      [&](Runtime&) { links.remove_if([&](const Link& one) { return &one == link; }); });
}

KWITNESS_EXPORT Error cudaLibraryLoadData(const void** library, const void* image,
                                          const int* options, void** values, unsigned count) {
  NoteUseOfRuntime();
  return cuLibraryLoadData(library, image, options, values, count);
}
KWITNESS_EXPORT Error cudaLibraryLoadFromFile(const void** library, const char* path) {
  NoteUseOfRuntime();
  return cuLibraryLoadFromFile(library, path);
}
KWITNESS_EXPORT Error cudaLibraryUnload(const void* library) { return cuLibraryUnload(library); }
KWITNESS_EXPORT Error cudaLibraryGetKernel(const void** kernel, const void* library,
                                           const char* name) {
  return cuLibraryGetKernel(kernel, library, name);
}
KWITNESS_EXPORT Error cudaLibraryGetGlobal(Address* pointer, size_t* size, const void* library,
                                           const char* name) {
  return cuLibraryGetGlobal(pointer, size, library, name);
}

}  // namespace kwitness::cuda
