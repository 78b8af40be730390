#pragma once

// Marks a function whose loops should use AVX2 or AVX-512 where the processor has it. Clang cannot
// clone templates, so its builds (the fuzz harnesses) keep the baseline instructions.
#if defined(__x86_64__) && !defined(__clang__)
#define KWITNESS_VECTORIZED \
  __attribute__((target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")))
#else
#define KWITNESS_VECTORIZED
#endif
