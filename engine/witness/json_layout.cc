#include "engine/witness/json_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace kwitness::inline witness {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kWidth = 100;

std::string ScalarText(const Json& json) {
  if (!json.is_number_float()) return json.dump(-1, ' ', false, Json::error_handler_t::replace);
  const std::string text = fmt::format("{}", json.get<double>());
  // Without the point, -0 would read back as the integer 0.
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string Label(const Json& parent, const Json::const_iterator& item) {
  return parent.is_object() ? ScalarText(item.key()) + ": " : "";
}

// Gives up, with an unfinished text, once that is too long for any line.
std::string OneLine(const Json& json) {
  if (json.is_primitive()) return ScalarText(json);
  std::string text;
  for (auto item = json.begin(); item != json.end() && text.size() <= kWidth; ++item) {
    text += (text.empty() ? "" : ", ") + Label(json, item) + OneLine(*item);
  }
  return json.is_object() ? "{" + text + "}" : "[" + text + "]";
}

bool Fits(const std::string& out, const std::string& addition) {
  const size_t line_start = out.rfind('\n') + 1;
  return out.size() - line_start + addition.size() < kWidth;
}

void Append(const Json& json, size_t indent, std::string& out) {
  const std::string line = OneLine(json);
  if (json.is_primitive() || json.empty() || Fits(out, line)) {
    out += line;
    return;
  }
  const bool fill = json.is_array() && std::any_of(json.begin(), json.end(), [](const Json& item) {
                      return item.is_number();
                    });
  out += json.is_object() ? '{' : '[';
  for (auto item = json.begin(); item != json.end(); ++item) {
    const bool first = item == json.begin();
    if (!first) out += ',';
    const bool same_line = fill && !first && Fits(out, " " + OneLine(*item));
    out += same_line ? " " : "\n" + std::string(indent + 2, ' ') + Label(json, item);
    Append(*item, indent + 2, out);
  }
  out += "\n" + std::string(indent, ' ') + (json.is_object() ? '}' : ']');
}

}  // namespace

Json NumberJson(const std::optional<Number>& number) {
  if (!number) return nullptr;
  if (const auto* integer = std::get_if<int64_t>(&*number)) return *integer;
  const double value = std::get<double>(*number);
  if (!std::isfinite(value)) return ToText(value);
  return value;
}

std::string LayOut(const Json& json) {
  std::string out;
  Append(json, 0, out);
  return out + "\n";
}

}  // namespace kwitness::inline witness
