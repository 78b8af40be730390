#include "engine/runner/cuda_runtime/watched/launch_details.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "engine/core/errors.h"

namespace kwitness::cuda {
namespace {

using nlohmann::json;

std::string HashText(uint64_t hash) { return fmt::format("{:016x}", hash); }

uint64_t HashIn(const json& text) { return std::stoull(text.get<std::string>(), nullptr, 16); }

json ParameterJson(const LaunchDetails::Parameter& parameter) {
  if (!parameter.scalar.empty()) {
    return {{"scalar", parameter.scalar}, {"size", parameter.bytes.size()}};
  }
  std::string hex;
  for (const std::byte byte : parameter.bytes) hex += fmt::format("{:02x}", static_cast<int>(byte));
  json pointers = json::array();
  for (const auto& [at, buffer, offset] : parameter.pointers) {
    pointers.push_back({{"at", at}, {"buffer", buffer}, {"offset", offset}});
  }
  return {{"bytes", hex}, {"pointers", pointers}};
}

LaunchDetails::Parameter ParameterIn(const json& node) {
  if (node.contains("scalar")) {
    return {Bytes(std::min(node.at("size").get<size_t>(), sizeof(uint64_t))), node.at("scalar")};
  }
  LaunchDetails::Parameter parameter;
  const std::string hex = node.at("bytes");
  for (size_t at = 0; at < hex.size(); at += 2) {
    parameter.bytes.push_back(static_cast<std::byte>(std::stoi(hex.substr(at, 2), nullptr, 16)));
  }
  for (const json& pointer : node.at("pointers")) {
    const size_t at = pointer.at("at");
    if (at > parameter.bytes.size() || parameter.bytes.size() - at < sizeof(uint64_t)) {
      throw std::out_of_range("a pointer lies outside its parameter");
    }
    parameter.pointers.push_back({at, pointer.at("buffer"), pointer.at("offset")});
  }
  return parameter;
}

}  // namespace

std::string ToJson(const LaunchDetails& details) {
  json node = {{"symbol", details.symbol},
               {"code", HashText(details.code_hash)},
               {"block", details.block},
               {"shared_bytes", details.shared_bytes},
               {"parameters", json::array()}};
  for (const LaunchDetails::Parameter& parameter : details.parameters) {
    node["parameters"].push_back(ParameterJson(parameter));
  }
  const KernelSettings& settings = details.settings;
  if (details.cooperative) node["cooperative"] = true;
  if (details.cluster != Grid{}) node["cluster"] = details.cluster;
  if (settings.cluster != Grid{}) node["required_cluster"] = settings.cluster;
  if (settings.allows_large_clusters) node["large_clusters"] = true;
  if (settings.dynamic_shared_bytes) node["shared_limit"] = *settings.dynamic_shared_bytes;
  if (!details.variables.empty()) node["variables"] = details.variables;
  if (!details.freed.empty()) node["freed"] = details.freed;
  for (const auto& [file, hash] : details.sources) node["sources"][file] = HashText(hash);
  return node.dump(-1, ' ', false, json::error_handler_t::replace);
}

LaunchDetails ParseLaunchDetails(const std::string& text) {
  try {
    const json node = json::parse(text);
    LaunchDetails details = {
        .symbol = node.at("symbol"),
        .code_hash = HashIn(node.at("code")),
        .block = node.at("block").get<Grid>(),
        .shared_bytes = node.at("shared_bytes"),
        .cooperative = node.value("cooperative", false),
        .cluster = node.value("cluster", Grid{}),
        .settings = {.cluster = node.value("required_cluster", Grid{}),
                     .allows_large_clusters = node.value("large_clusters", false)},
        .variables = node.value("variables", std::map<std::string, std::string>()),
        .freed = node.value("freed", std::vector<std::string>())};
    if (node.contains("shared_limit")) {
      details.settings.dynamic_shared_bytes = node.at("shared_limit").get<int64_t>();
    }
    for (const json& parameter : node.at("parameters")) {
      details.parameters.push_back(ParameterIn(parameter));
    }
    const json sources = node.value("sources", json::object());
    for (const auto& [file, hash] : sources.items()) details.sources[file] = HashIn(hash);
    return details;
  } catch (const std::exception& error) {
    throw UserError(fmt::format("the details of its launch are damaged: {}", error.what()));
  }
}

}  // namespace kwitness::cuda
