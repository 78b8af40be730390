// A run in which some programs were left out (Reply::partial) has results that are partly made up.
// What those programs might have written is blank: all ones, which is a NaN in every float type. So
// most of what is computed from it is NaN too, and the oracle passes over it. But a maximum or a
// conversion drops a NaN, and programs that take turns under a lock leave partial sums, so a wrong
// element is tested further before it counts.
#pragma once

#include <functional>

#include "engine/protocol/messages.h"

namespace kwitness::inline trial {

using Rerun = std::function<Reply(const Request&)>;

// Blanks each NaN that may have been computed from a blank.
void BlankNans(Reply& reply);

// Runs the request with other fills and with other programs, and blanks each element that then
// changes. Returns whether there was one.
bool BlankUnsure(Results& results, const Request& request, const Rerun& run);

// Whether the element is the same when every program runs. Throws TooCostly.
bool HoldsInWholeRun(const Results& results, ResultElement at, Request request, const Rerun& run);

}  // namespace kwitness::inline trial
