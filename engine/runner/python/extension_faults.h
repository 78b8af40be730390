// Turns an extension's crashes, exits and failed assertions into findings at its own lines.
#pragma once

#include "engine/runner/python/python_host.h"

namespace kwitness::inline python_host {

// A fault outside an extension goes on to the handler that was there before. So does any fault if
// there is no engine, since the process is then the user's own.
void CatchExtensionFaults(PythonHost& host);

}  // namespace kwitness::inline python_host
