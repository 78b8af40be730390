// Text -> Witness. People edit and merge these files, and a runner trusts the input it is given,
// so everything that could make it read out of bounds or judge the wrong values is refused here.
#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdint>
#include <set>

#include "engine/contract/admit/admit.h"
#include "engine/contract/source_files.h"
#include "engine/core/errors.h"
#include "engine/core/float_format.h"
#include "engine/core/gpu_model.h"
#include "engine/core/input.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/witness/arch.h"
#include "engine/witness/json_node.h"
#include "engine/witness/launch_json.h"
#include "engine/witness/witness.h"

namespace kwitness::inline witness {
namespace {

namespace fs = std::filesystem;

// These limits may be raised, but never lowered.
constexpr size_t kMaxFileBytes = size_t{256} << 20;
constexpr int kMaxCalls = 16;
constexpr int64_t kMaxExtent = int64_t{1} << 48;  // For a size, a stride or an offset.
constexpr size_t kMaxRank = 64;
// A few bytes can describe an enormous tensor. This is for all the tensors of a call together.
constexpr int64_t kMaxTensorBytes = int64_t{1} << 30;

Shape ReadAxes(const JsonNode& node) {
  if (node.Length() > kMaxRank) node.Refuse(fmt::format("has more than {} axes", kMaxRank));
  Shape axes(node.Length());
  for (size_t axis = 0; axis < axes.size(); ++axis)
    axes[axis] = node[axis].AsInteger(0, kMaxExtent);
  return axes;
}

// Counts empty axes as 1, so that no product of sizes overflows later either.
Shape ReadShape(const JsonNode& node) {
  Shape shape = ReadAxes(node);
  double bound = 1;
  for (int64_t size : shape) bound *= std::max<int64_t>(size, 1);
  if (bound > 0x1p56) node.Refuse("is too large");
  return shape;
}

Placement ReadPlacement(const JsonNode& tensor, const Shape& shape) {
  Placement placement = {ReadAxes(tensor["strides"]), tensor["offset"].AsInteger(0, kMaxExtent),
                         tensor["storage"].AsInteger(0, kMaxExtent)};
  if (placement.strides.size() != shape.size()) {
    tensor["strides"].Refuse("should have one stride for each axis of the shape");
  }
  if (ElementCount(shape) == 0) return placement;
  double last = placement.offset;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    last += static_cast<double>(shape[axis] - 1) * placement.strides[axis];
  }
  if (last >= placement.storage_size) {
    tensor.Refuse(fmt::format("its strides and offset reach element {} of a storage of {}", last,
                              placement.storage_size));
  }
  return placement;
}

Number ReadElement(const JsonNode& node, DType type) {
  if (type == DType::kU64) return node.AsInteger();
  if (!IsFloat(type)) return node.AsInteger(RangeOf(type).min, RangeOf(type).max);
  const double value = AsDouble(node.AsNumber());
  const double rounded = RoundTo(type, value);
  if (std::fpclassify(value) != std::fpclassify(rounded) && !std::isfinite(rounded)) {
    node.Refuse(fmt::format("{} does not fit {}", ToText(value), NameOf(type)));
  }
  return rounded;
}

void FillWithCopies(std::span<std::byte> bytes, std::span<const std::byte> first) {
  std::ranges::copy(first, bytes.begin());
  for (size_t done = first.size(); done < bytes.size(); done *= 2) {
    std::copy_n(bytes.begin(), std::min(done, bytes.size() - done), bytes.begin() + done);
  }
}

Tensor ReadValues(const JsonNode& node, DType type, const Shape& shape) {
  // The runs are counted before any is spelled out, so that a wrong count is refused at once.
  Tensor values = Tensor::Zeros(type, {static_cast<int64_t>(node.Length())});
  std::vector<int32_t> repeats(node.Length());
  int64_t count = 0;
  for (size_t i = 0; i < repeats.size(); ++i) {
    const JsonNode item = node[i];
    values.Set(i, ReadElement(item.IsObject() ? item["value"] : item, type));
    count += repeats[i] = item.IsObject() ? item["repeat"].AsInteger(1, INT32_MAX) : 1;
  }
  if (count != ElementCount(shape)) {
    node.Refuse(fmt::format("has {} values, but the shape {} needs {}", count, ToText(shape),
                            ElementCount(shape)));
  }
  Tensor tensor = Tensor::Zeros(type, shape);
  const size_t width = SizeOf(type);
  std::byte* next = tensor.bytes.data();
  for (size_t i = 0; i < repeats.size(); next += repeats[i++] * width) {
    FillWithCopies({next, repeats[i] * width}, std::span(values.bytes).subspan(i * width, width));
  }
  return tensor;
}

bool SurvivesPlacement(const Tensor& values, const Placement& placement) {
  if (values.size() == 0 || IsNested(values.shape, placement.strides)) return true;
  std::vector<std::byte> storage(placement.storage_size * SizeOf(values.type));
  Scatter(values, placement.strides, storage.data());
  return Gather(values.type, values.shape, placement.strides, storage.data()) == values;
}

Tensor ReadUnbacked(const JsonNode& node, DType type, const Shape& shape) {
  if (node.Length() != 1 || !node[0].IsObject() ||
      node[0]["repeat"].AsInteger(2) != ElementCount(shape)) {
    node.Refuse(fmt::format("should be one value, repeated {} times", ElementCount(shape)));
  }
  Tensor tensor = Tensor::Zeros(type, {});
  tensor.Set(0, ReadElement(node[0]["value"], type));
  tensor.shape = shape;
  return tensor;
}

DType ReadDType(const JsonNode& node) {
  const std::optional<DType> type = DTypeNamed(node.AsString());
  if (!type) node.Refuse(fmt::format("\"{}\" is not a type", node.AsString()));
  return *type;
}

// Takes the tensor's size off `bytes_left`. `huge` is as in Input.
TensorArgument ReadTensor(const JsonNode& node, bool huge, int64_t& bytes_left) {
  const DType type = ReadDType(node["dtype"]);
  const Shape shape = ReadShape(node["shape"]);
  Placement placement = ReadPlacement(node, shape);
  if (huge && placement.storage_size > kMostHeldElements) {
    return {ReadUnbacked(node["values"], type, shape), std::move(placement)};
  }
  bytes_left -= std::max(ElementCount(shape), placement.storage_size) * SizeOf(type);
  if (bytes_left < 0) {
    node.Refuse(fmt::format("the tensors need more than {} MiB", kMaxTensorBytes >> 20));
  }
  Tensor values = ReadValues(node["values"], type, shape);
  if (!SurvivesPlacement(values, placement)) {
    node["values"].Refuse("they differ where the strides make elements share memory");
  }
  return {std::move(values), std::move(placement)};
}

std::string OptionalString(const JsonNode& object, const std::string& key) {
  const std::optional<JsonNode> node = object.Find(key);
  return node ? node->AsString() : "";
}

std::string ReadPath(const JsonNode& node, const fs::path& folder) {
  const std::string path = node.AsString();
  if (path.find('\0') != std::string::npos) node.Refuse("is not a path");
  return path.empty() ? "" : (folder / path).lexically_normal();
}

Value ReadValue(const JsonNode& argument, bool huge, int64_t& bytes_left) {
  const std::string type = argument["type"].AsString();
  if (type == "tensor") return ReadTensor(argument, huge, bytes_left);
  if (type == "int") return argument["value"].AsInteger();
  if (type == "float") return AsDouble(argument["value"].AsNumber());
  if (type == "bool") return argument["value"].AsBool();
  if (type == "str") return argument["value"].AsString();
  if (type != "none") argument["type"].Refuse("should be tensor, int, float, bool, str or none");
  return std::monostate{};
}

std::vector<Argument> ReadArguments(const JsonNode& node, bool huge, int64_t& bytes_left) {
  std::vector<Argument> arguments;
  std::set<std::string> names;
  for (size_t i = 0; i < node.Length(); ++i) {
    const std::string name = node[i]["name"].AsString();
    if (!names.insert(name).second) {
      node[i]["name"].Refuse(fmt::format("\"{}\" is given twice", name));
    }
    arguments.push_back({name, ReadValue(node[i], huge, bytes_left)});
  }
  return arguments;
}

Input ReadCall(const JsonNode& root, int64_t& bytes_left) {
  const bool huge = root.Find("huge") && root["huge"].AsBool();
  Input input = {.arguments = ReadArguments(root["arguments"], huge, bytes_left), .huge = huge};
  input.sampled = root.Find("sampled") && root["sampled"].AsBool();
  input.ordinary = root.Find("ordinary") && root["ordinary"].AsBool();
  if (const auto upstream = root.Find("upstream")) {
    input.upstream = ReadArguments(*upstream, huge, bytes_left);
  }
  for (const std::string& name : root["dims"].Keys()) {
    input.dims[name] = root["dims"][name].AsInteger(0);
  }
  for (const std::string& name : root["types"].Keys()) {
    input.types[name] = ReadDType(root["types"][name]);
  }
  return input;
}

Input ReadInput(const JsonNode& root, int capability) {
  int64_t bytes_left = kMaxTensorBytes;
  Input input = ReadCall(root, bytes_left);
  bytes_left = kMaxTensorBytes;  // For all earlier calls together.
  if (const auto calls = root.Find("earlier_calls")) {
    if (calls->Length() > kMostEarlierCalls) {
      calls->Refuse(fmt::format("has more than {} calls", kMostEarlierCalls));
    }
    for (size_t i = 0; i < calls->Length(); ++i) {
      input.earlier_calls.push_back(ReadCall((*calls)[i], bytes_left));
    }
  } else if (const auto earlier = root.Find("earlier_call")) {
    input.earlier_calls = {ReadCall(*earlier, bytes_left)};
  }
  input.interleaved = root.Find("interleaved") && root["interleaved"].AsBool();
  input.second_backward = root.Find("second_backward") && root["second_backward"].AsBool();
  const JsonNode platform = root["platform"];
  const int64_t sm_count = platform["sm_count"].AsInteger(1, kAllSms);
  if (sm_count < GpuModelOf(capability).sm_count) input.platform.sm_count = sm_count;
  input.platform.schedule_seed = platform["schedule_seed"].AsInteger(0, UINT32_MAX);
  input.platform.cold_tuner = platform["cold_tuner"].AsBool();
  if (const auto ptx = platform.Find("ptx")) input.platform.ptx = ptx->AsBool();
  if (const auto flag = platform.Find("side_stream")) input.platform.side_stream = flag->AsBool();
  if (const auto flag = platform.Find("second_gpu")) input.platform.second_gpu = flag->AsBool();
  return input;
}

// Release 0.1 stored no `memory` or `writes`, so its witnesses give both in their wording alone.
void MigrateFacts(Finding& finding) {
  std::string text = finding.message;
  for (const Mark& mark : finding.marks) text += "\n" + mark.label;
  const auto says = [&](std::string_view words) { return text.find(words) != std::string::npos; };
  if (finding.kind == Kind::kOutOfBounds) {
    finding.writes = says(" writes ");
    if (says("null pointer")) finding.memory = MemoryState::kNull;
    if (says("after it was freed")) finding.memory = MemoryState::kFreed;
  }
  if (says("that nothing has written") && !says(" shared ") && !says(" local ")) {
    finding.memory = MemoryState::kUnwrittenGlobal;
  }
}

Finding ReadFinding(const JsonNode& node, const fs::path& folder) {
  const std::optional<Kind> kind = KindNamed(node["kind"].AsString());
  if (!kind) node["kind"].Refuse("is not a kind of finding");
  Finding finding = {
      .kind = *kind,
      .message = node["message"].AsString(),
      .tensor = OptionalString(node, "tensor"),
      // A later release may know more causes.
      .cause = CauseNamed(OptionalString(node, "bug_class")).value_or(Cause::kUnknown),
      .fix = OptionalString(node, "fix"),
      .memory = MemoryStateNamed(OptionalString(node, "memory")).value_or(MemoryState::kOther),
      .writes = node.Find("writes") && node["writes"].AsBool()};
  if (const auto name = node.Find("criterion")) {
    const std::optional<Criterion> criterion = CriterionNamed(name->AsString());
    if (!criterion) name->Refuse("should be interval, wide_run or accuracy");
    finding.criterion = *criterion;
  }
  if (const auto index = node.Find("index")) finding.index = ReadAxes(*index);
  if (const auto expected = node.Find("expected")) finding.expected = expected->AsNumber();
  if (const auto actual = node.Find("actual")) finding.actual = actual->AsNumber();
  for (size_t i = 0; i < node["marks"].Length(); ++i) {
    const JsonNode mark = node["marks"][i];
    const SourceLocation where = {ReadPath(mark["file"], folder),
                                  static_cast<int>(mark["line"].AsInteger(0, INT_MAX)),
                                  static_cast<int>(mark["column"].AsInteger(0, INT_MAX))};
    finding.marks.push_back({where, mark["label"].AsString()});
  }
  finding.error = node.Find("error") && node["error"].AsBool();
  if (!node.Find("memory") && !node.Find("writes")) MigrateFacts(finding);
  return finding;
}

Failure ReadFailure(const JsonNode& root, int capability, const fs::path& folder) {
  Failure failure = {.input = ReadInput(root, capability),
                     .finding = ReadFinding(root["finding"], folder),
                     .calls = static_cast<int>(root["calls"].AsInteger(1, kMaxCalls)),
                     .confirmed_in = OptionalString(root["finding"], "confirmed_in")};
  if (const auto launch = root.Find("launch")) {
    failure.input.launch = ReadLaunch(*launch, failure.input.arguments, folder);
  }
  if (const auto flag = root["finding"].Find("on_task_inputs")) {
    failure.on_task_inputs = flag->AsBool();
  }
  const JsonNode configs = root["platform"]["configs"];
  for (const std::string& kernel : configs.Keys()) {
    failure.configs[kernel] = configs[kernel].AsString();
  }
  return failure;
}

std::string ReadLines(const JsonNode& node) {
  std::string text;
  for (size_t i = 0; i < node.Length(); ++i) text += node[i].AsString() + "\n";
  return text;
}

NvccFlags ReadNvccFlags(const JsonNode& contract, const Arch& arch, const fs::path& folder) {
  NvccFlags flags = {.arch_suffix = arch.suffix};
  if (const auto list = contract.Find("include")) {
    for (size_t i = 0; i < list->Length(); ++i) {
      if ((*list)[i].AsString().empty()) (*list)[i].Refuse("is empty");
      // What is stored relative stays so, and is stored relative again.
      const fs::path include = ReadPath((*list)[i], folder);
      const bool is_absolute = (*list)[i].AsString().starts_with('/');
      flags.include_folders.push_back(is_absolute ? include
                                                  : include.lexically_relative(fs::current_path()));
    }
  }
  if (const auto list = contract.Find("define")) {
    for (size_t i = 0; i < list->Length(); ++i) {
      flags.definitions.push_back((*list)[i].AsString());
      if (!IsDefinition(flags.definitions.back()))
        (*list)[i].Refuse("should be NAME or NAME=VALUE");
    }
  }
  if (const auto unoptimized = contract.Find("unoptimized"))
    flags.unoptimized = unoptimized->AsBool();
  return flags;
}

std::optional<TaskLink> ReadTask(const JsonNode& contract, const fs::path& folder) {
  const auto task = contract.Find("task");
  if (!task) return std::nullopt;
  if ((*task)["problem"].AsString().empty()) (*task)["problem"].Refuse("is empty");
  return TaskLink{ReadPath((*task)["problem"], folder), (*task)["plan"].AsString(),
                  task->Find("other_shapes") && (*task)["other_shapes"].AsBool()};
}

Arch ReadPlatformArch(const JsonNode& root) {
  const JsonNode node = root["platform"]["arch"];
  const std::optional<Arch> arch = ArchNamed(node.AsString());
  if (!arch) node.Refuse("should be an architecture such as sm_90");
  return *arch;
}

void CheckVersion(const JsonNode& root) {
  if (!root.IsObject() || OptionalString(root, "format") != kWitnessFormat) {
    root.Refuse(fmt::format(R"(this is not a witness: it has no "format": "{}")", kWitnessFormat));
  }
  const int64_t version = root["version"].AsInteger(1, INT_MAX);
  if (version > kNewestWitnessVersion) {
    root.Refuse(
        fmt::format("this witness has format version {}, and this release reads up to {}; "
                    "upgrade kwitness",
                    version, kNewestWitnessVersion));
  }
}

}  // namespace

Witness ParseWitness(std::string_view text, const fs::path& file) {
  const JsonNode root = JsonNode::Parse(text, file);
  CheckVersion(root);
  const fs::path folder = AbsolutePath(file).parent_path();
  const JsonNode contract = root["contract"];
  if (contract["file"].AsString().empty()) contract["file"].Refuse("is empty");
  const Arch arch = ReadPlatformArch(root);
  return {.contract_file = ReadPath(contract["file"], folder),
          .entry = contract["entry"].AsString(),
          .contract_text = ReadLines(contract["lines"]),
          .capability = arch.capability,
          .failure = ReadFailure(root, arch.capability, folder),
          .nvcc = ReadNvccFlags(contract, arch, folder),
          .device = OptionalString(root, "device") == NameOf(DeviceKind::kCuda) ? DeviceKind::kCuda
                                                                                : DeviceKind::kCpu,
          .task = ReadTask(contract, folder)};
}

Witness ReadWitness(const fs::path& file) {
  const std::string text = ReadTextFile(file, kMaxFileBytes);
  if (MayHoldContracts(file) && !text.starts_with('{')) {
    throw UserError("this is a source, not a witness; `kwitness check` searches it for one",
                    {file});
  }
  return ParseWitness(text, file);
}

}  // namespace kwitness::inline witness
