// tcgen05.mma. One thread issues the whole product, which is computed in tiles of 16 by 16.
//
// Follows PTX ISA 9.1, section 9.7.16.10. The layouts that it draws are also in CUTLASS's
// mma_traits_sm100.hpp.
#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/core/append.h"
#include "engine/core/errors.h"
#include "engine/machine/arithmetic/microscaling_formats.h"
#include "engine/machine/arithmetic/narrow_floats.h"
#include "engine/machine/ptx/ops/blackwell/blackwell_ops.h"
#include "engine/machine/ptx/ops/blackwell/product_form.h"

namespace kwitness::ptx {
namespace {

constexpr int kTileColumns = 16;
constexpr int kLineCells = kLineBytes / 4;

struct TensorProduct {
  const Site* site = nullptr;
  AccessMode mode;
  const ProductKind* kind = nullptr;
  BlockGroup group;
  bool may_be_wide = false;

  LaneValue d;
  LaneValue a;  // An address in tensor memory if it has 32 bits, and else a matrix descriptor.
  LaneValue b;
  LaneValue descriptor;
  LaneValue keeps_sums;
  int halvings = 0;           // Of the sums that are kept.
  LaneValues disabled_lanes;  // If any: masks, four for each block.
  LaneValues scales;          // If any: the addresses of A's and B's.
  int scales_in_line = 0;

  bool holds_left_factor() const { return a.type == DType::kI32; }
};

// The rows and columns of D that one band of a block's lanes holds.
struct BandOfSums {
  int lane;
  int first_row;
  int first_column;
};

// One thread's run of a product. Its constructor and Run throw Fault.
class IssuedProduct {
 public:
  IssuedProduct(Warp& warp, int lane, const TensorProduct& product, const ProductForm& form);

  void Run();

 private:
  uint64_t Bits(LaneValue value) const { return warp_.registers.Bits(value, lane_); }
  SharedMatrix ReadFactor(Block& block, LaneValue descriptor, const ProductForm::Factor& factor,
                          int lines);
  std::vector<BandOfSums> Bands() const;
  void RunIn(Block& block, std::vector<SharedMatrix>& right);
  void RunBand(TensorMemory& memory, const BandOfSums& band, std::vector<SharedMatrix>& right,
               uint32_t disabled);
  void Collect(TensorMemory& memory, int lane, int first_column, int width, int bits, int per_cell,
               Tile& tile) const;
  void Widen(TensorMemory& memory, bool is_left, int lane, int first_line, int lines, Tile& tile);

  Warp& warp_;
  int lane_;
  const TensorProduct& product_;
  const ProductForm& form_;
  TensorPipeline& pipeline_;
  TensorAccess access_;
  Departure departure_;
  TensorAddress d_;
  bool keeps_;
  // A pair with 64 rows each keeps the second half of the columns in lanes 64 and up.
  bool is_folded_;
  int width_;    // The columns of D in a lane.
  bool widens_;  // The factors become doubles first, to be scaled or as they have under 8 bits.
  std::array<Tile, 4> tiles_;
};

IssuedProduct::IssuedProduct(Warp& warp, int lane, const TensorProduct& product,
                             const ProductForm& form)
    : warp_(warp),
      lane_(lane),
      product_(product),
      form_(form),
      pipeline_(warp.tensor_work.pipelines[lane]),
      access_(pipeline_.Issue(warp, lane, *product.site, TensorOp::kProduct)),
      departure_(warp, lane, *product.site, product.mode, std::max(form.b.format->bits / 8, 1)),
      d_(Bits(product.d)),
      keeps_(Bits(product.keeps_sums) != 0),
      is_folded_(product.group.size() == 2 && form.rows < kTensorLanes),
      width_(is_folded_ ? form.columns / 2 : form.columns),
      widens_(!product.scales.empty() || form.a.format->bits < 8 || form.b.format->bits < 8) {
  const bool skips_bands = form.rows < kTensorLanes && !is_folded_;
  if ((d_.lane != 0 && (d_.lane != kBandLanes || !skips_bands)) ||
      (product.holds_left_factor() && TensorAddress(Bits(product.a)).lane != d_.lane)) {
    Refuse(warp, *product.site, BadTensorOp::kFirstLane);
  }
  if (!product.scales.empty() &&
      std::max(form.a.first_scale, form.b.first_scale) + product.scales_in_line > 4) {
    Refuse(warp, *product.site, BadTensorOp::kTypes);
  }
  if (product.holds_left_factor() && form.a.layout.is_padded) {
    throw Unsupported("padded 4- and 6-bit floats in tensor memory are not modelled");
  }
  if (product.halvings != 0 && form.d->bits != 32) {
    throw Unsupported("a tcgen05.mma that scales 16-bit sums is not modelled");
  }
}

SharedMatrix IssuedProduct::ReadFactor(Block& block, LaneValue descriptor,
                                       const ProductForm::Factor& factor, int lines) {
  const uint64_t bits = Bits(descriptor);
  if ((bits >> 46 & 7) != 1) {
    throw Unsupported("a matrix descriptor whose bits 46 to 48 are not 1, as tcgen05.mma asks");
  }
  if ((bits >> 52 & 1) != 0) {
    throw Unsupported("a matrix descriptor with an absolute leading address is not modelled");
  }
  const bool needs_wide_atoms = factor.layout.is_transposed && factor.format->bits == 32;
  if (needs_wide_atoms ? bits >> 61 != 1 : (bits >> 61 & 1) != 0 && factor.layout.is_transposed) {
    Refuse(warp_, *product_.site, BadTensorOp::kSwizzle);
  }
  return {departure_, block, bits, factor.layout, 0, lines};
}

std::vector<BandOfSums> IssuedProduct::Bands() const {
  std::vector<BandOfSums> bands;
  const int step = form_.rows == kTensorLanes || is_folded_ ? kBandLanes : 2 * kBandLanes;
  for (int lane = d_.lane, row = 0; lane < kTensorLanes; lane += step, row += kBandLanes) {
    bands.push_back({lane, row % form_.rows, row / form_.rows * width_});
  }
  return bands;
}

// Each block of a pair has its own rows of A and D, and half of the columns of B.
void IssuedProduct::Run() {
  const std::optional<DType> factor = form_.a.format->held_as;
  warp_.launch.machine.observed().Merge({.ran_dot = true,
                                         .ran_tf32 = factor == DType::kF32,
                                         .ran_narrow_dot = widens_ || factor > DType::kF32});
  if (widens_ && product_.may_be_wide) warp_.launch.machine.LoseWideValue();
  const std::vector<Block*> blocks = product_.group.Of(warp_);
  std::vector<SharedMatrix> right;
  right.reserve(blocks.size());
  for (Block* block : blocks) {
    right.push_back(ReadFactor(*block, product_.b, form_.b, form_.columns / product_.group.size()));
  }
  for (Block* block : blocks) RunIn(*block, right);
  pipeline_.Add(std::move(departure_.flight));
}

void IssuedProduct::RunIn(Block& block, std::vector<SharedMatrix>& right) {
  TensorMemory& memory = block.tensor_memory;
  std::optional<SharedMatrix> left;
  if (!product_.holds_left_factor())
    left.emplace(ReadFactor(block, product_.a, form_.a, form_.rows));
  for (size_t i = 0; i < product_.scales.size(); ++i) {
    const int lines = i == 0 ? form_.rows : width_;
    memory.Read(warp_, access_,
                {.first_column = TensorAddress(Bits(product_.scales[i])).column,
                 .columns = (lines + kWarpSize - 1) / kWarpSize});
  }
  for (const BandOfSums& band : Bands()) {
    if (left) {
      left->Fill(tiles_[0], band.first_row, kBandLanes, /*as_rows=*/true);
    } else {
      const int column = TensorAddress(Bits(product_.a)).column;
      const int bits = form_.a.format->bits;
      memory.Read(warp_, access_, {band.lane, kBandLanes, column, kLineCells});
      Collect(memory, band.lane, column, product_.kind->depth, bits, 32 / bits, tiles_[0]);
    }
    if (widens_) Widen(memory, /*is_left=*/true, band.lane, band.first_row, kBandLanes, tiles_[0]);

    uint32_t disabled = 0;
    if (!product_.disabled_lanes.empty()) {
      const int bit = block.rank() % product_.group.size() * kTensorLanes + band.lane;
      disabled = Bits(product_.disabled_lanes[bit / 32]) >> bit % 32 & 0xffff;
    }
    if (disabled == 0xffff) continue;
    const TensorArea sums = {band.lane, kBandLanes, d_.column, width_};
    if (keeps_ || disabled != 0) memory.Read(warp_, access_, sums);
    memory.Write(warp_, access_, sums);
    RunBand(memory, band, right, disabled);
  }
}

void IssuedProduct::RunBand(TensorMemory& memory, const BandOfSums& band,
                            std::vector<SharedMatrix>& right, uint32_t disabled) {
  const int depth = product_.kind->depth;
  const ElementFormat* doubles = widens_ ? ElementFormatNamed("f64") : nullptr;
  const bool is_float = form_.d->held_as.has_value();
  TileProduct product = {.shape = {.rows = kBandLanes, .depth = depth},
                         .d = form_.d,
                         .a = widens_ ? doubles : form_.a.format,
                         .b = widens_ ? doubles : form_.b.format,
                         .c = form_.d,
                         .block = is_float ? depth : 1,
                         .saturates = form_.saturates,
                         .negates = form_.negates};
  auto& [left, factor, before, after] = tiles_;
  const int share = form_.columns / product_.group.size();
  for (int done = 0, count = 0; done < width_; done += count) {
    const int column = band.first_column + done;
    product.shape.columns = count = std::min(kTileColumns, share - column % share);
    right[column / share].Fill(factor, column % share, count, /*as_rows=*/false);
    if (widens_) Widen(memory, /*is_left=*/false, band.lane, done, count, factor);
    if (keeps_) {
      Collect(memory, band.lane, d_.column + done, count, form_.d->bits, 1, before);
    } else {
      before.Clear(kBandLanes * count);
    }
    for (int i = 0; product_.halvings != 0 && i < kBandLanes * count; ++i) {
      const auto sum = std::bit_cast<float>(static_cast<uint32_t>(before.bits[i]));
      before.bits[i] = std::bit_cast<uint32_t>(std::ldexp(sum, -product_.halvings));
    }
    product.RunOn(warp_.launch.machine, tiles_, product_.may_be_wide && is_float && !widens_);
    for (int j = 0; j < count; ++j) {
      TensorMemory::Column& sums = memory[d_.column + done + j];
      for (int i : EachLane(~disabled & 0xffff)) {
        sums.bits[band.lane + i] = after.bits[i * count + j];
        sums.residues[band.lane + i] = after.residues[i * count + j];
        sums.taints[band.lane + i] = after.is_tainted ? after.taints[i * count + j] : kClean;
      }
    }
  }
}

// Fills a tile with `width` elements from each lane of a band.
void IssuedProduct::Collect(TensorMemory& memory, int lane, int first_column, int width, int bits,
                            int per_cell, Tile& tile) const {
  const uint32_t mask = UINT32_MAX >> (32 - bits);
  TaintCode any = kClean;
  for (int j = 0; j < width; ++j) {
    const TensorMemory::Column& column = memory[first_column + j / per_cell];
    const int shift = j % per_cell * bits;
    for (int i = 0; i < kBandLanes; ++i) {
      tile.bits[i * width + j] = column.bits[lane + i] >> shift & mask;
      tile.residues[i * width + j] = column.residues[lane + i] >> shift & mask;
      any |= tile.taints[i * width + j] = column.taints[lane + i];
    }
  }
  tile.is_tainted = any != kClean;
}

// Each quarter of the lanes has its own copy of the scales, with 32 lines to a column.
void IssuedProduct::Widen(TensorMemory& memory, bool is_left, int lane, int first_line, int lines,
                          Tile& tile) {
  const ProductForm::Factor& factor = is_left ? form_.a : form_.b;
  const int depth = product_.kind->depth;
  std::array<double, kTileColumns * kMostDepth> values;
  factor.format->to_doubles(values.data(), tile.bits.data(), nullptr, nullptr, lines * depth);
  for (int i = 0; !product_.scales.empty() && i < lines; ++i) {
    const int line = first_line + i;
    const int first_column = TensorAddress(Bits(product_.scales[is_left ? 0 : 1])).column;
    const TensorMemory::Column& column = memory[first_column + line / kWarpSize];
    const int at = lane - lane % kWarpSize + line % kWarpSize;
    if (column.taints[at] != kClean) tile.TrackTaints(lines * depth);
    const int run = depth / product_.scales_in_line;
    for (int part = 0; part < product_.scales_in_line; ++part) {
      const uint32_t code = column.bits[at] >> 8 * (factor.first_scale + part);
      const double scale =
          form_.scales_are_powers ? DecodeE8M0(code) : FloatE4M3::Unpack(code & 0x7f);
      for (int k = part * run; k < (part + 1) * run; ++k) {
        const int place = is_left ? i * depth + k : k * lines + i;
        values[place] *= scale;
        if (tile.is_tainted) tile.taints[place] = std::max(tile.taints[place], column.taints[at]);
      }
    }
  }
  std::transform(values.begin(), values.begin() + lines * depth, tile.bits.begin(),
                 [](double value) { return std::bit_cast<uint64_t>(value); });
  warp_.launch.machine.Spend(2 * lines * depth);
}

int ScalesInLine(const Statement& statement, const ProductKind& kind) {
  const bool are_short = statement.Has("scale_vec::4X") || statement.Has("block16");
  return kind.depth / (are_short ? 16 : 32);
}

}  // namespace

// The operands are D, A, B, the instruction descriptor, scales or a mask of lanes, whether to keep
// D, and perhaps how often to halve it. A collector only caches A.
void DecodeTensorProduct(Decoder& decoder) {
  decoder.AllowOnly(
      {"mma", "cta_group", "kind", "block_scale", "scale_vec", "block16", "block32", "collector"});
  const Statement& statement = decoder.statement();
  const ProductKind& kind = KindOf(statement);
  Rounder& rounder = decoder.out.rounder();
  TensorProduct product = {
      .site = &decoder.site(),
      .mode = ProductMode(decoder),
      .kind = &kind,
      .group = BlockGroup(decoder),
      .may_be_wide = rounder.is_wide() && !(statement.Has("kind::tf32") && rounder.Narrows()),
      .d = TensorPointer(decoder, 0),
      .a = statement.operand(1).is_address ? TensorPointer(decoder, 1)
                                           : decoder.Source(1, DType::kI64),
      .b = decoder.Source(2, DType::kI64),
      .descriptor = decoder.Source(3, DType::kI32)};
  size_t next = 4;
  if (kind.has_scales()) {
    product.scales = {TensorPointer(decoder, 4), TensorPointer(decoder, 5)};
    product.scales_in_line = ScalesInLine(statement, kind);
    next = 6;
  } else if (const auto& masks = statement.operand(next).names; masks.size() > 1) {
    RequireWellFormed(std::ssize(masks) == 4 * product.group.size());
    for (const auto name : masks) product.disabled_lanes.push_back(decoder.Read(name, DType::kI32));
    ++next;
  }
  product.keeps_sums = decoder.Source(next++, DType::kBool);
  if (next < statement.operands.size()) {
    product.halvings = static_cast<int>(BitsOfNumber(statement.name(next)) & 15);
  }

  LaneValues reads = {product.d, product.a, product.b, product.descriptor, product.keeps_sums};
  Append(reads, product.scales);
  Append(reads, product.disabled_lanes);
  const auto run = [=](Warp& warp) {
    for (const LaneValue operand : reads) {
      warp.RequireClean(operand, *product.site, findings::Use::kAddress);
    }
    for (int lane : EachLane(warp.active())) {
      const auto form = FormOf(*product.kind, product.group.size(),
                               warp.registers.Bits(product.descriptor, lane));
      if (const auto* why = std::get_if<BadTensorOp>(&form)) Refuse(warp, *product.site, *why);
      IssuedProduct(warp, lane, product, std::get<ProductForm>(form)).Run();
    }
  };
  decoder.Add({run, reads});
}

}  // namespace kwitness::ptx
