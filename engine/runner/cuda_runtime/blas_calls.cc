// cuBLAS's real-valued gemm, gemv and ger, with the arguments that its documentation allows.
//
// Each is exported as __wrap_NAME, so that on a real GPU the library itself is still called.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "engine/core/errors.h"
#include "engine/core/findings/blas.h"
#include "engine/runner/cuda_runtime/host_product.h"

namespace kwitness::cuda {
namespace {

using BlasStatus = int;
constexpr BlasStatus kBlasSuccess = 0;

// As cudaDataType, cublasComputeType_t and cublasMath_t.
enum BlasType : int {
  kReal32 = 0,
  kReal64 = 1,
  kReal16 = 2,
  kInt8 = 3,
  kInt32 = 10,
  kBrain16 = 14
};
enum BlasCompute : int {
  kCompute16 = 64,
  kPedantic16 = 65,
  kCompute32 = 68,
  kPedantic32 = 69,
  kCompute64 = 70,
  kPedantic64 = 71,
  kComputeInt32 = 72,
  kPedanticInt32 = 73,
  kFast16 = 74,
  kFastBrain16 = 75,
  kFastTf32 = 77,
};
constexpr int kTensorOpMath = 1;
constexpr int kTf32Math = 3;
constexpr int kMathModeMask = 0xf;

struct BlasHandle {
  Handle stream = 0;
  int math_mode = 0;
  int pointer_mode = 0;  // 1 if alpha and beta are on the device.
};

std::map<Handle, BlasHandle> blas_handles;

struct BlasOperand {
  Address first = 0;  // Or, in a batch of pointers, where those are.
  int type = kReal32;
  int leading = 0;
  int64_t stride = 0;  // From one of a batch to the next.
  int transposed = 0;  // As cublasOperation_t.
};

struct Gemm {
  int m = 0, n = 0, k = 0;
  Address alpha = 0;
  BlasOperand a, b;
  Address beta = 0;
  BlasOperand c;
  int compute = kCompute32;
  int count = 1;
  bool has_pointer_arrays = false;
};

DType BlasElement(int type) {
  static const std::map<int, DType> kTypes = {{kReal32, DType::kF32}, {kReal64, DType::kF64},
                                              {kReal16, DType::kF16}, {kBrain16, DType::kBF16},
                                              {kInt8, DType::kI8},    {kInt32, DType::kI32}};
  if (kTypes.contains(type)) return kTypes.at(type);
  throw Unsupported(fmt::format("it gives cuBLAS data of type {}, which is not modelled", type));
}

// Also the type of alpha and beta.
DType BlasScalar(int compute) {
  if (compute == kCompute16 || compute == kPedantic16) return DType::kF16;
  if (compute == kCompute64 || compute == kPedantic64) return DType::kF64;
  return compute == kComputeInt32 || compute == kPedanticInt32 ? DType::kI32 : DType::kF32;
}

// The table under cublasGemmEx.
bool BlasCombines(DType operands, DType result, DType compute) {
  if (compute == DType::kI32) return operands == DType::kI8 && result == DType::kI32;
  if (compute != DType::kF32) return operands == compute && result == compute;
  if (IsNarrowFloat(operands)) return result == operands || result == DType::kF32;
  return result == DType::kF32 && (operands == DType::kF32 || operands == DType::kI8);
}

class BlasCall {
 public:
  BlasCall(Runtime& runtime, const char* function, Handle handle)
      : runtime_(runtime), call_{function, runtime.host.Caller()} {
    const auto found = blas_handles.find(handle);
    if (found == blas_handles.end()) throw Fault(findings::NoBlasHandle(call_));
    handle_ = &found->second;
  }

  BlasHandle& handle() { return *handle_; }

  void Multiply(const Gemm& gemm) {
    for (const auto& [name, size] : {std::pair{"m", gemm.m}, {"n", gemm.n}, {"k", gemm.k}})
      RequireAtLeast(name, size, 0);
    RequireAtLeast("batchCount", gemm.count, 0);
    HostProduct product = {.m = gemm.m, .n = gemm.n, .k = gemm.k};
    product.a = Matrices(gemm, gemm.a, "lda", gemm.m, gemm.k);
    product.b = Matrices(gemm, gemm.b, "ldb", gemm.k, gemm.n);
    product.c = Matrices(gemm, gemm.c, "ldc", gemm.m, gemm.n);
    const DType scalar = BlasScalar(gemm.compute);
    if (product.a.type != product.b.type || !BlasCombines(product.a.type, product.c.type, scalar)) {
      throw Fault(findings::BlasTypesDoNotCombine(call_, product.a.type, product.b.type,
                                                  product.c.type, scalar));
    }
    if (product.a.type == DType::kF32) ChooseRounding(gemm.compute, product);
    Enqueue(std::move(product), gemm.alpha, gemm.beta, scalar);
  }

  // y = alpha op(A) x + beta y
  void MultiplyVector(int m, int n, Address alpha, BlasOperand a, BlasOperand x, Address beta,
                      BlasOperand y) {
    RequireAtLeast("m", m, 0);
    RequireAtLeast("n", n, 0);
    if (a.transposed != 0) std::swap(m, n);
    HostProduct product = {.m = n == 0 ? 0 : m, .n = 1, .k = n};
    product.a = Matrices({}, a, "lda", m, n);
    product.b = Vector(x, "incx", n);
    product.c = Vector(y, "incy", m);
    Enqueue(std::move(product), alpha, beta, BlasElement(a.type));
  }

  // A += alpha x y^T
  void AddOuterProduct(int m, int n, Address alpha, BlasOperand x, BlasOperand y, BlasOperand a) {
    RequireAtLeast("m", m, 0);
    RequireAtLeast("n", n, 0);
    HostProduct product = {.m = m, .n = n, .k = 1, .beta = 1};
    product.a = Vector(x, "incx", m);
    product.b = Vector(y, "incy", n);
    std::swap(product.b.down, product.b.across);
    product.c = Matrices({}, a, "lda", m, n);
    Enqueue(std::move(product), alpha, std::nullopt, BlasElement(a.type));
  }

 private:
  void RequireAtLeast(const char* name, int64_t value, int64_t least) const {
    if (value < least) throw Fault(findings::BlasArgumentTooSmall(call_, name, value, least));
  }

  // `rows` and `columns` are those after any transposition.
  DeviceMatrices Matrices(const Gemm& gemm, const BlasOperand& operand, const char* leading,
                          int rows, int columns) {
    if (operand.transposed < 0 || operand.transposed > 2)
      throw Fault(findings::BlasArgumentInvalid(call_, "trans", operand.transposed));
    RequireAtLeast(leading, operand.leading, std::max(1, operand.transposed == 0 ? rows : columns));
    DeviceMatrices all = {.type = BlasElement(operand.type), .across = operand.leading};
    if (operand.transposed != 0) std::swap(all.down, all.across);
    runtime_.device.Spend(gemm.count);
    all.firsts.resize(gemm.count);
    if (gemm.has_pointer_arrays && gemm.count > 0) {
      const size_t size = gemm.count * sizeof(Address);
      std::memcpy(all.firsts.data(), DeviceBytes(operand.first, size), size);
      return all;
    }
    for (int i = 0; i < gemm.count; ++i)
      all.firsts[i] = operand.first + i * operand.stride * SizeOf(all.type);
    return all;
  }

  // As one column. With a negative step, its first element is the last in memory.
  DeviceMatrices Vector(const BlasOperand& operand, const char* step, int64_t count) const {
    if (operand.leading == 0) throw Fault(findings::BlasArgumentInvalid(call_, step, 0));
    const DType type = BlasElement(operand.type);
    const int64_t skipped = operand.leading < 0 ? (1 - count) * operand.leading : 0;
    return {{operand.first + skipped * SizeOf(type)}, type, operand.leading, 0};
  }

  void ChooseRounding(int compute, HostProduct& product) const {
    const int mode = handle_->math_mode & kMathModeMask;
    if (compute == kFast16) product.as_narrow = DType::kF16;
    if (compute == kFastBrain16) product.as_narrow = DType::kBF16;
    const bool may_round = compute == kCompute32 && (mode == kTf32Math || mode == kTensorOpMath);
    product.as_tf32 = (compute == kFastTf32 || may_round) && runtime_.gpu.capability >= 80;
  }

  const std::byte* DeviceBytes(Address address, size_t size) {
    const Place place = CheckedPlace(runtime_, call_, address, size, false);
    if (place.allocation->storage.unbacked) throw TooCostly("cuBLAS reads from a huge tensor");
    return place.allocation->storage.base + place.offset;
  }

  double Scalar(Address address, DType type) {
    if (handle_->pointer_mode != 0) return ElementAt(DeviceBytes(address, SizeOf(type)), type);
    if (address == 0) throw Fault(findings::BlasArgumentInvalid(call_, "alpha or beta", 0));
    if (runtime_.device.memory().ToHost(address) != address)
      throw Fault(findings::BlasScalarOnDevice(call_));
    return ElementAt(reinterpret_cast<const std::byte*>(address), type);
  }

  void Enqueue(HostProduct product, Address alpha, std::optional<Address> beta, DType scalar) {
    if (product.m == 0 || product.n == 0 || product.c.firsts.empty()) return;
    const bool is_captured =
        runtime_.streams->captures.Of(runtime_.StreamFor(handle_->stream)) != nullptr;
    if (is_captured && handle_->pointer_mode != 0)
      throw Unsupported("a graph holds a cuBLAS call with scalars on the device");
    product.call = call_;
    product.alpha = Scalar(alpha, scalar);
    if (beta) product.beta = Scalar(*beta, scalar);
    // A graph knows kernels only by their stubs, and runs any other node by its step.
    Submit(runtime_, handle_->stream,
           {Operation::Type::kEmpty, [product = std::move(product)](Runtime& now, Handle stream) {
              Compute(now, product, stream);
            }});
  }

  Runtime& runtime_;
  Actor call_;
  BlasHandle* handle_;
};

BlasStatus ServeBlas(const char* function, Handle handle,
                     const std::function<void(BlasCall&)>& use) {
  return Serve([&](Runtime& runtime) {
    BlasCall call(runtime, function, handle);
    use(call);
  });
}

BlasStatus ServeGemm(const char* function, Handle handle, const Gemm& gemm) {
  return ServeBlas(function, handle, [&](BlasCall& call) { call.Multiply(gemm); });
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names.

KWITNESS_EXPORT BlasStatus __wrap_cublasCreate_v2(Handle* handle) {
  static Handle last = Handles::kFirst;
  blas_handles[*handle = ++last] = {};
  return kBlasSuccess;
}

// It waits for the device, as cudaFree does.
KWITNESS_EXPORT BlasStatus __wrap_cublasDestroy_v2(Handle handle) {
  ServeBlas("cublasDestroy", handle, [&](BlasCall&) { blas_handles.erase(handle); });
  return Serve([](Runtime& runtime) { runtime.streams->order.HostWaitsForAll(); });
}

#define KWITNESS_BLAS_SETTING(Name, suffix, member)                                                \
  KWITNESS_EXPORT BlasStatus __wrap_cublasSet##Name##suffix(Handle handle,                         \
                                                            decltype(BlasHandle::member) value) {  \
    return ServeBlas("cublasSet" #Name, handle,                                                    \
                     [&](BlasCall& call) { call.handle().member = value; });                       \
  }                                                                                                \
  KWITNESS_EXPORT BlasStatus __wrap_cublasGet##Name##suffix(Handle handle,                         \
                                                            decltype(BlasHandle::member)* value) { \
    return ServeBlas("cublasGet" #Name, handle,                                                    \
                     [&](BlasCall& call) { *value = call.handle().member; });                      \
  }

KWITNESS_BLAS_SETTING(Stream, _v2, stream)
KWITNESS_BLAS_SETTING(PointerMode, _v2, pointer_mode)
KWITNESS_BLAS_SETTING(MathMode, , math_mode)

// These only tune the library.
KWITNESS_EXPORT BlasStatus __wrap_cublasSetWorkspace_v2() { return kBlasSuccess; }
KWITNESS_EXPORT BlasStatus __wrap_cublasSetAtomicsMode() { return kBlasSuccess; }

// A call that fails ends the case, so there is no other status to ask about.
KWITNESS_EXPORT const char* __wrap_cublasGetStatusName() { return "CUBLAS_STATUS_SUCCESS"; }
KWITNESS_EXPORT const char* __wrap_cublasGetStatusString() { return "success"; }

#define KWITNESS_BLAS_GEMMS(Letter, suffix, type, compute)                                      \
  KWITNESS_EXPORT BlasStatus __wrap_cublas##Letter##gemm##suffix(                               \
      Handle handle, int ta, int tb, int m, int n, int k, Address alpha, Address a, int lda,    \
      Address b, int ldb, Address beta, Address c, int ldc) {                                   \
    return ServeGemm("cublas" #Letter "gemm", handle,                                           \
                     {m,                                                                        \
                      n,                                                                        \
                      k,                                                                        \
                      alpha,                                                                    \
                      {a, type, lda, 0, ta},                                                    \
                      {b, type, ldb, 0, tb},                                                    \
                      beta,                                                                     \
                      {c, type, ldc},                                                           \
                      compute});                                                                \
  }                                                                                             \
  KWITNESS_EXPORT BlasStatus __wrap_cublas##Letter##gemmBatched(                                \
      Handle handle, int ta, int tb, int m, int n, int k, Address alpha, Address a, int lda,    \
      Address b, int ldb, Address beta, Address c, int ldc, int count) {                        \
    return ServeGemm("cublas" #Letter "gemmBatched", handle,                                    \
                     {m,                                                                        \
                      n,                                                                        \
                      k,                                                                        \
                      alpha,                                                                    \
                      {a, type, lda, 0, ta},                                                    \
                      {b, type, ldb, 0, tb},                                                    \
                      beta,                                                                     \
                      {c, type, ldc},                                                           \
                      compute,                                                                  \
                      count,                                                                    \
                      true});                                                                   \
  }                                                                                             \
  KWITNESS_EXPORT BlasStatus __wrap_cublas##Letter##gemmStridedBatched(                         \
      Handle handle, int ta, int tb, int m, int n, int k, Address alpha, Address a, int lda,    \
      int64_t sa, Address b, int ldb, int64_t sb, Address beta, Address c, int ldc, int64_t sc, \
      int count) {                                                                              \
    return ServeGemm("cublas" #Letter "gemmStridedBatched", handle,                             \
                     {m,                                                                        \
                      n,                                                                        \
                      k,                                                                        \
                      alpha,                                                                    \
                      {a, type, lda, sa, ta},                                                   \
                      {b, type, ldb, sb, tb},                                                   \
                      beta,                                                                     \
                      {c, type, ldc, sc},                                                       \
                      compute,                                                                  \
                      count});                                                                  \
  }

KWITNESS_BLAS_GEMMS(S, _v2, kReal32, kCompute32)
KWITNESS_BLAS_GEMMS(D, _v2, kReal64, kCompute64)
KWITNESS_BLAS_GEMMS(H, , kReal16, kCompute16)

#define KWITNESS_BLAS_VECTORS(Letter, type)                                                        \
  KWITNESS_EXPORT BlasStatus __wrap_cublas##Letter##gemv_v2(                                       \
      Handle handle, int ta, int m, int n, Address alpha, Address a, int lda, Address x, int incx, \
      Address beta, Address y, int incy) {                                                         \
    return ServeBlas("cublas" #Letter "gemv", handle, [&](BlasCall& call) {                        \
      call.MultiplyVector(m, n, alpha, {a, type, lda, 0, ta}, {x, type, incx}, beta,               \
                          {y, type, incy});                                                        \
    });                                                                                            \
  }                                                                                                \
  KWITNESS_EXPORT BlasStatus __wrap_cublas##Letter##ger_v2(                                        \
      Handle handle, int m, int n, Address alpha, Address x, int incx, Address y, int incy,        \
      Address a, int lda) {                                                                        \
    return ServeBlas("cublas" #Letter "ger", handle, [&](BlasCall& call) {                         \
      call.AddOuterProduct(m, n, alpha, {x, type, incx}, {y, type, incy}, {a, type, lda});         \
    });                                                                                            \
  }

KWITNESS_BLAS_VECTORS(S, kReal32)
KWITNESS_BLAS_VECTORS(D, kReal64)

KWITNESS_EXPORT BlasStatus __wrap_cublasSgemmEx(Handle handle, int ta, int tb, int m, int n, int k,
                                                Address alpha, Address a, int a_type, int lda,
                                                Address b, int b_type, int ldb, Address beta,
                                                Address c, int c_type, int ldc) {
  return ServeGemm(
      "cublasSgemmEx", handle,
      {m, n, k, alpha, {a, a_type, lda, 0, ta}, {b, b_type, ldb, 0, tb}, beta, {c, c_type, ldc}});
}

KWITNESS_EXPORT BlasStatus __wrap_cublasGemmEx(Handle handle, int ta, int tb, int m, int n, int k,
                                               Address alpha, Address a, int a_type, int lda,
                                               Address b, int b_type, int ldb, Address beta,
                                               Address c, int c_type, int ldc, int compute) {
  return ServeGemm("cublasGemmEx", handle,
                   {m,
                    n,
                    k,
                    alpha,
                    {a, a_type, lda, 0, ta},
                    {b, b_type, ldb, 0, tb},
                    beta,
                    {c, c_type, ldc},
                    compute});
}

KWITNESS_EXPORT BlasStatus __wrap_cublasGemmBatchedEx(Handle handle, int ta, int tb, int m, int n,
                                                      int k, Address alpha, Address a, int a_type,
                                                      int lda, Address b, int b_type, int ldb,
                                                      Address beta, Address c, int c_type, int ldc,
                                                      int count, int compute) {
  return ServeGemm("cublasGemmBatchedEx", handle,
                   {m,
                    n,
                    k,
                    alpha,
                    {a, a_type, lda, 0, ta},
                    {b, b_type, ldb, 0, tb},
                    beta,
                    {c, c_type, ldc},
                    compute,
                    count,
                    true});
}

KWITNESS_EXPORT BlasStatus __wrap_cublasGemmStridedBatchedEx(
    Handle handle, int ta, int tb, int m, int n, int k, Address alpha, Address a, int a_type,
    int lda, int64_t sa, Address b, int b_type, int ldb, int64_t sb, Address beta, Address c,
    int c_type, int ldc, int64_t sc, int count, int compute) {
  return ServeGemm("cublasGemmStridedBatchedEx", handle,
                   {m,
                    n,
                    k,
                    alpha,
                    {a, a_type, lda, sa, ta},
                    {b, b_type, ldb, sb, tb},
                    beta,
                    {c, c_type, ldc, sc},
                    compute,
                    count});
}

// NOLINTEND(bugprone-reserved-identifier)

}  // namespace kwitness::cuda
