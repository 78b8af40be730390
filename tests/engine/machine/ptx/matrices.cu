// Tensor cores. Where a kernel has a fault, a comment names its kind on each line to be marked.
#include <mma.h>

#include "test_kernel.cuh"

using namespace nvcuda::wmma;

using Left = fragment<matrix_a, 16, 16, 16, half, row_major>;
using Right = fragment<matrix_b, 16, 16, 16, half, row_major>;

// Multiplies 16 by 16 ones, but for a row of one factor and a column of the other that are
// unwritten.
template <typename Sum>
__device__ const Sum* ProductOfOnes(int unwritten_row, int unwritten_column) {
  __shared__ __align__(32) half a[256], b[256];
  __shared__ __align__(32) Sum d[256];
  for (int i = TID; i < 256; i += 32) {
    if (i / 16 != unwritten_row) a[i] = 1;
    if (i % 16 != unwritten_column) b[i] = 1;
  }
  Left left;
  Right right;
  fragment<accumulator, 16, 16, 16, Sum> sum;
  fill_fragment(sum, 0);
  load_matrix_sync(left, a, 16);
  load_matrix_sync(right, b, 16);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(d, sum, 16, mem_row_major);
  return d;
}

KERNEL(unwritten_lines_spoil_only_their_own, 1, 32) {
  const float* d = ProductOfOnes<float>(3, 5);
  __syncwarp();
  for (int i = TID; i < 256; i += 32) EXPECT(i / 16 == 3 || i % 16 == 5 || d[i] == 16);
}

KERNEL(nor_a_half_sum_in_the_same_register, 1, 32) {
  const half* d = ProductOfOnes<half>(3, 5);
  for (int i = TID; i < 256; i += 32) EXPECT(i / 16 == 3 || i % 16 == 5 || d[i] == half(16));
}

KERNEL(an_unwritten_row_spoils_its_own, 1, 32) {
  __shared__ __align__(32) half a[256];
  if (TID < 16) a[TID] = 1;
  Left left;
  Right right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(right, 1);
  fill_fragment(sum, 0);
  load_matrix_sync(left, a, 16);  // uninitialized
  mma_sync(sum, left, right, sum);
  if (TID < 4) y[sum.x[0] > 0] = 1;
  if (TID == 4) y[2 + (sum.x[0] > 0)] = 1;  // uninitialized
}

KERNEL(lanes_without_a_row_may_have_any_address, 1, 32) {
  __shared__ __align__(16) int tile[32];
  tile[TID] = TID;
  __syncwarp();
  const unsigned row = TID < 8 ? __cvta_generic_to_shared(&tile[4 * TID]) : fresh[TID];
  int word;
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"
               : "=r"(word)
               : "r"(row)
               : "memory");
  EXPECT(word == TID);
}

KERNEL(a_tile_overhangs_its_matrix, 1, 32) {
  Left left;
  load_matrix_sync(left, reinterpret_cast<const half*>(x + 896 + 8), 16);  // out_of_bounds
  y[TID] = left.x[0];
}

KERNEL(rows_are_not_a_multiple_of_16_bytes, 1, 32) {
  Left left;
  load_matrix_sync(left, reinterpret_cast<const half*>(x), 17 + x[0]);  // misaligned
  y[TID] = left.x[0];
}

KERNEL(two_warps_store_one_tile, 1, 64) {
  fragment<accumulator, 16, 16, 16, int> sum;
  fill_fragment(sum, TID);
  store_matrix_sync(y, sum, 16, mem_row_major);  // race
}

KERNEL(part_of_the_warp_has_left, 1, 32) {
  if (TID >= x[16]) return;
  Left left;
  load_matrix_sync(left, reinterpret_cast<const half*>(x), 16);  // deadlock
  y[TID] = left.x[0];
}
