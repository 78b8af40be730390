#include "engine/target/backend.h"

#include <cctype>

#include "engine/target/cuda/cuda_backend.h"
#include "engine/target/python_backend.h"

namespace kwitness {

bool IsDefinition(std::string_view text) {
  return !text.empty() &&
         (std::isalpha(static_cast<unsigned char>(text[0])) != 0 || text[0] == '_') &&
         text.find_first_of(std::string_view("\n\0", 2)) == std::string_view::npos;
}

std::unique_ptr<Backend> MakeBackend(const Contract& contract, Device device, int capability,
                                     const NvccFlags& flags, ForkServer& server) {
  if (device == Device::kCuda) capability = RequireGpu().capability;
  if (contract.language == Contract::Language::kCuda) {
    return std::make_unique<CudaBackend>(contract, device, capability, flags);
  }
  server.Start(device);
  return std::make_unique<PythonBackend>(contract, device, capability, server);
}

}  // namespace kwitness
