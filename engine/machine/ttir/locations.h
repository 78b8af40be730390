// Turns MLIR's locations into places in the user's source.
#pragma once

#include <string>
#include <string_view>

#include "engine/core/source_location.h"
#include "engine/machine/ttir/syntax.h"

namespace kwitness::ttir {

// The innermost frame outside `library_folder`. Its line is 0 if there is none.
SourceLocation ResolveLocation(const Module& module, std::string_view location,
                               std::string_view library_folder);

// The variable that a location such as loc("x"(...)) names, or nothing.
std::string NameInLocation(const Module& module, std::string_view location);

}  // namespace kwitness::ttir
