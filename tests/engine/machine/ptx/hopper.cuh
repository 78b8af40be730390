// sm_90's instructions. They are macros, so that a finding is at the line that uses one.
#pragma once

#include "test_kernel.cuh"

__device__ inline unsigned Shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ inline unsigned InBlock(const void* pointer, int rank) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(Shared(pointer)), "r"(rank));
  return address;
}

#define RUN(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")

#define SET_UP(barrier, count) \
  RUN("mbarrier.init.shared.b64 [%0], %1;", "r"(Shared(barrier)), "r"(count))
#define EXPECT_BYTES(barrier, bytes) \
  RUN("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", "r"(Shared(barrier)), "r"(int(bytes)))
#define ARRIVE(barrier) RUN("mbarrier.arrive.shared.b64 _, [%0];", "r"(Shared(barrier)))
#define ARRIVE_IN(rank, barrier) \
  RUN("mbarrier.arrive.shared::cluster.b64 _, [%0];", "r"(InBlock(barrier, rank)))
#define WAIT(barrier, parity)                                                                 \
  for (int done = 0; done == 0;)                                                              \
  asm volatile(                                                                               \
      "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0,1,0,p; }" \
      : "=r"(done)                                                                            \
      : "r"(Shared(barrier)), "r"(parity)                                                     \
      : "memory")

#define PROXY_FENCE() RUN("fence.proxy.async;")
#define CLUSTER_SYNC() RUN("barrier.cluster.arrive; barrier.cluster.wait;")

#define FETCH(to, from, bytes, barrier)                                                          \
  RUN("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];", \
      "r"(Shared(to)), "l"(from), "r"(bytes), "r"(Shared(barrier)))
#define SEND(to, from, bytes)                                                                    \
  RUN("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; cp.async.bulk.commit_group;", \
      "l"(to), "r"(Shared(from)), "r"(bytes))
