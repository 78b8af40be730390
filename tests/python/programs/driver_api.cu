// A program of the driver API. With no argument it prints what CUDA answers to many calls, right
// and wrong. With one, it compiles a kernel with NVRTC and launches that many threads.
#include <cuda.h>
#include <nvrtc.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>

constexpr const char* kPtx = R"(
.version 8.0
.target sm_75
.address_size 64
.global .align 4 .u32 offset = 7;
.visible .entry put(.param .u8 small, .param .u64 to, .param .u32 value) {
  .reg .b32 %r<4>; .reg .b64 %rd<2>;
  ld.param.u64 %rd1, [to]; ld.param.u32 %r1, [value];
  ld.global.u32 %r2, [offset]; add.u32 %r3, %r1, %r2;
  st.u32 [%rd1], %r3;
  ret;
})";

constexpr const char* kSource = R"(
extern "C" __global__ void square(float* y) {
  const int i = threadIdx.x;
  y[i] = i * i;  // <- nvrtc
}
)";

void Show(const char* call, CUresult result) {
  const char *name = "?", *text = "?";
  cuGetErrorName(result, &name);
  cuGetErrorString(result, &text);
  std::printf("%s: %s, %s\n", call, name, text);
}

#define CALL(call) Show(#call, call)
#define VALUE(value) std::printf("  %s = %lld\n", #value, static_cast<long long>(value))

CUdevice device;
CUcontext context, other;
CUdeviceptr memory, start;
CUmodule module;
CUfunction function;
int number;
unsigned word;
size_t size, offset;

void Contexts() {
  CALL(cuDeviceGet(&device, 0));
  CALL(cuCtxGetCurrent(&context));
  CALL(cuMemAlloc(&memory, 4));
  CALL(cuInit(1));
  CALL(cuInit(0));
  CALL(cuDeviceGet(&device, 64));
  CALL(cuDeviceGet(&device, 0));
  CALL(cuCtxGetCurrent(&context));
  VALUE(context == nullptr);
  CALL(cuCtxGetDevice(&device));
  CALL(cuCtxSynchronize());
  CALL(cuCtxPopCurrent(&other));
  CALL(cuMemAlloc(&memory, 4));
  CALL(cuModuleLoadData(&module, kPtx));
  CALL(cuDevicePrimaryCtxGetState(device, &word, &number));
  VALUE(number);
  CALL(cuDevicePrimaryCtxRelease(device));
  CALL(cuDevicePrimaryCtxRetain(&context, device));
  CALL(cuDevicePrimaryCtxGetState(device, &word, &number));
  VALUE(number);
  CALL(cuCtxGetDevice(&device));
  CALL(cuCtxPushCurrent(nullptr));
  CALL(cuCtxPushCurrent(context));
  CALL(cuCtxGetApiVersion(context, &word));
  VALUE(word);
  CALL(cuCtxPopCurrent(&other));
  VALUE(other == context);
  CALL(cuCtxSetCurrent(context));
  CALL(cuDeviceGetAttribute(&number, CUdevice_attribute(0), device));
  for (int attribute :
       {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 14, 16, 19,  30,  31,  39,  41,  51, 75,
        76, 78, 79, 80, 81, 82, 83, 87, 89, 90, 91, 95, 97, 99, 106, 111, 115, 120, 126, 127}) {
    cuDeviceGetAttribute(&number, CUdevice_attribute(attribute), device);
    std::printf("  attribute %d = %d\n", attribute, number);
  }
}

void Memory() {
  CALL(cuMemAlloc(&memory, 0));
  CALL(cuMemAlloc(&memory, 1000));
  CALL(cuMemGetAddressRange(&start, &size, memory + 10));
  VALUE(start == memory);
  VALUE(size);
  CALL(cuMemGetAddressRange(&start, &size, CUdeviceptr(&size)));
  CALL(cuPointerGetAttribute(&word, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory));
  VALUE(word);
  CALL(cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, memory + 8));
  VALUE(start - memory);
  CALL(cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_HOST_POINTER, memory));
  CALL(cuPointerGetAttribute(&word, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CUdeviceptr(&size)));
  void* pinned = nullptr;
  CALL(cuMemAllocHost(&pinned, 16));
  CALL(cuPointerGetAttribute(&word, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CUdeviceptr(pinned)));
  VALUE(word);
  CALL(cuMemAllocManaged(&start, 16, CU_MEM_ATTACH_GLOBAL));
  CALL(cuPointerGetAttribute(&word, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, start));
  VALUE(word);
  CALL(cuPointerGetAttribute(&word, CU_POINTER_ATTRIBUTE_IS_MANAGED, start));
  VALUE(word);
  CALL(cuMemsetD32(memory + 2, 0, 1));
  CALL(cuMemsetD16(memory, 0x1234, 2));
  CALL(cuMemcpyDtoH(&word, memory, 4));
  VALUE(word);
  CALL(cuMemFree(0));
  CALL(cuMemFreeHost(pinned));
}

void Kernels() {
  CALL(cuModuleLoad(&module, "no such file"));
  CALL(cuModuleLoadData(&module, "no image"));
  CALL(cuModuleLoadData(&module, kPtx));
  CALL(cuModuleGetFunction(&function, module, "other"));
  CALL(cuModuleGetFunction(&function, module, "put"));
  CALL(cuModuleGetGlobal(&start, &size, module, "other"));
  CALL(cuModuleGetGlobal(&start, &size, module, "offset"));
  VALUE(size);
  CALL(cuFuncGetParamInfo(function, 2, &offset, &size));
  VALUE(offset);
  CALL(cuFuncGetParamInfo(function, 3, &offset, &size));
  for (int attribute : {0, 1, 3, 5, 6, 7, 8, 9, 10, 11, 14, 15}) {
    cuFuncGetAttribute(&number, CUfunction_attribute(attribute), function);
    std::printf("  attribute %d = %d\n", attribute, number);
  }
  int block = 0;
  CALL(cuOccupancyMaxPotentialBlockSize(&number, &block, function, nullptr, 0, 0));
  VALUE(number);
  VALUE(block);
  CALL(cuOccupancyMaxPotentialBlockSize(&number, &block, function, nullptr, 40000, 200));
  VALUE(number);
  VALUE(block);

  struct {
    char small;
    CUdeviceptr to;
    unsigned value;
  } packed = {0, memory, 5};
  void* each[] = {&packed.small, &packed.to, &packed.value};
  size = 20;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  CALL(cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, each, nullptr));
  CALL(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, each, extra));
  CALL(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  CALL(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  CALL(cuMemcpyDtoH(&word, memory, 4));
  VALUE(word);

  CUlibrary library;
  CUkernel kernel;
  CUstream stream;
  CUevent event;
  CALL(cuLibraryLoadData(&library, kPtx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  CALL(cuLibraryGetKernel(&kernel, library, "put"));
  CALL(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  CALL(cuEventCreate(&event, 0));
  packed.value = 6;
  CUlaunchConfig config;
  std::memset(&config, 0xFF, sizeof config);
  config.gridDimX = config.gridDimY = config.gridDimZ = 1;
  config.blockDimX = config.blockDimY = config.blockDimZ = 1;
  config.sharedMemBytes = config.numAttrs = 0;
  config.hStream = stream;
  std::thread([&] {  // It has no context.
    CUstream own;
    CALL(cuStreamCreate(&own, 0));
    CALL(cuMemcpyDtoH(&word, memory, 4));
    CALL(cuStreamSynchronize(nullptr));
    CALL(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, each, nullptr));
    CALL(cuLaunchKernelEx(&config, reinterpret_cast<CUfunction>(kernel), each, nullptr));
    CALL(cuEventRecord(event, stream));
    CALL(cuStreamSynchronize(stream));
  })
      .join();
  CALL(cuMemcpyDtoH(&word, memory, 4));
  VALUE(word);

  void* found = nullptr;
  CUdriverProcAddressQueryResult status;
  CALL(cuGetProcAddress("cuMemAlloc", &found, 12000, 0, &status));
  CALL(reinterpret_cast<decltype(&cuMemAlloc)>(found)(&start, 4));
  CALL(cuGetProcAddress("none", &found, 12000, 0, &status));
  VALUE(status);
  CALL(cuModuleUnload(module));
  CALL(cuMemFree(memory));
}

int Compile(int threads) {
  nvrtcProgram program;
  const char* option = "-arch=sm_90";
  nvrtcCreateProgram(&program, kSource, "square.cu", 0, nullptr, nullptr);
  nvrtcCompileProgram(program, 1, &option);
  nvrtcGetCUBINSize(program, &size);
  std::string cubin(size, 0);
  nvrtcGetCUBIN(program, cubin.data());
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  cuModuleLoadData(&module, cubin.data());
  cuModuleGetFunction(&function, module, "square");
  float y[8] = {};
  cuMemAlloc(&memory, sizeof y);
  void* argument = &memory;
  cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, nullptr, &argument, nullptr);
  cuMemcpyDtoH(y, memory, sizeof y);
  return y[7] == 49 ? 0 : 1;
}

int main(int argc, char** argv) {
  if (argc > 1) return Compile(std::atoi(argv[1]));
  Contexts();
  Memory();
  Kernels();
}
