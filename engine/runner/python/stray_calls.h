// CUDA calls that Python has not announced, as CuPy and Numba make them from their own compiled
// code. The other half is python/kwitness/standin/driver.py.
//
// Such code cannot be unwound, so a call that ends the case gives it an error, which it raises.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/runner/cuda_runtime/runtime.h"

namespace kwitness::inline python_host {

class StrayCalls {
 public:
  enum Question : int { kCaller, kSourceFiles, kPrepare };
  // It writes a string of at most `size` bytes. It is null once Python is shutting down.
  using Answerer = void (*)(int question, char* answer, size_t size);

  StrayCalls(cuda::Runtime& runtime, Answerer answerer) : runtime_(runtime), answerer_(answerer) {}

  // As in cuda::Host.
  void PrepareCall();
  const SourceLocation& Caller();
  std::vector<std::filesystem::path> SourceFiles();

  // All the work that they have queued counts as done, unless a capture is under way.
  void Settle();
  void EndCase();

 private:
  std::string Ask(Question question);

  cuda::Runtime& runtime_;
  Answerer answerer_;
  SourceLocation caller_;
};

}  // namespace kwitness::inline python_host
