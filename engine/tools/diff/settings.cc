// An input of the user's own, given as changes to a witness's. All throw UserError.
#include <fmt/core.h>

#include "engine/contract/admit/admit.h"
#include "engine/contract/syntax/source_lines.h"
#include "engine/core/errors.h"
#include "engine/core/text_file.h"
#include "engine/report/json_text.h"
#include "engine/tools/diff/other_inputs.h"
#include "engine/witness/json_node.h"

namespace kwitness::inline diff {
namespace {

constexpr size_t kMostBytes = size_t{256} << 20;

constexpr std::pair<std::string_view, std::string_view> kPythonWords[] = {
    {"None", "null"}, {"True", "true"}, {"False", "false"}};

Number NumberIn(const Json& json) {
  if (json.is_boolean()) return int64_t{json.get<bool>()};
  if (json.is_number_unsigned() && json.get<uint64_t>() > INT64_MAX) return json.get<double>();
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json == "nan" || json == "inf" || json == "-inf") return std::stod(json.get<std::string>());
  throw UserError("should hold numbers, in lists of equal lengths");
}

Shape ShapeIn(const Json& json) {
  Shape shape;
  for (const Json* list = &json; list->is_array(); list = &list->front()) {
    shape.push_back(list->size());
    if (list->empty()) break;
  }
  return shape;
}

// A number in place of a list stands for all its elements.
void Fill(const Json& json, size_t axis, int64_t first, Tensor& tensor) {
  const Shape& shape = tensor.shape;
  if (json.is_array()) {
    if (axis == shape.size() || std::ssize(json) != shape[axis]) {
      throw UserError("should have the shape " + ToText(shape));
    }
    for (int64_t i = 0; i < shape[axis]; ++i)
      Fill(json[i], axis + 1, first * shape[axis] + i, tensor);
    return;
  }
  const Number number = NumberIn(json);
  const int64_t count = ElementCount(Shape(shape.begin() + axis, shape.end()));
  for (int64_t flat = first * count; flat < (first + 1) * count; ++flat) {
    tensor.Set(flat, number);
    if (!IsFloat(tensor.type) && AsDouble(tensor.Get(flat)) != AsDouble(number)) {
      throw UserError(
          fmt::format("is of {}, which cannot hold {}", NameOf(tensor.type), ToText(number)));
    }
  }
}

Value ValueIn(const Json& json, const Parameter& parameter, const Input& input) {
  if (json.is_null()) return {};
  if (parameter.form == Parameter::Form::kTensor) {
    const Shape shape = ResolveShape(parameter.type, input.dims);
    Tensor tensor = Tensor::Zeros(ResolveType(parameter.type, input.types), shape);
    Fill(json, 0, 0, tensor);
    return TensorArgument{std::move(tensor), Placement::Dense(shape)};
  }
  if (json.is_boolean()) return json.get<bool>();
  if (parameter.form == Parameter::Form::kLiteral && json.is_string())
    return json.get<std::string>();
  const Number number = NumberIn(json);
  if (parameter.form == Parameter::Form::kFloat) return AsDouble(number);
  return std::visit([](auto held) -> Value { return held; }, number);
}

// The sizes and types that the settings ask for, by name or by the shape of a tensor.
struct WishedSizes {
  void Add(const Contract& contract, const std::string& name, const Json& json) {
    if (IndexOf(contract.types, name)) {
      const std::optional<DType> type =
          json.is_string() ? DTypeNamed(json.get<std::string>()) : std::nullopt;
      if (!type) throw UserError("should be a type, such as f32");
      types[name] = *type;
    } else if (IndexOf(contract.dims, name) && !json.is_null()) {
      const Number size = json.is_number() || json.is_boolean() ? NumberIn(json) : 0.5;
      if (!std::holds_alternative<int64_t>(size)) throw UserError("should be an integer");
      dims[name] = std::get<int64_t>(size);
    } else if (const std::optional<size_t> index = IndexOf(contract.parameters, name)) {
      const std::vector<Expression>& declared = contract.parameters[*index].type.shape;
      const Shape shape = ShapeIn(json);
      for (size_t axis = 0; axis < std::min(shape.size(), declared.size()); ++axis) {
        if (declared[axis].form == Expression::Form::kName)
          dims.try_emplace(declared[axis].text, shape[axis]);
      }
    } else {
      throw UserError("is no argument, dim or type of the contract");
    }
  }

  Dims dims;
  std::map<std::string, DType> types;
};

void ForEachSetting(const std::vector<Setting>& settings,
                    const std::function<void(const std::string&, const Json&)>& visit) {
  for (const auto& [name, json] : settings) {
    try {
      visit(name, Json::parse(json));
    } catch (const UserError& error) {
      throw UserError(fmt::format("{} {}", name, error.what()));
    }
  }
}

}  // namespace

Setting ParseSetting(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) throw UserError("should be NAME=VALUE");
  Setting setting = {std::string(Trim(text.substr(0, equals))),
                     std::string(Trim(text.substr(equals + 1)))};
  for (const auto& [python, json] : kPythonWords) {
    if (setting.json == python) setting.json = json;
  }
  if (Json::accept(setting.json)) return setting;
  if (setting.json.starts_with('['))
    throw UserError("should be a JSON list, with \"nan\" and \"inf\" in quotes");
  setting.json = Dump(setting.json);
  return setting;
}

std::optional<std::vector<Setting>> ReadSettings(const std::filesystem::path& file) {
  const std::string text = ReadTextFile(file, kMostBytes);
  // This parser names the line of a fault, and limits the depth.
  const JsonNode root = JsonNode::Parse(text, file);
  if (!root.IsObject() || (root.Find("format") && root.Find("version"))) return std::nullopt;
  std::vector<Setting> settings;
  const Json object = Json::parse(text);
  for (const auto& entry : object.items()) settings.push_back({entry.key(), entry.value().dump()});
  return settings;
}

Input ApplySettings(const Contract& contract, const Input& from,
                    const std::vector<Setting>& settings) {
  if (from.huge) throw UserError("a huge input cannot be changed");
  WishedSizes wished;
  ForEachSetting(settings, [&](const std::string& name, const Json& json) {
    wished.Add(contract, name, json);
  });
  Input input = Resizer(contract).Resize(from, wished.dims, wished.types);
  ForEachSetting(settings, [&](const std::string& name, const Json& json) {
    if (const std::optional<size_t> index = IndexOf(contract.parameters, name)) {
      input.arguments[*index].value = ValueIn(json, contract.parameters[*index], input);
    }
  });
  if (const std::optional<std::string> objection = Admit(contract, input))
    throw UserError(*objection);
  return input;
}

}  // namespace kwitness::inline diff
