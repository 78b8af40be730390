// What a check or a campaign did, read back from its saved --json.
#include <fmt/core.h>

#include "engine/check/bugs/folder_walk.h"
#include "engine/core/text_file.h"
#include "engine/report/documents/pages.h"
#include "engine/report/paragraphs.h"
#include "engine/witness/json_node.h"
#include "engine/witness/witness.h"

namespace kwitness::inline report {
namespace {

constexpr size_t kMostRecordBytes = 64 << 20;

std::string TextOrEmpty(const JsonNode& node) { return node.IsNull() ? "" : node.AsString(); }

std::vector<JsonNode> Items(const JsonNode& list) {
  std::vector<JsonNode> items;
  items.reserve(list.Length());
  for (size_t i = 0; i < list.Length(); ++i) items.push_back(list[i]);
  return items;
}

SourceLocation PlaceOf(const JsonNode& node) {
  const std::optional<JsonNode> column = node.Find("column");
  return {TextOrEmpty(node["file"]), static_cast<int>(node["line"].AsInteger(0, INT32_MAX)),
          column && !column->IsNull() ? static_cast<int>(column->AsInteger(0, INT32_MAX)) : 0};
}

Reach MaskOf(const JsonNode& node) {
  constexpr uint8_t kAll = Reach::kRan | Reach::kAllLive | Reach::kSomeLive | Reach::kNoneLive;
  Reach reach = {PlaceOf(node), kAll, kAll};
  for (const JsonNode& item : Items(node["states"])) {
    const std::string state = item.AsString();
    reach.reached &= ~(state == "all"    ? Reach::kAllLive
                       : state == "some" ? Reach::kSomeLive
                                         : Reach::kNoneLive);
  }
  return reach;
}

Tally TallyOf(const JsonNode& result) {
  const JsonNode node = result["tally"];
  Tally tally = {.cases = result["cases"].AsInteger(0),
                 .judged = node["judged"].AsInteger(0),
                 .too_costly = node["too_costly"].AsInteger(0),
                 .judged_elements = node["judged_elements"].AsInteger(0),
                 .unjudged_elements = node["unjudged_elements"].AsInteger(0),
                 .worst_ratio = AsDouble(node["worst_ratio"].AsNumber()),
                 .huge_inputs = node["huge_inputs"].AsInteger(0),
                 .huge_skip = TextOrEmpty(node["huge_skip"])};
  for (const std::string& dim : node["largest_dims"].Keys()) {
    tally.largest_dims[dim] = node["largest_dims"][dim].AsInteger();
  }
  if (const auto sampled = node.Find("sampled")) tally.sampled = sampled->AsInteger(0);
  if (const auto unpassed = node.Find("unpassed")) {
    for (const std::string& dim : unpassed->Keys())
      tally.unpassed[dim] = (*unpassed)[dim].AsInteger();
  }
  for (const JsonNode& op : Items(node["loose_ops"])) tally.loose_ops.push_back(op.AsString());
  for (const JsonNode& line : Items(node["unreached_lines"])) {
    tally.NoteReach({{PlaceOf(line), Reach::kRan}});
  }
  for (const JsonNode& mask : Items(node["unreached_masks"])) tally.NoteReach({MaskOf(mask)});
  return tally;
}

}  // namespace

bool HoldsSearchRecords(const std::filesystem::path& path) {
  return std::filesystem::is_regular_file(path) && !MayContain(path, kWitnessFormat) &&
         MayContain(path, "\"results\"");
}

std::vector<SearchRecord> ReadSearchRecords(const std::filesystem::path& file) {
  const JsonNode root = JsonNode::Parse(ReadTextFile(file, kMostRecordBytes), file);
  root["version"].AsInteger(1, 1);
  std::vector<SearchRecord> records;
  for (const JsonNode& result : Items(root["results"])) {
    SearchRecord record = {TextOrEmpty(result["target"]), result["verdict"].AsString(),
                           TextOrEmpty(result["reason"]), AsDouble(result["seconds"].AsNumber()),
                           TallyOf(result)};
    for (const char* list : {"findings", "warnings", "known"}) {
      for (const JsonNode& finding : Items(result[list])) {
        if (!finding["witness"].IsNull())
          record.witnesses.emplace_back(finding["witness"].AsString());
      }
    }
    records.push_back(std::move(record));
  }
  if (records.empty()) root["results"].Refuse("is empty");
  return records;
}

std::string EffortText(const SearchRecord& record) {
  const size_t found = record.witnesses.size();
  return fmt::format("{} in {:.1f} s, {} witness{}", Counted(record.tally.cases, "case"),
                     record.seconds, found, found == 1 ? "" : "es");
}

}  // namespace kwitness::inline report
