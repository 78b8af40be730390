// cuBLAS calls on row-major tensors. Those named bad_* are wrong; test_blas.py says how.
#include <cublas_v2.h>

#include <type_traits>

static const float one = 1, zero = 0;

static cublasHandle_t Handle() {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) cublasCreate(&handle);
  cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH);
  cublasSetStream(handle, nullptr);
  return handle;
}

static void Gemm(cublasHandle_t handle, const float* a, const float* b, float* c, int m, int k,
                 int n, int lda, const float* beta = &zero) {
  cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, n, a, lda, beta, c, n);
}

// kwitness: product
//   in  a: f32[M, K]
//   in  b: f32[K, N]
//   out c: f32[M, N] = a @ b
void product(const float* a, const float* b, float* c, int m, int k, int n) {
  Gemm(Handle(), a, b, c, m, k, n, k);
}

// kwitness: batched_linear
//   in  x: T[B, M, K]
//   in  w: T[N, K]
//   out y: T[B, M, N] = x @ transpose(w, 0, 1)
//   T in f16 bf16
//   call batched_linear(x, w, y, B, M, K, N)
template <typename T>
void batched_linear(const T* x, const T* w, T* y, int batch, int m, int k, int n) {
  const cudaDataType type = std::is_same<T, __half>::value ? CUDA_R_16F : CUDA_R_16BF;
  cublasGemmStridedBatchedEx(Handle(), CUBLAS_OP_T, CUBLAS_OP_N, n, m, k, &one, w, type, k, 0, x,
                             type, k, m * k, &zero, y, type, n, m * n, batch, CUBLAS_COMPUTE_32F,
                             CUBLAS_GEMM_DEFAULT);
}

// kwitness: by_vector
//   in    a: f32[M, N]
//   in    x: f32[N]
//   inout y: f32[M] = y + sum(a * x, -1)
void by_vector(const float* a, const float* x, float* y, int m, int n) {
  cublasSgemv(Handle(), CUBLAS_OP_T, n, m, &one, a, n, x, 1, &one, y, 1);
}

// kwitness: outer_product
//   inout a: f32[M, N] = a + x[:, None] * y
//   in    x: f32[M]
//   in    y: f32[N]
void outer_product(float* a, const float* x, const float* y, int m, int n) {
  cublasSger(Handle(), n, m, &one, y, 1, x, 1, a, n);
}

// kwitness: bad_order
//   in  a: f32[N, N]
//   in  b: f32[N, N]
//   out c: f32[N, N] = a @ b
void bad_order(const float* a, const float* b, float* c, int n) {
  Gemm(Handle(), b, a, c, n, n, n, n);
}

// kwitness: bad_leading_dimension
//   in  a: f32[M, K]
//   in  b: f32[K, N]
//   out c: f32[M, N] = a @ b
//   M <= K
void bad_leading_dimension(const float* a, const float* b, float* c, int m, int k, int n) {
  Gemm(Handle(), a, b, c, m, k, n, m);
}

// kwitness: bad_extent
//   in  a: f32[M, K]
//   in  b: f32[K, N]
//   out c: f32[M, N] = a @ b
void bad_extent(const float* a, const float* b, float* c, int m, int k, int n) {
  Gemm(Handle(), a, b, c, m, k, n, k + 1);
}

// kwitness: bad_beta
//   in  a: f32[N, N]
//   out c: f32[N, N] = a @ a
void bad_beta(const float* a, float* c, int n) { Gemm(Handle(), a, a, c, n, n, n, n, &one); }

// kwitness: bad_precision
//   in  a: f32[N, N]
//   out c: f32[N, N] = a @ a
//   precision ieee
void bad_precision(const float* a, float* c, int n) {
  cublasHandle_t handle = Handle();
  cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH);
  Gemm(handle, a, a, c, n, n, n, n);
}

// kwitness: bad_stream
//   in  a: f32[N, N]
//   out c: f32[N, N] = a @ a
//   call bad_stream(a, c, N, stream)
void bad_stream(const float* a, float* c, int n, cudaStream_t) {
  Gemm(Handle(), a, a, c, n, n, n, n);
}
