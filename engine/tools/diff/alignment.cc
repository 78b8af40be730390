#include "engine/tools/diff/alignment.h"

#include <cxxabi.h>

#include <algorithm>
#include <memory>
#include <numeric>

#include "engine/core/hash.h"

namespace kwitness::inline diff {
namespace {

constexpr size_t kMostCells = size_t{1} << 24;

using Keys = std::span<const uint64_t>;

// Marks the items of a longest common subsequence, `shift` places on.
void MarkCommon(Keys a, Keys b, size_t shift, Sides<std::vector<uint32_t>>& marks) {
  const size_t width = b.size() + 1;
  if ((a.size() + 1) * width > kMostCells) return;
  std::vector<uint16_t> lengths((a.size() + 1) * width);
  const auto length = [&](size_t i, size_t j) -> uint16_t& { return lengths[i * width + j]; };
  for (size_t i = a.size(); i-- > 0;) {
    for (size_t j = b.size(); j-- > 0;) {
      length(i, j) =
          a[i] == b[j] ? length(i + 1, j + 1) + 1 : std::max(length(i + 1, j), length(i, j + 1));
    }
  }
  for (size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    if (a[i] == b[j]) {
      marks[0][shift + i++] = marks[1][shift + j++] = 1;
    } else {
      ++(length(i + 1, j) >= length(i, j + 1) ? i : j);
    }
  }
}

std::vector<std::pair<uint64_t, uint32_t>> SortedFrom(Keys keys, size_t first) {
  std::vector<std::pair<uint64_t, uint32_t>> sorted;
  sorted.reserve(keys.size() - first);
  for (size_t i = first; i < keys.size(); ++i) {
    if (keys[i] != 0) sorted.emplace_back(keys[i], i);
  }
  std::sort(sorted.begin(), sorted.end());
  return sorted;
}

// Sorts the events by strand. Gives where each strand's begin, and then where the last one's end.
std::vector<uint32_t> GroupByStrand(const Execution& execution, std::vector<EventId>& grouped) {
  std::vector<uint32_t> starts(execution.strands.size() + 2);
  for (const Event& event : execution.events) ++starts[event.strand + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  grouped.resize(execution.events.size());
  for (EventId id = 0; id < grouped.size(); ++id)
    grouped[starts[execution.events[id].strand + 1]++] = id;
  return starts;
}

// With no template arguments, which are one specialisation's own.
uint64_t FamilyOf(const Execution& execution, const TracedLaunch& launch) {
  const std::string name = KernelName(execution, launch.kernel);
  return Hash(name.substr(0, name.find('<')));
}

uint64_t PlaceOf(const Execution& execution, const Strand& strand, uint64_t launch_pair) {
  uint64_t key = Mix(launch_pair, strand.warp);
  int64_t rest = strand.program;
  for (const int64_t size : execution.launches[strand.launch].grid) {
    key = Mix(key, rest % size);
    rest /= size;
  }
  return key;
}

}  // namespace

Sides<std::vector<uint32_t>> NumberStretches(Keys a, Keys b) {
  const size_t front = std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
  const size_t back =
      std::mismatch(a.rbegin(), a.rend() - front, b.rbegin(), b.rend() - front).first - a.rbegin();
  Sides<std::vector<uint32_t>> numbers = {std::vector<uint32_t>(a.size(), 1),
                                          std::vector<uint32_t>(b.size(), 1)};
  for (std::vector<uint32_t>& side : numbers) std::fill(side.begin() + front, side.end() - back, 0);
  MarkCommon(a.subspan(front, a.size() - front - back), b.subspan(front, b.size() - front - back),
             front, numbers);
  for (std::vector<uint32_t>& side : numbers) {
    uint32_t common = 0;
    for (uint32_t& number : side) number = number == 1 ? 2 * common++ + 1 : 2 * common;
  }
  return numbers;
}

void PairByKey(Keys a, Keys b, const std::function<void(uint32_t, uint32_t)>& pair) {
  size_t front = 0;
  for (; front < std::min(a.size(), b.size()) && a[front] == b[front]; ++front) {
    if (a[front] != 0) pair(front, front);
  }
  const auto left = SortedFrom(a, front);
  const auto right = SortedFrom(b, front);
  for (size_t i = 0, j = 0; i < left.size() && j < right.size();) {
    if (left[i].first == right[j].first) {
      pair(left[i++].second, right[j++].second);
    } else {
      ++(left[i].first < right[j].first ? i : j);
    }
  }
}

std::string KernelName(const Execution& execution, uint32_t kernel) {
  const std::string& symbol = execution.kernels[kernel];
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!plain) return symbol;
  std::string_view name = plain.get();
  for (const std::string_view prefix : {"void ", "(anonymous namespace)::"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return std::string(name.substr(0, name.find('(')));
}

Alignment::Alignment(const Sides<TracedRun>& runs) {
  for (const int side : kSides) {
    partners_[side].assign(runs[side].execution.events.size(), kAbsent);
    trips_[side].resize(runs[side].execution.ops.size());
  }
  MatchLaunches(runs);
  MatchStrands(runs);
  for (const StrandPair& strand : strands_) MatchEvents(runs, strand);
}

// Between the launches that match by name, others are paired in order: a kernel may be renamed.
void Alignment::MatchLaunches(const Sides<TracedRun>& runs) {
  Sides<std::vector<uint64_t>> names;
  for (const int side : kSides) {
    const Execution& execution = runs[side].execution;
    for (const TracedLaunch& launch : execution.launches)
      names[side].push_back(FamilyOf(execution, launch));
  }
  const auto stretches = NumberStretches(names[0], names[1]);
  Sides<uint32_t> next = {};
  const auto stretch = [&](int side) {
    return next[side] < names[side].size() ? stretches[side][next[side]] : kAbsent;
  };
  for (uint32_t least = 0; (least = std::min(stretch(0), stretch(1))) != kAbsent;) {
    Sides<uint32_t>& pair = launches_.emplace_back();
    for (const int side : kSides) pair[side] = stretch(side) == least ? next[side]++ : kAbsent;
  }
}

void Alignment::MatchStrands(const Sides<TracedRun>& runs) {
  Sides<std::vector<uint32_t>> starts;
  Sides<std::vector<uint64_t>> places;
  for (const int side : kSides) {
    const Execution& execution = runs[side].execution;
    starts[side] = GroupByStrand(execution, by_strand_[side]);
    std::vector<uint64_t> pair_of_launch(execution.launches.size());
    for (size_t i = 0; i < launches_.size(); ++i) {
      if (launches_[i][side] != kAbsent) pair_of_launch[launches_[i][side]] = i;
    }
    for (const Strand& strand : execution.strands) {
      places[side].push_back(PlaceOf(execution, strand, pair_of_launch[strand.launch]));
    }
  }
  std::vector<Sides<uint32_t>> pairs;
  PairByKey(places[0], places[1], [&](uint32_t a, uint32_t b) { pairs.push_back({a, b}); });
  std::ranges::sort(pairs);
  for (const Sides<uint32_t>& ids : pairs) {
    StrandPair& pair = strands_.emplace_back();
    Sides<uint32_t> kernels;
    for (const int side : kSides) {
      const Execution& execution = runs[side].execution;
      kernels[side] = execution.launches[execution.strands[ids[side]].launch].kernel;
      pair.events[side] = {by_strand_[side].data() + starts[side][ids[side]],
                           by_strand_[side].data() + starts[side][ids[side] + 1]};
    }
    pair.ops = &op_matches_.try_emplace(kernels, runs, kernels).first->second;
  }
}

void Alignment::MatchEvents(const Sides<TracedRun>& runs, const StrandPair& strand) {
  Sides<std::vector<uint64_t>> keys;
  for (const int side : kSides) {
    const Execution& execution = runs[side].execution;
    std::vector<uint32_t>& trips = trips_[side];
    keys[side].reserve(strand.events[side].size());
    for (const EventId id : strand.events[side]) {
      const Event& event = execution.events[id];
      const TracedOp& op = execution.ops[event.op];
      uint32_t loop = op.kind == TracedOp::Class::kTrip ? event.op : op.loop;
      if (loop != kAbsent) trips[loop] = event.trip;
      uint64_t key = strand.ops->KeyOf(side, event.op);
      // First trips leave the key alone, so they match code that the other version has in no loop.
      for (; key != 0 && loop != kAbsent; loop = execution.ops[loop].loop) {
        if (trips[loop] == 0) continue;
        const uint64_t loop_key = strand.ops->KeyOf(side, loop);
        key = loop_key == 0 ? 0 : Mix(key, loop_key << 32 | trips[loop]);
      }
      keys[side].push_back(key);
    }
  }
  PairByKey(keys[0], keys[1], [&](uint32_t a, uint32_t b) {
    partners_[0][strand.events[0][a]] = strand.events[1][b];
    partners_[1][strand.events[1][b]] = strand.events[0][a];
    ++matched_;
  });
}

}  // namespace kwitness::inline diff
