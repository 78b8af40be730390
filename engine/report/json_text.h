// What every --json writer shares. The library is slow to compile, so only .cc files include this.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace kwitness::inline report {

using Json = nlohmann::ordered_json;

// On one line. Bytes that are not UTF-8 are replaced.
inline std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json ListOf(const auto& items, const auto& to_json) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(to_json(item));
  return list;
}

inline Json TextOrNull(std::string_view text) { return text.empty() ? Json() : Json(text); }

}  // namespace kwitness::inline report
