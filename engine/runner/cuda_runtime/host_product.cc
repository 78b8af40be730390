#include "engine/runner/cuda_runtime/host_product.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <tuple>

#include "engine/core/errors.h"
#include "engine/core/findings/accesses.h"
#include "engine/core/float_format.h"
#include "engine/machine/arithmetic/rounder.h"
#include "engine/machine/arithmetic/wraps.h"
#include "engine/machine/memory/host_writes.h"
#include "engine/machine/memory/wide_memory.h"

namespace kwitness::cuda {
namespace {

constexpr int64_t kProductsPerStep = 4;
constexpr uint64_t kProductCallWork = 3000;

// One matrix of a batch, which lies inside its storage.
struct PlacedMatrix {
  Place At(int64_t row, int64_t column) const {
    return {first.allocation, first.offset + (row * down + column * across) * SizeOf(type)};
  }

  Place first;
  DType type;
  int64_t rows, columns, down, across;
};

// Row-major, with the gravest taint of each element.
struct LoadedMatrix {
  std::vector<double> values;
  std::vector<TaintCode> taints;
};

struct UsedBytes {
  Allocation* allocation;
  BufferUse use;
  int64_t begin, end;

  std::strong_ordering operator<=>(const UsedBytes&) const = default;
};

std::byte* HostBytes(const Place& place) { return place.allocation->storage.base + place.offset; }

double AsTf32(double value) {
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  return std::isfinite(value) ? std::bit_cast<float>((bits + 0x1000) & ~0x1fffU) : value;
}

class ProductRun {
 public:
  ProductRun(Runtime& runtime, const HostProduct& product)
      : runtime_(runtime),
        product_(product),
        site_(machine_.coverage().SiteAt(product.call.where, product.call.name)),
        rounder_(runtime.device.run().request().arithmetic) {
    rounder_.MoveTo(site_.where);
    machine_.coverage().Ran(site_);
  }

  void Run(Handle stream) {
    const HostProduct& p = product_;
    std::vector<std::array<PlacedMatrix, 3>> batch;
    batch.reserve(p.c.firsts.size());
    for (size_t i = 0; i < p.c.firsts.size(); ++i) {
      batch.push_back({Placed(p.a, i, p.m, depth_, false), Placed(p.b, i, depth_, p.n, false),
                       Placed(p.c, i, p.m, p.n, true)});
    }
    if (machine_.settings().huge) return;  // Only addresses count there.
    const double products = 1.0 * p.m * p.n * (depth_ + kProductsPerStep) * batch.size();
    runtime_.device.Spend(static_cast<uint64_t>(std::min(products / kProductsPerStep, 1e18)));

    StreamRaces& races = runtime_.streams->races;
    races.Begin(stream, site_.where, p.call.name);
    for (const auto& [a, b, c] : batch) {
      Use(a, BufferUse::kRead);
      Use(b, BufferUse::kRead);
      if (p.beta != 0) Use(c, BufferUse::kRead);
      Use(c, BufferUse::kWrite);
    }
    NoteUses(races);
    for (const auto& [a, b, c] : batch) Multiply(a, b, c);
    races.End();
    machine_.observed().Merge(
        {true, p.as_tf32, p.as_narrow.has_value() || IsNarrowFloat(p.a.type)});
    machine_.NoteRoundings(rounder_);
  }

 private:
  PlacedMatrix Placed(const DeviceMatrices& all, size_t number, int64_t rows, int64_t columns,
                      bool writes) {
    PlacedMatrix matrix = {{}, all.type, rows, columns, all.down, all.across};
    if (rows == 0 || columns == 0) return matrix;
    // A vector may run backwards.
    const int64_t size = SizeOf(all.type);
    const int64_t down = (rows - 1) * all.down * size;
    const int64_t across = (columns - 1) * all.across * size;
    const int64_t before = -std::min<int64_t>(down, 0) - std::min<int64_t>(across, 0);
    const int64_t bytes = std::abs(down) + std::abs(across) + size;
    matrix.first =
        CheckedPlace(runtime_, product_.call, all.firsts[number] - before, bytes, writes);
    if (Extents* extents = ExtentsOf(machine_))
      extents->NoteCall(matrix.first, bytes, writes ? Intent::kWrite : Intent::kRead, site_);
    matrix.first.offset += before;
    if (matrix.first.offset % size != 0) {
      const findings::Access access = {product_.call, writes, matrix.first.allocation->name()};
      throw Fault(findings::Misaligned(access, static_cast<int>(size), matrix.first.offset));
    }
    return matrix;
  }

  void Use(PlacedMatrix matrix, BufferUse use) {
    if (matrix.first.allocation == nullptr) return;
    if (matrix.down != 1) {
      std::swap(matrix.rows, matrix.columns);
      std::swap(matrix.down, matrix.across);
    }
    const int64_t run = matrix.down == 1 ? matrix.rows : 1;
    for (int64_t column = 0; column < matrix.columns; ++column) {
      for (int64_t row = 0; row < matrix.rows; row += run) {
        const Place at = matrix.At(row, column);
        used_.push_back({at.allocation, use, at.offset, at.offset + run * SizeOf(matrix.type)});
      }
    }
  }

  // StreamRaces takes them in order, and apart.
  void NoteUses(StreamRaces& races) {
    std::ranges::sort(used_);
    for (auto next = used_.begin(); next != used_.end();) {
      UsedBytes span = *next;
      for (; next != used_.end() && next->allocation == span.allocation && next->use == span.use &&
             next->begin <= span.end;
           ++next) {
        span.end = std::max(span.end, next->end);
      }
      races.Note({span.allocation, span.begin}, span.end - span.begin, span.use);
    }
  }

  LoadedMatrix Load(const PlacedMatrix& matrix) {
    LoadedMatrix loaded;
    if (matrix.first.allocation == nullptr) return loaded;
    auto& [storage, shadow] = *matrix.first.allocation;
    const int size = SizeOf(matrix.type);
    const bool may_be_tainted = storage.fresh || shadow.taint.cells() != nullptr;
    if (may_be_tainted) shadow.Resolve(size, storage.size);
    const bool is_wide = rounder_.is_wide() && IsNarrowFloat(matrix.type);
    for (int64_t row = 0; row < matrix.rows; ++row) {
      for (int64_t column = 0; column < matrix.columns; ++column) {
        const Place at = matrix.At(row, column);
        loaded.values.push_back(is_wide ? LoadWide(machine_, at, matrix.type)
                                        : ElementAt(HostBytes(at), matrix.type));
        loaded.taints.push_back(may_be_tainted ? machine_.memory().TaintOfLoad(at, size, site_)
                                               : kClean);
      }
    }
    return loaded;
  }

  LoadedMatrix LoadOperand(const PlacedMatrix& matrix) {
    LoadedMatrix loaded = Load(matrix);
    if ((!product_.as_tf32 && !product_.as_narrow) || !rounder_.Narrows()) return loaded;
    for (double& value : loaded.values)
      value = product_.as_tf32 ? AsTf32(value) : RoundTo(*product_.as_narrow, value);
    return loaded;
  }

  void Multiply(const PlacedMatrix& a, const PlacedMatrix& b, const PlacedMatrix& c) {
    const LoadedMatrix left = LoadOperand(a);
    const LoadedMatrix right = LoadOperand(b);
    const LoadedMatrix old = product_.beta == 0 ? LoadedMatrix{} : Load(c);
    const int64_t n = c.columns;
    std::vector<TaintCode> column_taints(n, kClean);
    for (int64_t inner = 0; inner < depth_; ++inner)
      MergeTaints(column_taints.data(), &right.taints[inner * n], n);

    for (int64_t row = 0; row < c.rows; ++row) {
      std::vector<double> sums(n, 0);
      TaintCode row_taint = kClean;
      for (int64_t inner = 0; inner < depth_; ++inner) {
        const double factor = left.values[row * depth_ + inner];
        const double* others = &right.values[inner * n];
        for (int64_t column = 0; column < n; ++column) sums[column] += factor * others[column];
        row_taint = std::max(row_taint, left.taints[row * depth_ + inner]);
      }
      for (int64_t column = 0; column < n; ++column) {
        double value = product_.alpha * sums[column];
        TaintCode taint = std::max(row_taint, column_taints[column]);
        if (product_.beta != 0) {
          value += product_.beta * old.values[row * n + column];
          taint = std::max(taint, old.taints[row * n + column]);
        }
        Store(c.At(row, column), c.type, value, taint);
      }
    }
  }

  void Store(const Place& at, DType type, double value, TaintCode taint) {
    const int size = SizeOf(type);
    const uint64_t bits = IsFloat(type) ? EncodeFloat(type, value) : static_cast<int64_t>(value);
    std::memcpy(HostBytes(at), &bits, size);
    // As a kernel's store, it is on record even where no poison is at stake.
    at.allocation->shadow.Resolve(size, at.allocation->storage.size);
    NoteHostWrite(machine_.memory(), at, size, site_);
    if (rounder_.is_wide() && IsNarrowFloat(type))
      StoreWide(at, type, static_cast<float>(rounder_.Narrows() ? RoundTo(type, value) : value));
    if (taint != kClean) Memory::SetTaint(at, size, taint);
  }

  Runtime& runtime_;
  Machine& machine_ = runtime_.device.machine();
  const HostProduct& product_;
  int64_t depth_ = product_.alpha == 0 ? 0 : product_.k;
  Site& site_;
  Rounder rounder_;
  std::vector<UsedBytes> used_;
};

}  // namespace

double ElementAt(const std::byte* bytes, DType type) {
  uint64_t bits = 0;
  std::memcpy(&bits, bytes, SizeOf(type));
  if (IsFloat(type)) return DecodeFloat(type, bits);
  return type == DType::kI8 ? static_cast<int8_t>(bits) : static_cast<int32_t>(bits);
}

Place CheckedPlace(Runtime& runtime, const Actor& call, Address address, size_t size, bool writes) {
  findings::Access access = {call, writes};
  if (address == 0) throw Fault(findings::CopyThroughNull(access));
  const Place place = runtime.device.memory().Locate(address);
  if (place.allocation == nullptr) throw Fault(findings::CopyOfHostPointer(access));
  const Storage& storage = place.allocation->storage;
  access = {call, writes, place.allocation->name(), storage.name};
  if (storage.freed_at) throw Fault(findings::CopyAfterFree(access, *storage.freed_at));
  if (!place.Holds(0) || size > storage.size - place.offset)
    throw Fault(findings::CopyOutOfBounds(access, size, place.offset, storage.size));
  if (writes && storage.read_only && storage.elements) throw Fault(findings::CopyToInput(access));
  return place;
}

void Compute(Runtime& runtime, const HostProduct& product, Handle stream) {
  if (!runtime.device.run().BeginLaunch({1, 1, 1}, product.call.where, kProductCallWork)) return;
  runtime.device.Interpret([&] { ProductRun(runtime, product).Run(stream); });
}

}  // namespace kwitness::cuda
