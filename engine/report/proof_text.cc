#include <fmt/core.h>

#include "engine/report/paragraphs.h"

namespace kwitness::inline report {

std::string ProofText(const Proof& proof, Palette paint) {
  std::string out;
  for (const Mark& mark : proof.undecided) {
    if (mark.where.line > 0) out += MarksText({&mark, 1}, paint) + "\n";
  }
  out += Row("proof", fmt::format("bounds {}, races {}, overflow {}", NameOf(proof.bounds),
                                  NameOf(proof.races), NameOf(proof.overflow)));
  if (proof.paths > 0) {
    out += Row("covers",
               fmt::format("{} through the launcher; {} and {} in all",
                           Counted(proof.paths, "path"), Counted(proof.launches, "kernel variant"),
                           Counted(proof.accesses, "memory operation")));
  }
  for (const std::string& sentence : proof.assumes) out += Row("assumes", sentence);
  return out;
}

}  // namespace kwitness::inline report
