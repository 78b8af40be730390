#include "engine/machine/ptx/triton_interface.h"

#include <algorithm>

#include "engine/core/errors.h"
#include "engine/machine/arithmetic/lane_builder.h"
#include "engine/machine/ptx/syntax/lexer.h"

namespace kwitness::ptx {
namespace {

constexpr std::string_view kNote = "\n// kwitness.";
constexpr int64_t kMostScratchBytes = int64_t{1} << 30;

// ARGUMENT FLAGS TYPE SWIZZLE BOX..., with the outermost axis first.
TritonInterface::Descriptor ParseDescriptor(Lexer& in) {
  TritonInterface::Descriptor descriptor = {static_cast<size_t>(in.Integer()),
                                            static_cast<size_t>(in.Integer())};
  TensorMap& map = descriptor.map;
  map.type = MapTypeOnDevice(in.Integer());
  map.swizzle = static_cast<Swizzle>(in.Integer());
  int rank = 0;
  for (; !in.AtEnd() && rank < kMostAxes; ++rank) map.box[rank] = in.Integer();
  RequireWellFormed(rank > 0 && descriptor.flags >= 1 && descriptor.flags <= 2);
  std::reverse(map.box.begin(), map.box.begin() + rank);
  map.last_axis = rank - 1;
  map.steps.fill(1);
  return descriptor;
}

// As fillTMADescriptorTiled, in Triton's backends/nvidia/driver.c.
TensorMap MapOf(const TritonInterface::Descriptor& descriptor, std::span<const uint64_t> given) {
  TensorMap map = descriptor.map;
  const int rank = map.rank();
  map.address = given[0];
  for (int axis = 0; axis < rank; ++axis) {
    map.sizes[axis] = given[rank - axis];
    if (axis > 0) map.strides[axis - 1] = given[2 * rank - axis] * map.element_size();
  }
  // Triton counts the bytes that hold 4-bit floats.
  if (map.is_padded()) map.sizes[0] *= 2;
  map.fills_nan = given[2 * rank + 1] != 0 ? 1 : 0;
  if (descriptor.flags > 1 && given[2 * rank + 2] != 0) map.type = MapType::kTf32;
  return map;
}

}  // namespace

TritonInterface ParseTritonInterface(std::string_view ptx) {
  TritonInterface triton;
  for (size_t at = ptx.find(kNote); at != std::string_view::npos; at = ptx.find(kNote, at)) {
    at += kNote.size();
    Lexer in(ptx.substr(at, ptx.find('\n', at) - at));
    if (in.Takes("descriptor")) triton.descriptors.push_back(ParseDescriptor(in));
    if (in.Takes("scratch"))
      triton.scratch_bytes = std::clamp<int64_t>(in.Integer(), 0, kMostScratchBytes);
    if (in.Takes("blocks")) triton.blocks = std::clamp<int64_t>(in.Integer(), 1, 16);
    if (in.Takes("partitions")) triton.partitions = in.Integer();
    if (in.Takes("only_code")) triton.is_only_code = true;
  }
  return triton;
}

TritonArguments::TritonArguments(Machine& machine, const TritonInterface& triton, const Grid& grid,
                                 std::span<const uint64_t> arguments,
                                 std::span<const size_t> parameter_sizes)
    : memory_(machine.memory()) {
  maps_.reserve(triton.descriptors.size());
  auto descriptor = triton.descriptors.begin();
  for (size_t i = 0; i < arguments.size();) {
    if (descriptor == triton.descriptors.end() || descriptor->argument != i) {
      pointers_.push_back(&arguments[i++]);
      continue;
    }
    const size_t count = 1 + 2 * descriptor->map.rank() + descriptor->flags;
    RequireWellFormed(i + count <= arguments.size());
    pointers_.push_back(&maps_.emplace_back(MapOf(*descriptor++, arguments.subspan(i, count))));
    i += count;
  }
  // Triton adds pointers to its scratch memory, and to that of its profiler.
  static constexpr Address kNull = 0;
  pointers_.push_back(&scratch_address_);
  if (pointers_.size() > parameter_sizes.size() + 1) {
    throw Unsupported("its PTX takes other parameters than its TTIR");
  }
  pointers_.resize(parameter_sizes.size(), &kNull);
  for (size_t i = 0; i < pointers_.size(); ++i) {
    const auto is_it = [&](const TensorMap& map) { return pointers_[i] == &map; };
    RequireWellFormed(parameter_sizes[i] <=
                      (std::ranges::any_of(maps_, is_it) ? sizeof(TensorMap) : 8));
  }
  if (triton.scratch_bytes == 0) return;
  const double bytes = static_cast<double>(triton.scratch_bytes) * grid[0] * grid[1] * grid[2];
  if (bytes > kMostScratchBytes) throw TooCostly("its programs need too much scratch memory");
  scratch_ = AllocateZeroed(static_cast<size_t>(bytes));
  scratch_address_ = memory_.AddLasting({.base = static_cast<std::byte*>(scratch_.get()),
                                         .size = static_cast<size_t>(bytes),
                                         .name = "Triton's scratch memory"});
}

TritonArguments::~TritonArguments() {
  if (scratch_) memory_.Free(scratch_address_, {});
}

}  // namespace kwitness::ptx
