// Checked memory: the storages that kernels may touch, and what is known about each byte.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "engine/core/finding.h"
#include "engine/core/tensor.h"

namespace kwitness {

// A strided view of host memory. Strides count elements.
struct View {
  const std::byte* first = nullptr;
  int element_size = 1;
  Shape shape;
  Shape strides;
};

// Host memory that stands for one device allocation. It stays alive until the next Reset.
struct Storage {
  std::byte* base = nullptr;
  size_t size = 0;
  // For messages. If empty, the first kernel parameter that points into it lends its name.
  std::string name;
  // Filled with the fill byte rather than written. The host may have written it since, unseen, so
  // an element is poison only while no kernel has written it and it still holds the fill.
  bool fresh = false;
  bool read_only = false;
  // For an argument: its elements. The bytes between them are gaps, poison to read and illegal to
  // write.
  std::optional<View> elements;
};

// An element of a result that is not what the kernel computed from its inputs.
struct Taint {
  // kUnwrittenOutput, kUninitialized (computed from poison) or kUndefinedValue (computed from a
  // masked load without `other`).
  Kind kind = Kind::kUninitialized;
  int64_t element = 0;         // Row-major in the view.
  std::optional<Mark> origin;  // The load that it came from.
};

class Memory {
 public:
  // Forgets every storage.
  void Reset(std::byte fill);

  // Does nothing if a storage with this base is known.
  void Add(Storage storage);

  // The first tainted element of the gravest kind. Empty too if the view is in no known storage.
  std::optional<Taint> FindTaint(const View& view) const;

  // The store or atomic that last wrote this byte, in any launch since Reset.
  std::optional<Mark> LastWriter(const std::byte* address) const;
};

}  // namespace kwitness
