#include "engine/machine/arithmetic/matmul.h"

#include <cmath>

#include "engine/core/vectorize.h"

namespace kwitness {
namespace {

float MultiplyAdd(float a, float b, float c) { return std::fma(a, b, c); }
double MultiplyAdd(double a, double b, double c) { return std::fma(a, b, c); }
uint32_t MultiplyAdd(uint32_t a, uint32_t b, uint32_t c) { return a * b + c; }

// Computes the result in patches that are small enough to stay in vector registers.
template <typename T, int kRows, int kColumns>
[[gnu::flatten]] KWITNESS_VECTORIZED void InPatches(const MatmulShape& shape, T* __restrict out,
                                                    const T* a, const T* b, const T* c) {
  const int64_t depth = shape.depth;
  const int64_t columns = shape.columns;
  for (int64_t left = 0; left < columns; left += kColumns) {
    for (int64_t top = 0; top < shape.rows; top += kRows) {
      T sums[kRows][kColumns];
#pragma GCC unroll 4
      for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 16
        for (int j = 0; j < kColumns; ++j) sums[i][j] = c[(top + i) * columns + left + j];
      }
      for (int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 4
        for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 16
          for (int j = 0; j < kColumns; ++j) {
            sums[i][j] =
                MultiplyAdd(a[(top + i) * depth + k], b[k * columns + left + j], sums[i][j]);
          }
        }
      }
#pragma GCC unroll 4
      for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 16
        for (int j = 0; j < kColumns; ++j) out[(top + i) * columns + left + j] = sums[i][j];
      }
    }
  }
}

template <typename T>
void Batched(const MatmulShape& shape, void* out, const void* a, const void* b, const void* c) {
  constexpr int kColumns = 64 / sizeof(T);
  auto* multiply = &InPatches<T, 1, 1>;
  if (shape.rows % 4 == 0 && shape.columns % kColumns == 0) multiply = &InPatches<T, 4, kColumns>;
  for (int64_t batch = 0; batch < shape.batches; ++batch) {
    const int64_t result = batch * shape.rows * shape.columns;
    multiply(shape, static_cast<T*>(out) + result,
             static_cast<const T*>(a) + batch * shape.rows * shape.depth,
             static_cast<const T*>(b) + batch * shape.depth * shape.columns,
             static_cast<const T*>(c) + result);
  }
}

}  // namespace

void Matmul(DType type, const MatmulShape& shape, void* out, const void* a, const void* b,
            const void* c) {
  if (type == DType::kF32) return Batched<float>(shape, out, a, b, c);
  if (type == DType::kF64) return Batched<double>(shape, out, a, b, c);
  Batched<uint32_t>(shape, out, a, b, c);
}

}  // namespace kwitness
