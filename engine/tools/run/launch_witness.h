// Makes a witness of the launch in which `run` saw a bug.
#pragma once

#include <filesystem>
#include <string>

#include "engine/check/bugs/result.h"
#include "engine/check/runner_client/fork_server.h"
#include "engine/protocol/run_folder.h"

namespace kwitness::run {

// Where a corpus keeps the code that was made at run time.
inline constexpr const char* kGeneratedFolder = "generated";

// Runs the sighting's input alone, cuts it down, diagnoses it and saves it, unless a stored witness
// shows the bug already. Throws Unsupported if the launch alone does not fail. `trouble` is as in
// BugStore.
SavedFailure SaveWitness(const KernelName& kernel, const Sighting& sighting, int capability,
                         const std::filesystem::path& corpus, ForkServer& server,
                         std::string& trouble);

}  // namespace kwitness::run
