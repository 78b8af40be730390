#pragma once

#include <string>

#include "engine/contract/contract.h"

namespace kwitness {

// What a Python runner needs to know of a contract, as the JSON that runner.py reads.
std::string PythonSetup(const Contract& contract, int capability);

}  // namespace kwitness
