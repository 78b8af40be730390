#include "engine/runner/cuda_runtime/host_lines.h"

#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <fstream>

namespace kwitness::cuda {
namespace {

constexpr uintptr_t kShortestCall = 4;

}  // namespace

HostLines::HostLines(std::filesystem::path library, const std::filesystem::path& table,
                     Coverage& coverage)
    : library_(std::move(library)), coverage_(coverage) {
  std::ifstream lines(table);
  for (Row row;
       lines >> row.offset >> row.where.line && std::getline(lines.ignore(), row.where.file);) {
    rows_.push_back(row);
  }
  if (!rows_.empty()) sites_.resize(rows_.back().offset / kShortestCall + 1);
}

const SourceLocation* HostLines::LineAt(uintptr_t address) {
  const auto next = std::ranges::upper_bound(rows_, OffsetOf(address), {}, &Row::offset);
  if (next == rows_.begin() || next == rows_.end()) return nullptr;
  const SourceLocation& where = std::prev(next)->where;
  return where.line == 0 ? nullptr : &where;
}

Site* HostLines::SiteAt(const void* return_address) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(return_address) - 1;
  const uintptr_t offset = OffsetOf(address);
  if (offset / kShortestCall >= sites_.size()) return nullptr;
  Site*& site = sites_[offset / kShortestCall];
  if (site == nullptr) {
    const SourceLocation* where = LineAt(address);
    site = where == nullptr ? &no_site_ : &coverage_.SiteAt(*where, std::to_string(offset));
    coverage_.Ran(*site);
  }
  return site == &no_site_ ? nullptr : site;
}

// The library's constructors may need its base before dlopen has returned.
uintptr_t HostLines::OffsetOf(uintptr_t address) {
  if (base_ == 0) {
    dl_iterate_phdr(
        [](dl_phdr_info* object, size_t /*size*/, void* data) {
          auto* lines = static_cast<HostLines*>(data);
          if (lines->library_.native() == object->dlpi_name) lines->base_ = object->dlpi_addr;
          return 0;
        },
        this);
  }
  return address - base_;
}

const SourceLocation* InnermostLine(std::function<const SourceLocation*(uintptr_t)> line_at) {
  struct Walk {
    std::function<const SourceLocation*(uintptr_t)> line_at;
    const SourceLocation* found = nullptr;
  } walk = {std::move(line_at)};
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* data) {
        auto& [line_at, found] = *static_cast<Walk*>(data);
        // Only a frame that a signal stopped is at its instruction. The others are just past a
        // call.
        int interrupted = 0;
        const uintptr_t address = _Unwind_GetIPInfo(frame, &interrupted);
        found = line_at(interrupted != 0 ? address : address - 1);
        return found == nullptr ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &walk);
  return walk.found;
}

}  // namespace kwitness::cuda
