#include "engine/machine/ptx/ops/matrix/tensor_core.h"

#include <algorithm>
#include <cmath>

#include "engine/machine/arithmetic/lanewise.h"
#include "engine/machine/arithmetic/narrow_floats.h"
#include "engine/machine/arithmetic/residue.h"

namespace kwitness::ptx {
namespace {

constexpr int kMaxResults = 256;

// Columns that are summed together. Every shape has an even number of strips.
constexpr int kStrip = 4;
using Strip [[gnu::vector_size(8 * kStrip), gnu::aligned(8), gnu::may_alias]] = double;
using Numbers = std::array<double, Tile::kMaxElements>;

template <typename Format>
double OfNarrow(uint64_t bits) {
  return Format::Unpack(bits);
}
template <uint32_t kMask>
double OfFloat(uint64_t bits) {
  return std::bit_cast<float>(static_cast<uint32_t>(bits) & kMask);
}
// The floats of under 8 bits have no infinity and no NaN.
template <int kExponentBits, int kFractionBits>
double OfTiny(uint64_t bits) {
  constexpr int kBias = (1 << (kExponentBits - 1)) - 1;
  const int exponent = static_cast<int>(bits >> kFractionBits) % (1 << kExponentBits);
  const int digits = static_cast<int>(bits % (1 << kFractionBits)) | int{exponent != 0}
                                                                         << kFractionBits;
  const double magnitude =
      static_cast<double>(digits << std::max(exponent, 1)) / (1 << (kBias + kFractionBits));
  return (bits >> (kExponentBits + kFractionBits) & 1) != 0 ? -magnitude : magnitude;
}
double OfDouble(uint64_t bits) { return std::bit_cast<double>(bits); }
double OfUnsigned(uint64_t bits) { return static_cast<int32_t>(bits); }
template <int kBits>
double OfSigned(uint64_t bits) {
  return static_cast<int32_t>(bits << (32 - kBits)) >> (32 - kBits);
}

constexpr ElementFormat kFormats[] = {
    {"f64", 64, LaneByLane<OfDouble>, 0x1p-1022},
    {"f32", 32, Lanewise<OfFloat<0xffffffff>>, 0x1p-126, DType::kF32},
    {"tf32", 32, Lanewise<OfFloat<0xffffe000>>, 0x1p-126, DType::kF32},
    {"f16", 16, Lanewise<OfNarrow<HalfFloat>>, 0x1p-14, DType::kF16},
    {"bf16", 16, Lanewise<OfNarrow<BrainFloat>>, 0x1p-126, DType::kBF16},
    // These two become f16 on their way in.
    {"e4m3", 8, Lanewise<OfNarrow<FloatE4M3>>, 0x1p-14, DType::kF8E4M3},
    {"e5m2", 8, Lanewise<OfNarrow<FloatE5M2>>, 0x1p-14, DType::kF8E5M2},
    {"e3m2", 6, LaneByLane<OfTiny<3, 2>>, 0x1p-2},
    {"e2m3", 6, LaneByLane<OfTiny<2, 3>>, 1},
    {"e2m1", 4, LaneByLane<OfTiny<2, 1>>, 1},
    {"s32", 32, LaneByLane<OfSigned<32>>},
    {"s8", 8, LaneByLane<OfSigned<8>>},
    {"u8", 8, LaneByLane<OfUnsigned>},
    {"s4", 4, LaneByLane<OfSigned<4>>},
    {"u4", 4, LaneByLane<OfUnsigned>},
    {"b1", 1, LaneByLane<OfUnsigned>},
};

// The power of two that a value's exponent field stands for. Zero has no say in lining up.
double BinadeOf(double x, double min_normal) {
  const auto binade = std::bit_cast<double>(std::bit_cast<uint64_t>(x) & 0x7ff0000000000000);
  const double at_least = binade < min_normal ? min_normal : binade;
  return x == 0 ? 0 : at_least > 0x1p128 ? 0x1p128 : at_least;
}

double CutToFloat(double x, double last_bit) {
  const double unit = BinadeOf(x == 0 ? 1 : x, 0x1p-126) * last_bit;
  return static_cast<float>(std::trunc(x / unit) * unit) + 0.0F;
}

double RoundToHalf(double x) {
  const double shifter = BinadeOf(x, 0x1p-14) * 0x1p42;
  return HalfFloat::Round(std::copysign((std::fabs(x) + shifter) - shifter, x)) + 0.0F;
}

// One matrix of a batch. `sums` brings c and takes back d.
struct Factors {
  const double* a;
  const double* b;
  double* sums;
};

// Calls take(total, product, index of total) for each product in a block, a strip at a time.
void Fold(const MatmulShape& shape, std::span<const int> block, const double* a, const double* b,
          double* totals, const auto& take) {
  const auto [batches, rows, depth, columns] = shape;
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; j += 2 * kStrip) {
      const int64_t at = i * columns + j;
      // Not auto, which would lose the alignment.
      Strip* strips = reinterpret_cast<Strip*>(totals + at);
      Strip left = strips[0];
      Strip right = strips[1];
      for (const int k : block) {
        const Strip* row = reinterpret_cast<const Strip*>(b + k * columns + j);
        take(left, a[i * depth + k] * row[0], at);
        take(right, a[i * depth + k] * row[1], at + kStrip);
      }
      strips[0] = left;
      strips[1] = right;
    }
  }
}

[[gnu::flatten]] KWITNESS_VECTORIZED void AddInBlocks(const TileProduct& product, Factors in) {
  const auto [batches, rows, depth, columns] = product.shape;
  std::array<double, 16 * kMostDepth> a_binades;
  std::array<double, 16 * kMostDepth> b_binades;
  // wgmma takes 8-bit floats as they are.
  const auto least_of = [&](const ElementFormat& format) {
    return product.has_short_sums && format.held_as == DType::kF8E4M3 ? 0x1p-6 : format.min_normal;
  };
  const double least_a = least_of(*product.a);
  const double least_b = least_of(*product.b);
  for (int i = 0; i < rows * depth; ++i) a_binades[i] = BinadeOf(in.a[i], least_a);
  for (int i = 0; i < depth * columns; ++i) b_binades[i] = BinadeOf(in.b[i], least_b);
  const double kept = product.has_short_sums ? 0x1p13 : 0x1p25;
  const double last_bit = product.has_short_sums ? 0x1p-13 : 0x1p-23;
  const double least_sum = std::min(product.c->min_normal, product.d->min_normal);
  // Of 8-bit floats, one block has the lower half of each register and one the upper.
  std::array<int, kMostDepth> order;
  for (int i = 0; i < depth; ++i)
    order[i] = product.a->bits == 8 ? i % 2 + i % 16 / 2 * 4 + i / 16 * 2 : i;
  for (int first = 0; first < depth; first += product.block) {
    const std::span block(&order[first], product.block);
    std::array<double, kMaxResults> scales;
    for (int at = 0; at < rows * columns; ++at) {
      scales[at] = std::max(BinadeOf(in.sums[at], least_sum), 0x1p-133);
    }
    Fold(
        product.shape, block, a_binades.data(), b_binades.data(), scales.data(),
        [](Strip& top, const Strip& binade, int64_t /*at*/) { top = binade > top ? binade : top; });
    for (int at = 0; at < rows * columns; ++at) {
      scales[at] = kept / scales[at];
      in.sums[at] = std::trunc(in.sums[at] * scales[at]);
    }
    Fold(product.shape, block, in.a, in.b, in.sums, [&](Strip& sum, const Strip& term, int64_t at) {
      const Strip scaled = term * *reinterpret_cast<const Strip*>(&scales[at]);
      sum += Strip{std::trunc(scaled[0]), std::trunc(scaled[1]), std::trunc(scaled[2]),
                   std::trunc(scaled[3])};
    });
    for (int at = 0; at < rows * columns; ++at) in.sums[at] /= scales[at];
    if (product.d->bits == 16 && product.c->bits == 16) {
      for (int at = 0; at < rows * columns; ++at) in.sums[at] = RoundToHalf(in.sums[at]);
    } else {
      for (int at = 0; at < rows * columns; ++at) in.sums[at] = CutToFloat(in.sums[at], last_bit);
    }
  }
}

// Doubles hold every integer sum exactly.
KWITNESS_VECTORIZED void AddInOrder(const TileProduct& product, Factors in) {
  const auto [batches, rows, depth, columns] = product.shape;
  if (product.d->min_normal == 0 && !product.counts_differences) {
    std::array<double, kMaxResults> start;
    std::copy_n(in.sums, rows * columns, start.begin());
    return Matmul(DType::kF64, {1, rows, depth, columns}, in.sums, in.a, in.b, start.data());
  }
  const bool in_floats = product.d->bits < 64;
  for (int i = 0; i < rows; ++i) {
    double* sums = in.sums + i * columns;
    for (int k = 0; k < depth; ++k) {
      const double a = in.a[i * depth + k];
      const double* b = in.b + k * columns;
      for (int j = 0; j < columns; ++j) {
        sums[j] = product.counts_differences ? sums[j] + std::fabs(a - b[j])
                  : in_floats                ? std::fmaf(a, b[j], sums[j])
                                             : std::fma(a, b[j], sums[j]);
      }
    }
  }
}

[[gnu::flatten]] KWITNESS_VECTORIZED void Encode(const TileProduct& product, const double* sums,
                                                 int count, uint64_t* __restrict bits) {
  if (product.d->bits == 64) {
    std::memcpy(bits, sums, count * sizeof(double));
  } else if (product.d->bits == 16) {
    for (int i = 0; i < count; ++i) {
      bits[i] = std::isnan(sums[i]) ? INT16_MAX : HalfFloat::Pack(HalfFloat::Round(sums[i]));
    }
  } else if (product.d->min_normal > 0) {
    for (int i = 0; i < count; ++i) {
      bits[i] =
          std::isnan(sums[i]) ? INT32_MAX : std::bit_cast<uint32_t>(static_cast<float>(sums[i]));
    }
  } else {
    for (int i = 0; i < count; ++i) {
      const auto sum = static_cast<int64_t>(sums[i]);
      bits[i] =
          (product.saturates ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum) & UINT32_MAX;
    }
  }
}

void SpreadTaints(const MatmulShape& shape, const Tile& a, const Tile& b, const Tile& c, Tile& d) {
  const auto [batches, rows, depth, columns] = shape;
  d.is_tainted = true;
  std::copy_n(c.taints.begin(), batches * rows * columns, d.taints.begin());
  std::array<TaintCode, kMaxResults> of_column = {};
  for (int k = 0; k < batches * depth; ++k) {
    MergeTaints(&of_column[k / depth * columns], &b.taints[k * columns], columns);
  }
  for (int i = 0; i < batches * rows; ++i) {
    const TaintCode of_row = GravestTaint(&a.taints[i * depth], nullptr, depth);
    const TaintCode* above = &of_column[i / rows * columns];
    TaintCode* row = &d.taints[i * columns];
    for (int j = 0; j < columns; ++j) row[j] = std::max({row[j], of_row, above[j]});
  }
}

// False if the wide value of an element is not known.
bool JoinTile(const ElementFormat& format, const Tile& tile, int64_t count, double* values) {
  const DType type = format.held_as.value();
  format.to_doubles(values, tile.bits.data(), nullptr, nullptr, count);
  bool known = true;
  for (int64_t i = 0; i < count; ++i) {
    const NarrowBits narrow = {static_cast<uint16_t>(tile.bits[i]),
                               static_cast<uint16_t>(tile.residues[i])};
    const std::optional<float> value =
        type == DType::kF32 ? JoinWord(tile.bits[i], tile.residues[i]) : JoinOperand(type, narrow);
    known &= value.has_value();
    if (value) values[i] = *value;
  }
  return known;
}

}  // namespace

const ElementFormat* ElementFormatNamed(std::string_view name) {
  const auto* format = std::ranges::find(kFormats, name, &ElementFormat::name);
  return format == std::end(kFormats) ? nullptr : format;
}

void TileProduct::Run(const Tile& a_tile, const Tile& b_tile, const Tile& c_tile,
                      Tile& d_tile) const {
  const auto [batches, rows, depth, columns] = shape;
  Numbers left;
  Numbers right;
  std::array<double, kMaxResults> sums;
  a->to_doubles(left.data(), a_tile.bits.data(), nullptr, nullptr, batches * rows * depth);
  b->to_doubles(right.data(), b_tile.bits.data(), nullptr, nullptr, batches * depth * columns);
  for (int i = 0; negates && i < rows * depth; ++i) left[i] = -left[i];
  std::array<double, kMaxResults> last;
  const int results = batches * rows * columns;
  if (adds_c_last) sums.fill(0);
  c->to_doubles((adds_c_last ? last : sums).data(), c_tile.bits.data(), nullptr, nullptr, results);
  for (int i = 0; i < batches; ++i) {
    const Factors in = {&left[i * rows * depth], &right[i * depth * columns],
                        &sums[i * rows * columns]};
    (block > 1 ? AddInBlocks : AddInOrder)(*this, in);
  }
  for (int i = 0; adds_c_last && i < results; ++i) sums[i] += last[i];
  Encode(*this, sums.data(), results, d_tile.bits.data());
  if (a_tile.is_tainted) SpreadTaints(shape, a_tile, b_tile, c_tile, d_tile);
}

bool TileProduct::RunWide(const Tile& a_tile, const Tile& b_tile, const Tile& c_tile,
                          Tile& d_tile) const {
  const auto [batches, rows, depth, columns] = shape;
  const int64_t results = batches * rows * columns;
  Numbers left;
  Numbers right;
  std::array<double, kMaxResults> start;
  std::array<double, kMaxResults> sums;
  const std::array known = {JoinTile(*a, a_tile, batches * rows * depth, left.data()),
                            JoinTile(*b, b_tile, batches * depth * columns, right.data()),
                            JoinTile(*c, c_tile, results, start.data())};
  for (int i = 0; negates && i < rows * depth; ++i) left[i] = -left[i];
  Matmul(DType::kF64, shape, sums.data(), left.data(), right.data(), start.data());
  for (int64_t i = 0; i < results; ++i) {
    const auto sum = static_cast<float>(sums[i]);
    const NarrowBits half = SplitWide(DType::kF16, sum);
    d_tile.bits[i] = d->bits == 16 ? half.bits : std::bit_cast<uint32_t>(sum);
    d_tile.residues[i] = d->bits == 16 ? half.residue : static_cast<uint32_t>(kOpaqueResidue);
  }
  return std::ranges::count(known, false) == 0;
}

void TileProduct::RunOn(Machine& machine, std::array<Tile, 4>& tiles, bool is_wide) const {
  const auto [batches, rows, depth, columns] = shape;
  auto& [a_tile, b_tile, c_tile, d_tile] = tiles;
  // Run wants the taints of all three or of none.
  if (a_tile.is_tainted || b_tile.is_tainted || c_tile.is_tainted) {
    a_tile.TrackTaints(rows * depth);
    b_tile.TrackTaints(depth * columns);
    c_tile.TrackTaints(rows * columns);
  }
  d_tile.is_tainted = false;
  if (!is_wide) {
    Run(a_tile, b_tile, c_tile, d_tile);
    std::fill_n(d_tile.residues.begin(), rows * columns, 0);
  } else if (!RunWide(a_tile, b_tile, c_tile, d_tile)) {
    machine.LoseWideValue();
  }
  machine.Spend(rows * columns * (5 + depth / 2) + depth * columns);
}

}  // namespace kwitness::ptx
