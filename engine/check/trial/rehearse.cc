#include "engine/check/trial/rehearse.h"

#include "engine/core/errors.h"
#include "generators/case_space.h"
#include "oracles/front_ends.h"

namespace kwitness::inline trial {
namespace {

// Enough that two dims which may differ almost surely do, and that optional inputs are left out.
constexpr int kRehearsals = 32;
constexpr int64_t kElements = 512;

}  // namespace

void RehearseExpressions(const Contract& contract) {
  CheckExpressions(contract);
  // With a `ref` line, an expression may name what only that function computes.
  if (contract.reference) return;
  try {
    const CaseSpace space(contract);
    Random random(0);
    for (int i = 0; i < kRehearsals; ++i) {
      Reference reference;
      AddExpressions(contract, space.Materialize(space.Draw(random, {.elements = kElements})),
                     reference);
    }
  } catch (const TooCostly&) {
    return;  // The search says so, if it is true of most cases.
  } catch (const Unsupported&) {
    return;
  }
}

}  // namespace kwitness::inline trial
