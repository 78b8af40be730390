// With -rdc, the other half of library.cu.
__device__ float factor = 2;

__device__ float scaled(float x) { return factor * x; }

extern "C" void cudaScale(int threads);

int main(int, char** argv) { cudaScale(atoi(argv[1])); }
