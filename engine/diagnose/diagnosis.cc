#include "engine/diagnose/diagnosis.h"

#include <algorithm>

namespace kwitness {

Diagnosis Diagnose(const Contract& /*contract*/, const Backend& /*backend*/,
                   const Failure& failure) {
  const Finding& finding = failure.finding;
  return {.cause = finding.bug_class,
          .where = finding.marks,
          .what = finding.message,
          .fix = finding.fix};
}

void Annotate(Finding& finding, const Diagnosis& diagnosis) {
  finding.bug_class = diagnosis.cause;
  finding.fix = diagnosis.fix;
  // Unless a finding is about one element, its first mark is what tells it from other bugs.
  std::vector<Mark> marks;
  if (!finding.index) marks = finding.marks;
  for (const Mark& mark : diagnosis.where) {
    if (std::ranges::count(marks, mark.where, &Mark::where) == 0) marks.push_back(mark);
  }
  finding.marks = std::move(marks);
}

}  // namespace kwitness
