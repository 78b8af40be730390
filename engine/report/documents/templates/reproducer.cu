// A reproducer written by kwitness. It needs only nvcc, a GPU and the code under test.
//
// @usage@
//
// -DREPRO_SOURCE='"other.cu"' replaces the file that it includes. The witness is at the end.
// Exit status: 0 the call is right, 1 it is wrong, 3 this run cannot tell.
#include <cuda_runtime.h>
#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>
// @if fences@
#include <cuda.h>
#include <dlfcn.h>
// @end@

namespace repro {

enum Status { kPass = 0, kFail = 1, kUnknown = 3 };

// Thrown to end the run.
struct Verdict {
  Status status;
  std::string message;
};

// Which end of each buffer lies beside unmapped addresses, so that even a read of them faults.
enum Fence { kNoFence, kStart, kEnd };

struct Block {
  std::string name;
  unsigned char* base;
  size_t size;  // Of the buffer at `start`; the rest of `total` is guard regions.
  size_t start;
  size_t total;
  unsigned char fill;
  bool freed;
};

// Repeated to any width, these bytes are NaN (or -1), a large number and a large negative one.
constexpr unsigned char kFills[] = {0xFF, 0x7B, 0xFB};
constexpr size_t kGuardBytes = 1 << 16;

unsigned char fill;
Fence fence;
std::vector<Block> blocks;
std::vector<std::function<void()>> checks;

void Require(cudaError_t error) {
  if (error == cudaSuccess) return;
  const std::string text = cudaGetErrorString(error);
  if (error == cudaErrorMemoryAllocation) throw Verdict{kUnknown, text};
  if (fence != kNoFence && error == cudaErrorIllegalAddress) {
    throw Verdict{kFail, fence == kStart ? "a kernel reaches outside a buffer"
                                         : "a kernel reaches past the end of a buffer"};
  }
  if (fence != kEnd) throw Verdict{kFail, "CUDA error: " + text};
  throw Verdict{kUnknown,
                "the call does not run on buffers that end at a fence, which are not "
                "aligned (" +
                    text + "); try compute-sanitizer"};
}

// `call, Returned()` checks a cudaError_t, and compiles whatever else the call returns.
struct Returned {};
void operator,(cudaError_t error, Returned) { Require(error); }

// @if fences@
#define REPRO_DRIVER(function, ...)                                                           \
  if (((decltype(&function))dlsym(dlopen("libcuda.so.1", RTLD_NOW), #function))(__VA_ARGS__)) \
    throw Verdict { kUnknown, "cannot fence memory in: " #function " fails" }

void MapFenced(Block& block) {
  constexpr size_t kPage = size_t{1} << 21;
  constexpr size_t kMargin = size_t{1} << 35;  // No 32-bit offset reaches further.
  block.total = std::max(kPage, (block.size + kPage - 1) / kPage * kPage);
  block.start = fence == kStart ? 0 : block.total - block.size;
  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  Require(cudaGetDevice(&properties.location.id));
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr address = 0;
  CUmemGenericAllocationHandle handle = 0;
  REPRO_DRIVER(cuMemAddressReserve, &address, block.total + 2 * kMargin, 0, 0, 0);
  REPRO_DRIVER(cuMemCreate, &handle, block.total, &properties, 0);
  REPRO_DRIVER(cuMemMap, address + kMargin, block.total, 0, handle, 0);
  REPRO_DRIVER(cuMemSetAccess, address + kMargin, block.total, &access, 1);
  block.base = (unsigned char*)(address + kMargin);
}

// @end@
// A buffer that starts as poison, between two guard regions.
void* Allocate(const std::string& name, size_t size) {
  Block block = {name, nullptr, size, kGuardBytes, size + 2 * kGuardBytes, fill, false};
  // @if fences@
  if (fence != kNoFence) MapFenced(block);
  // @end@
  if (block.base == nullptr) Require(cudaMalloc(&block.base, block.total));
  Require(cudaMemset(block.base, fill, block.total));
  Require(cudaDeviceSynchronize());
  blocks.push_back(block);
  return block.base + block.start;
}

template <typename T>
std::vector<T> Download(const T* device, size_t count) {
  std::vector<T> host(count);
  if (count > 0) Require(cudaMemcpy(host.data(), device, count * sizeof(T), cudaMemcpyDefault));
  return host;
}

void CheckGuards(const Block& block) {
  const auto check = [&](size_t from, size_t to, const char* place) {
    for (const unsigned char byte : Download(block.base + from, to - from)) {
      if (byte != block.fill) throw Verdict{kFail, place + block.name + " was written"};
    }
  };
  check(0, block.start, "memory before ");
  check(block.start + block.size, block.total, "memory past the end of ");
}

// "1 0*3" is 1, 0, 0, 0. A long double holds every int64_t.
template <typename T>
std::vector<long double> Numbers(const char* text) {
  std::vector<long double> numbers;
  for (char* end = nullptr; *text != 0; text = end + strspn(end, " ")) {
    const long double number = std::is_integral_v<T> ? strtold(text, &end) : strtod(text, &end);
    numbers.insert(numbers.end(), *end == '*' ? strtoull(end + 1, &end, 10) : 1, number);
  }
  return numbers;
}

// std::vector<bool> packs its elements.
template <typename T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>;

template <typename T>
Stored<T> ToElement(long double number) {
  if constexpr (std::is_arithmetic_v<T>) {
    return Stored<T>(number);
  } else {
    T element = T(double(number));
    // A conversion to fp8 saturates. Only e5m2 has infinities, one code above its largest number.
    if (sizeof(T) == 1 && std::isinf(number)) ++*(unsigned char*)&element;
    return element;
  }
}

template <typename T>
long double ToNumber(T element) {
  if constexpr (std::is_arithmetic_v<T>) {
    return element;
  } else {
    return float(element);
  }
}

using Shape = std::vector<int64_t>;

size_t Count(const Shape& shape) {
  size_t count = 1;
  for (const int64_t size : shape) count *= size;
  return count;
}

std::string ElementName(const std::string& name, const Shape& shape, size_t flat) {
  std::string index;
  for (size_t axis = shape.size(); axis-- > 0; flat /= shape[axis]) {
    index = (axis > 0 ? ", " : "") + std::to_string(flat % shape[axis]) + index;
  }
  return shape.empty() ? name : name + "[" + index + "]";
}

template <typename T>
T* Output(const char* name, const Shape& shape, size_t offset = 0) {
  return (T*)Allocate(name, (offset + Count(shape)) * sizeof(T)) + offset;
}

// With fewer values than elements, they repeat.
template <typename T>
T* Writable(const char* name, const Shape& shape, const char* values, size_t offset = 0) {
  T* const device = Output<T>(name, shape, offset);
  std::vector<Stored<T>> host;
  for (const long double number : Numbers<T>(values)) host.push_back(ToElement<T>(number));
  if (host.empty()) return device;
  Require(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyDefault));
  for (size_t done = host.size(), count = Count(shape); done < count; done *= 2) {
    const size_t more = std::min(done, count - done);
    Require(cudaMemcpy(device + done, device, more * sizeof(T), cudaMemcpyDefault));
  }
  return device;
}

template <typename T>
const T* Input(const char* name, const Shape& shape, const char* values, size_t offset = 0) {
  const T* const device = Writable<T>(name, shape, values, offset);
  const size_t size = Numbers<T>(values).size() * sizeof(T);
  checks.push_back([=, before = Download((const unsigned char*)device, size)] {
    const std::vector<unsigned char> after = Download((const unsigned char*)device, size);
    const size_t byte =
        std::mismatch(after.begin(), after.end(), before.begin()).first - after.begin();
    if (byte == size) return;
    throw Verdict{kFail,
                  "the input " + ElementName(name, shape, byte / sizeof(T)) + " was changed"};
  });
  return device;
}

// An element is right from `low` to `high`, and may be NaN where `nan` is 1. kwitness derived those
// limits from the reference, as the most that rounding could explain.
struct Limits {
  const char* values;
  const char* low;
  const char* high;
  const char* nan;
};

template <typename T>
void Expect(const char* name, const T* device, const Shape& shape, Limits limits) {
  checks.push_back([=] {
    const auto actual = Download((const Stored<T>*)device, Count(shape));
    const auto truth = Numbers<T>(limits.values), low = Numbers<T>(limits.low);
    const auto high = Numbers<T>(limits.high), nan = Numbers<T>(limits.nan);
    std::vector<size_t> wrong;
    for (size_t i = 0; i < actual.size(); ++i) {
      const long double y = ToNumber(actual[i]);
      if (!(std::isnan(y) ? nan[i] != 0 : y >= low[i] && y <= high[i])) wrong.push_back(i);
    }
    if (wrong.empty()) return;
    const size_t i = wrong[0];
    const int digits = std::is_integral_v<T> ? 19 : sizeof(T) == 8 ? 17 : 9;
    char text[256];
    snprintf(text, sizeof text,
             " is %.*Lg, should be %.*Lg (%.*Lg to %.*Lg); %zu of %zu elements are wrong", digits,
             ToNumber(actual[i]), digits, truth[i], digits, low[i], digits, high[i], wrong.size(),
             actual.size());
    throw Verdict{kFail, ElementName(name, shape, i) + text};
  });
}

// @if shared@
// Shared memory keeps what the last kernel left in it.
__global__ void PoisonShared(unsigned char fill, int size) {
  extern __shared__ unsigned char repro_shared[];
  for (int i = threadIdx.x; i < size; i += blockDim.x)
    ((volatile unsigned char*)repro_shared)[i] = fill;
}

// @end@
// Call this last before the launcher.
void Ready() {
  Require(cudaDeviceSynchronize());
  // @if shared@
  int size = 0, sm_count = 0;
  Require(cudaDeviceGetAttribute(&size, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
  Require(cudaDeviceGetAttribute(&sm_count, cudaDevAttrMultiProcessorCount, 0));
  Require(cudaFuncSetAttribute(PoisonShared, cudaFuncAttributeMaxDynamicSharedMemorySize, size));
  PoisonShared<<<4 * sm_count, 256, size>>>(fill, size);
  // @end@
}

struct Witness {
  const char* claim;
  int runs;
  std::vector<Fence> fences;
  const char* blind;  // Why a GPU cannot be relied on to show this, if it cannot.
  const char* note;
  void (*call)();
};

void RunOnce(const Witness& witness, int number, Fence side) {
  fill = kFills[number % sizeof kFills];
  fence = side;
  checks.clear();
  const size_t first = blocks.size();
  witness.call();
  Require(cudaGetLastError());
  Require(cudaDeviceSynchronize());
  // What the launcher allocated in the first run, it may have kept.
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (i >= first || number < int(sizeof kFills)) CheckGuards(blocks[i]);
  }
  for (const auto& check : checks) check();
}

Verdict Judge(const Witness& witness) try {
  if (const cudaError_t error = cudaFree(nullptr)) {
    return {kUnknown, std::string("there is no GPU to run on: ") + cudaGetErrorString(error)};
  }
  for (int number = 0; number < witness.runs; ++number) RunOnce(witness, number, kNoFence);
  for (const Fence side : witness.fences) RunOnce(witness, 0, side);
  if (*witness.blind != 0)
    return {kUnknown, std::string("nothing went wrong, but ") + witness.blind};
  return {kPass, std::string("the call is right on this GPU") +
                     (*witness.note != 0 ? "; note that " : "") + witness.note};
} catch (const Verdict& verdict) {
  return verdict;
} catch (const std::exception& error) {
  return {kFail, std::string("the launcher throws: ") + error.what()};
}

[[noreturn]] void Finish(const Verdict& verdict) {
  const char* const word = verdict.status == kPass   ? "pass"
                           : verdict.status == kFail ? "FAIL"
                                                     : "unknown";
  printf("%-8s%s\n", word, verdict.message.c_str());
  fflush(stdout);
  _exit(verdict.status);
}

int Main(const Witness& witness, unsigned seconds) {
  printf("witness %s\n", witness.claim);
  fflush(stdout);
  atexit([] { Finish({kFail, "the launcher calls exit"}); });
  signal(SIGALRM, [](int) { Finish({kFail, "the call does not return"}); });
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT}) {
    signal(fault, [](int) { Finish({kFail, "the launcher crashes or aborts"}); });
  }
  alarm(seconds);
  Finish(Judge(witness));
}

}  // namespace repro

// The launcher's own buffers get poison and guard regions too.
template <typename T>
cudaError_t repro_malloc(T** pointer, size_t size) {
  *pointer =
      (T*)repro::Allocate("the launcher's buffer of " + std::to_string(size) + " bytes", size);
  return cudaSuccess;
}

cudaError_t repro_free(void* pointer) {
  for (repro::Block& block : repro::blocks) {
    if (block.freed || pointer != block.base + block.start) continue;
    block.freed = true;
    cudaDeviceSynchronize();
    return cudaMemset(pointer, block.fill, block.size);
  }
  return cudaFree(pointer);
}

// What a stream allocates in a capture belongs to its graph.
bool repro_captures(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  cudaStreamIsCapturing(stream, &status);
  return status != cudaStreamCaptureStatusNone;
}

template <typename T>
cudaError_t repro_malloc_async(T** pointer, size_t size, cudaStream_t stream) {
  return repro_captures(stream) ? cudaMallocAsync(pointer, size, stream)
                                : repro_malloc(pointer, size);
}

template <typename T>
cudaError_t repro_malloc_async(T** pointer, size_t size, cudaMemPool_t, cudaStream_t stream) {
  return repro_malloc_async(pointer, size, stream);
}

cudaError_t repro_free_async(void* pointer, cudaStream_t stream) {
  return repro_captures(stream) ? cudaFreeAsync(pointer, stream) : repro_free(pointer);
}

// @if sm_count@
constexpr int repro_sm_count = 132;  // @sm_count@

cudaError_t repro_attribute(int* value, cudaDeviceAttr attribute, int device) {
  const cudaError_t error = cudaDeviceGetAttribute(value, attribute, device);
  if (attribute == cudaDevAttrMultiProcessorCount && *value > repro_sm_count)
    *value = repro_sm_count;
  return error;
}

cudaError_t repro_properties(cudaDeviceProp* properties, int device) {
  const cudaError_t error = cudaGetDeviceProperties(properties, device);
  repro_attribute(&properties->multiProcessorCount, cudaDevAttrMultiProcessorCount, device);
  return error;
}

#undef cudaGetDeviceProperties
#define cudaGetDeviceProperties repro_properties
#define cudaDeviceGetAttribute repro_attribute
// @end@
#undef cudaMallocAsync
#undef cudaFreeAsync
#define cudaMalloc repro_malloc
#define cudaMallocAsync repro_malloc_async
#define cudaFree repro_free
#define cudaFreeAsync repro_free_async

// ---- The code under test ----

#define main repro_unused_main
// @source@
#undef main

// ---- The witness ----

// @witness@
