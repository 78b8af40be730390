// The sites at which two runs differ.
#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "engine/report/paragraphs.h"
#include "engine/tools/diff/trace_diff.h"

namespace kwitness::inline diff {
namespace {

using Class = TracedOp::Class;

// The event of A at or after which something happened, then that of B if only B had one.
using Moment = std::pair<int64_t, int64_t>;

struct TimedPair {
  Moment moment;
  EventPair events;
};

struct DivergentSite {
  Divergence divergence;
  std::vector<TimedPair> occurrences;
  Moment moment = {INT64_MAX, 0};
  const Alignment::StrandPair* last_strand = nullptr;
};

std::string LaunchText(const Execution& execution, uint32_t id) {
  if (id == kAbsent) return "nothing";
  const TracedLaunch& launch = execution.launches[id];
  const std::string threads =
      launch.block.empty() ? "" : " of " + ToText(launch.block) + " threads";
  return fmt::format("{} on a grid {}{}", KernelName(execution, launch.kernel), ToText(launch.grid),
                     threads);
}

bool IsCutShort(const TracedRun& run) { return run.stopped || run.execution.truncated; }

class SiteFinder {
 public:
  explicit SiteFinder(const RunPair& pair) : pair_(pair) {}

  std::vector<Divergence> Find() && {
    CompareLaunches();
    for (const Alignment::StrandPair& strand : pair_.alignment.strands()) {
      strand_ = &strand;
      for (const int side : kSides) Walk(side);
    }
    for (const int side : kSides) NoteFault(side);
    std::ranges::stable_sort(sites_, {}, [this](const DivergentSite& site) {
      return std::tuple(Rank(site.divergence.aspect), site.moment);
    });
    std::vector<Divergence> found;
    found.reserve(sites_.size());
    for (DivergentSite& site : sites_) found.push_back(Finish(std::move(site)));
    return found;
  }

 private:
  int Rank(Aspect aspect) const {
    if (pair_.same_input()) return aspect == Aspect::kCode ? 1 : 0;
    return aspect == Aspect::kLaunch ? 1 : aspect == Aspect::kValue ? 2 : 0;
  }

  Divergence Finish(DivergentSite site) const {
    std::ranges::sort(site.occurrences, {}, &TimedPair::moment);
    Divergence& divergence = site.divergence;
    for (const TimedPair& occurrence : site.occurrences)
      divergence.firsts.push_back(occurrence.events);
    for (const int side : kSides) {
      if (divergence.firsts.empty() || divergence.firsts[0][side] == kAbsent) continue;
      divergence.where[side] = pair_[side].OpOf(divergence.firsts[0][side]).where;
    }
    return std::move(divergence);
  }

  void CompareLaunches() {
    std::vector<int64_t> starts(pair_[0].launches.size() + 1, pair_[0].events.size());
    for (EventId id = pair_[0].events.size(); id-- > 0;) {
      starts[pair_[0].strands[pair_[0].events[id].strand].launch] = id;
    }
    uint32_t next = 0;
    for (const Sides<uint32_t>& ids : pair_.alignment.launches()) {
      const Moment moment = {starts[next] - 1, INT64_MAX};
      if (ids[0] != kAbsent) ++next;
      Divergence divergence = {.aspect = Aspect::kLaunch};
      Sides<const TracedLaunch*> launches = {};
      bool never_got_here = false;
      for (const int side : kSides) {
        if (ids[side] != kAbsent) launches[side] = &pair_[side].launches[ids[side]];
        if (ids[side] != kAbsent) divergence.where[side] = launches[side]->where;
        never_got_here |= ids[side] == kAbsent && IsCutShort(pair_.runs[side]);
      }
      const auto [a, b] = launches;
      if (never_got_here ||
          (a != nullptr && b != nullptr && a->grid == b->grid && a->block == b->block))
        continue;
      divergence.message = fmt::format("A launches {}, and B {}", LaunchText(pair_[0], ids[0]),
                                       LaunchText(pair_[1], ids[1]));
      const int side = a != nullptr ? 0 : 1;
      DivergentSite& site = SiteAt(side, divergence.where[side], Aspect::kLaunch);
      if (site.divergence.message.empty()) site = {divergence, {}, moment};
    }
  }

  // Walks one run's events that have no match, and for run A the matched ones too.
  void Walk(int side) {
    const Execution& execution = pair_[side];
    const std::span<const EventId> events = strand_->events[side];
    // Past this, a run that was cut short may just not have got there.
    const auto last_matched = std::find_if(events.rbegin(), events.rend(), [&](EventId id) {
      return pair_.alignment.PartnerOf(side, id) != kAbsent;
    });
    const size_t end =
        IsCutShort(pair_.runs[1 - side]) ? events.rend() - last_matched : events.size();
    last_trips_.clear();
    int64_t now = -1;
    bool in_step = true;
    for (const EventId id : events.first(end)) {
      const EventId partner = pair_.alignment.PartnerOf(side, id);
      const TracedOp& op = execution.OpOf(id);
      if (side == 0 || partner != kAbsent) now = side == 0 ? id : partner;
      const Moment moment = {now, side == 0 ? 0 : id + 1};
      if (partner == kAbsent) {
        NoteUnmatched(side, id, in_step, moment);
      } else if (side == 0 || op.kind == Class::kBranch) {
        const EventPair both = side == 0 ? EventPair{id, partner} : EventPair{partner, id};
        aspects_.clear();
        Contrast(pair_, both).FindAspects(aspects_);
        if (side == 0)
          std::ranges::for_each(aspects_, [&](Aspect aspect) { Note(0, aspect, both, moment); });
        in_step = op.kind != Class::kBranch || aspects_.empty();
      } else {
        in_step = true;
      }
      if (op.kind == Class::kTrip) last_trips_[execution.events[id].op] = partner;
    }
  }

  // `in_step` is false if a branch has just taken the runs apart.
  void NoteUnmatched(int side, EventId id, bool in_step, Moment moment) {
    const Event& event = pair_[side].events[id];
    const TracedOp& op = pair_[side].ops[event.op];
    EventPair events = {kAbsent, kAbsent};
    events[side] = id;
    // Other inputs lead to other specialisations of the same source, which are no edits.
    if (pair_.same_input() && strand_->ops->IsAdded(side, event.op)) {
      return Note(side, Aspect::kCode, events, moment);
    }
    if (op.kind != Class::kTrip || strand_->ops->KeyOf(side, event.op) == 0) return;
    const auto partner_of_last = [this](uint32_t loop) {
      const auto found = last_trips_.find(loop);
      return found == last_trips_.end() ? kAbsent : found->second;
    };
    if (event.trip > 0) events[1 - side] = partner_of_last(event.op);
    const bool both_came =
        event.trip > 0 ? events[1 - side] != kAbsent
                       : in_step && (op.loop == kAbsent || partner_of_last(op.loop) != kAbsent);
    if (both_came) Note(side, Aspect::kTrips, events, moment);
  }

  void NoteFault(int side) {
    const TracedRun& run = pair_.runs[side];
    const TracedRun& other = pair_.runs[1 - side];
    if (!run.stopped || (other.stopped && other.message == run.message)) return;
    DivergentSite& site = sites_.emplace_back();
    site.divergence = {.aspect = Aspect::kFault,
                       .message = fmt::format("{} stops: {}", kSideNames[side], run.message)};
    site.divergence.where[side] = run.stop;
    const Execution& execution = run.execution;
    EventId last = execution.events.size() - 1;
    if (last == kAbsent || execution.truncated || execution.OpOf(last).where != run.stop) return;
    // A vector access has an op for each element, and the first stands for them.
    const std::string& name = execution.OpOf(last).name;
    while (last > 0 && (execution.OpOf(last).result > 0 || execution.OpOf(last).name != name))
      --last;
    EventPair events;
    events[side] = last;
    events[1 - side] = pair_.alignment.PartnerOf(side, last);
    site.moment = {events[0] == kAbsent ? INT64_MAX : int64_t{events[0]}, INT64_MAX};
    site.occurrences = {{site.moment, events}};
  }

  DivergentSite& SiteAt(int side, const SourceLocation& where, Aspect aspect) {
    // Both runs' trips of a loop are one site where the versions have it on the same line.
    const int owner = aspect == Aspect::kCode ? side : 0;
    const auto [entry, is_new] =
        by_line_.try_emplace({owner, where.file, where.line, aspect}, sites_.size());
    if (is_new) sites_.push_back({{aspect}});
    return sites_[entry->second];
  }

  void Note(int side, Aspect aspect, EventPair events, Moment moment) {
    const uint32_t op = pair_[side].events[events[side]].op;
    const auto [entry, is_new] =
        by_op_.try_emplace(uint64_t{op} << 8 | static_cast<int>(aspect) << 1 | side);
    if (is_new) entry->second = &SiteAt(side, pair_[side].ops[op].where, aspect) - sites_.data();
    DivergentSite& site = sites_[entry->second];
    if (std::exchange(site.last_strand, strand_) == strand_) return;
    site.occurrences.push_back({moment, events});
    site.moment = std::min(site.moment, moment);
  }

  const RunPair& pair_;
  std::vector<DivergentSite> sites_;
  std::map<std::tuple<int, std::string, int, Aspect>, size_t> by_line_;
  std::unordered_map<uint64_t, size_t> by_op_;

  // Of the walk under way.
  const Alignment::StrandPair* strand_ = nullptr;
  std::map<uint32_t, EventId> last_trips_;  // By loop: the partner of its latest trip.
  std::vector<Aspect> aspects_;
};

}  // namespace

std::vector<Divergence> FindDivergences(const RunPair& pair) { return SiteFinder(pair).Find(); }

TraceDiff::TraceDiff(Sides<TracedRun> runs, size_t history_depth)
    : pair(std::move(runs)),
      divergences(FindDivergences(pair)),
      depth(history_depth),
      history(pair) {}

std::vector<std::string> TraceDiff::Caveats() const {
  std::vector<std::string> caveats;
  for (const int side : kSides) {
    const TracedRun& run = pair.runs[side];
    const auto add = [&](const std::string& text) { caveats.push_back(kSideNames[side] + text); };
    if (run.execution.events.empty()) add(" has no events");
    if (run.execution.truncated) {
      add(fmt::format(" is cut off after {}; --sample records fewer programs",
                      Counted(run.execution.events.size(), "event")));
    }
    if (run.execution.sample > 1)
      add(fmt::format(" has one program or block in {}", run.execution.sample));
    if (run.history > 0) add(" has only " + Counted(run.history, "step") + " of history");
  }
  if (divergences.empty() && pair.runs[0].outcome != pair.runs[1].outcome) {
    caveats.emplace_back(
        "the outcomes differ, so the cause lies in what is not traced, such as host code");
  }
  return caveats;
}

TraceDiff::Answer TraceDiff::answer() const {
  if (!divergences.empty()) return Answer::kDiverge;
  const bool is_whole = !pair[0].truncated && !pair[1].truncated && pair.alignment.matched() > 0;
  return is_whole && pair.runs[0].outcome == pair.runs[1].outcome ? Answer::kSame
                                                                  : Answer::kUnknown;
}

std::string TraceDiff::MessageOf(const Divergence& divergence) const {
  return divergence.firsts.empty() ? divergence.message : Occurrence(pair, divergence, 0).Message();
}

std::string_view NameOf(TraceDiff::Answer answer) {
  if (answer == TraceDiff::Answer::kSame) return "same";
  return answer == TraceDiff::Answer::kDiverge ? "diverge" : "unknown";
}

std::string_view NameOf(LaneSource::Role role) {
  constexpr std::string_view kNames[] = {"value", "condition", "address", "other", "memory"};
  return kNames[static_cast<size_t>(role)];
}

}  // namespace kwitness::inline diff
