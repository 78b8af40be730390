#pragma once

#include <cstdint>

namespace kwitness {

// Calls visit with an unsigned integer of `size` bytes.
auto WithElement(int size, auto visit) {
  if (size == 4) return visit(uint32_t{});
  if (size == 2) return visit(uint16_t{});
  if (size == 1) return visit(uint8_t{});
  return visit(uint64_t{});
}

}  // namespace kwitness
