// Drafts a contract for a CUDA launcher from its signature.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace kwitness::inline init {

// Reads a function's signature from CUDA source, without a compiler: macros are not expanded.
struct CudaParameter {
  std::string name;
  std::string type;  // Without qualifiers, namespaces and pointers: "unsigned char".
  int pointers = 0;
  bool constant = false;  // For a pointer: whether what it points to is.
};

struct CudaSignature {
  std::string name;  // With its namespaces.
  bool kernel = false;
  std::vector<CudaParameter> template_parameters;
  std::vector<CudaParameter> parameters;
  int line = 0;
};

// The first definition of `name`, which may leave out namespaces. Throws UserError.
CudaSignature ReadCudaSignature(const std::filesystem::path& file, const std::string& name);

struct CudaDraft {
  std::string entry;  // With its namespaces.
  std::string lines;  // Those after `kwitness:`.
};

// `entry` may have template arguments. `formulas` are the `= EXPR` of the first results. Throws
// UserError.
CudaDraft DraftCudaContract(const std::filesystem::path& file, const std::string& entry,
                            const std::vector<std::string>& formulas);

}  // namespace kwitness::inline init
