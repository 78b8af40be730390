#include "engine/explain/diagnosis_text.h"

#include "engine/explain/tally_text.h"

namespace kwitness {

std::string DiagnosisText(const Diagnosis& diagnosis) {
  std::string out =
      Row("cause", diagnosis.cause.empty() ? "the evidence does not say" : diagnosis.cause);
  if (!diagnosis.who.empty()) out += Row("who", diagnosis.who);
  if (!diagnosis.what.empty()) out += Row("what", diagnosis.what);
  if (!diagnosis.why.empty()) out += Row("why", diagnosis.why);
  const char* label = "tried";
  for (const auto& [change, outcome] : diagnosis.tried) {
    out += Row(label, std::string(change).append(": ").append(outcome));
    label = "";
  }
  return out;
}

}  // namespace kwitness
