// Two matched events side by side, and the ways in which their lanes can differ.
#pragma once

#include "engine/tools/diff/alignment.h"
#include "engine/tools/diff/traced_run.h"

namespace kwitness::inline diff {

// Pointers as the elements that they point to, so that runs with other shapes and strides compare.
class Pointees {
 public:
  // The execution must outlive it.
  explicit Pointees(const Execution& execution);

  // "x[0, 3]", or in bytes from the storage's start: "x+12B", "x+12B (gap)", "x-4B (outside)".
  std::string Describe(LaneRef pointer) const;
  // Whether every argument and result is row-major, with no gaps.
  bool all_dense() const { return all_dense_; }
  // PTX keeps pointers in integers.
  bool HoldsPointer(LaneRef at) const;
  bool IsInside(LaneRef pointer) const { return Find(pointer).inside(); }

  // Whether a pointer of this run and one of another mean the same place, as far as can be told.
  bool Agree(LaneRef pointer, const Pointees& others, LaneRef other) const;

 private:
  // The first argument or result that lies in a storage.
  struct StorageTensor {
    const TracedView* view = nullptr;
    size_t number = 0;         // The same in both runs.
    std::vector<size_t> axes;  // Those that move through memory, the longest stride first.
  };
  struct Pointee {
    const TracedStorage* storage = nullptr;
    const StorageTensor* tenant = nullptr;
    int64_t byte = 0;
    int64_t element = 0;  // From the tenant's first.

    bool inside() const { return storage != nullptr && byte >= 0 && byte < storage->size; }
    // Where the same element lies under other strides. Empty if this is no element.
    std::optional<int64_t> Under(const Shape& strides) const;
  };

  Pointee Find(LaneRef pointer) const;

  const Execution& execution_;
  std::vector<StorageTensor> tenants_;  // By storage.
  bool all_dense_ = true;
};

enum class Aspect : uint8_t {
  kComparison,  // A comparison has another outcome.
  kBranch,
  kTrips,
  kLanes,  // An access has blocks of another size.
  kMask,   // Other lanes take part in an access.
  kAddress,
  kNonFinite,
  kFault,  // One run ends here.
  kLaunch,
  kCode,  // Only one version of the source has the op.
  kValue,
};

std::string_view NameOf(Aspect aspect);
bool IsAccess(const TracedOp& op);

// Two runs, aligned.
struct RunPair {
  explicit RunPair(Sides<TracedRun> traced);

  const Execution& operator[](int side) const { return runs[side].execution; }
  bool same_input() const { return runs[0].input_hash == runs[1].input_hash; }

  const Sides<TracedRun> runs;
  const Alignment alignment;
  const Sides<Pointees> pointees;
};

using LanePair = Sides<std::optional<LaneRef>>;

// Whether two lanes hold the same number, or point to the same element. NaN is the same as NaN.
bool HoldTheSame(const RunPair& pair, LaneRef a, LaneRef b);

// Lanes are matched by their coordinates, and numbered in the smallest shape that holds both.
class Contrast {
 public:
  Contrast(const RunPair& pair, EventPair events);

  const Shape& shape() const { return wider_.empty() ? *shapes_[0] : wider_; }
  int64_t lanes() const { return lanes_; }
  LanePair At(int64_t lane) const;

  bool Differs(Aspect aspect, int64_t lane) const;
  // Lists the ways in which any lanes differ. Both runs must have the event.
  void FindAspects(std::vector<Aspect>& found) const;

 private:
  bool DiffersAnywhere(Aspect aspect) const;
  bool HaveOneMask() const;
  bool EndsShowOneAddressRun() const;

  const RunPair& pair_;
  EventPair events_;
  Sides<const Shape*> shapes_{};
  Shape wider_;  // Empty if the shapes are the same.
  int64_t lanes_ = 0;
};

// The lanes of two matched events, with their operands, as text.
struct LaneTable {
  struct Row {
    std::string lane;
    bool differs = false;
    Sides<std::vector<std::string>> cells;  // None for a run that has no such lane.
  };

  Sides<std::vector<std::string>> columns;
  std::vector<Row> rows;
};

// Up to `most` adjacent lanes, `focus` among them.
LaneTable TabulateLanes(const RunPair& pair, EventPair events, Aspect aspect, int64_t focus,
                        int64_t most);

// "3", or "[1, 3]" in a block of several axes.
std::string LaneName(const Shape& shape, int64_t lane);
// A number, "true", an element such as "x[0, 3]", or "?" if the trace does not have it.
std::string LaneText(const RunPair& pair, int side, const std::optional<LaneRef>& at);

}  // namespace kwitness::inline diff
