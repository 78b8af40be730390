// In a search that goes on after a finding: whether a failure is worth shrinking.
//
// A failure is passed over if it has the symptom of a known bug, or one that has already been
// shrunk to a known bug's. A layout counts as part of the symptom only if the same values pass
// without it.
#pragma once

#include <optional>
#include <vector>

#include "engine/search/pursuit.h"
#include "engine/trial/symptom.h"

namespace kwitness {

struct KnownBug {
  Symptom symptom;
  int64_t elements = 0;  // Of its witness.

  static auto Fields(auto& self) { return std::tie(self.symptom, self.elements); }
};

// A failure with the one symptom shrank to the other.
struct Alias {
  Symptom found;
  Symptom shrunk;

  static auto Fields(auto& self) { return std::tie(self.found, self.shrunk); }
};

class Triage {
 public:
  struct Ruling {
    Symptom symptom;                // With no layout that is not needed.
    const KnownBug* bug = nullptr;  // The one that explains it, if any does.
    uint64_t work = 0;
  };

  // It adds to the aliases. Its arguments must outlive it.
  Triage(const Contract& contract, const CaseSpace& space, Trial& trial, SymptomReader& reader,
         const std::vector<KnownBug>& bugs, std::vector<Alias>& aliases);

  // If a new failure does not need its layouts, the suspect may become the same case without them.
  Ruling Examine(Suspect& suspect);

  // Shrinking could slip from one bug to another of the same kind and site. This tells the failing
  // cases that need another layout or another exact size than the suspect does.
  std::function<bool(const Case&, const Input&)> Slips(const Ruling& ruling,
                                                       const Suspect& suspect);

  // Learns where shrinking led. Returns whether that is a new bug, or a smaller witness of an old.
  bool NoteShrunk(const Symptom& found, const Input& shrunk, const Finding& finding);

  // What a launcher may take. Each case that meets a known hang would cost all of it.
  double launcher_seconds() const { return options_.launcher_seconds; }

 private:
  Dims SizesNeeded(const Case& source, const Input& input, const Finding& finding);
  const KnownBug* BugWith(const Symptom& shrunk) const;
  const KnownBug* Explain(const Symptom& found) const;

  const Contract& contract_;
  const CaseSpace& space_;
  Trial& trial_;
  const std::vector<KnownBug>& bugs_;
  std::vector<Alias>& aliases_;
  SymptomReader& reader_;
  TrialOptions options_;
};

}  // namespace kwitness
