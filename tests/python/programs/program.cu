// A whole program, for `kwitness run`. Its argument picks what it does.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#ifdef FIXED
#define BEFORE <
#else
#define BEFORE <=
#endif

__device__ int counter;
__constant__ int step = 3;
__managed__ int total = 5;

struct Span {
  int n;
  float* data;
};

__global__ void iota(float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = i;
}

__global__ void overrun(Span y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i BEFORE y.n) y.data[i] = 1;  // <- overrun
}

__global__ void count() {
  atomicAdd(&counter, step);
  atomicAdd(&total, 1);
}

__global__ void say(long long big) {
  printf("%d %5.2f %s %lld %c%%\n", threadIdx.x, 1.5, "text", big, 'x');
}

__global__ void shift(const float* from, float* to) {
  to[blockIdx.x] = from[blockIdx.x + 1];  // <- aliased
}

__global__ void accumulate(float* sum) {
  sum[threadIdx.x] += 1;  // <- unwritten
}

__global__ void follow(int* const* rows, const int* marks, int* found) {
  if (marks[threadIdx.x] == -1) found[threadIdx.x] = rows[threadIdx.x % 2][counter];  // <- table
}

#define CHECK(call) \
  if ((call) != cudaSuccess) exit(9)

template <typename T>
T* allocate(size_t count) {
  T* pointer = nullptr;
  CHECK(cudaMalloc(&pointer, count * sizeof(T)));
  return pointer;
}

void fill_and_check(int n, cudaStream_t stream = nullptr) {
  float* y = allocate<float>(n);
  std::vector<float> back(n);
  iota<<<(n + 63) / 64, 64, 0, stream>>>(y, n);
  CHECK(cudaMemcpyAsync(back.data(), y, n * sizeof(float), cudaMemcpyDeviceToHost, stream));
  CHECK(cudaStreamSynchronize(stream));
  if (back[n - 1] != n - 1) exit(8);
  CHECK(cudaFree(y));
}

// The table's second row has one element.
void follow_table(int index) {
  int* rows[] = {allocate<int>(2), allocate<int>(1)};
  CHECK(cudaMemset(rows[0], 0, 8));
  CHECK(cudaMemset(rows[1], 0, 4));
  int** table = allocate<int*>(2);
  CHECK(cudaMemcpy(table, rows, sizeof rows, cudaMemcpyHostToDevice));
  int* marks = nullptr;
  CHECK(cudaMallocManaged(&marks, 64));
  memset(marks, -1, 32);
  CHECK(cudaMemcpyToSymbol(counter, &index, sizeof index));
  follow<<<1, 8>>>(table, marks, allocate<int>(8));
  CHECK(cudaDeviceSynchronize());
}

struct Last {
  ~Last() { cudaFree(pointer); }
  float* pointer = nullptr;
} last;

void correct() {
  cudaDeviceProp device;
  CHECK(cudaGetDeviceProperties(&device, 0));
  printf("sm_%d%d, %d SMs, %zu bytes\n", device.major, device.minor, device.multiProcessorCount,
         device.sharedMemPerBlockOptin);
  last.pointer = allocate<float>(1);
  std::vector<std::thread> threads;
  for (int n : {100, 200, 300}) threads.emplace_back(fill_and_check, n, cudaStreamPerThread);
  for (std::thread& thread : threads) thread.join();
  count<<<2, 4>>>();
  say<<<1, 2>>>(1LL << 40);
  printf("launched\n");
  int counted = 0;
  CHECK(cudaMemcpyFromSymbol(&counted, counter, sizeof counted));
  printf("%d %d\n", counted, total);
  follow_table(0);
  float* pinned = nullptr;
  CHECK(cudaMallocHost(&pinned, 256));
  iota<<<1, 64>>>(pinned, 64);
  CHECK(cudaDeviceSynchronize());
  exit(pinned[63] == 63 ? 0 : 7);
}

int main(int argc, char** argv) {
  const std::string what = argc > 1 ? argv[1] : "";
  if (what == "correct") correct();
  if (what == "idle") return 0;
  if (what == "library") {
    void* library = dlopen(argv[2], RTLD_NOW);
    reinterpret_cast<void (*)(int)>(dlsym(library, "cudaScale"))(atoi(argv[3]));
    return 0;
  }
  fill_and_check(10);
  float* x = allocate<float>(1000);
  float host[32];
  if (what == "overrun") overrun<<<16, 64>>>({1000, x});
  if (what == "aliased") {
    iota<<<1, 32>>>(x, 32);
    shift<<<16, 1>>>(x, x);
  }
  if (what == "unwritten") {
    accumulate<<<1, 32>>>(x);
    cudaMemcpy(host, x, sizeof host, cudaMemcpyDeviceToHost);
  }
  if (what == "unread") accumulate<<<1, 32>>>(x);
  if (what == "table") follow_table(1);
  if (what == "block") iota<<<1, 2048>>>(x, 1);
  if (what == "early") {
    CHECK(cudaMallocManaged(&x, 128));
    iota<<<1, 32>>>(x, 32);
    printf("%f\n", x[3]);  // <- early
  }
  if (what == "twice") {
    cudaFree(x);
    cudaFree(x);  // <- twice
  }
  if (what == "streams") {
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    iota<<<1, 32, 0, stream>>>(x, 32);
    cudaMemcpy(host, x, sizeof host, cudaMemcpyDeviceToHost);  // <- streams
  }
  if (what == "texture") cudaDestroyTextureObject(0);
  if (what == "fails") return 5;
  CHECK(cudaDeviceSynchronize());
}
