// Reports the branches and compared operands of the user's host code, as a kernel's are reported.
// The code must have been compiled with -fsanitize-coverage=trace-pc,trace-cmp.
#pragma once

#include "engine/machine/machine.h"

namespace kwitness::cuda {

// What the hooks need to know of a runner.
class CoveredCode {
 public:
  virtual ~CoveredCode() = default;

  // Null unless this thread is in the launcher's own code, where branches count as coverage.
  virtual Machine* LaunchersMachine() = 0;
  // Null unless the call that returns to this address is in one of the user's lines.
  virtual Site* SiteAt(const void* return_address) = 0;
  // A basic block has run, but not for the launcher.
  virtual void NoteOtherBlock() {}
};

// Until this is called, the hooks do nothing.
void ReportCoverageOf(CoveredCode& code);

}  // namespace kwitness::cuda
