#include "engine/check/search/triage.h"

#include <algorithm>

#include "engine/check/trial/tuners.h"

namespace kwitness::inline search {
namespace {

// Whether `known` explains `found`, which is not shrunk and so may have needless layouts.
bool Covers(const Symptom& known, const Symptom& found) {
  if (!Resemble(known.finding, found.finding)) return false;
  if (known.strided.empty()) return found.strided.empty() && known.exact_sizes == found.exact_sizes;
  return std::ranges::includes(found.strided, known.strided);
}

Case WithoutLayouts(Case source) {
  for (Operand& operand : source.operands) {
    operand.recipe.flat_axes |= operand.layout.broadcast_axes;
    operand.layout = {};
  }
  return source;
}

}  // namespace

Triage::Triage(const Contract& contract, const CaseSpace& space, Trial& trial,
               SymptomReader& reader, const std::vector<KnownBug>& bugs,
               std::vector<Alias>& aliases)
    : contract_(contract),
      space_(space),
      trial_(trial),
      bugs_(bugs),
      aliases_(aliases),
      reader_(reader),
      options_{.work_limit = 2 * kWorkPerCase} {
  const auto hangs = [](const KnownBug& bug) { return bug.symptom.finding.kind == Kind::kHang; };
  if (std::ranges::any_of(bugs, hangs)) options_.launcher_seconds = kKnownHangSeconds;
}

const KnownBug* Triage::BugWith(const Symptom& shrunk) const {
  const auto bug = std::ranges::find_if(
      bugs_, [&](const KnownBug& known) { return SameBug(known.symptom, shrunk); });
  return bug == bugs_.end() ? nullptr : &*bug;
}

const KnownBug* Triage::Explain(const Symptom& found) const {
  for (const KnownBug& bug : bugs_) {
    if (Covers(bug.symptom, found)) return &bug;
  }
  for (const Alias& alias : aliases_) {
    const KnownBug* bug = Covers(alias.found, found) ? BugWith(alias.shrunk) : nullptr;
    if (bug != nullptr) return bug;
  }
  return nullptr;
}

Triage::Ruling Triage::Examine(FailingCase& suspect) {
  Input input = InputOf(space_, suspect.source, suspect.sequence);
  input.upstream = suspect.outcome.upstream;
  Ruling ruling = {reader_.Read(input, suspect.finding)};
  ruling.bug = Explain(ruling.symptom);
  if (ruling.bug != nullptr || ruling.symptom.strided.empty()) return ruling;

  input = WithDenseLayouts(std::move(input));
  Outcome dense = trial_.Run(input, options_);
  ruling.work = dense.feedback.work;
  if (!Fails(dense)) return ruling;
  ruling.symptom = reader_.Read(input, dense.findings[0]);
  ruling.bug = Explain(ruling.symptom);
  if (ruling.bug != nullptr) return ruling;

  const Case plain = WithoutLayouts(suspect.source);
  TrialOptions options = options_;
  options.upstream = &plain;
  dense = trial_.Run(InputOf(space_, plain, suspect.sequence), options);
  if (Fails(dense)) suspect = {plain, dense, dense.findings[0], suspect.sequence};
  return ruling;
}

// The exact sizes that pass once they are one less, one more, or doubled.
Dims Triage::SizesNeeded(const Case& source, const Input& input, const Finding& finding) {
  if (!input.earlier_calls.empty() || input.second_backward) return {};
  Dims sizes = reader_.Read(input, finding).exact_sizes;
  const SizeLimit room = {4 * space_.Elements(source)};
  std::erase_if(sizes, [&](const auto& exact) {
    const size_t dim = IndexOf(contract_.dims, exact.first).value();
    int passes = 0;
    for (const int64_t size : {exact.second - 1, exact.second + 1, 2 * exact.second}) {
      const std::optional<Case> other = space_.WithDim(source, dim, size, room);
      if (!other || other->dims[dim] != size) continue;
      TrialOptions options = options_;
      options.upstream = &*other;
      if (FindSameFinding(trial_.Run(space_.Materialize(*other), options), finding) != nullptr)
        return true;
      ++passes;
    }
    return passes < 2;
  });
  return sizes;
}

std::function<bool(const Case&, const Input&)> Triage::Slips(const Ruling& ruling,
                                                             const FailingCase& suspect) {
  const Input found = InputOf(space_, suspect.source, suspect.sequence);
  return [this, finding = suspect.finding, needs_layout = !ruling.symptom.strided.empty(),
          sizes = SizesNeeded(suspect.source, found, suspect.finding)](const Case& source,
                                                                       const Input& input) {
    if (needs_layout) return Fails(trial_.Run(WithDenseLayouts(input), options_));
    if (sizes.empty()) return !SizesNeeded(source, input, finding).empty();
    return !std::ranges::includes(input.dims, sizes);
  };
}

bool Triage::NoteShrunk(const Symptom& found, const Input& shrunk, const Finding& finding) {
  Alias alias = {found, reader_.ReadNeeds(shrunk, finding)};
  const std::vector<std::string>& needed = alias.shrunk.strided;
  if (!needed.empty() && std::ranges::includes(found.strided, needed)) alias.found.strided = needed;
  const KnownBug* bug = BugWith(alias.shrunk);
  if (Explain(found) == nullptr) aliases_.push_back(std::move(alias));
  return bug == nullptr ||
         (finding.kind == bug->symptom.finding.kind && ElementCount(shrunk) < bug->elements);
}

}  // namespace kwitness::inline search
