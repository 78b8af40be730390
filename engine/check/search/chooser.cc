#include "engine/check/search/chooser.h"

#include <algorithm>

#include "engine/check/search/rapidcheck.h"

namespace kwitness::inline search {
namespace {

// A search opens with tiny cases, which find most bugs, and then with fresh ones of every size.
constexpr int64_t kTinyCases = 40;
constexpr int64_t kSeedCases = 64;
constexpr double kShareOfLeads = 0.3;

// The cases of a batch cannot learn from each other, and the first ones teach the most.
constexpr int64_t kCasesBeforeBatches = 256;
constexpr size_t kBatchSize = 32;
constexpr int64_t kMostBatchedElements = 8192;

// A known bug's inputs still get a share of the cases, since another bug may strike there first.
constexpr double kChanceOfSteering = 0.9;
constexpr int kMostRedraws = 12;

}  // namespace

Chooser::Chooser(const Contract& contract, const CaseSpace& space, uint64_t seed)
    : space_(space),
      seed_(seed),
      random_(seed),
      sizes_(space.Elements(space.Smallest()), contract.dims.size()),
      dictionary_(contract, space, sizes_) {}

void Chooser::Resume(const SearchMemory& memory) {
  for (const KeptCase& kept : memory.kept) {
    if (!space_.Contains(kept.source)) continue;
    kept_.push_back(kept);
    counters_.Remember(kept.slots);
  }
  to_offer_ = kept_.size();
  if (!kept_.empty()) cases_ = kSeedCases;
  std::copy_if(memory.unchecked.rbegin(), memory.unchecked.rend(), std::back_inserter(unchecked_),
               [this](const Case& source) { return space_.Contains(source); });
  if (!memory.dim_caps.empty()) {
    sizes_.dim_caps() = memory.dim_caps;
    dictionary_.notes() = memory.operands;
  }
}

void Chooser::Leave(SearchMemory& memory) {
  memory.kept = kept_;
  memory.unchecked.assign(unchecked_.rbegin(), unchecked_.rend());
  memory.operands = dictionary_.notes();
  memory.dim_caps = sizes_.dim_caps();
}

std::optional<Case> Chooser::NextRemembered() {
  offering_ = to_offer_ > 0;
  return offering_ ? std::optional(kept_[--to_offer_].source) : std::nullopt;
}

bool Chooser::PretendToRun() {
  if (offering_) counters_.Show(kept_[to_offer_].slots);
  return offering_;
}

Case Chooser::Fresh(size_t size_class) {
  return DrawCase(space_, sizes_.DrawLimit(size_class, random_), seed_, draws_++);
}

Case Chooser::Next(const std::optional<Case>& parent) {
  if (cases_ < kCasesBeforeBatches || !unchecked_.empty()) return Choose(parent);
  if (parent) parents_.push_back(*parent);
  if (parents_.size() > kBatchSize) parents_.pop_front();
  while (batch_.empty()) {
    Case next = Choose(parent ? std::optional(parents_[random_.Next() % parents_.size()]) : parent);
    if (on_lead_ || next.ordinary || space_.Elements(next) > kMostBatchedElements) return next;
    gathered_.push_back({std::move(next), size_class_});
    if (gathered_.size() < kBatchSize) continue;
    for (const Choice& choice : gathered_) new_batch_.push_back(choice.source);
    batch_ = std::exchange(gathered_, {});
    std::ranges::reverse(batch_);
  }
  Choice next = std::move(batch_.back());
  batch_.pop_back();
  on_lead_ = false;
  size_class_ = next.size_class;
  return std::move(next.source);
}

Case Chooser::Choose(const std::optional<Case>& parent) {
  on_lead_ = false;
  size_class_ = cases_ < kTinyCases ? 0 : sizes_.Due();
  if (cases_ == 0) return space_.Smallest();
  if (!unchecked_.empty()) {
    Case source = std::move(unchecked_.back());
    unchecked_.pop_back();
    size_class_ = sizes_.ClassOf(space_.Elements(source));
    return source;
  }
  if (size_class_ == SizeSchedule::kOrdinary) return NextOrdinary();
  if (parent && cases_ >= kSeedCases &&
      static_cast<double>(work_on_leads_) < kShareOfLeads * static_cast<double>(work_)) {
    if (std::optional<Case> lead = dictionary_.NextLead(random_)) {
      on_lead_ = true;
      return *lead;
    }
  }
  return Steer([&] { return Vary(parent); });
}

Case Chooser::Steer(const std::function<Case()>& draw) {
  Case next = draw();
  if (!avoidance_.Avoids(next) || !random_.Chance(kChanceOfSteering)) return next;
  for (int i = 0; i < kMostRedraws && avoidance_.Avoids(next); ++i) next = draw();
  return next;
}

Case Chooser::NextOrdinary() {
  on_lead_ = false;
  size_class_ = SizeSchedule::kOrdinary;
  return Steer([&] {
    return climb_.Next(random_, sizes_.DrawLimit(size_class_, random_),
                       sizes_.Ceiling(size_class_));
  });
}

Case Chooser::Vary(const std::optional<Case>& parent) {
  if (!parent || cases_ < kSeedCases) return Fresh(size_class_);
  const SizeLimit limit = sizes_.Ceiling(size_class_);
  const bool fits = sizes_.ClassOf(space_.Elements(*parent)) == size_class_;
  if (random_.Chance(0.15)) {
    if (auto applied = dictionary_.Apply(fits ? *parent : Fresh(0), random_, limit))
      return *applied;
  }
  return fits && random_.Chance(0.75) ? space_.Mutate(*parent, random_, limit) : Fresh(size_class_);
}

void Chooser::Learn(const Case& source, const Outcome& outcome, bool shows_known_bug) {
  ++cases_;
  uint64_t work = outcome.feedback.work;
  if (outcome.status == Outcome::Status::kTooCostly) {
    sizes_.NoteTooCostly(source.dims);
    work = std::max(work, kWorkPerCase / 10);
  } else if (work < kWorkPerCase / 8) {
    sizes_.NoteCheap(source.dims);
  }
  if (on_lead_) {
    work_ += work;
    work_on_leads_ += work;
  } else {
    Charge(work);
  }
  avoidance_.Note(source, shows_known_bug);
  if (source.ordinary) {
    return climb_.Learn(source, shows_known_bug ? 0 : outcome.judgement.accuracy_ratio.value_or(0));
  }

  // A case that was not judged, or shows a known bug, is a poor parent. Only its operands are kept.
  const bool fit =
      outcome.status == Outcome::Status::kJudged && (!shows_known_bug || avoidance_.Cornered());
  std::vector<uint16_t> slots;
  if (fit || counters_.features() == 0) slots = counters_.Record(outcome.feedback);
  dictionary_.Learn(source, outcome.feedback.comparisons, !slots.empty());
  if (!slots.empty()) kept_.push_back({source, space_.Elements(source), std::move(slots)});
}

void Chooser::Charge(uint64_t work) {
  work_ += work;
  sizes_.Charge(size_class_, work);
}

}  // namespace kwitness::inline search
