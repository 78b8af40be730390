// What every harness has in common. A harness defines Fuzz, and libFuzzer calls it for each input.
#pragma once

#include <cstddef>
#include <exception>
#include <span>
#include <string_view>

namespace kwitness {

// Any exception that leaves it is a crash.
void Fuzz(std::string_view input);

// Aborts unless it holds.
void Require(bool holds, std::string_view broken_law);

// The code under test has turned the input down, as it may. But a seed that is refused tests
// little, so this aborts if KWITNESS_FUZZ_NO_REFUSAL is set.
void NoteRefusal(const std::exception& error);

inline std::span<const std::byte> AsBytes(std::string_view text) {
  return std::as_bytes(std::span(text));
}

}  // namespace kwitness
