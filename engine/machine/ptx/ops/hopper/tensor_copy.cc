// Bulk copies of a box, through a tensor map.
//
// Follows PTX ISA 8.8, sections 5.5 and 9.7.9.25.5. What that leaves open for sm_90 was measured on
// an H100: the bits of the NaN fill, the rounding to tf32, the pitch of narrow swizzled rows, and
// that a store writes whole chunks.
#include <algorithm>
#include <cstring>

#include "engine/core/findings/asynchrony.h"
#include "engine/machine/ptx/exec/block.h"
#include "engine/machine/ptx/memory/tensor_map.h"
#include "engine/machine/ptx/ops/hopper/bulk_copy.h"
#include "engine/machine/ptx/ops/hopper/hopper_ops.h"

namespace kwitness::ptx {
namespace {

using findings::BadCopy;

constexpr int kTileAlignment = 128;
constexpr uint16_t kNanFill = 0x7ff7;  // A NaN of every width.

using Coordinates = std::array<int64_t, kMostAxes>;

// One copy's box, as rows along the innermost axis. A parcel holds them one after another.
class Box {
 public:
  // For a gather or a scatter, `start` is a column and four rows.
  Box(const TensorMap& map, const Coordinates& start, const Coordinates& offsets, bool lists_rows)
      : map_(map), start_(start), offsets_(offsets), lists_rows_(lists_rows) {
    for (int axis = 1; axis < map.rank(); ++axis) rows_ *= CountAlong(axis);
    if (map.is_im2col != 0) rows_ = map.box[1];
    if (lists_rows) rows_ = kMostAxes - 1;
  }

  int64_t bytes() const { return rows_ * map_.row_bytes(); }
  // A swizzled row takes the swizzle's whole width.
  int64_t pitch() const {
    return std::max<int64_t>(map_.padded_row_bytes(), WidthOf(map_.swizzle));
  }
  int64_t tile_bytes() const { return rows_ * pitch(); }

  // Calls visit(byte of the parcel, address, size) for the part of each row that is in the tensor.
  void ForEachRow(Address base, const auto& visit) const {
    const int64_t first = map_.BytesOf(start_[0]);
    const int64_t length = map_.BytesOf(static_cast<int64_t>(map_.sizes[0]));
    const int64_t from = std::max<int64_t>(first, 0);
    const int64_t to = std::min(first + map_.row_bytes(), length);
    Coordinates at = start_;
    for (int64_t row = 0; row < rows_ && from < to; ++row, Advance(at)) {
      if (lists_rows_) at[1] = start_[1 + row];
      Address address = base + from;
      bool is_inside = true;
      for (int axis = 1; axis < map_.rank(); ++axis) {
        const auto index = static_cast<uint64_t>(at[axis] + offsets_[axis]);
        is_inside &= index < map_.sizes[axis];
        address += index * map_.strides[axis - 1];
      }
      if (is_inside) visit(row * map_.row_bytes() + from - first, address, to - from);
    }
  }

  // Calls visit(byte of the parcel, span) for the pieces of the tile, which is at `address`.
  void ForEachPiece(const Span& tile, Address address, const auto& visit) const {
    if (map_.swizzle == Swizzle::kNone && !map_.is_padded()) return visit(0, tile);
    const int64_t size = map_.is_padded() ? map_.BytesOf(16) : kChunkBytes;
    const auto start = static_cast<uint32_t>(address);
    for (int64_t row = 0, at = 0; row < rows_; ++row) {
      for (int64_t byte = 0; byte < map_.padded_row_bytes(); byte += kChunkBytes, at += size) {
        const uint32_t place = Swizzled(start + row * pitch() + byte, map_.swizzle);
        visit(at, tile.Part(place - start, size));
      }
    }
  }

  // Calls visit(span) for the same bytes, in as few spans as is easy.
  void ForEachSpan(const Span& tile, Address address, const auto& visit) const {
    if (bytes() == tile_bytes()) return visit(tile);
    ForEachPiece(tile, address, [&](int64_t /*at*/, const Span& piece) { visit(piece); });
  }

 private:
  int64_t CountAlong(int axis) const {
    return (map_.box[axis] + map_.steps[axis] - 1) / map_.steps[axis];
  }

  // For im2col, the pixels run through a window of each image, and on into the next image.
  void Advance(Coordinates& at) const {
    for (int axis = 1; axis < map_.rank(); ++axis) {
      at[axis] += map_.steps[axis];
      if (axis == map_.last_axis) return;
      const bool is_tiled = map_.is_im2col == 0;
      const int64_t end = is_tiled ? start_[axis] + map_.box[axis]
                                   : static_cast<int64_t>(map_.sizes[axis]) + map_.upper[axis - 1];
      if (at[axis] < end) return;
      at[axis] = is_tiled ? start_[axis] : map_.lower[axis - 1];
    }
  }

  const TensorMap& map_;
  Coordinates start_;
  Coordinates offsets_;
  bool lists_rows_;
  int64_t rows_ = 1;
};

struct TensorCopy {
  const Site* site = nullptr;
  bool loads = false;
  bool is_im2col = false;
  bool lists_rows = false;
  std::string_view reduction;
  Pointer map;
  Pointer tile;
  LaneValues coordinates;
  LaneValues offsets;
};

[[noreturn]] void Refuse(const Departure& copy, BadCopy why) {
  throw Fault(findings::RefusedCopy(copy.issuer(), why));
}

TensorMap FetchMap(Warp& warp, int lane, const TensorCopy& instruction, AccessMode mode) {
  Machine& machine = warp.launch.machine;
  const Site& site = *instruction.site;
  mode.ordering = Ordering::kPlain;
  Departure fetch(warp, lane, site, mode, 1);
  const Span span =
      fetch.Locate(instruction.map.Addresses(warp)[lane], sizeof(TensorMap), Intent::kRead);
  if (span.allocation->storage.is_scratch) Refuse(fetch, BadCopy::kMapPlace);
  if (span.allocation->storage.unbacked) throw TooCostly("a tensor map is in a huge tensor");
  fetch.ReadTensorMap(span);
  machine.ReportUse(machine.memory().TaintOfLoad({span.allocation, span.offset}, span.size, site),
                    site, findings::Use::kAddress);
  TensorMap map = ReadTensorMap(span.bytes());
  // Only the host refuses an empty tensor.
  TensorMap checked = map;
  for (uint64_t& size : checked.sizes) size = std::max<uint64_t>(size, 1);
  for (int axis = 1; axis < std::min(map.rank(), kMostAxes); ++axis) {
    if (map.sizes[axis] <= 1) checked.strides[axis - 1] = 0;
  }
  if (const auto rule = checked.BrokenRule()) {
    throw Fault(findings::RefusedTensorMap(fetch.issuer(), *rule));
  }
  const int64_t rank = instruction.lists_rows ? 2 : std::ssize(instruction.coordinates);
  if (rank != map.rank()) Refuse(fetch, BadCopy::kOtherRank);
  if (map.is_padded() && !instruction.loads) {
    throw Unsupported("a store through a tensor map of padded elements is not modelled");
  }
  if (instruction.is_im2col != (map.is_im2col != 0)) Refuse(fetch, BadCopy::kOtherMode);
  map.address = machine.memory().FromHost(map.address);
  return map;
}

Reduction ReductionFor(const Departure& copy, std::string_view name, MapType type) {
  if (name.empty()) return {};
  using enum MapType;
  const DType element = ElementOf(type);
  const bool is_unsigned = type == kU32 || type == kU64;
  const bool exists = name == "add"                    ? type != kS64
                      : name[0] == 'm'                 ? SizeOf(element) == 2 || !IsFloat(element)
                      : name == "inc" || name == "dec" ? type == kU32
                                                       : !IsFloat(element);
  if (!exists || type == kU8 || type == kU16 || type >= kPacked4) Refuse(copy, BadCopy::kReduction);
  return FindReduction(name, element, is_unsigned ? Sign::kUnsigned : Sign::kSigned,
                       type == kF32Flushed || type == kTf32Flushed);
}

void RoundToTf32(std::byte* bytes, int64_t size) {
  for (int64_t at = 0; at < size; at += 4) {
    uint32_t bits = 0;
    std::memcpy(&bits, bytes + at, sizeof bits);
    const bool is_nan = (bits & INT32_MAX) > 0x7f800000;
    bits = (is_nan ? INT32_MAX : bits + 0xfff + (bits >> 13 & 1)) & 0xffffe000;
    std::memcpy(bytes + at, &bits, sizeof bits);
  }
}

void LoadBox(Departure& copy, const TensorMap& map, const Box& box, Address address) {
  Machine& machine = copy.warp().launch.machine;
  const Span tile = copy.Locate(address, box.tile_bytes(), Intent::kWrite);
  Parcel parcel(machine, copy.site(), box.bytes(), map.element_size());
  for (size_t at = 0; map.fills_nan != 0 && at < parcel.size(); at += sizeof kNanFill) {
    std::memcpy(parcel.bytes(at), &kNanFill, sizeof kNanFill);
  }
  const bool rounds =
      (map.type == MapType::kTf32 || map.type == MapType::kTf32Flushed) && !parcel.is_wide();
  box.ForEachRow(map.address, [&](int64_t at, Address from, int64_t size) {
    const Span row = copy.Locate(from, size, Intent::kRead);
    copy.Read(row);
    parcel.Gather(at, row);
    if (rounds) RoundToTf32(parcel.bytes(at), size);
  });
  box.ForEachSpan(tile, address, [&](const Span& span) { copy.Write(span); });
  box.ForEachPiece(tile, address,
                   [&](int64_t at, const Span& piece) { parcel.Scatter(at, piece); });
}

void StoreBox(Departure& copy, const TensorMap& map, const Box& box, Address address,
              const Reduction& reduction) {
  const Span tile = copy.Locate(address, box.tile_bytes(), Intent::kRead);
  Parcel parcel(copy.warp().launch.machine, copy.site(), box.bytes(), map.element_size());
  box.ForEachSpan(tile, address, [&](const Span& span) { copy.Read(span); });
  box.ForEachPiece(tile, address, [&](int64_t at, const Span& piece) { parcel.Gather(at, piece); });
  box.ForEachRow(map.address, [&](int64_t at, Address to, int64_t size) {
    const Span row = copy.Locate(to, size, Intent::kWrite);
    // The last chunk is written whole. No other allocation can start inside one, so what lies past
    // the storage is harmless.
    const int64_t whole = (size + kChunkBytes - 1) / kChunkBytes * kChunkBytes;
    const int64_t room = static_cast<int64_t>(row.allocation->storage.size) - row.offset;
    Deliver(copy, parcel, at, row.Part(0, std::min(whole, room)), reduction);
  });
}

void CopyBox(Warp& warp, int lane, const TensorCopy& instruction, const CopyEnding& ending) {
  const TensorMap map = FetchMap(warp, lane, instruction, ending.mode());
  Coordinates start{};
  Coordinates offsets{};
  for (size_t axis = 0; axis < instruction.coordinates.size(); ++axis) {
    start[axis] = warp.registers.Lanes<int32_t>(instruction.coordinates[axis])[lane];
  }
  for (size_t i = 0; i < instruction.offsets.size(); ++i) {
    offsets[i + 1] = static_cast<uint16_t>(warp.registers.Bits(instruction.offsets[i], lane));
  }
  const Box box(map, start, offsets, instruction.lists_rows);
  ending.ForEachTarget(warp, lane, instruction.tile.Addresses(warp)[lane], [&](Address tile) {
    Departure copy(warp, lane, *instruction.site, ending.mode(), map.element_size());
    if (tile % kTileAlignment != 0) Refuse(copy, BadCopy::kTileAlignment);
    if (map.BytesOf(start[0]) % kChunkBytes != 0) Refuse(copy, BadCopy::kFirstCoordinate);
    if (instruction.loads) {
      LoadBox(copy, map, box, tile);
    } else {
      if (std::ranges::min(start) < 0) Refuse(copy, BadCopy::kNegativeCoordinate);
      StoreBox(copy, map, box, tile, ReductionFor(copy, instruction.reduction, map.type));
    }
    return std::pair<Flight, uint32_t>(std::move(copy.flight), box.bytes());
  });
}

}  // namespace

void DecodeTensorCopy(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  decoder.AllowOnly({"async",     "bulk", "reduce", "tensor", "1d",   "2d",       "3d",
                     "4d",        "5d",   "shared", "global", "tile", "im2col",   "im2col_no_offs",
                     "multicast", "L2",   "add",    "min",    "max",  "mbarrier", "bulk_group",
                     "inc",       "dec",  "and",    "or",     "xor",  "cta_group"});
  if (statement.Has("im2col::w") || statement.Has("im2col::w::128")) ThrowNotModelled(statement);
  const bool loads = IsShared(statement.space(0));
  const size_t map = loads ? 1 : 0;
  TensorCopy instruction = {&decoder.site(),
                            loads,
                            statement.Has("im2col") || statement.Has("im2col_no_offs"),
                            statement.Has("tile::gather4") || statement.Has("tile::scatter4"),
                            ReductionNamedBy(statement),
                            Pointer(decoder, map, StateSpace::kGeneric),
                            Pointer(decoder, 1 - map, statement.space(1 - map))};
  const std::vector<Operand>& nested = statement.operand(map).nested;
  RequireWellFormed(nested.size() == 1 && nested[0].names.size() <= kMostAxes);
  for (const std::string_view name : nested[0].names) {
    instruction.coordinates.push_back(decoder.Read(name, DType::kI32));
  }
  if (statement.Has("im2col")) {
    for (const std::string_view name : statement.operand(3).names) {
      instruction.offsets.push_back(decoder.Read(name, DType::kI16));
    }
    RequireWellFormed(instruction.offsets.size() + 2 == instruction.coordinates.size());
  }
  const CopyEnding ending(decoder, 2, statement.Has("im2col") ? 4 : 3);
  const auto run = [=](Warp& warp) {
    for (const LaneValue coordinate : instruction.coordinates) {
      warp.RequireClean(coordinate, *instruction.site, findings::Use::kAddress);
    }
    for (int lane : EachLane(warp.active())) CopyBox(warp, lane, instruction, ending);
  };
  LaneValues reads = instruction.coordinates;
  reads.insert(reads.end(), instruction.offsets.begin(), instruction.offsets.end());
  reads.insert(reads.end(), {instruction.map.base(), instruction.tile.base()});
  ending.AddReads(reads);
  decoder.Add({run, reads});
}

}  // namespace kwitness::ptx
