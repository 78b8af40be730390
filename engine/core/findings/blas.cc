#include "engine/core/findings/blas.h"

#include <fmt/core.h>

namespace kwitness::findings {
namespace {

Finding RefusedByBlas(const Actor& call, const std::string& what, const char* fix = "") {
  return {.kind = Kind::kLaunchError,
          .message = fmt::format("{} is given {}", call.name, what),
          .marks = {{call.where}},
          .fix = fix};
}

}  // namespace

Finding NoBlasHandle(const Actor& call) {
  return RefusedByBlas(call, "a handle that cublasCreate has not made, or that is destroyed");
}

Finding BlasArgumentTooSmall(const Actor& call, std::string_view name, int64_t value,
                             int64_t least) {
  return RefusedByBlas(call, fmt::format("{} = {}, and needs at least {}", name, value, least),
                       name.starts_with("ld")
                           ? "cuBLAS's matrices are column-major: for a row-major C = A B, ask it "
                             "for B A, with each row's length as its leading dimension"
                           : "");
}

Finding BlasArgumentInvalid(const Actor& call, std::string_view name, int64_t value) {
  return RefusedByBlas(call, fmt::format("{} = {}, which it refuses", name, value));
}

Finding BlasTypesDoNotCombine(const Actor& call, DType a, DType b, DType c, DType compute) {
  return RefusedByBlas(
      call, fmt::format("A of {}, B of {} and C of {}, which it cannot compute in {}", NameOf(a),
                        NameOf(b), NameOf(c), NameOf(compute)));
}

Finding BlasScalarOnDevice(const Actor& call) {
  return RefusedByBlas(call, "alpha or beta in device memory, and reads them on the host",
                       "pass the address of a host variable, or call cublasSetPointerMode");
}

}  // namespace kwitness::findings
