#include "engine/runner/call_json.h"

#include <array>
#include <nlohmann/json.hpp>

#include "engine/runner/case_run.h"
#include "engine/runner/hollow.h"

namespace kwitness {
namespace {

using nlohmann::json;

constexpr auto kCauseNames = std::to_array<std::string_view>(
    {"finding", "unsupported", "too_costly", "user_error", "unjudged"});

std::string Dump(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

struct ValueToJson {
  json operator()(std::monostate /*none*/) const { return nullptr; }
  // As text, since JSON has no infinity.
  json operator()(double value) const { return {{"float", ToText(value)}}; }
  json operator()(const TensorArgument& tensor) const {
    return {{"dtype", TorchNameOf(tensor.values.type)},
            {"shape", tensor.values.shape},
            {"strides", tensor.placement.strides},
            {"offset", tensor.placement.offset},
            {"storage", tensor.placement.storage_size},
            {"hollow", tensor.hollow() ? json(PatternOf(tensor)) : json()}};
  }
  json operator()(const auto& value) const { return value; }
};

SourceLocation ParseLocation(const json& where) { return {where.at(0), where.at(1), where.at(2)}; }

json ToJson(std::string_view cause, const Finding& finding) {
  json lines = json::array();
  for (const Mark& mark : finding.marks) lines.push_back(mark.where.line);
  return {{"kind", cause}, {"message", finding.message}, {"lines", lines}};
}

json ToJson(const std::vector<Argument>& arguments) {
  json values = json::array();
  for (const Argument& argument : arguments)
    values.push_back(std::visit(ValueToJson(), argument.value));
  return values;
}

}  // namespace

std::string DescribeCall(const Request& request) {
  const Input& input = request.input;
  json types = json::object();
  for (const auto& [name, type] : input.types) types[name] = TorchNameOf(type);

  json call;
  call["arguments"] = ToJson(input.arguments);
  call["upstream"] = ToJson(input.upstream);
  call["overwritten"] = request.overwritten;
  call["types"] = std::move(types);
  call["dims"] = input.dims;
  call["inout"] = request.inout;
  call["size"] = SizeOf(input);
  call["huge"] = input.huge;
  call["launch"] = request.run_launcher;
  call["record"] = request.record_reference;
  call["fill"] = static_cast<int>(request.fill);
  call["sm_count"] = input.platform.sm_count;
  call["tuner_choice"] = input.platform.tuner_choice;
  call["cold_tuner"] = input.platform.cold_tuner;
  call["pinned_configs"] = request.pinned_configs;
  call["after_earlier_call"] = !input.earlier_calls.empty();
  call["check_resources"] = request.check_resources;
  return Dump(call);
}

std::string DescribeReply(const Reply& reply) {
  json stop;
  if (reply.stop) {
    const Finding& finding = reply.stop->finding;
    stop = ToJson(reply.stop->cause == Stop::Cause::kFinding
                      ? NameOf(finding.kind)
                      : kCauseNames.at(static_cast<size_t>(reply.stop->cause)),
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
  return Dump({{"stop", stop}, {"warnings", warnings}, {"suspicions", suspicions}});
}

Stop ParseStop(std::string_view text) {
  const json fields = json::parse(text);
  const std::string cause = fields.at("cause");
  Stop stop = {.finding = {.message = fields.at("message"), .fix = fields.at("fix")}};
  if (const auto kind = KindNamed(cause)) {
    stop.finding.kind = *kind;
  } else {
    stop.cause =
        static_cast<Stop::Cause>(std::ranges::find(kCauseNames, cause) - kCauseNames.begin());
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

}  // namespace kwitness
