// Which line of the user's each address of a compiled library belongs to.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <vector>

#include "engine/machine/trace/coverage.h"

namespace kwitness::cuda {

class HostLines {
 public:
  // `table` is in the format of kCudaLinesFile. The library need not be loaded yet.
  HostLines(std::filesystem::path library, const std::filesystem::path& table, Coverage& coverage);

  // Null unless the address is in one of the user's lines.
  const SourceLocation* LineAt(uintptr_t address);
  // The same for the call that returns to this address.
  Site* SiteAt(const void* return_address);

 private:
  struct Row {
    uintptr_t offset = 0;
    SourceLocation where;
  };

  uintptr_t OffsetOf(uintptr_t address);

  std::filesystem::path library_;
  Coverage& coverage_;
  uintptr_t base_ = 0;
  std::vector<Row> rows_;
  // A cache, indexed by code offset divided by a length that is less than any call instruction's.
  std::vector<Site*> sites_;
  Site no_site_;
};

// The first line that `line_at` gives for a frame of this thread's stack, from the innermost out.
const SourceLocation* InnermostLine(std::function<const SourceLocation*(uintptr_t)> line_at);

}  // namespace kwitness::cuda
