#include "engine/witness/json_node.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/core/errors.h"
#include "engine/core/float_format.h"

namespace kwitness::inline witness {
namespace {

using ParsedJson = nlohmann::json;

constexpr int kMaxDepth = 32;

SourceLocation Locate(std::string_view text, size_t position, const std::string& file) {
  const std::string_view before = text.substr(0, position);
  const size_t line_start = before.rfind('\n') + 1;
  return {file, static_cast<int>(std::ranges::count(before, '\n') + 1),
          static_cast<int>(before.size() - line_start + 1)};
}

// A first pass that builds nothing. Unlike the library's exceptions, it has a position for every
// kind of error, numbers that overflow included.
class SyntaxCheck : public ParsedJson::json_sax_t {
 public:
  SyntaxCheck(std::string_view text, const std::string& file) : text_(text), file_(file) {}

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(int64_t /*value*/) override { return true; }
  bool number_unsigned(uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(ParsedJson::binary_t& /*value*/) override { return true; }
  bool key(std::string& /*name*/) override { return true; }
  bool start_object(size_t /*size*/) override { return Nest(1); }
  bool end_object() override { return Nest(-1); }
  bool start_array(size_t /*size*/) override { return Nest(1); }
  bool end_array() override { return Nest(-1); }

  bool parse_error(size_t bytes_read, const std::string& /*token*/,
                   const ParsedJson::exception& /*error*/) override {
    throw UserError(bytes_read > text_.size() ? "the JSON ends early" : "this is not valid JSON",
                    Locate(text_, bytes_read - 1, file_));
  }

 private:
  bool Nest(int change) {
    depth_ += change;
    if (depth_ <= kMaxDepth) return true;
    throw UserError(fmt::format("it is nested more than {} deep", kMaxDepth), {file_});
  }

  std::string_view text_;
  const std::string& file_;
  int depth_ = 0;
};

}  // namespace

struct JsonNode::Document {
  std::string file;
  ParsedJson root;
};

JsonNode::JsonNode(std::shared_ptr<const Document> document, const ParsedJson& json,
                   std::string path)
    : document_(std::move(document)), json_(&json), path_(std::move(path)) {}

JsonNode JsonNode::Parse(std::string_view text, const std::string& file) {
  SyntaxCheck check(text, file);
  ParsedJson::sax_parse(text, &check);
  const auto document = std::make_shared<Document>(Document{file, ParsedJson::parse(text)});
  return {document, document->root, ""};
}

bool JsonNode::IsNull() const { return json_->is_null(); }

bool JsonNode::IsObject() const { return json_->is_object(); }

std::vector<std::string> JsonNode::Keys() const {
  if (!IsObject()) Refuse("should be an object");
  std::vector<std::string> keys;
  for (const auto& item : json_->items()) keys.push_back(item.key());
  return keys;
}

std::optional<JsonNode> JsonNode::Find(const std::string& key) const {
  if (!IsObject()) Refuse("should be an object");
  const auto found = json_->find(key);
  if (found == json_->end()) return std::nullopt;
  return JsonNode(document_, *found, path_.empty() ? key : path_ + "." + key);
}

JsonNode JsonNode::operator[](const std::string& key) const {
  std::optional<JsonNode> found = Find(key);
  if (!found) Refuse(fmt::format("the key \"{}\" is missing", key));
  return *std::move(found);
}

size_t JsonNode::Length() const {
  if (!json_->is_array()) Refuse("should be a list");
  return json_->size();
}

JsonNode JsonNode::operator[](size_t index) const {
  if (index >= Length()) Refuse("is too short");
  return {document_, (*json_)[index], fmt::format("{}[{}]", path_, index)};
}

bool JsonNode::AsBool() const {
  if (!json_->is_boolean()) Refuse("should be true or false");
  return json_->get<bool>();
}

std::string JsonNode::AsString() const {
  if (!json_->is_string()) Refuse("should be a string");
  return json_->get<std::string>();
}

int64_t JsonNode::AsInteger(int64_t min, int64_t max) const {
  const bool too_large = json_->is_number_unsigned() && json_->get<uint64_t>() > INT64_MAX;
  if (json_->is_number_integer() && !too_large) {
    const auto value = json_->get<int64_t>();
    if (value >= min && value <= max) return value;
  }
  Refuse(fmt::format("should be an integer from {} to {}", min, max));
}

Number JsonNode::AsNumber() const {
  if (json_->is_number_integer()) return AsInteger();
  if (json_->is_number_float()) return json_->get<double>();
  for (double value : {kNaN, kInfinity, -kInfinity}) {
    if (*json_ == ToText(value)) return value;
  }
  Refuse(R"(should be a number, "nan", "inf" or "-inf")");
}

std::string JsonNode::Text() const { return json_->dump(); }

void JsonNode::Refuse(const std::string& cause) const {
  throw UserError(path_.empty() ? cause : path_ + ": " + cause, {document_->file});
}

}  // namespace kwitness::inline witness
