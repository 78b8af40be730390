// Programmatic dependent launch. Each launcher doubles x twice, through a buffer between.
enum Wait { kNobody, kEveryone, kOneThread };

__global__ void twice(const float* from, float* to, Wait wait) {
  cudaTriggerProgrammaticLaunchCompletion();
  if (wait == kEveryone || (wait == kOneThread && threadIdx.x == 0)) {
    cudaGridDependencySynchronize();
  }
  __syncthreads();
  to[threadIdx.x] = 2 * from[threadIdx.x];
}

void overlap(const float* from, float* to, Wait wait) {
  cudaLaunchAttribute attribute = {cudaLaunchAttributeProgrammaticStreamSerialization};
  attribute.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config = {1, 64, 0, nullptr, &attribute, 1};
  cudaLaunchKernelEx(&config, twice, from, to, wait);
}

// kwitness: waits
//   in  x: f32[64]
//   out between: f32[64] ignored
//   out y: f32[64] = 4 * x
void waits(const float* x, float* between, float* y) {
  overlap(x, y, kEveryone);
  overlap(y, between, kOneThread);
  // A copy between two kernels keeps them from overlapping.
  cudaMemcpyAsync(between, y, 64 * sizeof(float), cudaMemcpyDeviceToDevice);
  overlap(between, y, kNobody);
}

// kwitness: does_not_wait
//   in  x: f32[64]
//   out between: f32[64] ignored
//   out y: f32[64] = 4 * x
void does_not_wait(const float* x, float* between, float* y) {
  overlap(x, between, kEveryone);
  overlap(between, y, kNobody);
}
