// The three ways to write a reference. Each gives the graph that the oracle judges by.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/contract/contract.h"
#include "engine/core/input.h"
#include "oracles/graph/graph.h"

namespace kwitness::inline oracles {

// from_torch: a PyTorch function, as the Python recorder saw it run.

// The bytes come from a process that runs the user's code, so nothing in them is trusted: a
// recording that makes no sense for `input` throws Unsupported.
Reference ReadRecording(std::span<const std::byte> recording, const Input& input);

// from_formula: `= EXPR`.

// Throws UserError for an unknown function, keyword or attribute, or a wrong number of arguments.
void CheckExpressions(const Contract& contract);

// Gives each result that has an `= EXPR` its value for this input, in place of any that `reference`
// has from a `ref` line. Returns the work done. Throws UserError and TooCostly.
uint64_t AddExpressions(const Contract& contract, const Input& input, Reference& reference);

// Like AddExpressions, for a Transcript's lines, which give all that the `ref` function returns.
uint64_t AddTranscript(const Contract& contract, const Input& input,
                       std::span<const Expression> lines, Reference& reference);

// from_cpp: a C++ function template, as a trace of its steps.

// `recording` holds a trace::Trace. Throws Unsupported if it does not, and TooCostly.
Reference ReadTrace(const Contract& contract, const Input& input, const Results& results,
                    std::span<const std::byte> recording, bool ran_dot);

}  // namespace kwitness::inline oracles
