// The instructions of sm_100a, held to the toolkit's own conversions for older GPUs.
#include <cuda_fp4.h>
#include <cuda_fp8.h>

#include "test_kernel.cuh"

// Every sign, exponent and first three bits, with the rest just above, at or just below that.
__device__ float probe(int number) {
  return __uint_as_float((static_cast<unsigned>(number / 3) << 20) + number % 3 - 1);
}

KERNEL(floats_become_four_bit_codes, 48, 256) {
  const float2 pair = {probe(blockIdx.x * 256 + TID), probe(3 * 1016 + TID % 96)};
  unsigned codes;
  asm("{ .reg .b8 t; cvt.rn.satfinite.e2m1x2.f32 t, %2, %1; cvt.u32.u8 %0, t; }"
      : "=r"(codes)
      : "f"(pair.x), "f"(pair.y));
  EXPECT(codes == __nv_cvt_float2_to_fp4x2(pair, __NV_E2M1, cudaRoundNearest));
}

KERNEL(floats_become_scales, 48, 256) {
  const float2 pair = {probe(blockIdx.x * 256 + TID), probe(TID)};
  unsigned short codes;
#define EXPECT_SCALES(modifiers, saturation, rounding)                                       \
  asm("cvt." modifiers ".ue8m0x2.f32 %0, %2, %1;" : "=h"(codes) : "f"(pair.x), "f"(pair.y)); \
  EXPECT(codes == __nv_cvt_float2_to_e8m0x2(pair, saturation, rounding))
  EXPECT_SCALES("rz", __NV_NOSAT, cudaRoundZero);
  EXPECT_SCALES("rp", __NV_NOSAT, cudaRoundPosInf);
  EXPECT_SCALES("rz.satfinite", __NV_SATFINITE, cudaRoundZero);
  EXPECT_SCALES("rp.satfinite", __NV_SATFINITE, cudaRoundPosInf);
}

KERNEL(codes_become_halves, 1, 256) {
  unsigned halves;
  asm("{ .reg .b8 t; cvt.u8.u32 t, %1; cvt.rn.f16x2.e2m1x2 %0, t; }" : "=r"(halves) : "r"(TID));
  const __half2_raw values = __nv_cvt_fp4x2_to_halfraw2(TID, __NV_E2M1);
  EXPECT(halves == (values.x | unsigned{values.y} << 16));

  const unsigned short codes = TID | (254 - TID / 2) << 8;
  asm("cvt.rn.bf16x2.ue8m0x2 %0, %1;" : "=r"(halves) : "h"(codes));
  const __nv_bfloat162_raw scales = __nv_cvt_e8m0x2_to_bf162raw(codes);
  EXPECT(halves == (scales.x | unsigned{scales.y} << 16));
}
