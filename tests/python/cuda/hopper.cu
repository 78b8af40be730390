// Launchers that use sm_90's calls on the host.
#include <cooperative_groups.h>
#include <cuda.h>
#include <cudaTypedefs.h>

#include <cstdlib>
#include <string_view>

__global__ void copy_box(const __grid_constant__ CUtensorMap map, float* y) {
  __shared__ __align__(128) float tile[8];
  __shared__ long barrier;
  const unsigned at = __cvta_generic_to_shared(&barrier), to = __cvta_generic_to_shared(tile);
  asm volatile(
      "{ .reg .pred p; mbarrier.init.shared.b64 [%0], 1;"
      "mbarrier.arrive.expect_tx.shared.b64 _, [%0], 32;"
      "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%1], [%2, {0}], [%0];"
      "again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra again; }" ::"r"(at),
      "r"(to), "l"(&map)
      : "memory");
  for (int i = 0; i < 8; ++i) y[i] = tile[i];
}

void through_a_map(const float* x, float* y, cuuint32_t box) {
  PFN_cuTensorMapEncodeTiled_v12000 encode;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void**)&encode, 12000, 0);
  CUtensorMap map;
  const cuuint64_t size = 8;
  const cuuint32_t step = 1;
  encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 1, (void*)x, &size, &size, &box, &step, {}, {}, {},
         {});
  copy_box<<<1, 1>>>(map, y);
}

__global__ void pass_on(const float* x, float* y) {
  __shared__ float value;
  const auto cluster = cooperative_groups::this_cluster();
  const int next = (cluster.block_rank() + 1) % cluster.num_blocks();
  value = x[blockIdx.x + blockIdx.y * 2];
  cluster.sync();
  y[next + cluster.num_blocks() * (blockIdx.y / 2)] = *cluster.map_shared_rank(&value, next);
  cluster.sync();
}

void in_clusters(const float* x, float* y) {
  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 2, 1};
  const cudaLaunchConfig_t config = {dim3(2, 4), 1, 0, 0, &cluster, 1};
  int fit = 0;
  cudaOccupancyMaxActiveClusters(&fit, pass_on, &config);
  if (fit > 0) cudaLaunchKernelEx(&config, pass_on, x, y);
}

template <int kRegisters>
__global__ void __launch_bounds__(384, 1) trade(const float* x, float* y) {
  if (threadIdx.x >= 256) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kRegisters));
    asm volatile("bar.sync 1, 256;");
    if (threadIdx.x < 8) y[threadIdx.x] = x[threadIdx.x];
  }
}

// kwitness: run
//   in  x: f32[8]
//   in  way: int range(0, 2)
//   out y: f32[8] = x
//   call run(x, y, way)
void run(const float* x, float* y, int way) {
  const std::string_view mistake = getenv("MISTAKE");
  if (way == 0) through_a_map(x, y, mistake == "box" ? 6 : 8);
  if (way == 1) in_clusters(x, y);
  if (way == 2) (mistake == "registers" ? trade<240> : trade<232>)<<<1, 384>>>(x, y);
}
