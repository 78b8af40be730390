// Finds the PTX in what a program hands to CUDA. An image is PTX, a cubin or a fat binary.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kwitness::inline gpu_code {

struct GpuCode {
  std::string ptx;
  std::string ptxas_options;  // Those that the build has asked for, such as -maxrregcount.
};

// The bytes of an image in memory, which may be in the wrapper that nvcc gives a fat binary.
std::string_view ImageAt(const void* image);

bool IsPtx(std::string_view image);
// False for what CUDA would not load.
bool IsImage(std::string_view image);

// The PTX behind the code that a GPU of this capability would run. `holder` is what messages call
// the image. Throws Unsupported.
GpuCode CodeIn(std::string_view image, int capability, std::string_view holder);
// The same, for what nvcc's host code gives to __cudaRegisterFatBinary.
GpuCode CodeInWrapper(const void* wrapper, int capability, std::string_view holder);

// The code of each source file of a program, a library or an image, as far as it has any.
// Throws Unsupported if none has.
std::vector<GpuCode> AllCodeIn(std::string_view file, int capability, std::string_view holder);

// 75 for `.target sm_75`.
int TargetOf(std::string_view ptx);

}  // namespace kwitness::inline gpu_code
