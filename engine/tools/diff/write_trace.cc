#include <fmt/core.h>
#include <zstd.h>

#include <memory>
#include <unordered_map>

#include "engine/core/errors.h"
#include "engine/core/text_file.h"
#include "engine/report/json_text.h"
#include "engine/tools/diff/contrast.h"
#include "engine/tools/diff/trace_file.h"
#include "engine/tools/diff/traced_run.h"

namespace kwitness::inline diff {
namespace {

using Class = TracedOp::Class;

bool IsAlwaysKept(const TracedOp& op) {
  return IsAccess(op) || op.kind == Class::kCompare || op.kind == Class::kBranch ||
         op.kind == Class::kTrip || op.kind == Class::kBarrier;
}

// For each event, 1 plus the steps of its history to keep, or 0 if the event is dropped.
std::vector<uint32_t> Allowances(const Execution& execution, uint32_t history) {
  std::vector<uint32_t> allowances(execution.events.size());
  const auto allow = [&](EventId id, uint32_t allowance) {
    if (id != kAbsent) allowances[id] = std::max(allowances[id], allowance);
  };
  for (EventId id = allowances.size(); id-- > 0;) {
    const TracedOp& op = execution.OpOf(id);
    if (IsAlwaysKept(op)) allow(id, history + 1);
    if (allowances[id] == 0) continue;
    allow(execution.events[id].overwritten, allowances[id]);
    for (const EventId operand : execution.OperandsOf(id)) {
      allow(operand, allowances[id] - (op.kind == Class::kRearrange ? 0 : 1));
    }
  }
  return allowances;
}

// One frame, with a checksum. A reader never sees half a file.
void WriteZstdFile(const std::filesystem::path& file,
                   std::span<const std::span<const std::byte>> pieces, int level) {
  const std::shared_ptr<ZSTD_CCtx> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string packed;
  std::vector<char> buffer(ZSTD_CStreamOutSize());
  for (const std::span<const std::byte>& piece : pieces) {
    const bool is_last = &piece == &pieces.back();
    ZSTD_inBuffer in = {piece.data(), piece.size(), 0};
    for (bool done = false; !done;) {
      ZSTD_outBuffer out = {buffer.data(), buffer.size(), 0};
      const size_t left =
          ZSTD_compressStream2(context.get(), &out, &in, is_last ? ZSTD_e_end : ZSTD_e_continue);
      if (ZSTD_isError(left) != 0)
        throw UserError(fmt::format("cannot write it: {}", ZSTD_getErrorName(left)), {file});
      packed.append(buffer.data(), out.pos);
      done = is_last ? left == 0 : in.pos == in.size;
    }
  }
  WriteTextFile(file, packed);
}

int64_t IndexJson(uint32_t index) { return index == kAbsent ? -1 : int64_t{index}; }
// Addresses and hashes are written as signed numbers.
int64_t BitsJson(uint64_t bits) { return static_cast<int64_t>(bits); }

Json ViewsJson(const std::vector<std::optional<TracedView>>& views) {
  Json list = Json::array();
  for (size_t i = 0; i < views.size(); ++i) {
    if (const std::optional<TracedView>& view = views[i]) {
      list.push_back({{"number", i},
                      {"first", BitsJson(view->first)},
                      {"dtype", NameOf(view->type)},
                      {"shape", view->shape},
                      {"strides", view->strides}});
    }
  }
  return list;
}

class TraceHeader {
 public:
  explicit TraceHeader(const TracedRun& run) : run_(run), execution_(run.execution) {}

  Json ToJson() {
    Json json = {{"format", kTraceFormat},
                 {"version", kTraceVersion},
                 {"target", run_.target},
                 {"origin", run_.origin},
                 {"input", run_.input},
                 {"input_hash", BitsJson(run_.input_hash)},
                 {"outcome", run_.outcome},
                 {"message", run_.message},
                 {"stopped", run_.stopped},
                 {"stop", Place(run_.stop)},
                 {"sample", execution_.sample},
                 {"history", run_.history},
                 {"truncated", execution_.truncated},
                 {"strands", execution_.strands.size()},
                 {"events", execution_.events.size()},
                 {"operands", execution_.operands.size()},
                 {"lane_bytes", execution_.lanes.size()},
                 {"kernels", execution_.kernels}};
    json["arguments"] = ViewsJson(execution_.arguments);
    json["results"] = ViewsJson(execution_.results);
    json["storages"] = Each(execution_.storages);
    json["launches"] = Each(execution_.launches);
    json["ops"] = Each(execution_.ops);
    json["excerpts"] = Each(run_.excerpts);
    json["files"] = files_;
    return json;
  }

 private:
  Json Each(const auto& items) {
    return ListOf(items, [&](const auto& item) { return Of(item); });
  }

  Json Place(const SourceLocation& where) {
    auto file = std::find(files_.begin(), files_.end(), where.file);
    if (file == files_.end()) file = files_.insert(file, where.file);
    return {file - files_.begin(), where.line, where.column};
  }

  static Json Of(const TracedStorage& storage) {
    return {{"name", storage.name},
            {"scope", kScopeNames[static_cast<size_t>(storage.scope)]},
            {"kernel", IndexJson(storage.kernel)},
            {"base", BitsJson(storage.base)},
            {"size", storage.size},
            {"reach", storage.reach}};
  }
  Json Of(const TracedLaunch& launch) {
    return {{"kernel", launch.kernel},
            {"grid", launch.grid},
            {"block", launch.block},
            {"where", Place(launch.where)}};
  }
  Json Of(const TracedOp& op) {
    return {{"class", kOpClassNames[static_cast<size_t>(op.kind)]},
            {"name", op.name},
            {"detail", op.detail},
            {"label", op.label},
            {"where", Place(op.where)},
            {"kernel", op.kernel},
            {"loop", IndexJson(op.loop)},
            {"result", op.result},
            {"dtype", NameOf(op.type)},
            {"pointer", op.is_pointer},
            {"shape", op.shape},
            {"axes", op.axes},
            {"operands", op.operands},
            {"mask", IndexJson(op.mask)}};
  }
  Json Of(const std::pair<const SourceLocation, Excerpt>& entry) {
    return {
        {"where", Place(entry.first)}, {"text", entry.second.text}, {"caret", entry.second.caret}};
  }

  const TracedRun& run_;
  const Execution& execution_;
  std::vector<std::string> files_;
};

}  // namespace

TracedRun Pruned(const TracedRun& run, uint32_t history) {
  const Execution& from = run.execution;
  TracedRun pruned = run;
  pruned.history = run.history == 0 ? history : std::min(history, run.history);
  Execution& to = pruned.execution;
  to.events.clear();
  to.operands.clear();
  to.lanes.clear();

  const std::vector<uint32_t> allowances = Allowances(from, history);
  std::vector<EventId> new_ids(from.events.size(), kAbsent);
  const auto new_id = [&](EventId id) { return id == kAbsent ? kAbsent : new_ids[id]; };
  std::unordered_map<uint64_t, uint32_t> new_bytes;  // Events share lanes.
  for (EventId id = 0; id < from.events.size(); ++id) {
    if (allowances[id] == 0) continue;
    Event event = from.events[id];
    event.overwritten = new_id(event.overwritten);
    event.first_operand = to.operands.size();
    for (const EventId operand : from.OperandsOf(id)) to.operands.push_back(new_id(operand));
    const std::span<const std::byte> lanes = StoredLanes(from, id);
    const auto [entry, is_new] =
        new_bytes.try_emplace(lanes.size() << 32 | event.first_byte, to.lanes.size());
    if (is_new) to.lanes.insert(to.lanes.end(), lanes.begin(), lanes.end());
    event.first_byte = entry->second;
    new_ids[id] = to.events.size();
    to.events.push_back(event);
  }
  return pruned;
}

void WriteTrace(const std::filesystem::path& file, const TracedRun& run, int zstd_level) {
  const Execution& execution = run.execution;
  const std::string header = Dump(TraceHeader(run).ToJson()) + "\n";
  std::vector<int64_t> strands;
  for (const auto& [launch, program, warp] : execution.strands)
    strands.insert(strands.end(), {launch, program, warp});
  const std::span<const std::byte> pieces[] = {
      std::as_bytes(std::span(header)), std::as_bytes(std::span(strands)),
      std::as_bytes(std::span(execution.events)), std::as_bytes(std::span(execution.operands)),
      execution.lanes};
  WriteZstdFile(file, pieces, zstd_level);
}

}  // namespace kwitness::inline diff
