// A witness and its file. docs/reference/witnesses.md defines the format.
//
// Every later release must open every file that this one writes. So a new key may only add
// information that a reader can do without; anything that changes the call needs a new version,
// and the reader keeps the old ones.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "engine/core/failure.h"
#include "engine/core/target_options.h"

namespace kwitness::inline witness {

inline constexpr std::string_view kWitnessFormat = "kwitness-witness";
inline constexpr int kWitnessVersion = 1;
// A witness that a reader of version 1 would run wrongly, such as that of a single launch.
inline constexpr int kNewestWitnessVersion = 2;

// In memory its paths are usable from the working directory; in a file they are relative to it,
// but for an include folder that was given as an absolute path and lies outside the project.
struct Witness {
  std::filesystem::path contract_file;
  std::string entry;
  std::string contract_text;  // As it was when the witness was found.
  int capability = 90;
  Failure failure;
  NvccFlags nvcc;
  DeviceKind device = DeviceKind::kCpu;  // Where it was found.
  std::optional<TaskLink> task;
};

// The text of a witness that will be stored in `folder`.
std::string FormatWitness(const Witness& witness, const std::filesystem::path& folder);

// Both throw UserError, naming the line or the key that is wrong.
Witness ParseWitness(std::string_view text, const std::filesystem::path& file);
Witness ReadWitness(const std::filesystem::path& file);

}  // namespace kwitness::inline witness
