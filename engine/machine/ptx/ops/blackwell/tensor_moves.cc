// tcgen05.ld and tcgen05.st, between tensor memory and registers, and tcgen05.cp from shared
// memory.
//
// Follows PTX ISA 9.1, sections 9.7.16.2.3, 9.7.16.8 and 9.7.16.9. The layouts that it draws are
// also in CUTLASS's copy_traits_sm100.hpp.
#include <algorithm>
#include <bit>
#include <string>

#include "engine/machine/ptx/ops/blackwell/blackwell_ops.h"
#include "engine/machine/ptx/ops/hopper/shared_matrix.h"
#include "engine/machine/ptx/ops/matrix/matrix_operands.h"

namespace kwitness::ptx {
namespace {

struct TensorCell {
  int lane;
  int column;
};

struct TransferShape {
  std::string_view name;
  int lanes;
  int fewest_registers;
  TensorCell (*cell_of)(int thread, int reg);
};

// clang-format off
constexpr TransferShape kTransferShapes[] = {
    {"32x32b", 32, 1, [](int t, int r) { return TensorCell{t, r}; }},
    {"16x32bx2", 16, 1, [](int t, int r) { return TensorCell{t % 16, r}; }},
    {"16x64b", 16, 1, [](int t, int r) { return TensorCell{t / 4 + t % 2 * 8, t / 2 % 2 + r * 2}; }},
    {"16x128b", 16, 2, [](int t, int r) { return TensorCell{t / 4 + r % 2 * 8, t % 4 + r / 2 * 4}; }},
    {"16x256b", 16, 4, [](int t, int r) { return TensorCell{t / 4 + r / 2 % 2 * 8, t % 4 * 2 + r % 2 + r / 4 * 8}; }},
};
// clang-format on

// Where each thread's registers lie, from the address of a load or a store.
class TensorFragment {
 public:
  // `split` is the operand that says how far on the second half of .16x32bx2 starts.
  TensorFragment(Decoder& decoder, size_t address, size_t registers, size_t split);

  LaneValue address() const { return address_; }
  // Each register is then the low halves of two columns.
  bool is_packed() const { return is_packed_; }
  const PerLane<TensorCell>& cells(size_t reg) const { return cells_[reg]; }

  // Checks and notes the access, and gives its first cell.
  TensorCell Begin(Warp& warp, TensorOp op) const;

 private:
  int FirstLaneFor(const Warp& warp, int named, TensorOp op) const;

  const Statement* statement_;
  const Site* site_;
  LaneValue address_;
  bool is_packed_;
  int lanes_ = 0;
  int width_ = 0;
  std::vector<int> starts_{0};  // Of each run of `width_` columns.
  std::vector<PerLane<TensorCell>> cells_;
};

TensorFragment::TensorFragment(Decoder& decoder, size_t address, size_t registers, size_t split)
    : statement_(&decoder.statement()),
      site_(&decoder.site()),
      address_(TensorPointer(decoder, address)),
      is_packed_(statement_->Has("pack") || statement_->Has("unpack")) {
  const auto* shape = std::ranges::find_if(
      kTransferShapes, [this](const TransferShape& one) { return statement_->Has(one.name); });
  if (shape == std::end(kTransferShapes) || statement_->Has("red")) ThrowNotModelled(*statement_);
  RequireWellFormed(registers <= 128 &&
                    statement_->Has("x" + std::to_string(registers / shape->fewest_registers)));
  if (shape->name == "16x32bx2") {
    starts_.push_back(static_cast<int>(BitsOfNumber(statement_->name(split)) & 0xffff));
  }
  lanes_ = shape->lanes;
  const int step = is_packed_ ? 2 : 1;
  for (size_t reg = 0; reg < registers; ++reg) {
    PerLane<TensorCell>& cells = cells_.emplace_back();
    for (int thread = 0; thread < kWarpSize; ++thread) {
      const auto [lane, column] = shape->cell_of(thread, static_cast<int>(reg));
      width_ = std::max(width_, (column + 1) * step);
      cells[thread] = {lane, column * step + (thread < 16 ? 0 : starts_.back())};
    }
  }
}

// A GPU takes the warp's own quarter whichever the address names, so DeepGEMM always names the
// first.
int TensorFragment::FirstLaneFor(const Warp& warp, int named, TensorOp op) const {
  const int own = warp.index() % kWarpsInGroup * kWarpSize;
  const int within = named % kWarpSize;
  const int quarter = named % kTensorLanes - within;
  if ((quarter != own && quarter != 0) || within + lanes_ > kWarpSize) {
    throw Fault(findings::ForeignLanes({warp.FirstThreadAt(*site_), op, op == TensorOp::kStore},
                                       named, lanes_, own));
  }
  if (within % kBandLanes != 0) Refuse(warp, *site_, BadTensorOp::kFirstLane);
  return own + within;
}

TensorCell TensorFragment::Begin(Warp& warp, TensorOp op) const {
  warp.RequireClean(address_, *site_, findings::Use::kAddress);
  const auto* addresses = warp.registers.Lanes<uint32_t>(address_);
  if (std::count(addresses, addresses + kWarpSize, addresses[0]) != kWarpSize) {
    Refuse(warp, *site_, BadTensorOp::kAddressVaries);
  }
  const TensorAddress named(addresses[0]);
  const TensorCell first = {FirstLaneFor(warp, named.lane, op), named.column};
  const bool loads = op == TensorOp::kLoad;
  TensorWork& work = warp.tensor_work;
  const TensorAccess access =
      (loads ? work.loads : work.stores).Issue(warp, *statement_, *site_, op);
  TensorMemory& memory = warp.block.tensor_memory;
  for (const int start : starts_) {
    const TensorArea area = {first.lane, lanes_, first.column + start, width_};
    loads ? memory.Read(warp, access, area) : memory.Write(warp, access, area);
  }
  warp.launch.machine.Spend(2 * kWarpSize * cells_.size());
  return first;
}

void LoadRegister(Warp& warp, const TensorFragment& fragment, TensorCell first, size_t reg,
                  LaneValue target) {
  TensorMemory& memory = warp.block.tensor_memory;
  PerLane<uint32_t> bits;
  PerLane<uint32_t> residues;
  PerLane<TaintCode> taints;
  for (int thread = 0; thread < kWarpSize; ++thread) {
    const TensorCell cell = fragment.cells(reg)[thread];
    const int lane = first.lane + cell.lane;
    const TensorMemory::Column& low = memory[first.column + cell.column];
    bits[thread] = low.bits[lane];
    residues[thread] = low.residues[lane];
    taints[thread] = low.taints[lane];
    if (!fragment.is_packed()) continue;
    const TensorMemory::Column& high = memory[first.column + cell.column + 1];
    bits[thread] = (bits[thread] & 0xffff) | high.bits[lane] << 16;
    residues[thread] = (residues[thread] & 0xffff) | high.residues[lane] << 16;
    taints[thread] = std::min(taints[thread], high.taints[lane]);
  }
  const bool is_tainted = GravestTaint(taints.data(), nullptr, kWarpSize) != kClean;
  warp.registers.Write(target, kAllLanes, bits.data(), is_tainted ? taints.data() : nullptr,
                       nullptr, residues.data());
}

// A cell has one taint, so one that is partly written counts as written.
void StoreRegister(Warp& warp, const TensorFragment& fragment, TensorCell first, size_t reg,
                   LaneValue source) {
  const RegisterFile& registers = warp.registers;
  const auto* bits = registers.Lanes<uint32_t>(source);
  const auto* residues =
      registers.is_wide() ? reinterpret_cast<const uint32_t*>(registers.Residues(source)) : nullptr;
  const TaintCode* taints = registers.Taints(source);
  const CleanBytes* clean = registers.CleanBytesOf(source);
  const int parts = fragment.is_packed() ? 2 : 1;
  const uint32_t mask = fragment.is_packed() ? 0xffff : UINT32_MAX;
  for (int thread = 0; thread < kWarpSize; ++thread) {
    const TensorCell cell = fragment.cells(reg)[thread];
    const int lane = first.lane + cell.lane;
    const bool is_clean = taints == nullptr || (clean != nullptr && clean[thread] != 0);
    for (int part = 0; part < parts; ++part) {
      TensorMemory::Column& column = warp.block.tensor_memory[first.column + cell.column + part];
      column.bits[lane] = bits[thread] >> 16 * part & mask;
      column.residues[lane] = residues == nullptr ? 0 : residues[thread] >> 16 * part & mask;
      column.taints[lane] = is_clean ? kClean : taints[thread];
    }
  }
}

struct CopyShape {
  std::string_view name;
  int rows;
  int chunks;  // In a row.
  int (*row_of)(int lane);
};

// The shapes of fewer rows go by the multicast that they need.
constexpr CopyShape kCopyShapes[] = {
    {"128x256b", 128, 2, [](int lane) { return lane; }},
    {"128x128b", 128, 1, [](int lane) { return lane; }},
    {"warpx2::02_13", 64, 1, [](int lane) { return lane % 64; }},
    {"warpx2::01_23", 64, 1, [](int lane) { return lane % 32 + lane / 64 * 32; }},
    {"warpx4", 32, 1, [](int lane) { return lane % 32; }},
};

void CopyRows(Warp& warp, const CopyShape& shape, SharedMatrix& rows, const TensorAccess& access,
              TensorMemory& memory, int first_column) {
  const int width = shape.chunks * 4;
  Tile words;
  rows.Fill(words, 0, shape.rows, /*as_rows=*/true);
  memory.Write(warp, access, {.first_column = first_column, .columns = width});
  for (int i = 0; i < width; ++i) {
    TensorMemory::Column& column = memory[first_column + i];
    for (int lane = 0; lane < kTensorLanes; ++lane) {
      const int at = shape.row_of(lane) * width + i;
      column.bits[lane] = words.bits[at];
      column.residues[lane] = warp.registers.is_wide() ? words.residues[at] : 0;
      column.taints[lane] = words.is_tainted ? words.taints[at] : kClean;
    }
  }
  warp.launch.machine.Spend(2 * kTensorLanes * width);
}

}  // namespace

void DecodeTensorLoad(Decoder& decoder) {
  const std::vector<std::string_view>& names = decoder.statement().operand(0).names;
  const TensorFragment fragment(decoder, 1, names.size(), 2);
  LaneValues results(names.size());
  for (LaneValue& result : results) result = decoder.out.NewRegister(DType::kI32);
  AddAligned(decoder, {fragment.address()}, results, [=](Warp& warp) {
    const TensorCell first = fragment.Begin(warp, TensorOp::kLoad);
    for (size_t i = 0; i < results.size(); ++i) LoadRegister(warp, fragment, first, i, results[i]);
  });
  for (size_t i = 0; i < names.size(); ++i) decoder.Write(names[i], results[i]);
}

void DecodeTensorStore(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  LaneValues sources;
  for (const std::string_view name : statement.operand(statement.Has("16x32bx2") ? 2 : 1).names) {
    sources.push_back(decoder.Read(name, DType::kI32));
  }
  const TensorFragment fragment(decoder, 0, sources.size(), 1);
  LaneValues reads = sources;
  reads.push_back(fragment.address());
  AddAligned(decoder, reads, {}, [=](Warp& warp) {
    const TensorCell first = fragment.Begin(warp, TensorOp::kStore);
    for (size_t i = 0; i < sources.size(); ++i) StoreRegister(warp, fragment, first, i, sources[i]);
  });
}

void DecodeCopyToTensorMemory(Decoder& decoder) {
  decoder.AllowOnly(
      {"cp", "cta_group", "128x256b", "128x128b", "64x128b", "32x128b", "warpx2", "warpx4"});
  const Statement& statement = decoder.statement();
  const CopyShape* shape = std::ranges::find_if(
      kCopyShapes, [&](const CopyShape& one) { return statement.Has(one.name); });
  RequireWellFormed(shape != std::end(kCopyShapes));
  const LaneValue target = TensorPointer(decoder, 0);
  const LaneValue source = decoder.Source(1, DType::kI64);
  const auto run = [=, group = BlockGroup(decoder), mode = ProductMode(decoder),
                    &site = decoder.site()](Warp& warp) {
    warp.RequireClean(target, site, findings::Use::kAddress);
    warp.RequireClean(source, site, findings::Use::kAddress);
    for (int lane : EachLane(warp.active())) {
      const TensorAddress to(warp.registers.Bits(target, lane));
      if (to.lane != 0) Refuse(warp, site, BadTensorOp::kFirstLane);
      TensorPipeline& pipeline = warp.tensor_work.pipelines[lane];
      const TensorAccess access = pipeline.Issue(warp, lane, site, TensorOp::kCopy);
      Departure copy(warp, lane, site, mode, 4);
      for (Block* block : group.Of(warp)) {
        SharedMatrix rows(copy, *block, warp.registers.Bits(source, lane),
                          {.element_bits = 32, .chunks = shape->chunks}, 0, shape->rows);
        CopyRows(warp, *shape, rows, access, block->tensor_memory, to.column);
      }
      pipeline.Add(std::move(copy.flight));
    }
  };
  decoder.Add({run, {target, source}});
}

}  // namespace kwitness::ptx
