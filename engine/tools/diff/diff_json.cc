#include "engine/core/paths.h"
#include "engine/report/json_text.h"
#include "engine/tools/diff/contrast.h"
#include "engine/tools/diff/views.h"
#include "engine/witness/json_layout.h"

namespace kwitness::inline diff {
namespace {

constexpr int kDiffVersion = 1;
constexpr int64_t kRows = 32;
constexpr size_t kMostStrands = 256;

void AddPlace(Json& object, const SourceLocation& where) {
  object["file"] = where.line == 0 ? Json() : Json(DisplayPath(where.file));
  object["line"] = where.line == 0 ? Json() : Json(where.line);
}

Json RunJson(const TracedRun& run) {
  return {{"target", run.target},
          {"origin", run.origin},
          {"input", run.input},
          {"outcome", run.outcome},
          {"message", TextOrNull(run.message)},
          {"events", run.execution.events.size()}};
}

Json SourceJson(const TracedRun& run, const SourceLocation& where) {
  if (where.line == 0) return nullptr;
  Json source;
  AddPlace(source, where);
  const auto excerpt = run.excerpts.find(where);
  source["source"] = excerpt == run.excerpts.end() ? Json() : Json(excerpt->second.text);
  return source;
}

Json StrandsJson(const RunPair& pair, const Divergence& site) {
  Json list = Json::array();
  for (size_t i = 0; i < std::min(site.firsts.size(), kMostStrands); ++i) {
    const StrandName name(pair, site.firsts[i]);
    list.push_back({{"launch", name.launch + 1},
                    {"kernel", name.kernel},
                    {"program", name.program},
                    {"warp", name.warp ? Json(*name.warp) : Json()}});
  }
  return list;
}

Json LanesJson(const LaneTable& table) {
  Json list = Json::array();
  for (const LaneTable::Row& row : table.rows) {
    Json entry = {{"lane", row.lane}, {"differs", row.differs}};
    for (const int side : kSides) {
      Json& cells = entry[side == 0 ? "a" : "b"];
      for (size_t i = 0; i < row.cells[side].size(); ++i)
        cells[table.columns[side][i]] = TextOrNull(row.cells[side][i]);
    }
    list.push_back(std::move(entry));
  }
  return list;
}

Json HistoryJson(const RunPair& pair, const std::vector<HistoryStep>& steps) {
  Json list = Json::array();
  for (const HistoryStep& step : steps) {
    Json entry = {{"role", NameOf(step.role)}, {"differs", step.differs}};
    for (const int side : kSides) {
      Json& value = entry[side == 0 ? "a" : "b"];
      if (!step.lanes[side]) continue;
      const TracedOp& op = pair[side].OpOf(step.lanes[side]->event);
      AddPlace(value, op.where);
      value["op"] = op.name;
      value["name"] = TextOrNull(op.label);
      value["lane"] = LaneName(op.shape, step.lanes[side]->lane);
      value["value"] = LaneText(pair, side, step.lanes[side]);
    }
    list.push_back(std::move(entry));
  }
  return list;
}

Json SiteJson(const TraceDiff& diff, const Divergence& site) {
  const RunPair& pair = diff.pair;
  Json json = {{"kind", NameOf(site.aspect)}, {"message", diff.MessageOf(site)}};
  AddPlace(json, site.where[site.where[0].line != 0 ? 0 : 1]);
  json["a"] = SourceJson(pair.runs[0], site.where[0]);
  json["b"] = SourceJson(pair.runs[1], site.where[1]);
  json["affected"] = site.firsts.size();
  json["strands"] = StrandsJson(pair, site);
  json["op"] = json["trips"] = json["lane"] = nullptr;
  json["differing_lanes"] = 0;
  json["lanes"] = json["history"] = Json::array();
  if (site.firsts.empty()) return json;

  const Occurrence occurrence(pair, site, 0);
  const int64_t lane = occurrence.telling_lane();
  json["op"] = occurrence.op().name;
  if (site.aspect == Aspect::kTrips) json["trips"] = occurrence.TripCounts();
  json["lane"] = LaneName(occurrence.contrast().shape(), lane);
  json["differing_lanes"] = occurrence.differing_lanes();
  json["lanes"] = LanesJson(TabulateLanes(pair, occurrence.events(), site.aspect, lane, kRows));
  json["history"] = HistoryJson(pair, occurrence.Behind(diff.history, lane, diff.depth));
  return json;
}

}  // namespace

std::string DiffJson(const TraceDiff& diff) {
  const auto site_json = [&](const Divergence& site) { return SiteJson(diff, site); };
  return LayOut({{"version", kDiffVersion},
                 {"verdict", NameOf(diff.answer())},
                 {"a", RunJson(diff.pair.runs[0])},
                 {"b", RunJson(diff.pair.runs[1])},
                 {"matched_events", diff.pair.alignment.matched()},
                 {"notes", diff.Caveats()},
                 {"divergences", ListOf(diff.divergences, site_json)}});
}

}  // namespace kwitness::inline diff
