// The user's compiled host code: where in the source it is, and which of its branches it takes.
#pragma once

#include <filesystem>

#include "engine/runner/cuda_runtime/host_lines.h"

namespace kwitness::cuda {

class HostCode {
 public:
  // Caller gives `fallback` when none of the user's lines is on the stack.
  HostCode(std::filesystem::path folder, SourceLocation fallback, Coverage& coverage);

  // Runs the library's constructors. Throws UserError.
  void Load();
  void* Symbol(const char* name) const;
  // Whether it calls one of the toolkit's libraries, such as cuBLAS. Only on a real GPU.
  bool calls_libraries() const { return calls_libraries_; }

  // The innermost of the user's lines on the stack.
  const SourceLocation& Caller();

  // Null unless the call that returns to this address is in one of the user's lines.
  Site* SiteAt(const void* return_address) { return lines_.SiteAt(return_address); }

 private:
  std::filesystem::path folder_;
  SourceLocation fallback_;
  HostLines lines_;
  void* library_ = nullptr;
  bool calls_libraries_ = false;
};

}  // namespace kwitness::cuda
