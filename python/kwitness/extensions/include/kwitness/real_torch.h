// Linked into an extension that was compiled with torch's real headers, to show it the stand-in
// GPU.
//
// Its tensors are really on the CPU. Host code is not optimised, so even torch's inline functions
// are called by name, and the definitions here win over those. Each type repeats only the name and
// the layout of torch's, since the real headers would take a minute. The requests are functions of
// python/kwitness/extensions/real_library.py.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#if __has_include(<cuda_runtime_api.h>)
#include <cuda_runtime_api.h>
#define KWITNESS_WITH_CUDA
#endif

struct _object;

namespace c10 {

enum class ScalarType : int8_t;
enum class Layout : int8_t;
enum class MemoryFormat : int8_t;

struct Device {
  static constexpr int8_t kCpu = 0, kCuda = 1;

  int8_t type;
  int8_t index;
};

}  // namespace c10

namespace at {

struct TensorBase {
  c10::Device device() const;
  int8_t get_device() const;
  bool is_cuda() const;
  bool is_cpu() const;
  void* mutable_data_ptr() const;
  const void* const_data_ptr() const;

  void* impl;
};

// It is only ever passed on. The destructor makes it come back in memory, as torch's does.
struct Tensor : TensorBase {
  ~Tensor() {}
};

struct DeprecatedTypeProperties {
  bool is_cuda() const;
};

}  // namespace at

_object* THPVariable_Wrap(const at::TensorBase& tensor);

extern "C" {
int PyGILState_Ensure();
void PyGILState_Release(int);
_object* PyImport_ImportModule(const char*);
_object* PyObject_CallMethod(_object*, const char*, const char*, ...);
_object* Py_BuildValue(const char*, ...);
long long PyLong_AsLongLong(_object*);
void Py_DecRef(_object*);
void PyErr_Clear();
}

namespace kwitness {

constexpr int64_t kOnHost = -1, kNowhere = -2;

int64_t Ask(const char* request, const at::TensorBase* tensor = nullptr, int64_t number = 0) {
  const int lock = PyGILState_Ensure();
  static _object* const requests = PyImport_ImportModule("kwitness.extensions.real_library");
  _object* wrapped = tensor == nullptr ? Py_BuildValue("") : THPVariable_Wrap(*tensor);
  _object* answer = PyObject_CallMethod(requests, request, "NL", wrapped, number);
  const int64_t value = answer == nullptr ? 0 : PyLong_AsLongLong(answer);
  if (answer == nullptr) PyErr_Clear();
  Py_DecRef(answer);
  PyGILState_Release(lock);
  if (answer == nullptr) throw std::runtime_error("the tensor is undefined, or has no storage");
  return value;
}

// A pointer from a static or a member may be used again in a later case.
void* AddressOf(const at::TensorBase* tensor) {
  const char here = 0;
  const bool is_local = uintptr_t(tensor) - uintptr_t(&here) < (uintptr_t{8} << 20);
  return reinterpret_cast<void*>(Ask("address_of", tensor, !is_local));
}

int8_t SwitchGpu(int index) { return Ask("switch_gpu", nullptr, index); }

}  // namespace kwitness

// For the wrappers that python/kwitness/extensions/real_headers.py writes.
extern "C" void* kwitness_address_of(const at::TensorBase* tensor) {
  return kwitness::AddressOf(tensor);
}
extern "C" void kwitness_note_throw() {
  try {
    throw 0;  // The runner notes the line of each throw, but cannot see those in libtorch.
  } catch (int) {
  }
}

namespace at {

int8_t TensorBase::get_device() const { return kwitness::Ask("gpu_of", this); }
bool TensorBase::is_cuda() const { return get_device() >= 0; }
bool TensorBase::is_cpu() const { return get_device() == kwitness::kOnHost; }
c10::Device TensorBase::device() const {
  const int8_t gpu = get_device();
  if (gpu == kwitness::kNowhere) throw std::runtime_error("tensor does not have a device");
  return {gpu >= 0 ? c10::Device::kCuda : c10::Device::kCpu, gpu};
}
void* TensorBase::mutable_data_ptr() const { return kwitness::AddressOf(this); }
const void* TensorBase::const_data_ptr() const { return kwitness::AddressOf(this); }
bool DeprecatedTypeProperties::is_cuda() const { return true; }

// libtorch would take a move to the host for nothing, and one to the GPU for a copy.
namespace _ops {

using Format = std::optional<c10::MemoryFormat>;

struct to_dtype_layout {
  static Tensor call(const Tensor& self, std::optional<c10::ScalarType> type,
                     std::optional<c10::Layout> layout, std::optional<c10::Device> device,
                     std::optional<bool> pinned, bool non_blocking, bool copy, Format format);
};
struct to_device {
  static Tensor call(const Tensor& self, c10::Device device, c10::ScalarType type,
                     bool non_blocking, bool copy, Format format);
};
struct to_dtype {
  static Tensor call(const Tensor& self, c10::ScalarType type, bool non_blocking, bool copy,
                     Format format);
};

Tensor to_dtype_layout::call(const Tensor& self, std::optional<c10::ScalarType> type,
                             std::optional<c10::Layout>, std::optional<c10::Device> device,
                             std::optional<bool>, bool non_blocking, bool copy, Format format) {
  const bool moves = device && kwitness::Ask("begin_move", &self, device->type);
  const auto to = type ? *type : c10::ScalarType(kwitness::Ask("type_of", &self));
  return to_dtype::call(self, to, non_blocking, copy || moves, format);
}

Tensor to_device::call(const Tensor& self, c10::Device device, c10::ScalarType type,
                       bool non_blocking, bool copy, Format format) {
  return to_dtype_layout::call(self, type, {}, device, {}, non_blocking, copy, format);
}

}  // namespace _ops
}  // namespace at

// What DeviceGuard calls.
namespace c10::impl {

struct VirtualGuardImpl {
  Device exchangeDevice(Device device) const;
  void setDevice(Device device) const;
  void uncheckedSetDevice(Device device) const noexcept;
};

Device VirtualGuardImpl::exchangeDevice(Device device) const {
  if (device.type == Device::kCuda) device.index = kwitness::SwitchGpu(device.index);
  return device;
}
void VirtualGuardImpl::setDevice(Device device) const { exchangeDevice(device); }
void VirtualGuardImpl::uncheckedSetDevice(Device device) const noexcept { exchangeDevice(device); }

}  // namespace c10::impl

// The stable ABI. A tensor's handle points to an at::Tensor, and here a stream's is the stream.
extern "C" {

int aoti_torch_get_device_type(const at::Tensor* tensor, int32_t* type) {
  *type = tensor->is_cuda() ? c10::Device::kCuda : c10::Device::kCpu;
  return 0;
}
int aoti_torch_get_device_index(const at::Tensor* tensor, int32_t* index) {
  *index = tensor->get_device();
  return 0;
}
int aoti_torch_get_data_ptr(const at::Tensor* tensor, void** data) {
  *data = tensor->mutable_data_ptr();
  return 0;
}
int aoti_torch_get_current_device_index(int32_t* index) {
  *index = kwitness::SwitchGpu(-1);
  return 0;
}
int aoti_torch_create_device_guard(int32_t index, int** guard) {
  *guard = new int(kwitness::SwitchGpu(index));
  return 0;
}
int aoti_torch_device_guard_set_index(int*, int32_t index) {
  kwitness::SwitchGpu(index);
  return 0;
}
int aoti_torch_delete_device_guard(int* guard) {
  kwitness::SwitchGpu(*guard);
  delete guard;
  return 0;
}
int aoti_torch_get_current_cuda_stream(int32_t, int64_t* stream) {
  *stream = kwitness::Ask("current_stream");
  return 0;
}
int aoti_torch_get_current_stream(int32_t, int64_t** stream) {
  *stream = new int64_t(kwitness::Ask("current_stream"));
  return 0;
}
int aoti_torch_stream_id(const int64_t* stream, int64_t* id) {
  *id = *stream;
  return 0;
}
int aoti_torch_delete_stream(int64_t* stream) {
  delete stream;
  return 0;
}

#define KWITNESS_ALIAS(name, same) [[gnu::alias(#same)]] decltype(same) name;
KWITNESS_ALIAS(torch_get_mutable_data_ptr, aoti_torch_get_data_ptr)
KWITNESS_ALIAS(torch_get_const_data_ptr, aoti_torch_get_data_ptr)
KWITNESS_ALIAS(torch_stream_native_handle, aoti_torch_stream_id)
KWITNESS_ALIAS(aoti_torch_create_cuda_guard, aoti_torch_create_device_guard)
KWITNESS_ALIAS(aoti_torch_cuda_guard_set_index, aoti_torch_device_guard_set_index)
KWITNESS_ALIAS(aoti_torch_delete_cuda_guard, aoti_torch_delete_device_guard)

}  // extern "C"

#ifdef KWITNESS_WITH_CUDA

struct cublasContext;
extern "C" int cublasCreate_v2(cublasContext**);
extern "C" int cublasSetStream_v2(cublasContext*, cudaStream_t);

namespace c10::cuda {

struct CUDAStream {
  cudaStream_t stream() const;
  void synchronize() const;
  bool query() const;

  Device device;
  int64_t id;
};

cudaStream_t CUDAStream::stream() const { return cudaStream_t(id); }
void CUDAStream::synchronize() const { cudaStreamSynchronize(stream()); }
bool CUDAStream::query() const { return cudaStreamQuery(stream()) == cudaSuccess; }

int8_t current_device() { return kwitness::SwitchGpu(-1); }
int8_t device_count() noexcept { return 1; }
void device_synchronize() { cudaDeviceSynchronize(); }
int8_t ExchangeDevice(int8_t index) { return kwitness::SwitchGpu(index); }
int8_t MaybeExchangeDevice(int8_t index) { return kwitness::SwitchGpu(index); }
cudaError_t GetDevice(int8_t* index) { return *index = current_device(), cudaSuccess; }
cudaError_t MaybeSetDevice(int8_t index) { return ExchangeDevice(index), cudaSuccess; }
cudaError_t SetDevice(int8_t index, bool) { return MaybeSetDevice(index); }
void set_device(int8_t index, bool) { ExchangeDevice(index); }

CUDAStream getStreamFromExternal(cudaStream_t stream, int8_t) {
  return {{Device::kCuda, current_device()}, int64_t(stream)};
}
CUDAStream getDefaultCUDAStream(int8_t) { return getStreamFromExternal(nullptr, 0); }
CUDAStream getCurrentCUDAStream(int8_t) {
  return getStreamFromExternal(cudaStream_t(kwitness::Ask("current_stream")), 0);
}
CUDAStream getStreamFromPool(int, int8_t) {
  return getStreamFromExternal(cudaStream_t(kwitness::Ask("new_stream")), 0);
}
CUDAStream getStreamFromPool(bool, int8_t) { return getStreamFromPool(0, 0); }
void setCurrentCUDAStream(CUDAStream stream) { kwitness::Ask("set_stream", nullptr, stream.id); }

struct CUDAErrorLogCapture {
  CUDAErrorLogCapture() noexcept;
};
CUDAErrorLogCapture::CUDAErrorLogCapture() noexcept = default;

void c10_cuda_check_implementation(int error, const char*, const char*, uint32_t, bool) {
  if (error != cudaSuccess)
    throw std::runtime_error(std::string("CUDA error: ") + cudaGetErrorString(cudaError_t(error)));
}
void c10_cuda_check_implementation(int error, const char*, const char*, uint32_t, bool,
                                   CUDAErrorLogCapture*) {
  c10_cuda_check_implementation(error, "", "", 0, false);
}

}  // namespace c10::cuda

namespace at::cuda {

int warp_size() { return 32; }

// It asks each time, since the SM count changes from case to case.
cudaDeviceProp* getCurrentDeviceProperties() {
  static cudaDeviceProp properties;
  cudaGetDeviceProperties(&properties, 0);
  return &properties;
}
cudaDeviceProp* getDeviceProperties(int8_t) { return getCurrentDeviceProperties(); }

cublasContext* getCurrentCUDABlasHandle() {
  static cublasContext* handle = nullptr;
  if (handle == nullptr) cublasCreate_v2(&handle);
  cublasSetStream_v2(handle, c10::cuda::getCurrentCUDAStream(0).stream());
  return handle;
}
cublasContext* getCurrentCUDABlasHandle(bool) { return getCurrentCUDABlasHandle(); }

}  // namespace at::cuda

extern "C" int torch_c10_cuda_check_msg(int error, const char*, const char*, uint32_t, bool,
                                        const char** message) {
  *message = error == cudaSuccess ? nullptr : cudaGetErrorString(cudaError_t(error));
  return 0;
}
extern "C" void torch_c10_cuda_free_error_msg(char*) {}
extern "C" int torch_get_current_cuda_blas_handle(cublasContext** handle) {
  *handle = at::cuda::getCurrentCUDABlasHandle();
  return 0;
}
extern "C" int torch_get_current_cuda_blas_handle_v2(bool, cublasContext** handle) {
  return torch_get_current_cuda_blas_handle(handle);
}

#endif
