// Prints the seconds that plain loops take for the work of small.cu's largest case and of
// matmul.cu.
#include <cstdio>
#include <ctime>
#include <vector>

namespace {

constexpr int kSize = 256;

[[gnu::noinline]] void Saxpy(const float* x, const float* b, float* y) {
  for (int i = 0; i < kSize; ++i) y[i] = 2 * x[i] + b[i];
}

[[gnu::noinline]] void Matmul(const float* a, const float* b, float* c) {
  for (int row = 0; row < kSize; ++row) {
    for (int column = 0; column < kSize; ++column) {
      float sum = 0;
      for (int k = 0; k < kSize; ++k) sum += a[row * kSize + k] * b[k * kSize + column];
      c[row * kSize + column] = sum;
    }
  }
}

double SecondsPerCall(void (*loop)(const float*, const float*, float*), int calls) {
  const std::vector<float> input(kSize * kSize, 0.5F);
  std::vector<float> output(kSize * kSize);
  const clock_t start = clock();
  for (int call = 0; call < calls; ++call) {
    loop(input.data(), input.data(), output.data());
    asm volatile("" : : "r"(output.data()) : "memory");
  }
  return static_cast<double>(clock() - start) / CLOCKS_PER_SEC / calls;
}

}  // namespace

int main() { std::printf("%g %g\n", SecondsPerCall(Saxpy, 1'000'000), SecondsPerCall(Matmul, 20)); }
