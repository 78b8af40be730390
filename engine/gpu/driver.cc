#include "engine/gpu/driver.h"

#include <dlfcn.h>

#include <array>

namespace kwitness::gpu {
namespace {

using Stream = uintptr_t;

constexpr unsigned kNonBlocking = 1;
constexpr int kNotInitialized = 3;
constexpr int kCapabilityMajor = 75;
constexpr int kCapabilityMinor = 76;

// Global, so that a launcher that calls the driver itself finds it too.
void* Symbol(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);
  void* symbol = library == nullptr ? nullptr : dlsym(library, name);
  if (symbol == nullptr) throw DriverError(kNotInitialized, "no NVIDIA driver is installed");
  return symbol;
}

template <typename... Parameters>
class Function {
 public:
  explicit Function(const char* name)
      : function_(reinterpret_cast<int (*)(Parameters...)>(Symbol(name))) {}

  void operator()(Parameters... arguments) const {
    const int code = function_(arguments...);
    if (code == 0) return;
    const char* text = nullptr;
    reinterpret_cast<int (*)(int, const char**)>(Symbol("cuGetErrorString"))(code, &text);
    throw DriverError(code, text != nullptr ? text : "the driver does not start");
  }

 private:
  int (*function_)(Parameters...);
};

int FirstDevice() {
  Function<unsigned>("cuInit")(0);
  int device = 0;
  Function<int*, int>("cuDeviceGet")(&device, 0);
  return device;
}

Stream NewStream() {
  Stream stream = 0;
  Function<Stream*, unsigned>("cuStreamCreate")(&stream, kNonBlocking);
  return stream;
}

}  // namespace

Description Describe() {
  const int device = FirstDevice();
  std::array<char, 256> name{};
  Function<char*, int, int>("cuDeviceGetName")(name.data(), name.size() - 1, device);
  const Function<int*, int, int> attribute("cuDeviceGetAttribute");
  int major = 0;
  int minor = 0;
  attribute(&major, kCapabilityMajor, device);
  attribute(&minor, kCapabilityMinor, device);
  return {name.data(), 10 * major + minor};
}

void Attach() {
  void* context = nullptr;
  Function<void**, int>("cuDevicePrimaryCtxRetain")(&context, FirstDevice());
  Function<void*>("cuCtxSetCurrent")(context);
}

DeviceAddress Allocate(size_t size) {
  static const Function<DeviceAddress*, size_t> allocate("cuMemAlloc_v2");
  DeviceAddress address = 0;
  allocate(&address, size);
  return address;
}

void Free(DeviceAddress address) { Function<DeviceAddress>("cuMemFree_v2")(address); }

void Upload(DeviceAddress to, std::span<const std::byte> from) {
  static const Function<DeviceAddress, const void*, size_t, Stream> copy("cuMemcpyHtoDAsync_v2");
  static const Function<Stream> finish("cuStreamSynchronize");
  static const Stream stream = NewStream();
  if (from.empty()) return;
  copy(to, from.data(), from.size(), stream);
  finish(stream);
}

void Download(std::span<std::byte> to, DeviceAddress from) {
  static const Function<void*, DeviceAddress, size_t> copy("cuMemcpyDtoH_v2");
  if (!to.empty()) copy(to.data(), from, to.size());
}

void Synchronize() {
  static const Function<> synchronize("cuCtxSynchronize");
  synchronize();
}

}  // namespace kwitness::gpu
