// Puts the stand-in in place of each copy of CUDA that the process has loaded.
//
// nvcc links the runtime into a program by default, where no preloaded library can come first. So
// each of CUDA's functions that a file's symbol table lists is made to jump to the stand-in's. The
// shared runtime and the driver are treated alike. engine/runner/libcuda calls here before any
// file's constructors have run.
#pragma once

namespace kwitness::cuda {

// Leaves alone the runtimes and libraries that are loaded now, which are torch's own. A file that
// is loaded later does not reach them.
void SpareLoadedFiles();

// Sees to the files that have been loaded since the last call.
void AdoptLoadedFiles();

// Whether the file that holds this address has had its runtime replaced.
bool IsAdopted(const void* address);

}  // namespace kwitness::cuda
