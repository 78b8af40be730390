// Memory that a launcher keeps from case to case, such as a workspace. Checked memory forgets all
// between cases, so this remembers where nothing has ever been written, and poisons it anew.
#pragma once

#include <span>
#include <vector>

#include "engine/machine/memory/memory.h"

namespace kwitness::inline device {

// The fill while the user's code loads, which is when it allocates much of what it keeps.
inline constexpr std::byte kLoadingFill{0x7B};

class UnwrittenBytes {
 public:
  // `storage` was allocated with `fill`, and must outlive this. Pass `host_writes_integers` if host
  // code can store a -1 in it unseen, which the fill 0xFF would look like.
  UnwrittenBytes(std::span<std::byte> storage, std::byte fill, bool host_writes_integers);

  // Call this after each case, before `memory` is reset.
  void NoteWrites(Memory& memory);
  // Call this once a later case's `memory` knows the storage.
  void Resume(Memory& memory);

 private:
  struct Run {
    size_t begin;
    size_t end;
  };

  Allocation* FindIn(Memory& memory) const;
  bool MayUse(std::byte fill) const;

  std::span<std::byte> storage_;
  std::byte fill_;
  bool avoids_ones_;
  std::vector<Run> runs_;  // In order. All of their bytes hold `fill_`.
};

}  // namespace kwitness::inline device
