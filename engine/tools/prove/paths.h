// The paths through a launcher, each with the launches that it makes.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "engine/check/runner_client/fork_server.h"
#include "engine/core/finding.h"
#include "engine/core/target_options.h"
#include "engine/tools/prove/logic/solver.h"
#include "engine/tools/prove/setting.h"

namespace kwitness::prove {

// The calls that take a path, as far as it has gone.
struct Path {
  const Setting& setting;
  Term facts;  // The setting's too.
  uint32_t tuner_choice = 0;
};

// How a path has ended.
struct Ending {
  bool raised = false;
  Mark gap;  // If it has a label, the path was not followed faithfully, and that says why.
  std::vector<std::string> assumptions;
};

class PathVisitor {
 public:
  virtual ~PathVisitor() = default;

  // The process in which the launcher runs has loaded it.
  virtual void Loaded(pid_t process) = 0;
  virtual void Visit(const Launch& launch, const Path& path) = 0;
  // For a launch that the IR cannot express, too.
  virtual void End(const Ending& ending, const Path& path) = 0;
  virtual bool IsDone() = 0;
};

// The next setting that some input has, counting from `number`, which it advances.
std::optional<Setting> NextSetting(const Contract& contract, int capability, size_t& number,
                                   Solver& solver);

// Puts what the path's equalities say into all of a launch that has no accesses yet.
void Simplify(Launch& launch, std::vector<KernelArgument>& arguments);

// Each returns whether it has been along every path. They throw UserError and Unsupported.
bool FollowPython(const Contract& contract, int capability, ForkServer& server, Solver& solver,
                  PathVisitor& visitor);
bool FollowCuda(const Contract& contract, int capability, const NvccFlags& flags, Solver& solver,
                PathVisitor& visitor);

}  // namespace kwitness::prove
