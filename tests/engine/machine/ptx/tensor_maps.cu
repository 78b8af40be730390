// Copies through a tensor map, which the kernel makes itself in `fresh`.
#include "hopper.cuh"

#define SET(field, type, rest) \
  RUN("tensormap.replace.tile." field ".global.b1024." type " [%0], " rest ";", "l"(map), "l"(base))

// Rows of 30 ints, 32 apart, in boxes of 4 by 16.
#define MAKE_MAP(tensor, rows)             \
  __shared__ __align__(128) int tile[96];  \
  __shared__ long barrier;                 \
  int* const map = fresh;                  \
  const int* const base = tensor;          \
  for (int i = 0; i < 32; ++i) map[i] = 0; \
  SET("global_address", "b64", "%1");      \
  SET("rank", "b32", "1");                 \
  SET("global_dim", "b32", "0, 30");       \
  SET("global_dim", "b32", "1, " #rows);   \
  SET("global_stride", "b64", "0, 128");   \
  SET("elemtype", "b32", "3");             \
  SET("box_dim", "b32", "0, 16");          \
  SET("box_dim", "b32", "1, 4");           \
  SET("element_stride", "b32", "0, 1");    \
  SET("element_stride", "b32", "1, 1");    \
  SET_UP(&barrier, 1)
#define ACQUIRE_MAP()                                          \
  RUN("fence.proxy.tensormap::generic.release.gpu;"            \
      "fence.proxy.tensormap::generic.acquire.gpu [%0], 128;", \
      "l"(map))

#define LOAD(to, column, row)                                                              \
  RUN("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], " \
      "[%1, {%2, %3}], [%4];",                                                             \
      "r"(Shared(to)), "l"(map), "r"(column), "r"(row), "r"(Shared(&barrier)))
#define STORE(suffix, column, row)                                                        \
  RUN(suffix " [%0, {%1, %2}], [%3]; cp.async.bulk.commit_group;", "l"(map), "r"(column), \
      "r"(row), "r"(Shared(tile)))
#define PLAIN "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group"
#define ADDING "cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group"
#define FINISH() RUN("cp.async.bulk.wait_group 0;")

KERNEL(a_box_is_padded_with_zeros, 1, 1) {
  MAKE_MAP(x, 5);
  ACQUIRE_MAP();
  EXPECT_BYTES(&barrier, 256);
  LOAD(tile, 16, 3);
  WAIT(&barrier, 0);
  EXPECT(tile[0] == 3 * 32 + 16 && tile[29] == 4 * 32 + 29 && tile[30] == 0 && tile[32] == 0);
}

KERNEL(a_map_needs_its_fence, 1, 1) {
  MAKE_MAP(x, 5);    // race
  LOAD(tile, 0, 0);  // race
}

KERNEL(padding_counts_towards_the_bytes, 1, 1) {
  MAKE_MAP(x, 5);
  ACQUIRE_MAP();
  EXPECT_BYTES(&barrier, 128);  // deadlock
  LOAD(tile, 0, 3);             // deadlock
  WAIT(&barrier, 0);            // deadlock
}

KERNEL(a_wait_keeps_its_parity, 1, 1) {
  MAKE_MAP(x, 5);  // deadlock
  ACQUIRE_MAP();
  for (int trip = 0; trip < x[2]; ++trip) {
    EXPECT_BYTES(&barrier, 256);
    LOAD(tile, 0, trip);
    WAIT(&barrier, 0);  // deadlock
  }
}

KERNEL(a_map_claims_more_rows_than_its_tensor_has, 1, 1) {
  MAKE_MAP(x, 33);
  ACQUIRE_MAP();
  LOAD(tile, 0, 30);  // out_of_bounds
}

KERNEL(a_tile_is_too_small_for_its_box, 1, 1) {
  MAKE_MAP(x, 5);
  ACQUIRE_MAP();
  LOAD(tile + 64, 0, 0);  // out_of_bounds
}

KERNEL(a_tile_is_misaligned, 1, 1) {
  MAKE_MAP(x, 5);
  ACQUIRE_MAP();
  LOAD(tile + 16, 0, 0);  // misaligned
}

KERNEL(a_box_starts_within_a_chunk, 1, 1) {
  MAKE_MAP(x, 5);
  ACQUIRE_MAP();
  LOAD(tile, 2, 0);  // misaligned
}

KERNEL(a_store_starts_before_its_tensor, 1, 1) {
  MAKE_MAP(y, 5);
  ACQUIRE_MAP();
  STORE(PLAIN, 0, -1);  // launch_error
}

KERNEL(a_store_goes_to_an_input, 1, 1) {
  MAKE_MAP(x, 5);
  ACQUIRE_MAP();
  STORE(PLAIN, 0, 0);  // input_modified
}

KERNEL(reductions_need_no_order, 1, 1) {
  MAKE_MAP(y, 5);
  ACQUIRE_MAP();
  for (int i = 0; i < 64; ++i) tile[i] = i;
  PROXY_FENCE();
  STORE(ADDING, 0, 0);
  STORE(ADDING, 0, 1);
  FINISH();
  EXPECT(y[32 + 3] == 19 + 3);
}

KERNEL(stores_that_overlap_need_one, 1, 1) {
  MAKE_MAP(y, 5);
  ACQUIRE_MAP();
  for (int i = 0; i < 64; ++i) tile[i] = i;
  PROXY_FENCE();
  STORE(PLAIN, 0, 0);  // race
  STORE(PLAIN, 0, 1);  // race
  FINISH();
}
