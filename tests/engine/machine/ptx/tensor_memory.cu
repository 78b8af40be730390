// tcgen05 within one block: the layouts of tensor memory, and the waits that its users need.
#define BLOCKS_IN_GROUP "1"
#include "blackwell.cuh"

// Row i of A is all i, and column j of B all j, so a product gives 32 i j.
__device__ int Prepare(Pipeline& shared) {
  if (WARP == 0) ALLOCATE(&shared.sums, 32);
  if (TID == 0) SET_UP(&shared.done, 1);
  shared.a.Fill(TID, TID);
  shared.b.Fill(TID, TID);
  PROXY_FENCE();
  __syncthreads();
  return shared.sums;
}

#define CLOSE(sums) \
  __syncthreads();  \
  if (WARP == 0) FREE(sums, 32)

KERNEL(products_add_up_in_order, 2, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared), sum;
  if (TID == 0) {
    for (int trip = 0; trip < x[3]; ++trip)
      MULTIPLY(sums, shared.a, shared.b, FormOf(128, 24), trip);
    COMMIT(&shared.done);
  }
  WAIT(&shared.done, 0);
  GET(sum, OwnLanes(sums) + 19);
  FINISH_LOADS();
  EXPECT(sum == 3 * 32 * TID * 19);
  CLOSE(sums);
}

KERNEL(sixty_four_rows_take_half_of_each_quarter, 1, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared), sum;
  if (TID == 0) {
    MULTIPLY(sums + (16 << 16), shared.a, shared.b, FormOf(64, 8), 0);
    COMMIT(&shared.done);
  }
  WAIT(&shared.done, 0);
  GET(sum, sums + 5);
  FINISH_LOADS();
  if (TID % 32 >= 16) EXPECT(sum == 32 * (WARP * 16 + TID % 16) * 5);
  CLOSE(sums);
}

KERNEL(a_factor_is_copied_to_tensor_memory, 1, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared), sum;
  if (TID == 0) {
    RUN("tcgen05.cp.cta_group::1.128x256b [%0], %1;", "r"(sums + 8), "l"(Describe(shared.a)));
    RUN("tcgen05.mma.cta_group::1.kind::i8 [%0], [%0 + 8], %1, %2, 0;", "r"(sums),
        "l"(Describe(shared.b)), "r"(FormOf(128, 8)));
    COMMIT(&shared.done);
  }
  WAIT(&shared.done, 0);
  GET(sum, OwnLanes(sums) + 7);
  EXPECT(sum == 32 * TID * 7);
  CLOSE(sums);
}

// Each byte of A and B is two 4-bit floats: 1 and 1.5, and 2 and 2. The scales are 2^(i % 32 - 9)
// and 4 for row i, and 2 and 1 for the columns.
KERNEL(scales_multiply_each_run_of_32, 1, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared), sum;
  shared.a.Fill(TID, 0x32);
  shared.b.Fill(TID, 0x44);
  for (int column = 8; column < 12; ++column)
    PUT(OwnLanes(sums) + column, (118 + TID % 32) << 16 | 129 << 24);
  PUT(OwnLanes(sums) + 12, 128 | 127 << 8);
  FINISH_STORES();
  PROXY_FENCE();
  __syncthreads();
  if (TID == 0) {
    RUN("tcgen05.mma.cta_group::1.kind::mxf4.block_scale.scale_vec::2X [%0], %1, %2, %3, [%0 + 8], "
        "[%0 + 12], 0;",
        "r"(sums), "l"(Describe(shared.a)), "l"(Describe(shared.b)),
        "r"(1 << 7 | 1 << 10 | 1 << 17 | 1 << 23 | 1 << 27 | 2 << 29));
    COMMIT(&shared.done);
  }
  WAIT(&shared.done, 0);
  GET(sum, OwnLanes(sums) + 3);
  if (TID % 32 < 20) EXPECT(__int_as_float(sum) == 80 * (2.0f * (1 << TID % 32) / 512 + 4));
  CLOSE(sums);
}

#define GET_FOUR(shape, rest)                                                          \
  asm volatile("tcgen05.ld.sync.aligned." shape ".b32 {%0, %1, %2, %3}, [%4]" rest ";" \
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])                        \
               : "r"(sums + (16 << 16))                                                \
               : "memory")

KERNEL(each_shape_deals_out_its_cells, 1, 32) {
  __shared__ int slot;
  ALLOCATE(&slot, 32);
  int sums = slot, r[4];
  for (int column = 0; column < 32; ++column) PUT(sums + column, 100 * TID + column);
  FINISH_STORES();
  GET_FOUR("16x256b.x1", "");
  if (TID == 6) EXPECT(r[0] == 1704 && r[1] == 1705 && r[2] == 2504 && r[3] == 2505);
  GET_FOUR("16x128b.x2", "");
  if (TID == 6) EXPECT(r[0] == 1702 && r[1] == 2502 && r[2] == 1706 && r[3] == 2506);
  GET_FOUR("16x64b.x4", "");
  if (TID == 7) EXPECT(r[0] == 2501 && r[1] == 2503 && r[3] == 2507);
  GET_FOUR("16x32bx2.x4.pack::16b", ", 20");
  if (TID == 18) EXPECT(r[1] == (1822 | 1823 << 16));
  RUN("tcgen05.st.sync.aligned.32x32b.x1.unpack::16b.b32 [%0], {%1};", "r"(sums),
      "r"(TID << 16 | 9));
  GET(r[0], sums + 1);
  EXPECT(r[0] % 65536 == TID);
  FINISH_STORES();
  FREE(sums, 32);
}

KERNEL(sums_are_read_after_a_barrier_but_no_wait, 1, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared);
  if (TID == 0) MULTIPLY(sums, shared.a, shared.b, FormOf(128, 8), 0);  // race
  if (TID == 0) COMMIT(&shared.done);
  __syncthreads();
  GET(y[TID], OwnLanes(sums));  // race
  CLOSE(sums);
}

KERNEL(a_commit_covers_only_its_own_thread, 1, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared);
  if (TID == 0) MULTIPLY(sums, shared.a, shared.b, FormOf(128, 8), 0);  // race
  __syncthreads();
  if (TID == 32) COMMIT(&shared.done);
  WAIT(&shared.done, 0);
  GET(y[TID], OwnLanes(sums));  // race
  CLOSE(sums);
}

KERNEL(a_factor_is_refilled_in_flight, 1, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared);
  if (TID == 0) MULTIPLY(sums, shared.a, shared.b, FormOf(128, 8), 0);  // race
  if (TID == 0) COMMIT(&shared.done);
  __syncthreads();
  shared.a.words[TID] = -1;  // race
  __syncthreads();
  WAIT(&shared.done, 0);
  CLOSE(sums);
}

KERNEL(a_factor_has_no_proxy_fence, 1, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared);
  shared.a.words[TID] = -1;  // race
  __syncthreads();
  if (TID == 0) MULTIPLY(sums, shared.a, shared.b, FormOf(128, 8), 0);  // race
  CLOSE(sums);
}

KERNEL(a_product_does_not_wait_for_a_store, 1, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared);
  PUT(OwnLanes(sums), 0);  // race
  __syncthreads();
  if (TID == 0) MULTIPLY(sums, shared.a, shared.b, FormOf(128, 8), 1);  // race
  CLOSE(sums);
}

KERNEL(a_product_does_not_wait_for_a_load, 1, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared), sum;
  GET(sum, OwnLanes(sums));  // race
  __syncthreads();
  if (TID == 0) MULTIPLY(sums, shared.a, shared.b, FormOf(128, 8), 0);  // race
  y[TID] = sum;
  CLOSE(sums);
}

KERNEL(a_load_has_ended_once_its_register_is_used, 1, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared), sum;
  PUT(OwnLanes(sums), TID);
  FINISH_STORES();
  GET(sum, OwnLanes(sums));
  EXPECT(sum == TID);
  __syncthreads();
  if (TID == 0) MULTIPLY(sums, shared.a, shared.b, FormOf(128, 8), 0);
  if (TID == 0) COMMIT(&shared.done);
  WAIT(&shared.done, 0);
  CLOSE(sums);
}

KERNEL(columns_are_freed_while_other_warps_load, 1, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared);
  GET(y[TID], OwnLanes(sums));  // race
  FINISH_LOADS();
  if (WARP == 0) FREE(sums, 32);  // race
}

KERNEL(columns_are_freed_under_a_product, 1, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared);
  if (TID == 0) MULTIPLY(sums, shared.a, shared.b, FormOf(128, 8), 0);  // warning:race
  __syncthreads();
  if (WARP == 0) FREE(sums, 32);  // warning:race
}

KERNEL(the_first_product_adds_to_unwritten_sums, 1, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared), sum;
  if (TID == 0) MULTIPLY(sums, shared.a, shared.b, FormOf(128, 8), 1);  // uninitialized
  if (TID == 0) COMMIT(&shared.done);
  WAIT(&shared.done, 0);
  GET(sum, OwnLanes(sums));
  y[sum % 8] = 1;  // uninitialized
  CLOSE(sums);
}

KERNEL(a_product_is_wider_than_its_allocation, 1, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared);
  if (TID == 0) MULTIPLY(sums, shared.a, shared.b, FormOf(128, 64), 0);  // out_of_bounds
  CLOSE(sums);
}

KERNEL(a_product_has_no_such_shape, 1, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared);
  if (TID == 0) MULTIPLY(sums, shared.a, shared.b, FormOf(96, 8), 0);  // launch_error
  CLOSE(sums);
}

KERNEL(a_warp_names_the_lanes_of_another, 1, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared);
  if (WARP == 2) PUT(sums + (32 << 16), 0);  // out_of_bounds
  CLOSE(sums);
}

KERNEL(columns_are_never_freed, 1, 32) {
  __shared__ int slot;
  ALLOCATE(&slot, 64);  // launch_error
}  // launch_error

KERNEL(columns_come_in_powers_of_two, 1, 32) {
  __shared__ int slot;
  ALLOCATE(&slot, 96 * x[1]);  // launch_error
}

KERNEL(no_columns_come_once_the_right_is_given_up, 1, 32) {
  __shared__ int slot;
  RUN("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;");
  ALLOCATE(&slot, 32);  // launch_error
}

KERNEL(every_warp_allocates, 1, 128) {
  __shared__ int slots[4];
  ALLOCATE(&slots[WARP], 256);  // deadlock
  __syncthreads();
}

KERNEL(a_warp_waits_for_the_columns_of_another, 1, 64) {
  __shared__ int slots[2];
  __shared__ long ready;
  if (TID == 0) SET_UP(&ready, 32);
  __syncthreads();
  if (WARP == 1) WAIT(&ready, 0);
  ALLOCATE(&slots[WARP], 512);
  if (WARP == 0) ARRIVE(&ready);
  EXPECT(slots[WARP] == 0);
  FREE(0, 512);
}

KERNEL(a_shift_is_not_modelled, 1, 32) {
  RUN("tcgen05.shift.cta_group::1.down [%0];", "r"(0));  // unsupported
}

KERNEL(floats_come_in_pairs_and_threes, 1, 32) {
  const float a = x[TID], b = x[3];
  const float2 both = __ffma2_rn({a, b}, {2, a}, {1, -1});
  float greatest, of_warp, mixed;
  asm("max.abs.f32 %0, %1, %2, 0fC0A00000;" : "=f"(greatest) : "f"(a), "f"(b));
  asm volatile("redux.sync.min.f32 %0, %1, 0xffffffff;" : "=f"(of_warp) : "f"(4 - a));
  asm("add.rn.f32.f16 %0, %1, %2;" : "=f"(mixed) : "h"(short{0x3e00}), "f"(a));
  EXPECT(both.x == 2 * TID + 1 && both.y == 3 * TID - 1 && greatest == max(TID, 5));
  EXPECT(of_warp == -27 && mixed == TID + 1.5f);
}

KERNEL(bytes_are_transposed_as_they_are_loaded, 1, 32) {
  __shared__ __align__(16) unsigned char bytes[256];
  for (int i = TID; i < 256; i += 32) bytes[i] = i;
  __syncwarp();
  unsigned r[2];
  asm volatile("ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8 {%0, %1}, [%2];"
               : "=r"(r[0]), "=r"(r[1])
               : "r"(Shared(&bytes[TID % 16 * 16]))
               : "memory");
  if (TID == 9) EXPECT(r[0] == 0x72625242 && r[1] == 0x7a6a5a4a);
  __syncwarp();
  RUN("stmatrix.sync.aligned.m16n8.x1.trans.shared.b8 [%0], {%1};",
      "r"(Shared(&bytes[TID % 8 * 16])), "r"(0x03020100 + 0x04040404 * TID));
  __syncwarp();
  EXPECT(bytes[2 * 16 + 2] == 36 && bytes[3 * 16 + 2] == 37 && bytes[2 * 16 + 10] == 38);
}
