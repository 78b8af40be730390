// The inputs that an ordinary test or benchmark would use: round sizes, dense tensors, tame values.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/contract/solve/rules.h"
#include "engine/core/case.h"
#include "generators/materialize.h"
#include "generators/random.h"

namespace kwitness::inline generators {

// For each of a contract's dims, the size that it must have, if any.
using FixedSizes = std::vector<std::optional<int64_t>>;

// Allowed sizes with each dim that is not fixed as near to `side` as it may be, or false if it is a
// bool. Empty if the contract allows none.
std::optional<Sizes> SizesNear(const Rules& rules, const Types& types, const FixedSizes& fixed,
                               int64_t side);

// Floats as from torch.randn or from torch.rand. Both are fitted into a tensor's range.
enum class Floats : uint8_t { kNormal, kUniform };

// The middle of its range, or else 1, and false for a bool.
Number OrdinaryScalar(const Slot& slot);
Recipe OrdinaryRecipe(const Slot& slot, Floats floats);

// Optional arguments are present.
Case OrdinaryCase(const Rules& rules, Sizes sizes, Types types, Floats floats);

// Values for the accuracy test: like those of a real workload, and yet such that narrowed state
// shows. Decays are slow, positions large, and nothing cancels more than it would in a model.
// The case's sizes and types are allowed, and it is left ordinary.
void DrawWorkload(const Rules& rules, Random& random, Case& target);
// Draws one operand of an ordinary case again.
void MutateWorkload(const Rules& rules, Random& random, Case& target);

}  // namespace kwitness::inline generators
