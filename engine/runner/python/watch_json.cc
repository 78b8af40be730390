#include "engine/runner/python/watch_json.h"

#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "engine/core/paths.h"

namespace kwitness::inline python_host {
namespace {

// A float comes as {"float": "inf"}, since JSON has no infinity.
Value ScalarOf(const nlohmann::ordered_json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number()) return value.get<int64_t>();
  if (value.is_string()) return value.get<std::string>();
  if (value.is_null()) return std::monostate();
  return std::strtod(value.at("float").get<std::string>().c_str(), nullptr);
}

}  // namespace

std::string DescribeRun(const RunSettings& settings) {
  nlohmann::json listed = nlohmann::json::array();
  for (const ListedBug& bug : settings.listed) listed.push_back(bug.kernel.entry);
  return nlohmann::json{{"capability", settings.capability},
                        {"launch_work", settings.launch_work},
                        {"listed", listed}}
      .dump();
}

void BeginWatchedLaunch(RunLog& log, std::string_view text) {
  const auto fields = nlohmann::ordered_json::parse(text);
  WatchedLaunch watched = {{fields.at("file"), fields.at("entry")},
                           {.module = fields.at("module"),
                            .kernel = fields.at("kernel"),
                            .grid = fields.at("grid"),
                            .where = {fields.at("where").at(0), fields.at("where").at(1)},
                            .details = fields.at("details").dump()}};
  for (const auto& buffer : fields.at("buffers")) {
    const DType type = DTypeNamed(buffer.at(2).get<std::string>()).value_or(DType::kU8);
    watched.buffers.push_back({buffer.at(0), buffer.at(1), type, buffer.at(3)});
    for (const auto& view : buffer.at(4)) {
      const auto* first = reinterpret_cast<const std::byte*>(view.at(0).get<uintptr_t>());
      watched.buffers.back().views.push_back({first, view.at(1), view.at(2), view.at(3)});
    }
  }
  for (const auto& scalar : fields.at("scalars")) {
    watched.scalars.push_back({scalar.at(0), ScalarOf(scalar.at(1))});
  }
  if (fields.contains("source")) log.NoteGenerated(watched.kernel, {fields.at("source"), ".py"});
  log.BeginLaunch(std::move(watched));
}

void NoteStreamRace(RunLog& log, TorchStreams& streams) {
  if (!streams.races().conflict) return;
  const auto& [place, now, earlier] = *streams.races().conflict;
  const bool is_rival_first = now.access != 0;
  const KeptLaunch* launch = log.LaunchOf(is_rival_first ? now.access : earlier.access);
  if (launch == nullptr) return log.NoteStop({}, nullptr);
  const auto& [kernel, saved, buffers, scalars] = launch->watched();
  const std::string buffer =
      launch->BufferAt(reinterpret_cast<uintptr_t>(place.allocation->storage.base));
  if (saved.is_ptx || buffer.empty()) return log.NoteStop(kernel, nullptr);

  const findings::QueuedUse& rival = (is_rival_first ? earlier : now).work;
  const std::filesystem::path folder = std::filesystem::path(saved.where.file).parent_path();
  auto details = nlohmann::ordered_json::parse(saved.details);
  details["rival"] = {
      {"name", rival.by.name},
      {"file", AbsolutePath(rival.by.where.file).lexically_proximate(folder).string()},
      {"line", rival.by.where.line},
      {"is_first", is_rival_first},
      {"worker", is_rival_first ? Worker::kOp : streams.worker()},
      {"use", rival.use},
      {"buffer", buffer},
      {"byte", place.offset}};
  KeptLaunch with_rival = *launch;
  with_rival.set_details(details.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  log.NoteStop(kernel, &with_rival);
}

std::string DescribeStop(const Stop& stop, bool is_listed) {
  const Finding& finding = stop.finding;
  nlohmann::json marks = nlohmann::json::array();
  for (const auto& [where, label] : finding.marks) {
    marks.push_back(nlohmann::json::array({ToText(where), where.file, where.line, label}));
  }
  const bool is_finding = stop.cause == Stop::Cause::kFinding;
  return nlohmann::json{{"kind", is_finding ? NameOf(finding.kind) : ""},
                        {"message", finding.message},
                        {"marks", marks},
                        {"is_listed", is_listed}}
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace kwitness::inline python_host
