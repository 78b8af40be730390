// From PTX to accesses: first a launcher that was compiled as device code, then each of its
// kernels.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/machine/ptx/syntax/body.h"
#include "engine/machine/ptx/syntax/outline.h"
#include "engine/tools/prove/accesses/launch.h"

namespace kwitness::prove {

struct PtxModule {
  ptx::Outline outline;
  std::map<std::string_view, ptx::Body> bodies;  // Parsed when they are first needed.
};

// One call of a launcher.
struct HostCall {
  std::string entry;
  std::vector<Storage> tensors;
  std::vector<KernelArgument> arguments;  // The last is the stream that all work must be on.
  Term facts;
  Term sm_count;
  SourceLocation where;
};

// The launcher's own accesses and claims as a launch of one thread, and then its launches.
// Throws NotModelled.
std::vector<Launch> ReadPtx(PtxModule& module, const HostCall& call);

}  // namespace kwitness::prove
