// wgmma, with its fence, commit and wait. exec/warpgroup.h says how the four warps act together.
//
// Follows PTX ISA 8.8, section 9.7.15.
#include <algorithm>
#include <cstdio>

#include "engine/machine/ptx/exec/block.h"
#include "engine/machine/ptx/ops/hopper/hopper_ops.h"
#include "engine/machine/ptx/ops/hopper/shared_matrix.h"
#include "engine/machine/ptx/ops/matrix/matrix_operands.h"

namespace kwitness::ptx {
namespace {

constexpr int kWarpRows = 16;
constexpr int kStripColumns = 16;

Warpgroup& WarpgroupOf(Warp& warp) {
  std::vector<Warpgroup>& groups = warp.block.warpgroups;
  if (groups.empty()) groups.resize(kMaxWarps / kWarpsInGroup);
  return groups[warp.index() / kWarpsInGroup];
}

// Some columns of a warp's rows, which are computed at once.
struct ColumnStrip {
  int first = 0;
  TileProduct product;
  Fragment fragment;
  LaneValues before;
  size_t first_register = 0;
};

struct Wgmma {
  const Site* site = nullptr;
  AccessMode mode;
  int columns = 0;
  std::vector<ColumnStrip> strips;
  bool is_wide = false;
  ObservedPrecision observed;

  std::optional<Fragment> held;  // If A is in registers.
  LaneValues a;                  // Those, or its descriptor.
  LaneValue b;
  LaneValue keeps_sums;
  SharedMatrix::Form a_form;
  SharedMatrix::Form b_form;

  void Run(Warp& warp, const LaneValues& results) const;
};

void Wgmma::Run(Warp& warp, const LaneValues& results) const {
  const RegisterFile& registers = warp.registers;
  warp.launch.machine.observed().Merge(observed);
  warp.launch.order.SyncLanes(warp.order, kAllLanes, kAllLanes);
  warp.RequireClean(b, *site, findings::Use::kAddress);
  warp.RequireClean(keeps_sums, *site, findings::Use::kBranch);
  const int part = warp.index() % kWarpsInGroup;
  Departure departure(warp, 0, *site, mode, std::max(b_form.element_bits / 8, 1));
  std::array<Tile, 4> tiles;
  if (held) {
    held->Collect(warp, a, tiles[0]);
  } else {
    warp.RequireClean(a[0], *site, findings::Use::kAddress);
    SharedMatrix(departure, warp.block, registers.Bits(a[0], 0), a_form, part * kWarpRows,
                 kWarpRows)
        .Fill(tiles[0], 0, kWarpRows, /*as_rows=*/true);
  }
  // All four warps read B, and the first's flight stands for the rest.
  SharedMatrix right(departure, warp.block, registers.Bits(b, 0), b_form, 0, columns, part == 0);
  WarpgroupOf(warp).Open(warp.products.committed).flights.push_back(std::move(departure.flight));

  const bool keeps = registers.Bits(keeps_sums, 0) != 0;
  for (const ColumnStrip& strip : strips) {
    right.Fill(tiles[1], strip.first, static_cast<int>(strip.product.shape.columns), false);
    if (keeps) {
      strip.fragment.Collect(warp, strip.before, tiles[2]);
    } else {
      tiles[2].Clear(static_cast<int64_t>(strip.fragment.size()));
    }
    strip.product.RunOn(warp.launch.machine, tiles, is_wide);
    const auto first = results.begin() + strip.first_register;
    strip.fragment.Deal(warp, tiles[3], {first, first + strip.before.size()}, /*leniently=*/true);
  }
}

// The shape is that of one warp's part.
TileProduct WarpgroupProductOf(const Statement& statement) {
  MatmulShape shape = {.rows = kWarpRows, .depth = 0};
  std::vector<const ElementFormat*> formats;
  for (std::string_view rest = statement.text; rest.find('.') != std::string_view::npos;) {
    rest.remove_prefix(rest.find('.') + 1);
    const std::string word(rest.substr(0, rest.find('.')));
    constexpr std::string_view kOthers[] = {"mma_async", "sync", "aligned",
                                            "satfinite", "and",  "popc"};
    if (const ElementFormat* format = ElementFormatNamed(word)) {
      formats.push_back(format);
    } else if (std::sscanf(word.c_str(), "m64n%3ldk%3ld", &shape.columns, &shape.depth) != 2 &&
               std::ranges::count(kOthers, word) == 0) {
      ThrowNotModelled(statement);
    }
  }
  RequireWellFormed(formats.size() == 3 && formats[1]->bits == formats[2]->bits &&
                    shape.depth * formats[1]->bits == 8 * kLineBytes && formats[1]->bits != 4 &&
                    formats[1]->bits <= 32 && shape.columns % 8 == 0 && shape.columns > 0 &&
                    shape.columns <= 256 && (formats[0]->bits == 16 || formats[0]->bits == 32) &&
                    formats[0]->held_as.has_value() == formats[1]->held_as.has_value() &&
                    formats[0]->held_as.has_value() == formats[2]->held_as.has_value());
  TileProduct product = {shape, formats[0], formats[1], formats[2], formats[0]};
  if (product.a->held_as) product.block = static_cast<int>(shape.depth);
  product.saturates = statement.Has("satfinite");
  product.has_short_sums = product.a->held_as && product.a->bits == 8;
  return product;
}

// The operands are D, A, B, whether to keep D, the signs of A and B, and which are transposed.
void DecodeWarpgroupProduct(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  TileProduct product = WarpgroupProductOf(statement);
  const int bits = product.a->bits;
  Wgmma wgmma = {.site = &decoder.site(),
                 .mode = ProductMode(decoder),
                 .columns = static_cast<int>(product.shape.columns),
                 .b = decoder.Source(2, DType::kI64),
                 .keeps_sums = decoder.Source(3, DType::kBool),
                 .a_form = {bits},
                 .b_form = {bits}};
  if (statement.operand(1).names.size() > 1) {
    wgmma.held.emplace(UsualLayout(kWarpRows, product.shape.depth, {32 / bits}), bits);
    wgmma.a = ReadFragment(decoder, 1, *wgmma.held);
  } else {
    wgmma.a = {decoder.Source(1, DType::kI64)};
  }
  const auto flag = [&](size_t operand) { return BitsOfNumber(statement.name(operand)); };
  const std::optional<DType> factor = product.a->held_as;
  if (factor) product.negates = (flag(4) == 1) != (flag(5) == 1);
  if (bits == 16) {
    wgmma.a_form.is_transposed = !wgmma.held && flag(6) != 0;
    wgmma.b_form.is_transposed = flag(wgmma.held ? 6 : 7) != 0;
  }

  const std::vector<std::string_view>& names = statement.operand(0).names;
  RequireWellFormed(std::ssize(names) == wgmma.columns * product.d->bits / 64);
  LaneValues reads = wgmma.a;
  reads.insert(reads.end(), {wgmma.b, wgmma.keeps_sums});
  LaneValues results;
  for (int first = 0; first < wgmma.columns; first += kStripColumns) {
    product.shape.columns = std::min(kStripColumns, wgmma.columns - first);
    ColumnStrip strip = {
        first,
        product,
        Fragment(UsualLayout(kWarpRows, product.shape.columns, {}), product.d->bits),
        {},
        results.size()};
    while (strip.before.size() < strip.fragment.register_count()) {
      reads.push_back(strip.before.emplace_back(decoder.Read(names[results.size()], DType::kI32)));
      results.push_back(decoder.out.NewRegister(DType::kI32));
    }
    wgmma.strips.push_back(std::move(strip));
  }

  Rounder& rounder = decoder.out.rounder();
  const bool rounds = factor == DType::kF32 || product.d->bits == 16;
  wgmma.is_wide = rounder.is_wide() && factor && !(rounds && rounder.Narrows());
  wgmma.observed = {.ran_dot = true,
                    .ran_tf32 = factor == DType::kF32,
                    .ran_narrow_dot = factor > DType::kF32,
                    .ran_short_sums = product.has_short_sums};
  AddAligned(decoder, reads, results, [wgmma, results](Warp& warp) { wgmma.Run(warp, results); });
  for (size_t i = 0; i < names.size(); ++i) decoder.Write(names[i], results[i]);
}

// Whether all four warps have issued the products of the first `count` groups.
bool AreIssued(const Warpgroup& warpgroup, size_t count) {
  for (size_t number = warpgroup.ended.size(); number < count; ++number) {
    const Warpgroup::Batch& batch = warpgroup.open[number - warpgroup.ended.size()];
    if (batch.commits < kWarpsInGroup && !batch.flights.empty()) return false;
  }
  return true;
}

void CommitGroup(Warp& warp) {
  Warpgroup& warpgroup = WarpgroupOf(warp);
  const uint32_t number = warp.products.committed++;
  if (number < warpgroup.ended.size()) return;  // An empty group, which no warp waits for.
  Warpgroup::Batch& batch = warpgroup.Open(number);
  ThreadOrder& order = warp.launch.order;
  if (!batch.flights.empty())
    batch.issued = order.Join(batch.issued, order.IssueProducts(warp.order));
  if (++batch.commits < kWarpsInGroup) return;
  for (Warp& other : warp.block.warps()) {
    if (other.index() / kWarpsInGroup != warp.index() / kWarpsInGroup) continue;
    for (Group& group : other.groups()) {
      if (group.wait.cause != Wait::For::kWarpgroup || !AreIssued(warpgroup, group.wait.barrier))
        continue;
      group.wait = {};
      warp.block.barriers.NoteWakeUp();
    }
  }
}

void EndGroups(Warp& warp, uint32_t count) {
  WarpProducts& products = warp.products;
  if (count <= products.waited) return;
  products.waited = count;
  products.has_fenced_since_wait = false;
  Warpgroup& warpgroup = WarpgroupOf(warp);
  ThreadOrder& order = warp.launch.order;
  for (; warpgroup.ended.size() < count; warpgroup.open.pop_front()) {
    Warpgroup::Batch& batch = warpgroup.open.front();
    const SyncPoint ended = order.Join(batch.issued, EndFlights(warp, batch.flights));
    warpgroup.ended.push_back(
        order.Join(warpgroup.ended.empty() ? 0 : warpgroup.ended.back(), ended));
  }
  order.Acquire(warp.order, kAllLanes, warpgroup.ended[count - 1]);
}

void DecodeGroupWait(Decoder& decoder) {
  const auto due = [keep = BitsOfNumber(decoder.statement().name(0))](const Warp& warp) {
    return static_cast<int>(
        std::clamp<int64_t>(warp.products.committed - keep, 0, warp.products.committed));
  };
  RequireWholeWarp(decoder);
  const auto wait = [=, &site = decoder.site()](Warp& warp) {
    if (AreIssued(WarpgroupOf(warp), due(warp))) return;
    warp.Park({Wait::For::kWarpgroup, &site, due(warp)});
  };
  decoder.Add({wait, {}, {}, /*may_wait=*/true});
  decoder.Add({[=](Warp& warp) { EndGroups(warp, due(warp)); }});
}

}  // namespace

void DecodeWgmma(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  if (statement.Has("mma_async")) return DecodeWarpgroupProduct(decoder);
  if (statement.Has("wait_group")) return DecodeGroupWait(decoder);
  if (statement.Has("commit_group")) return AddAligned(decoder, {}, {}, CommitGroup);
  if (!statement.Has("fence")) ThrowNotModelled(statement);
  AddAligned(decoder, {}, {}, [](Warp& warp) {
    ++warp.products.fences;
    warp.products.has_fenced_since_wait = true;
  });
}

}  // namespace kwitness::ptx
