// One launch of a kernel, taken out of a program that `kwitness run` has watched.
//
// It belongs to an Input, whose arguments are the launch's scalars and its buffers. A buffer is a
// whole storage, so several parameters may point into one.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/source_location.h"
#include "engine/core/tensor.h"

namespace kwitness::inline core {

struct ByteRange {
  int64_t begin = 0;
  int64_t end = 0;

  bool operator==(const ByteRange&) const = default;
  static auto Fields(auto& self) { return std::tie(self.begin, self.end); }
};

// Eight bytes of one buffer that hold an address in another. Offsets count bytes.
struct HeldPointer {
  std::string buffer;
  int64_t offset = 0;
  std::string target;
  int64_t target_offset = 0;

  bool operator==(const HeldPointer&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.buffer, self.offset, self.target, self.target_offset);
  }
};

// Elements of a buffer. The offset and the strides count elements of `type`.
struct BufferView {
  std::string buffer;
  DType type = DType::kU8;
  Shape shape;
  Shape strides;
  int64_t offset = 0;

  bool operator==(const BufferView&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.buffer, self.type, self.shape, self.strides, self.offset);
  }
};

struct SavedLaunch {
  bool is_ptx = false;  // Otherwise it is Triton's.
  // In place of the witness's file, if the kernel is in an installed Python package.
  std::string module;
  std::string kernel;  // For people. The witness's entry is the name by which it is found.
  std::array<int64_t, 3> grid = {1, 1, 1};
  // The programs that run, in order and numbered with x varying fastest. If empty, all do.
  std::vector<int64_t> programs;
  SourceLocation where;  // The line that launched it.
  // By buffer: the bytes that held no data, as nothing had written them or they came from such.
  std::map<std::string, std::vector<ByteRange>> unwritten;
  // By buffer, for one that is too large to spell out: its length. Its argument has one element,
  // which all take.
  std::map<std::string, int64_t> uniform;
  std::vector<HeldPointer> pointers;
  // What the program went on to use, if the fault is in what the launch leaves there.
  std::optional<BufferView> result;
  // A JSON object that only the kernel's own runner reads: what is passed for each parameter, and
  // the options of the launch.
  std::string details = "{}";

  bool operator==(const SavedLaunch&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.is_ptx, self.module, self.kernel, self.grid, self.programs, self.where,
                    self.unwritten, self.uniform, self.pointers, self.result, self.details);
  }
};

}  // namespace kwitness::inline core
