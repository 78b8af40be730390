// A rule names a cause only if the failure goes away without it. It may also give what it has seen,
// with no cause, or nothing.
#pragma once

#include <optional>
#include <vector>

#include "engine/check/diagnose/experiments.h"
#include "engine/check/diagnose/traced_run.h"
#include "engine/core/finding.h"

namespace kwitness::diagnose {

using Answer = std::optional<Diagnosis>;

enum class Proof : uint8_t {
  // From the witness alone, so the cause stands only if other failing inputs show it too.
  kOneInput,
  // What the checker or the compiler saw, or from a rule that tries other inputs by itself.
  kConclusive,
  // Only which sizes or values fail, so a line that another rule has seen in the trace beats it.
  kCircumstantial,
};

struct Rule {
  // Rules are tried from the lowest rank up, and the first whose cause stands decides. From 100:
  // what the finding says by itself. From 200: one op in the witness's own trace, whose change
  // mends the wrong element. From 300: other inputs, which cost more.
  int rank;
  Answer (*apply)(Experiments&);
  Proof proof = Proof::kOneInput;
};

// Each file in rules/ ends with the list of its own.
std::vector<Rule> BoundsRules();
std::vector<Rule> CompileErrorRules();
std::vector<Rule> ConstantRules();
std::vector<Rule> CoverageRules();
std::vector<Rule> ExponentialRules();
std::vector<Rule> FaultRules();
std::vector<Rule> HardwareRules();
std::vector<Rule> LoadRules();
std::vector<Rule> NarrowingRules();
std::vector<Rule> OperationRules();
std::vector<Rule> PaddingRules();
std::vector<Rule> PrecisionRules();
std::vector<Rule> SizeRules();
std::vector<Rule> StartValueRules();
std::vector<Rule> StrideRules();
std::vector<Rule> UnsetMemoryRules();

// A rule that another builds on.
Answer FailsOnlyWithPartialBlock(Experiments& experiments);

// Where the wrong element got its value, behind the stores, loads and casts that only move it.
std::vector<Mark> MarkWrongValue(Experiments& experiments);

// Whether a nearby size with a partial block must fail. It must unless the trace already blames the
// padding, since a larger input may pass only because it dilutes the error.
enum class Ragged : uint8_t { kMustFail, kMayPass };

// Sizes that fill whole blocks and pass. Empty if none were found.
std::optional<Dims> FindWholeBlocks(Experiments& experiments, Ragged ragged = Ragged::kMustFail);

// "it passes with N = 256, which leaves no block partly filled"
std::string WholeBlocksText(const Dims& sizes);

// The lines that compute the launch's grid, if its own line does not.
std::vector<Mark> LinesBehindGrid(const SourceLocation& launch);

// The lines that allocate or fill memory that the launch is given. The nearest comes first.
std::vector<Mark> LinesBehindMemory(const SourceLocation& launch);

// The lines that may set an accumulator's start value: those with code but no op, just above the
// op's loop, or above the op if it is in none. The nearest comes first.
std::vector<Mark> FoldedLinesAbove(const Execution& execution, const TracedOp& op);

}  // namespace kwitness::diagnose
