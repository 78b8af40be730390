// Prints the seconds that plain loops take for the work of each launcher in timed.cu.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <vector>

namespace {

constexpr size_t kRows = 256;
constexpr size_t kColumns = 1024;
constexpr int kCalls = 20;

[[gnu::noinline]] void Reduction(const float* x, float* y) {
  for (size_t row = 0; row < kRows; ++row, x += kColumns) {
    float sum = 0;
    for (size_t column = 0; column < kColumns; ++column) sum += x[column];
    y[row] = sum;
  }
}

[[gnu::noinline]] void Softmax(const float* x, float* y) {
  for (size_t row = 0; row < kRows; ++row, x += kColumns, y += kColumns) {
    const float top = *std::max_element(x, x + kColumns);
    float sum = 0;
    for (size_t column = 0; column < kColumns; ++column) sum += std::exp(x[column] - top);
    for (size_t column = 0; column < kColumns; ++column) {
      y[column] = std::exp(x[column] - top) / sum;
    }
  }
}

[[gnu::noinline]] void Matmul(const float* x, float* y) {
  const float* right = x + kRows * kRows;
  for (size_t row = 0; row < kRows; ++row) {
    for (size_t column = 0; column < kRows; ++column) {
      float sum = 0;
      for (size_t k = 0; k < kRows; ++k) sum += x[row * kRows + k] * right[k * kRows + column];
      y[row * kRows + column] = sum;
    }
  }
}

void Time(const char* name, void (*loop)(const float*, float*)) {
  std::vector<float> input(kRows * kColumns);
  std::ranges::generate(input, [angle = 0.0F]() mutable { return std::sin(++angle); });
  std::vector<float> output(input.size());
  for (int call = 0; call < kCalls; ++call) {
    const clock_t start = clock();
    loop(input.data(), output.data());
    asm volatile("" : : "r"(output.data()) : "memory");
    std::printf("seconds %s %f\n", name, static_cast<double>(clock() - start) / CLOCKS_PER_SEC);
  }
}

}  // namespace

int main() {
  Time("reduction", Reduction);
  Time("softmax", Softmax);
  Time("matmul", Matmul);
}
