// Words for calls that cuBLAS refuses. It then computes nothing, and only its status says so.
#pragma once

#include "engine/core/finding.h"

namespace kwitness::findings {

Finding NoBlasHandle(const Actor& call);
// `name` is the parameter's in cuBLAS's documentation, as "lda".
Finding BlasArgumentTooSmall(const Actor& call, std::string_view name, int64_t value,
                             int64_t least);
Finding BlasArgumentInvalid(const Actor& call, std::string_view name, int64_t value);
Finding BlasTypesDoNotCombine(const Actor& call, DType a, DType b, DType c, DType compute);
// For alpha or beta.
Finding BlasScalarOnDevice(const Actor& call);

}  // namespace kwitness::findings
