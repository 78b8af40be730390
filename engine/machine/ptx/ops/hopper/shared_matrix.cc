#include "engine/machine/ptx/ops/hopper/shared_matrix.h"

#include <algorithm>
#include <cstring>

#include "engine/machine/ptx/exec/block.h"
#include "engine/machine/ptx/memory/tensor_map.h"
#include "engine/machine/ptx/ops/hopper/bulk_copy.h"

namespace kwitness::ptx {
namespace {

constexpr uint32_t kAddressMask = (1 << 18) - 1;

struct MatrixDescriptor {
  explicit MatrixDescriptor(uint64_t bits)
      : start(bits << 4 & kAddressMask),
        leading(bits >> 16 << 4 & kAddressMask),
        stride(bits >> 32 << 4 & kAddressMask),
        first_line(bits >> 49 & 7),
        swizzle(bits >> 61 == 1   ? Swizzle::kWideAtoms
                : bits >> 62 == 0 ? Swizzle::kNone
                                  : static_cast<Swizzle>(4 - (bits >> 62))),
        width(WidthOf(swizzle)) {}

  // The address of a chunk: half of a line, or if transposed, element `k` of each line of a group.
  uint32_t HalfOf(int line, int half) const {
    return At(line / 8 * stride + (width == 0 ? line % 8 * kChunkBytes + half * leading
                                              : line % 8 * width + half * kChunkBytes));
  }
  uint32_t AcrossLines(int group, int k) const {
    if (width == 0) return At(group * stride + k % 8 * kChunkBytes + k / 8 * leading);
    const int chunks = width / kChunkBytes;
    const int depth = swizzle == Swizzle::kWideAtoms ? 4 : 8;
    return At(group % chunks * kChunkBytes + group / chunks * leading + k % depth * width +
              k / depth * stride);
  }
  uint32_t At(uint32_t offset) const {
    return Swizzled((start + offset) & kAddressMask, swizzle, first_line);
  }

  uint32_t start;
  uint32_t leading;
  uint32_t stride;
  uint32_t first_line;
  Swizzle swizzle;
  int width;
};

// Calls visit(element's number among the chunks of some lines, its place in their tile).
void ForEachElement(int per_chunk, int depth, bool is_transposed, int count, bool as_rows,
                    const auto& visit) {
  const int step = is_transposed ? per_chunk : 1;
  for (int line = 0; line < count; ++line) {
    const int first = line / step * step * depth + line % step;
    for (int k = 0; k < depth; ++k) {
      visit(first + k * step, as_rows ? line * depth + k : k * count + line);
    }
  }
}

}  // namespace

AccessMode ProductMode(const Decoder& decoder) {
  return {.role = AccessRole::kProduct,
          .is_library_code = decoder.line().is_library_code(),
          .is_detached = true};
}

SharedMatrix::SharedMatrix(Departure& product, const Block& owner, uint64_t descriptor, Form form,
                           int first, int count, bool stays_in_flight)
    : form_(form),
      per_chunk_(form.is_padded ? 16 : 8 * kChunkBytes / form.element_bits),
      parcel_(product.warp().launch.machine, product.site(), count * form.chunks * kChunkBytes,
              std::max(form.element_bits / 8, 1)) {
  const MatrixDescriptor layout(descriptor);
  const int depth = form.chunks * per_chunk_;
  Span variable;
  Address base = 0;
  for (int chunk = 0; chunk < form.chunks * count; ++chunk) {
    const Address address =
        kSharedBase +
        AtRank(form.is_transposed
                   ? layout.AcrossLines(first / per_chunk_ + chunk / depth, chunk % depth)
                   : layout.HalfOf(first + chunk / form.chunks, chunk % form.chunks),
               owner.rank());
    if (address < base || address + kChunkBytes > base + variable.size) {
      variable = product.Locate(address, kChunkBytes, Intent::kRead);
      base = address - variable.offset;
      variable = variable.Part(-variable.offset, product.region().size);
    }
    const Span span = variable.Part(static_cast<int64_t>(address - base), kChunkBytes);
    product.Read(span, stays_in_flight);
    parcel_.Gather(chunk * kChunkBytes, span);
  }
}

void SharedMatrix::Fill(Tile& tile, int first, int count, bool as_rows) {
  const int bits = form_.element_bits;
  const size_t start = first * form_.chunks * kChunkBytes;
  const auto for_each = [&](const auto& visit) {
    ForEachElement(per_chunk_, form_.chunks * per_chunk_, form_.is_transposed, count, as_rows,
                   visit);
  };
  const auto spread = [&](const std::byte* bytes, auto* out) {
    const auto of_type = [&]<typename T>(T value) {
      for_each([&](int element, int place) {
        std::memcpy(&value, bytes + element * sizeof(T), sizeof(T));
        out[place] = value;
      });
    };
    if (bits == 8) of_type(uint8_t{});
    if (bits == 16) of_type(uint16_t{});
    if (bits == 32) of_type(uint32_t{});
  };
  spread(parcel_.bytes(start), tile.bits.data());
  if (parcel_.is_wide()) spread(parcel_.residues(start), tile.residues.data());
  tile.is_tainted = parcel_.is_tainted();
  if (!tile.is_tainted && bits >= 8) return;
  for_each([&](int element, int place) {
    const int bit = element % per_chunk_ * bits;
    const size_t byte = start + element / per_chunk_ * kChunkBytes + bit / 8;
    tile.taints[place] = parcel_.TaintAt(byte);
    if (bits >= 8) return;
    uint16_t around = 0;
    std::memcpy(&around, parcel_.bytes(byte), bit % 8 + bits > 8 ? 2 : 1);
    tile.bits[place] = around >> bit % 8 & ((1 << bits) - 1);
  });
}

}  // namespace kwitness::ptx
