// Matrices between memory and a warp's registers: ldmatrix, stmatrix, movmatrix and wmma's own.
//
// Follows PTX ISA 8.8, sections 9.7.14.4.3, 9.7.14.4.4, and 9.7.14.5.15 to 9.7.14.5.17.

#include <algorithm>

#include "engine/core/findings/accesses.h"
#include "engine/machine/ptx/ops/matrix/matrix_operands.h"
#include "engine/machine/ptx/ops/memory_operands.h"

namespace kwitness::ptx {
namespace {

constexpr int kMaxPieceBytes = 16;

// A tile in memory is pieces of adjacent elements, of which each lane moves one at a time.
struct Pieces {
  Transfer shape;
  int count = 0;

  // Calls visit(transfer, index of its first element). `address(lane, piece)` says where one is.
  void ForEach(const auto& address, const auto& visit) const {
    for (int first = 0; first < count; first += kWarpSize) {
      const int lanes = std::min(count - first, kWarpSize);
      PerLane<Address> addresses;
      for (int lane = 0; lane < kWarpSize; ++lane) {
        addresses[lane] = lane < lanes ? address(lane, first + lane) : addresses[0];
      }
      visit(shape.By(kAllLanes >> (kWarpSize - lanes), addresses), first * shape.count);
    }
  }
};

Pieces PiecesOf(Decoder& decoder, const Fragment& fragment, int element_bits, int line_bytes) {
  const int size = element_bits / 8;
  const int count = std::min(std::min(line_bytes, kMaxPieceBytes) / size, Transfer::kMaxCount);
  return {{.site = &decoder.site(),
           .element_size = size,
           .count = count,
           .mode = {.is_library_code = decoder.line().is_library_code()}},
          static_cast<int>(fragment.size()) / count};
}

void LoadPieces(Warp& warp, const Transfer& transfer, int first, Tile& tile) {
  Payload loaded;
  Load(warp, transfer, loaded);
  if (loaded.is_tainted) tile.TrackTaints(Tile::kMaxElements);
  const int lanes = std::popcount(transfer.lanes);
  for (int element = 0; element < transfer.count; ++element) {
    for (int lane = 0, at = first + element; lane < lanes; ++lane, at += transfer.count) {
      tile.bits[at] = transfer.element_size == 8 ? loaded.Lanes<uint64_t>(element)[lane]
                                                 : loaded.Lanes<uint32_t>(element)[lane];
      if (warp.registers.is_wide()) {
        std::memcpy(&tile.residues[at], loaded.ResidueAt(element, lane, transfer.element_size), 4);
      }
      if (loaded.is_tainted) tile.taints[at] = loaded.taints[element][lane];
    }
  }
}

void StorePieces(Warp& warp, const Transfer& transfer, int at, const Tile& tile) {
  Payload stored;
  for (const int lane : EachLane(transfer.lanes)) {
    for (int element = 0; element < transfer.count; ++element, ++at) {
      std::memcpy(stored.At(element, lane, transfer.element_size), &tile.bits[at],
                  std::max(transfer.element_size, 4));
      if (warp.registers.is_wide()) {
        const uint64_t residue = transfer.element_size == 8 ? 0 : tile.residues[at];
        std::memcpy(stored.ResidueAt(element, lane, transfer.element_size), &residue,
                    std::max(transfer.element_size, 4));
      }
      if (tile.is_tainted) stored.SetTaint(element, lane, tile.taints[at]);
    }
  }
  Store(warp, transfer, stored);
}

// `locate(warp)` gives the function that Pieces::ForEach needs.
void AddMove(Decoder& decoder, bool stores, const Fragment& fragment, const Pieces& pieces,
             LaneValues reads, const auto& locate) {
  const bool is_sum = decoder.statement().Has("c");
  const LaneValues sources = stores ? ReadFragment(decoder, 1, fragment) : LaneValues();
  reads.insert(reads.end(), sources.begin(), sources.end());
  AddWarpWide(decoder, reads, stores ? nullptr : &fragment,
              [=](Warp& warp, const LaneValues& results) {
                warp.launch.machine.Spend(2 * fragment.size());
                Tile tile;
                if (stores) fragment.Collect(warp, sources, tile);
                pieces.ForEach(locate(warp), [&](const Transfer& transfer, int first) {
                  stores ? StorePieces(warp, transfer, first, tile)
                         : LoadPieces(warp, transfer, first, tile);
                });
                fragment.Deal(warp, tile, results, /*leniently=*/is_sum);
              });
}

// Each lane gives the address of one row of 16 bytes: of 16-bit elements, or from sm_100 on of
// bytes, which are always transposed.
void MoveRows(Decoder& decoder) {
  decoder.AllowOnly(
      {"sync", "aligned", "m8n8", "m16n8", "m16n16", "x1", "x2", "x4", "trans", "shared"});
  const Statement& statement = decoder.statement();
  const bool has_bytes = !statement.Has("m8n8");
  RequireWellFormed(statement.type().size() == (has_bytes ? 1 : 2));
  const bool stores = statement.opcode == "stmatrix";
  const bool transposes = statement.Has("trans");
  const std::string matrices(statement.Has("x4") ? 2 : statement.Has("x2") ? 1 : 0, 'b');
  // Elements that stay side by side move as one word.
  const int bits = has_bytes ? 8 : transposes ? 16 : 32;
  const char* layout = statement.Has("m16n16") ? "rrRRCCCc"
                       : has_bytes             ? "rRRCCCc"
                       : transposes            ? "rRRCCC"
                                               : "CCRRR";
  const Fragment fragment(layout + matrices, bits);
  const Pointer pointer(decoder, stores ? 0 : 1);
  const Pieces pieces = PiecesOf(decoder, fragment, bits, kMaxPieceBytes);
  const int per_row = kMaxPieceBytes / pieces.shape.size();
  RequireWellFormed(pieces.count / per_row <= kWarpSize);
  AddMove(decoder, stores, fragment, pieces, {pointer.base()}, [=](Warp& warp) {
    // The other lanes' addresses may be anything.
    warp.Activate(kAllLanes >> (kWarpSize - pieces.count / per_row));
    const PerLane<Address> rows = pointer.Addresses(warp);
    warp.Activate(kAllLanes);
    return [=](int /*lane*/, int piece) {
      return rows[piece / per_row] + piece % per_row * pieces.shape.size();
    };
  });
}

void Transpose(Decoder& decoder) {
  decoder.AllowOnly({"sync", "aligned", "m8n8", "trans"});
  const Fragment from("cCCRRR", 16);
  const Fragment to("rRRCCC", 16);
  const LaneValues sources = ReadFragment(decoder, 1, from);
  AddWarpWide(decoder, sources, &to, [=](Warp& warp, const LaneValues& results) {
    warp.launch.machine.Spend(2 * from.size());
    Tile tile;
    from.Collect(warp, sources, tile);
    to.Deal(warp, tile, results, /*leniently=*/false);
  });
}

// A line is a row or a column, whichever is adjacent in memory.
void MoveLines(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  const MatrixSuffixes suffixes(statement,
                                {"load", "store", "a", "b", "c", "d", "global", "shared"});
  RequireWellFormed(suffixes.formats.size() == 1 && suffixes.is_column_major.size() == 1);
  const bool stores = statement.Has("store");
  const bool by_columns = suffixes.is_column_major[0];
  const char matrix = statement.Has("a") ? 'a' : statement.Has("b") ? 'b' : 'c';
  const MatmulShape& shape = suffixes.shape;
  const int line = by_columns ? (matrix == 'b' ? shape.depth : shape.rows)
                              : (matrix == 'a' ? shape.depth : shape.columns);
  const int bits = suffixes.formats[0]->bits;
  std::string layout = LayoutOf(statement, shape, matrix, *suffixes.formats[0]);
  // Elements that are side by side both in memory and in a register move as one word.
  int moved_bits = bits;
  for (; moved_bits < 32 && matrix != 'c' && layout[0] == (by_columns ? 'r' : 'c');
       moved_bits *= 2) {
    layout.erase(0, 1);
  }
  RequireWellFormed(moved_bits >= 8);
  const Fragment fragment(layout, moved_bits, by_columns);
  const Pieces pieces = PiecesOf(decoder, fragment, moved_bits, line * bits / 8);
  const int piece_bytes = pieces.shape.size();
  const int per_line = line * bits / 8 / piece_bytes;
  const int multiple = std::min(line, 8 * kMaxPieceBytes / bits);

  const Pointer pointer(decoder, stores ? 0 : 1);
  const LaneValue stride = statement.operands.size() > 2
                               ? decoder.Source(2, DType::kI32)
                               : decoder.out.Constant(DType::kI32, int64_t{line});
  AddMove(decoder, stores, fragment, pieces, {pointer.base(), stride}, [=](Warp& warp) {
    warp.RequireClean(stride, *pieces.shape.site, findings::Use::kAddress);
    const int64_t elements = warp.registers.Lanes<int32_t>(stride)[0];
    if (elements % multiple != 0)
      throw Fault(
          findings::MisalignedTile({warp.NameOf(0), pieces.shape.site->where}, elements, multiple));
    return [=, starts = pointer.Addresses(warp)](int lane, int piece) {
      return starts[lane] + piece / per_line * (elements * bits / 8) +
             piece % per_line * piece_bytes;
    };
  });
}

constexpr Rule kTileRules[] = {
    {"ldmatrix", MoveRows, {Class::kOpaque, Verb::kMoveTile}},
    {"stmatrix", MoveRows, {Class::kOpaque, Verb::kMoveTile}, Rule::kOtherThreads},
    {"movmatrix", Transpose, Class::kOpaque},
    {"mma", DecodeProduct, Class::kOpaque},
    {"wmma.mma", DecodeProduct, Class::kOpaque},
    {"wmma.load", MoveLines, {Class::kOpaque, Verb::kMoveTile}},
    {"wmma.store", MoveLines, {Class::kOpaque, Verb::kMoveTile}, Rule::kOtherThreads}};

}  // namespace

std::span<const Rule> MatrixRules() { return kTileRules; }

}  // namespace kwitness::ptx
