// Reads JSON that may be damaged. Every accessor throws a UserError that names the file and the
// key, as in "arguments[0].shape: should be a list".
#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/number.h"

namespace kwitness::inline witness {

class JsonNode {
 public:
  // A syntax error names its line and column.
  static JsonNode Parse(std::string_view text, const std::string& file);

  bool IsNull() const;
  bool IsObject() const;
  std::vector<std::string> Keys() const;
  std::optional<JsonNode> Find(const std::string& key) const;
  JsonNode operator[](const std::string& key) const;

  size_t Length() const;
  JsonNode operator[](size_t index) const;

  bool AsBool() const;
  std::string AsString() const;
  int64_t AsInteger(int64_t min = INT64_MIN, int64_t max = INT64_MAX) const;
  // The inverse of NumberJson.
  Number AsNumber() const;

  // As JSON, for a part that another reader takes.
  std::string Text() const;

  [[noreturn]] void Refuse(const std::string& cause) const;

 private:
  struct Document;

  JsonNode(std::shared_ptr<const Document> document, const nlohmann::json& json, std::string path);

  std::shared_ptr<const Document> document_;
  const nlohmann::json* json_;
  std::string path_;
};

}  // namespace kwitness::inline witness
