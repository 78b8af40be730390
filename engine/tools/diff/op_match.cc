#include <algorithm>
#include <set>

#include "engine/core/hash.h"
#include "engine/tools/diff/alignment.h"

namespace kwitness::inline diff {
namespace {

enum class Likeness : uint8_t { kPlace, kName, kClass };

// The lines that a kernel has ops on: by file, in the order of first use, and then by number.
class KernelLines {
 public:
  KernelLines(const TracedRun& run, std::span<const TracedOp> ops) {
    std::map<std::string_view, size_t> files;
    std::map<std::pair<size_t, int>, std::vector<size_t>> ops_by_line;
    for (size_t i = 0; i < ops.size(); ++i) {
      const size_t file = files.try_emplace(ops[i].where.file, files.size()).first->second;
      ops_by_line[{file, ops[i].where.line}].push_back(i);
    }
    line_of_op.resize(ops.size());
    for (const auto& [line, own] : ops_by_line) {
      for (const size_t op : own) line_of_op[op] = texts.size();
      const auto excerpt = run.excerpts.find({ops[own[0]].where.file, line.second});
      texts.push_back(excerpt == run.excerpts.end() ? line.second : Hash(excerpt->second.text));
    }
  }

  std::vector<uint64_t> texts;  // Hashed.
  std::vector<size_t> line_of_op;
};

uint64_t KeyAt(Likeness likeness, const TracedRun& run, const TracedOp& op, uint32_t stretch) {
  const uint64_t key = Mix(Mix(stretch, op.result), static_cast<uint64_t>(op.kind));
  if (likeness == Likeness::kClass) {
    // Two different sums or products would have nothing to do with each other.
    return op.kind == TracedOp::Class::kLanewise || op.kind == TracedOp::Class::kRearrange ? 0
                                                                                           : key;
  }
  // A specialised parameter is left out, and moves the others up.
  const std::string& detail =
      op.kind == TracedOp::Class::kParameter && op.detail.empty() ? op.label : op.detail;
  const uint64_t named = Mix(key, Mix(Hash(op.name), Hash(detail)));
  if (likeness == Likeness::kName) return named;
  if (!IsCommon(stretch)) return 0;
  const auto excerpt = run.excerpts.find(op.where);
  return Mix(named, excerpt == run.excerpts.end() ? op.where.column : excerpt->second.caret);
}

// Lines that one specialisation has no ops on are not edits.
std::set<uint64_t> AllLinesOf(const TracedRun& run) {
  std::set<uint64_t> texts;
  for (const auto& [where, excerpt] : run.excerpts) texts.insert(Hash(excerpt.text));
  return texts;
}

}  // namespace

OpMatch::OpMatch(const Sides<TracedRun>& runs, Sides<uint32_t> kernels) {
  Sides<std::span<const TracedOp>> ops;
  for (const int side : kSides) {
    const std::vector<TracedOp>& all = runs[side].execution.ops;
    ops[side] = std::ranges::equal_range(all, kernels[side], {}, &TracedOp::kernel);
    first_[side] = ops[side].data() - all.data();
    keys_[side].resize(ops[side].size());
  }
  const Sides<KernelLines> lines = {KernelLines(runs[0], ops[0]), KernelLines(runs[1], ops[1])};
  const auto stretches = NumberStretches(lines[0].texts, lines[1].texts);

  for (const Likeness likeness : {Likeness::kPlace, Likeness::kName, Likeness::kClass}) {
    Sides<std::vector<uint64_t>> keys;
    for (const int side : kSides) {
      for (size_t i = 0; i < ops[side].size(); ++i) {
        const uint32_t stretch = stretches[side][lines[side].line_of_op[i]];
        keys[side].push_back(
            keys_[side][i] != 0 ? 0 : KeyAt(likeness, runs[side], ops[side][i], stretch));
      }
    }
    PairByKey(keys[0], keys[1],
              [this](uint32_t a, uint32_t b) { keys_[0][a] = keys_[1][b] = a + 1; });
  }

  for (const int side : kSides) {
    const std::set<uint64_t> others = AllLinesOf(runs[1 - side]);
    for (size_t i = 0; i < ops[side].size(); ++i) {
      const size_t line = lines[side].line_of_op[i];
      added_[side].push_back(keys_[side][i] == 0 && ops[side][i].where.line != 0 &&
                             !IsCommon(stretches[side][line]) &&
                             !others.contains(lines[side].texts[line]));
    }
  }
}

}  // namespace kwitness::inline diff
