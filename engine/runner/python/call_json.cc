#include "engine/runner/python/call_json.h"

#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>

#include "engine/runner/device/case_run.h"
#include "engine/runner/device/unbacked.h"
#include "engine/witness/launch_json.h"

namespace kwitness::inline python_host {
namespace {

using nlohmann::json;

constexpr auto kStopNames = std::to_array<std::string_view>(
    {"finding", "unsupported", "too_costly", "user_error", "unjudged", "refused"});

std::string Dump(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

// A case is written by hand: building a tree for it would take longer than a small launch.
class CallWriter {
 public:
  template <typename T>
  void Field(std::string_view name, const T& value) {
    text_ += '"';
    text_ += name;
    text_ += "\":";
    Item(value);
  }

  std::string Finish() && {
    Close('}');
    return std::move(text_);
  }

 private:
  void Item(const auto& value) {
    Put(value);
    text_ += ',';
  }

  void Close(char bracket) {
    if (text_.back() == ',') text_.pop_back();
    text_ += bracket;
  }

  void Put(std::monostate /*none*/) { text_ += "null"; }
  void Put(bool flag) { text_ += flag ? "true" : "false"; }
  void Put(std::integral auto number) { text_ += fmt::format_int(number).c_str(); }
  // As text, since JSON has no infinity.
  void Put(double number) { text_ += fmt::format(R"({{"float":"{}"}})", number); }
  void Put(const std::string& text) { text_ += Dump(text); }
  void Put(DType type) { text_.append(1, '"').append(TorchNameOf(type)).append(1, '"'); }
  void Put(const Argument& argument) {
    std::visit([this](const auto& value) { this->Put(value); }, argument.value);
  }

  // As Layout in case.py.
  void Put(const TensorArgument& tensor) {
    text_ += '[';
    Item(tensor.values.type);
    Item(tensor.values.shape);
    Item(tensor.placement.strides);
    Item(tensor.placement.offset);
    Item(tensor.placement.storage_size);
    tensor.unbacked() ? Item(PatternOf(tensor)) : Item(std::monostate());
    Close(']');
  }

  template <typename T>
  void Put(const std::vector<T>& items) {
    text_ += '[';
    for (const T& item : items) Item(item);
    Close(']');
  }

  // The keys are the contract's own names, which need no escapes.
  template <typename T>
  void Put(const std::map<std::string, T>& entries) {
    text_ += '{';
    for (const auto& [name, value] : entries) Field(name, value);
    Close('}');
  }

  void Put(const json& tree) { text_ += Dump(tree); }

  std::string text_ = "{";
};

SourceLocation ParseLocation(const json& where) { return {where.at(0), where.at(1), where.at(2)}; }

json ToJson(std::string_view cause, const Finding& finding) {
  json lines = json::array();
  for (const Mark& mark : finding.marks) lines.push_back(mark.where.line);
  return {{"kind", cause}, {"message", finding.message}, {"lines", lines}};
}

}  // namespace

std::string DescribeCall(const Request& request) {
  const Input& input = request.input;
  CallWriter call;
  call.Field("arguments", input.arguments);
  call.Field("dims", input.dims);
  call.Field("types", input.types);
  call.Field("size", SizeOf(input));
  call.Field("sm_count", input.platform.sm_count);
  call.Field("tuner_choice", input.platform.tuner_choice);
  call.Field("cold_tuner", input.platform.cold_tuner);

  // Python has defaults for the rest, and each field that it reads costs time.
  if (!input.upstream.empty()) call.Field("upstream", input.upstream);
  if (!request.inout.empty()) call.Field("inout", request.inout);
  if (!request.overwritten.empty()) call.Field("overwritten", request.overwritten);
  if (input.platform.side_stream) call.Field("side_stream", true);
  if (input.platform.second_gpu && !input.huge) call.Field("second_gpu", true);
  if (input.huge) call.Field("huge", true);
  if (input.sampled) call.Field("sampled_work", request.work_limit);
  if (!request.run_launcher) call.Field("launch", false);
  if (request.record_reference) call.Field("record", true);
  if (request.transcribe) call.Field("transcribe", true);
  if (!request.pinned_configs.empty()) call.Field("pinned_configs", json(request.pinned_configs));
  if (!input.earlier_calls.empty()) call.Field("after_earlier_call", true);
  if (request.earlier_call) call.Field("earlier_call", *request.earlier_call);
  if (input.interleaved) call.Field("interleaved", true);
  if (input.second_backward) call.Field("second_backward", true);
  if (request.arithmetic.keeps_wide_values()) call.Field("wide", true);
  if (request.check_resources) call.Field("check_resources", true);
  if (input.platform.ptx) call.Field("ptx", true);
  if (input.launch) call.Field("saved_launch", json(LaunchJson(*input.launch, "/")));
  return std::move(call).Finish();
}

std::string DescribeGpu(const GpuModel& gpu) {
  return Dump({{"multi_processor_count", gpu.sm_count},
               {"max_threads_per_block", kMostThreads},
               {"max_threads_per_multi_processor", gpu.threads_per_sm},
               {"regs_per_multiprocessor", kRegistersPerSm},
               {"shared_memory_per_block", kDefaultSharedBytes},
               {"shared_memory_per_block_optin", gpu.shared_bytes_per_block()},
               {"shared_memory_per_multiprocessor", gpu.shared_bytes_per_sm()},
               {"total_memory", kDeviceBytes},
               {"L2_cache_size", kL2CacheBytes}});
}

std::string DescribeReply(const Reply& reply) {
  json stop;
  if (reply.stop) {
    const Finding& finding = reply.stop->finding;
    stop = ToJson(reply.stop->cause == Stop::Cause::kFinding
                      ? NameOf(finding.kind)
                      : kStopNames.at(static_cast<size_t>(reply.stop->cause)),
                  finding);
  }
  json warnings = json::array();
  for (const Finding& warning : reply.warnings) {
    warnings.push_back(ToJson(NameOf(warning.kind), warning));
  }
  json suspicions = json::array();
  for (const Suspicion& suspicion : reply.suspicions) {
    suspicions.push_back({{"kind", NameOf(suspicion.kind)}, {"element", suspicion.at.element}});
  }
  return Dump({{"stop", stop},
               {"warnings", warnings},
               {"suspicions", suspicions},
               {"ptx_launches", reply.builds.ptx_launches},
               {"ptx_skip", reply.builds.skip}});
}

std::string DescribeExtents(const Extents& extents) {
  json all = json::array();
  for (const auto& [use, reached] : extents.reached()) {
    const Storage& storage = use.first->storage;
    all.push_back({reinterpret_cast<uintptr_t>(storage.base), storage.size,
                   use.second == Intent::kWrite, reached.extent.first, reached.extent.end,
                   reached.site->where.file, reached.site->where.line});
  }
  return Dump({{"host_has_read", extents.host_has_read}, {"reached", all}});
}

Stop ParseStop(std::string_view text) {
  const json fields = json::parse(text);
  const std::string cause = fields.at("cause");
  Stop stop = {.finding = {.message = fields.at("message"),
                           .fix = fields.at("fix"),
                           .triton_error = fields.at("triton_error")}};
  if (const auto kind = KindNamed(cause)) {
    stop.finding.kind = *kind;
  } else {
    stop.cause =
        static_cast<Stop::Cause>(std::ranges::find(kStopNames, cause) - kStopNames.begin());
  }
  if (!fields.at("where").is_null()) {
    stop.finding.marks.push_back({ParseLocation(fields.at("where")), fields.at("label")});
  }
  return stop;
}

void ParseLoaded(std::string_view text, Reply& reply) {
  const json fields = json::parse(text);
  reply.launcher = ParseLocation(fields.at("launcher"));
  reply.library_folders = fields.at("library_folders");
}

}  // namespace kwitness::inline python_host
