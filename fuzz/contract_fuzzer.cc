// Any text is either refused with a UserError, or gives contracts whose generated cases they admit.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "engine/contract/admit.h"
#include "engine/contract/parse.h"
#include "engine/core/bytes.h"
#include "engine/core/errors.h"
#include "engine/core/hash.h"
#include "generators/case_space.h"

namespace kwitness {
namespace {

// Larger cases would only slow the fuzzer down.
constexpr int64_t kMaxElements = 2048;

void Require(bool holds, const std::string& broken_law) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", broken_law.c_str());
  std::abort();
}

void RequireAllowed(const Contract& contract, const CaseSpace& space, const Case& generated) {
  Require(space.Contains(generated), "a case is outside its own space");
  Input input = space.Materialize(generated);
  const std::optional<std::string> refusal = Admit(contract, input);
  Require(!refusal, refusal.value_or(""));
}

void Exercise(const Contract& contract, Random& random) {
  if (Shapes(contract).ElementLimit({}) > kMaxElements) return;
  const CaseSpace space(contract);
  const SizeLimit limit{random.LogBetween(8, 256)};
  RequireAllowed(contract, space, space.Smallest());
  const Case drawn = space.Draw(random, limit);
  RequireAllowed(contract, space, drawn);
  const Case mutant = space.Mutate(drawn, random, limit);
  RequireAllowed(contract, space, mutant);
  Require(FromBytes<Case>(ToBytes(mutant)) == mutant, "a case changed when it was encoded");

  const std::vector<CaseSpace::ShrinkPass> passes = space.ShrinkPasses();
  if (const std::optional<Case> shrunk = random.Pick(passes).candidates(mutant)()) {
    Require(space.Simpler(*shrunk, mutant), "a shrink is not simpler");
    RequireAllowed(contract, space, *shrunk);
  }
}

void Read(std::string_view text) {
  Random random(Hash(text));
  const char* file = text.starts_with('#') ? "k.py" : text.starts_with('/') ? "k.cu" : "k.kw";
  try {
    for (const Contract& contract : ParseContracts(text, file)) Exercise(contract, random);
  } catch (const UserError& error) {
    Require(error.where().line > 0 && error.where().column > 0, "a refusal has no place");
  } catch (const Unsupported&) {
    // The contract is valid, but its smallest case is huge.
  }
}

}  // namespace
}  // namespace kwitness

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  kwitness::Read({reinterpret_cast<const char*>(data), size});
  return 0;
}
