// What CUDA C++ calls each element type.
#pragma once

#include <array>
#include <string_view>

#include "engine/core/dtype.h"

namespace kwitness::inline runner_client {

struct CudaType {
  std::string_view name;
  std::string_view header = "stdint.h";
};

// As in DType.
inline constexpr std::array<CudaType, kAllDTypes.size()> kCudaTypes = {
    {{"double"},
     {"float"},
     {"::__half", "cuda_fp16.h"},
     {"::__nv_bfloat16", "cuda_bf16.h"},
     {"::__nv_fp8_e4m3", "cuda_fp8.h"},
     {"::__nv_fp8_e5m2", "cuda_fp8.h"},
     {"::int64_t"},
     {"::int32_t"},
     {"::int16_t"},
     {"::int8_t"},
     {"::uint8_t"},
     {"bool"},
     {"::uint16_t"},
     {"::uint32_t"},
     {"::uint64_t"}}};

inline const CudaType& CudaTypeOf(DType type) { return kCudaTypes.at(static_cast<size_t>(type)); }

}  // namespace kwitness::inline runner_client
