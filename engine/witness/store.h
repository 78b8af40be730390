// The folder of witnesses.
#pragma once

#include <filesystem>

#include "engine/witness/result.h"

namespace kwitness {

// Saves a failure under `corpus`. One bug keeps one witness: if a stored one of this contract still
// shows the same bug, the smaller of the two stays in that file and is returned. Throws UserError.
SavedFailure SaveWitness(const std::filesystem::path& corpus, const Contract& contract,
                         int capability, const Failure& failure, const ForkServer& server);

}  // namespace kwitness
