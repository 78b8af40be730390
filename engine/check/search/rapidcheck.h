// RapidCheck as the source of fresh cases and the driver of shrinking.
#pragma once

#include <functional>

#include "engine/core/bytes.h"
#include "engine/core/hash.h"
#include "generators/case_space.h"

namespace kwitness::inline search {

// Case number `index` of the stream that `seed` names.
Case DrawCase(const CaseSpace& space, const SizeLimit& limit, uint64_t seed, uint64_t index);

using PassList = std::vector<CaseSpace::ShrinkPass>;

uint64_t Fingerprint(const auto&... parts) {
  ByteWriter writer;
  (writer.Put(parts), ...);
  const Bytes bytes = writer.Take();
  return Hash({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

// Runs each pass to a local minimum, and all of them again until none helps or `give_up` says so.
Case Shrink(const PassList& passes, Case failing, const std::function<bool(const Case&)>& fails,
            const std::function<bool()>& give_up);

// Like Shrink, for the upstream gradients alone, given their contract. Returns whether they shrank.
bool ShrinkUpstream(Contract upstream, Case& failing, const std::function<bool(const Case&)>& fails,
                    const std::function<bool()>& give_up);

}  // namespace kwitness::inline search
