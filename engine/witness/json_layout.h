// JSON text for people to read and to diff.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "engine/core/number.h"

namespace kwitness::inline witness {

// Like dump(2), but short values stay on one line, lists of numbers fill their lines, and floats
// are the shortest decimals that read back the same.
std::string LayOut(const nlohmann::ordered_json& json);

// JSON has no NaN or infinities, so those are the strings "nan", "inf" and "-inf".
nlohmann::ordered_json NumberJson(const std::optional<Number>& number);

}  // namespace kwitness::inline witness
