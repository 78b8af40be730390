// Doubles a vector. Its faults are chosen by environment variables, so that one compile serves all.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

__global__ void twice(const float* x, float* y, int n, int wrong_from, int stray_from,
                      bool at_sizes) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float value = 2 * x[stray_from > 0 && n >= stray_from ? i + 1 : i];
  if (wrong_from > 0 && n >= wrong_from && n % 4 != 0) value += 1;
  if (at_sizes && n == 37) value += 1;
  if (at_sizes && n == 53) value -= 1;
  y[i] = value;
}

static int setting(const char* name) { return getenv(name) ? atoi(getenv(name)) : 0; }

void run(const float* x, float* y, int n) {
  if (const char* name = getenv("LOG_SIZES")) {
    FILE* log = fopen(name, "a");
    fprintf(log, "%d\n", n);
    fclose(log);
  }
  if (setting("FLOOD")) fprintf(stderr, "%100000d\n", n);
  while (n == setting("HOG_AT")) {
    static void* volatile last;
    last = memset(malloc(1 << 20), 1, 1 << 20);
  }
  twice<<<(n + 31) / 32, 32>>>(x, y, n, setting("WRONG_FROM"), setting("STRAY_FROM"),
                               setting("AT_SIZES"));
}
