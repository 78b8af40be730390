// `kwitness prove` for one contract. docs/internals/proofs.md explains the method.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "engine/check/driver/check.h"

namespace kwitness::prove {

inline constexpr double kDefaultProofSeconds = 60;

struct ProveOptions {
  CheckOptions check;  // Its time, GPU and flags. With no corpus, the result has no findings.
  // If set, it is given each launch as the IR.
  std::function<void(const std::string&)> show_launch;
  std::function<void(const Proof&)> show_progress;
};

// The result has a proof unless it is an error, which comes back as the verdict.
Result Prove(const Contract& contract, const ProveOptions& options, ForkServer& server);

// Throws UserError if there is no Z3, saying how to get it.
void RequireSolver(const ForkServer& server);

}  // namespace kwitness::prove
