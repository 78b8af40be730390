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
        width(bits >> 62 == 0 ? 0 : 256 >> (bits >> 62)) {}

  // The address of a chunk: half of a line, or if transposed, element `part` of lines `8 * group`
  // on.
  uint32_t HalfOf(int line, int half) const {
    return At(line / 8 * stride + (width == 0 ? line % 8 * kChunkBytes + half * leading
                                              : line % 8 * width + half * kChunkBytes));
  }
  uint32_t AcrossLines(int group, int part) const {
    if (width == 0) return At(group * stride + part % 8 * kChunkBytes + part / 8 * leading);
    const int chunks = width / kChunkBytes;
    return At(group % chunks * kChunkBytes + group / chunks * leading + part % 8 * width +
              part / 8 * stride);
  }
  uint32_t At(uint32_t offset) const {
    return Swizzled((start + offset) & kAddressMask, width, first_line);
  }

  uint32_t start;
  uint32_t leading;
  uint32_t stride;
  uint32_t first_line;
  int width;  // Of the swizzle.
};

// Eight lines take 16 chunks, whichever way they lie.
constexpr int kChunksInGroup = 16;

template <typename T>
void Spread(const std::byte* bytes, bool is_transposed, int count, bool as_rows, auto* out) {
  constexpr int kDepth = kLineBytes / sizeof(T);
  for (int line = 0; line < count; ++line) {
    const int first = is_transposed ? line / 8 * 8 * kDepth + line % 8 : line * kDepth;
    for (int k = 0; k < kDepth; ++k) {
      T element;
      std::memcpy(&element, bytes + (first + k * (is_transposed ? 8 : 1)) * sizeof(T), sizeof(T));
      out[as_rows ? line * kDepth + k : k * count + line] = element;
    }
  }
}

}  // namespace

SharedMatrix::SharedMatrix(Departure& product, uint64_t descriptor, Form form, int first, int count,
                           bool stays_in_flight)
    : form_(form),
      parcel_(product.warp().launch.machine, product.site(), count * kLineBytes,
              std::max(form.element_bits / 8, 1)) {
  const MatrixDescriptor layout(descriptor);
  const Address own = kSharedBase + AtRank(0, product.warp().block.rank());
  Span variable;
  Address base = 0;
  for (int chunk = 0; chunk < 2 * count; ++chunk) {
    const Address address =
        own + (form.is_transposed
                   ? layout.AcrossLines(first / 8 + chunk / kChunksInGroup, chunk % kChunksInGroup)
                   : layout.HalfOf(first + chunk / 2, chunk % 2));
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
  const int depth = 8 * kLineBytes / bits;
  const size_t start = first * kLineBytes;
  const auto spread = [&](const std::byte* bytes, auto* out) {
    const bool turned = form_.is_transposed;
    if (bits == 8) Spread<uint8_t>(bytes, turned, count, as_rows, out);
    if (bits == 16) Spread<uint16_t>(bytes, turned, count, as_rows, out);
    if (bits == 32) Spread<uint32_t>(bytes, turned, count, as_rows, out);
  };
  spread(parcel_.bytes(start), tile.bits.data());
  if (parcel_.is_wide()) spread(parcel_.residues(start), tile.residues.data());
  tile.is_tainted = parcel_.is_tainted();
  if (!tile.is_tainted && bits != 1) return;
  for (int line = 0; line < count; ++line) {
    for (int k = 0; k < depth; ++k) {
      const int element =
          form_.is_transposed ? (line / 8 * depth + k) * 8 + line % 8 : line * depth + k;
      const size_t byte = start + element * bits / 8;
      const int place = as_rows ? line * depth + k : k * count + line;
      tile.taints[place] = parcel_.TaintAt(byte);
      if (bits == 1) tile.bits[place] = std::to_integer<int>(*parcel_.bytes(byte)) >> k % 8 & 1;
    }
  }
}

}  // namespace kwitness::ptx
