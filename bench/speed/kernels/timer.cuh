// Prints how long a launcher's launches took, for ptx.py.
#pragma once

#include <cstdio>
#include <ctime>

struct Timer {
  const char* name;
  clock_t start = clock();
  ~Timer() {
    cudaDeviceSynchronize();
    printf("seconds %s %f\n", name, double(clock() - start) / CLOCKS_PER_SEC);
  }
};
