// Lets one file hold many launchers that double a vector. $LAUNCHER picks one, and $RIGHT says
// whether it avoids its mistake. `// <- name` marks the line that the finding must point at.
#include <cstdlib>
#include <cstring>

#define LAUNCHER(name)                                                    \
  static void name(const float* x, float* y, int n, cudaStream_t stream); \
  static Choice choose_##name(#name, name);                               \
  static void name(const float* x, float* y, int n, cudaStream_t stream)

static void (*chosen)(const float*, float*, int, cudaStream_t);
static const bool right = getenv("RIGHT") != nullptr;

struct Choice {
  Choice(const char* name, decltype(chosen) launcher) {
    if (strcmp(name, getenv("LAUNCHER")) == 0) chosen = launcher;
  }
};

__global__ void scale(const float* x, float* y, int n, float by, int step = 1) {
  for (int i = threadIdx.x * step; i < n; i += blockDim.x * step) y[i] = by * x[i];
}

// What a launcher keeps from call to call. The first two streams wait for the default one.
struct Kept {
  Kept() {
    cudaStreamCreate(&a);
    cudaStreamCreate(&b);
    cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    cudaMalloc(&middle, 1000 * sizeof(float));
    cudaMallocHost(&pinned, 1000 * sizeof(float));
  }

  cudaStream_t a, b, apart;
  cudaEvent_t event;
  float *middle, *pinned;
};

static Kept& kept() {
  static Kept once;
  return once;
}

#define KEPT const auto [a, b, apart, event, middle, pinned] = kept()

static void order(cudaStream_t first, cudaStream_t second) {
  cudaEventRecord(kept().event, first);
  cudaStreamWaitEvent(second, kept().event);
}
