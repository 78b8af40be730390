#include "engine/check/runner_client/cuda/torch_headers.h"

#include <algorithm>
#include <array>
#include <sstream>

#include "engine/check/runner_client/fork_server.h"
#include "engine/core/append.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"

namespace kwitness::inline runner_client {

bool LacksTorchHeader(const std::string& output) {
  constexpr std::array kFolders = {"torch", "ATen", "c10", "pybind11", "THC"};
  return std::ranges::any_of(kFolders, [&](const char* folder) {
    return output.find(std::string("fatal error: ") + folder + "/") != std::string::npos;
  });
}

NvccFlags WithTorchHeaders(NvccFlags flags, const std::vector<std::string>& files,
                           const std::filesystem::path& python, const SourceLocation& contract) {
  std::vector<std::string> arguments = files;
  for (const auto& folder : flags.include_folders) arguments.push_back(AbsolutePath(folder));
  const std::string answer =
      StartPython(python, "extensions.light_headers", arguments).ReadAndWait();
  if (!answer.starts_with('/')) {
    throw UserError("it includes torch's headers, which were not found: " + answer +
                        "; --python chooses an interpreter that has torch",
                    contract);
  }
  std::istringstream lines(answer);
  for (std::string line; std::getline(lines, line);) flags.include_folders.emplace_back(line);
  // As torch.utils.cpp_extension defines them.
  Append(flags.definitions,
         std::vector<std::string>{"TORCH_EXTENSION_NAME=extension", "__CUDA_NO_HALF_OPERATORS__",
                                  "__CUDA_NO_HALF_CONVERSIONS__", "__CUDA_NO_HALF2_OPERATORS__",
                                  "__CUDA_NO_BFLOAT16_CONVERSIONS__"});
  return flags;
}

}  // namespace kwitness::inline runner_client
