// What checked memory knows of the elements that host code reads and writes under `kwitness run`.
//
// Each function takes one entry for each element of the view, in row-major order, and does nothing
// if the view is in no known storage.
#pragma once

#include <cstdint>

#include "engine/machine/memory/memory.h"

namespace kwitness::inline device {

// What an element holds, from harmless to grave.
enum class Content : uint8_t {
  kData,
  kUndefined,  // It comes from masked-off lanes.
  kTainted,    // It was computed from memory that held no data.
  kUnwritten,
};

void ReadContents(Memory& memory, const MemoryView& view, Content* contents);

// The host has overwritten the chosen elements with data.
void ClearTaints(Memory& memory, const MemoryView& view, const bool* chosen);

// The host has computed the chosen elements from memory that held no data. `site` must last.
void PoisonElements(Memory& memory, const MemoryView& view, const bool* chosen, const Site& site);

}  // namespace kwitness::inline device
