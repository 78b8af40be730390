#include "fuzz/harness.h"

#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace kwitness {

void Require(bool holds, std::string_view broken_law) {
  if (holds) return;
  std::fprintf(stderr, "%.*s\n", static_cast<int>(broken_law.size()), broken_law.data());
  std::abort();
}

void NoteRefusal(const std::exception& error) {
  Require(*error.what() != '\0', "a refusal gives no cause");
  Require(std::getenv("KWITNESS_FUZZ_NO_REFUSAL") == nullptr, error.what());
}

}  // namespace kwitness

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  kwitness::Fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
