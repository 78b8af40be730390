// The folder of witnesses.
#pragma once

#include <filesystem>
#include <vector>

#include "engine/witness/result.h"

namespace kwitness {

// Saves a failure under `corpus`. One bug keeps one witness: if a stored one of this contract still
// shows the same bug, the smaller of the two stays in that file and is returned. Those in
// `spared`, which are absolute, stand for other bugs. Throws UserError.
SavedFailure SaveWitness(const std::filesystem::path& corpus, const Contract& contract,
                         const Backend& backend, const Failure& failure,
                         std::span<const std::filesystem::path> spared = {});

// A file stands for itself, and a folder for the witnesses under it, damaged ones included.
// Throws UserError if there are none.
std::vector<std::filesystem::path> FindWitnesses(const std::filesystem::path& path);

}  // namespace kwitness
