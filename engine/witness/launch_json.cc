#include "engine/witness/launch_json.h"

#include <algorithm>
#include <climits>
#include <set>

#include "engine/core/paths.h"

namespace kwitness::inline witness {
namespace {

constexpr int64_t kMostUniformElements = int64_t{1} << 40;
constexpr size_t kMostViewAxes = 64;

class LaunchReader {
 public:
  LaunchReader(const JsonNode& node, const std::vector<Argument>& arguments)
      : node_(node), arguments_(arguments) {}

  SavedLaunch Read(const std::filesystem::path& folder) && {
    const std::string language = node_["language"].AsString();
    if (language != "triton" && language != "ptx")
      node_["language"].Refuse("should be triton or ptx");
    launch_.is_ptx = language == "ptx";
    if (const auto module = node_.Find("module")) launch_.module = module->AsString();
    launch_.kernel = node_["kernel"].AsString();
    const std::string file = node_["file"].AsString();
    launch_.where = {file.empty() ? "" : (folder / file).lexically_normal(),
                     static_cast<int>(node_["line"].AsInteger(0, INT_MAX))};
    ReadGrid();
    if (const auto uniform = node_.Find("uniform")) ReadUniform(*uniform);
    if (const auto unwritten = node_.Find("unwritten")) ReadUnwritten(*unwritten);
    if (const auto pointers = node_.Find("pointers")) ReadPointers(*pointers);
    if (const auto result = node_.Find("result")) ReadResult(*result);
    if (!node_["details"].IsObject()) node_["details"].Refuse("should be an object");
    launch_.details = node_["details"].Text();
    return std::move(launch_);
  }

 private:
  const Tensor& BufferNamed(const std::string& name, const JsonNode& mention) const {
    const auto found = std::ranges::find(arguments_, name, &Argument::name);
    if (found == arguments_.end() || found->tensor() == nullptr) {
      mention.Refuse("\"" + name + "\" is not a tensor among the arguments");
    }
    return found->tensor()->values;
  }

  int64_t BytesIn(const std::string& name, const JsonNode& mention) const {
    const Tensor& values = BufferNamed(name, mention);
    const auto uniform = launch_.uniform.find(name);
    return SizeOf(values.type) *
           (uniform == launch_.uniform.end() ? values.size() : uniform->second);
  }

  void ReadGrid() {
    const JsonNode grid = node_["grid"];
    if (grid.Length() != launch_.grid.size()) grid.Refuse("should have three sizes");
    double count = 1;
    for (size_t axis = 0; axis < launch_.grid.size(); ++axis) {
      count *= launch_.grid[axis] = grid[axis].AsInteger(0);
    }
    const std::optional<JsonNode> programs = node_.Find("programs");
    std::set<int64_t> listed;
    for (size_t i = 0; programs && i < programs->Length(); ++i) {
      const auto last = static_cast<int64_t>(std::min<double>(count - 1, INT32_MAX));
      launch_.programs.push_back((*programs)[i].AsInteger(0, last));
      if (!listed.insert(launch_.programs.back()).second) (*programs)[i].Refuse("is given twice");
    }
  }

  void ReadUniform(const JsonNode& node) {
    for (const std::string& name : node.Keys()) {
      if (BufferNamed(name, node).size() != 1) node[name].Refuse("should be a buffer of one value");
      launch_.uniform[name] = node[name].AsInteger(1, kMostUniformElements);
    }
  }

  void ReadUnwritten(const JsonNode& node) {
    for (const std::string& name : node.Keys()) {
      const int64_t size = BytesIn(name, node);
      const JsonNode ranges = node[name];
      int64_t end = 0;
      for (size_t i = 0; i < ranges.Length(); ++i) {
        if (ranges[i].Length() != 2) ranges[i].Refuse("should be a first byte and an end");
        const int64_t begin = ranges[i][0].AsInteger(end, size);
        end = ranges[i][1].AsInteger(begin, size);
        launch_.unwritten[name].push_back({begin, end});
      }
    }
  }

  void ReadPointers(const JsonNode& node) {
    constexpr int64_t kPointerBytes = 8;
    for (size_t i = 0; i < node.Length(); ++i) {
      const JsonNode item = node[i];
      const std::string buffer = item["buffer"].AsString();
      const std::string target = item["target"].AsString();
      launch_.pointers.push_back(
          {buffer, item["offset"].AsInteger(0, BytesIn(buffer, item) - kPointerBytes), target,
           item["target_offset"].AsInteger(0, BytesIn(target, item))});
    }
  }

  void ReadResult(const JsonNode& node) {
    const std::optional<DType> type = DTypeNamed(node["dtype"].AsString());
    if (!type) node["dtype"].Refuse("is not a type");
    BufferView view = {.buffer = node["buffer"].AsString(), .type = *type};
    const int64_t count = BytesIn(view.buffer, node) / SizeOf(view.type);
    view.offset = node["offset"].AsInteger(0, count);
    const size_t rank = node["shape"].Length();
    if (rank > kMostViewAxes || node["strides"].Length() != rank) {
      node["strides"].Refuse("should have one stride for each axis of the shape");
    }
    double last = view.offset;
    double elements = 1;
    for (size_t axis = 0; axis < rank; ++axis) {
      view.shape.push_back(node["shape"][axis].AsInteger(1));
      view.strides.push_back(node["strides"][axis].AsInteger(0));
      last += static_cast<double>(view.shape[axis] - 1) * view.strides[axis];
      elements *= view.shape[axis];
    }
    if (last >= count || elements > kMostUniformElements) node.Refuse("does not fit its buffer");
    launch_.result = std::move(view);
  }

  const JsonNode& node_;
  const std::vector<Argument>& arguments_;
  SavedLaunch launch_;
};

}  // namespace

nlohmann::ordered_json LaunchJson(const SavedLaunch& launch, const std::filesystem::path& folder) {
  const std::string& file = launch.where.file;
  nlohmann::ordered_json json = {
      {"language", launch.is_ptx ? "ptx" : "triton"},
      {"kernel", launch.kernel},
      {"file", file.empty() ? "" : AbsolutePath(file).lexically_relative(AbsolutePath(folder))},
      {"line", launch.where.line},
      {"grid", launch.grid}};
  if (!launch.module.empty()) json["module"] = launch.module;
  if (!launch.programs.empty()) json["programs"] = launch.programs;
  if (!launch.uniform.empty()) json["uniform"] = launch.uniform;
  for (const auto& [name, ranges] : launch.unwritten) {
    for (const auto& [begin, end] : ranges) json["unwritten"][name].push_back({begin, end});
  }
  for (const auto& [buffer, offset, target, target_offset] : launch.pointers) {
    json["pointers"].push_back({{"buffer", buffer},
                                {"offset", offset},
                                {"target", target},
                                {"target_offset", target_offset}});
  }
  if (const std::optional<BufferView>& view = launch.result) {
    json["result"] = {{"buffer", view->buffer},
                      {"dtype", TorchNameOf(view->type)},
                      {"shape", view->shape},
                      {"strides", view->strides},
                      {"offset", view->offset}};
  }
  json["details"] = nlohmann::ordered_json::parse(launch.details);
  return json;
}

SavedLaunch ReadLaunch(const JsonNode& node, const std::vector<Argument>& arguments,
                       const std::filesystem::path& folder) {
  return LaunchReader(node, arguments).Read(folder);
}

}  // namespace kwitness::inline witness
