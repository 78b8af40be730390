#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/core/errors.h"
#include "engine/report/printable.h"
#include "engine/tools/diff/trace_file.h"
#include "engine/witness/json_node.h"

namespace kwitness::inline diff {
namespace {

// Reads a file that is one zstd frame, a piece at a time. Throws UserError.
class ZstdReader {
 public:
  explicit ZstdReader(std::filesystem::path file)
      : file_(std::move(file)),
        stream_(file_, std::ios::binary),
        context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {}

  // Without its line break.
  std::string ReadLine(size_t max_bytes) {
    std::string line;
    for (std::byte next{}; Read({&next, 1}), next != std::byte{'\n'};) {
      if (line.size() == max_bytes)
        Refuse(fmt::format("its first line is longer than {} bytes", max_bytes));
      line += static_cast<char>(next);
    }
    return line;
  }

  void Read(std::span<std::byte> into) {
    while (!into.empty()) {
      const size_t got = ReadSome(into);
      if (got == 0) Refuse("it ends too soon");
      into = into.subspan(got);
    }
  }

  // Requires the frame to end here, which also tests its checksum.
  void Finish() {
    std::byte more{};
    if (ReadSome({&more, 1}) != 0) Refuse("it goes on past its end");
  }

 private:
  // Gives how many bytes it got. 0 means that the frame has ended.
  size_t ReadSome(std::span<std::byte> into) {
    ZSTD_outBuffer out = {into.data(), into.size(), 0};
    while (!ended_) {
      ZSTD_inBuffer in = {buffer_.data(), buffer_.size(), position_};
      const size_t left = ZSTD_decompressStream(context_.get(), &out, &in);
      if (ZSTD_isError(left) != 0) Refuse(ZSTD_getErrorName(left));
      position_ = in.pos;
      ended_ = left == 0;
      if (out.pos > 0 || ended_) break;
      if (position_ < buffer_.size()) continue;
      buffer_.resize(ZSTD_DStreamInSize());
      buffer_.resize(stream_.read(buffer_.data(), buffer_.size()).gcount());
      position_ = 0;
      if (buffer_.empty()) Refuse("it ends too soon");
    }
    return out.pos;
  }

  [[noreturn]] void Refuse(const std::string& cause) const {
    throw UserError("it is damaged, or is no trace: " + cause, {file_});
  }

  std::filesystem::path file_;
  std::ifstream stream_;
  std::shared_ptr<ZSTD_DCtx> context_;
  std::vector<char> buffer_;
  size_t position_ = 0;  // In the buffer.
  bool ended_ = false;
};

constexpr size_t kMostHeaderBytes = size_t{64} << 20;
constexpr int64_t kMostBodyBytes = int64_t{256} << 20;
constexpr int64_t kMostLanes = int64_t{1} << 20;  // Triton's own limit on a block.
constexpr int64_t kMostTracedElements = int64_t{1} << 62;
constexpr int64_t kMostTensors = 1 << 16;
constexpr int64_t kMostAxes = 64;

void ForEach(const JsonNode& list, const std::function<void(const JsonNode&)>& visit) {
  for (size_t i = 0; i < list.Length(); ++i) visit(list[i]);
}

// Below `count`, or kAbsent for -1.
uint32_t IndexOrAbsent(const JsonNode& node, size_t count) {
  return static_cast<uint32_t>(node.AsInteger(-1, static_cast<int64_t>(count) - 1));
}
uint32_t IndexBelow(const JsonNode& node, size_t count) {
  return node.AsInteger(0, static_cast<int64_t>(count) - 1);
}

size_t Choice(const JsonNode& node, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, node.AsString());
  if (found == names.end()) node.Refuse("is not known to this release");
  return found - names.begin();
}

DType TypeIn(const JsonNode& node) {
  const std::optional<DType> type = DTypeNamed(node.AsString());
  if (!type) node.Refuse("is no type");
  return *type;
}

Shape Numbers(const JsonNode& node, int64_t least, int64_t most) {
  if (node.Length() > kMostAxes) node.Refuse("has too many axes");
  Shape numbers;
  ForEach(node, [&](const JsonNode& number) { numbers.push_back(number.AsInteger(least, most)); });
  return numbers;
}

Shape ReadSizes(const JsonNode& node, int64_t least, int64_t most_in_all) {
  Shape sizes = Numbers(node, least, most_in_all);
  for (const int64_t size : sizes) most_in_all /= std::max<int64_t>(size, 1);
  if (most_in_all == 0) node.Refuse("is too large");
  return sizes;
}

std::vector<std::optional<TracedView>> ViewsIn(const JsonNode& list) {
  std::vector<std::optional<TracedView>> views;
  ForEach(list, [&](const JsonNode& node) {
    const size_t number = IndexBelow(node["number"], kMostTensors);
    views.resize(std::max(views.size(), number + 1));
    const TracedView& view = views[number].emplace(
        TracedView{static_cast<uint64_t>(node["first"].AsInteger()), TypeIn(node["dtype"]),
                   ReadSizes(node["shape"], 0, kMostTracedElements),
                   Numbers(node["strides"], 0, kMostTracedElements)});
    if (view.strides.size() != view.shape.size())
      node["strides"].Refuse("should have one for each axis");
  });
  return views;
}

// The file format stores an op's name and detail, and not its semantics. This recovers the part of
// them that a diff needs: which lanes go where, and how a loop counts its trips.
ops::Semantics StoredSemantics(const TracedOp& op) {
  using enum ops::Verb;
  constexpr std::pair<std::string_view, ops::Verb> kVerbs[] = {
      {"tt.broadcast", kBroadcast}, {"tt.trans", kTranspose}, {"tt.join", kJoin},
      {"tt.cat", kConcatenate},     {"tt.split", kSplit},     {"scf.while", kWhile}};
  ops::Semantics semantics = {.is_reversed = op.detail.ends_with(" reverse")};
  for (const auto& [name, verb] : kVerbs) {
    if (name == op.name) semantics.verb = verb;
  }
  return semantics;
}

class TraceReader {
 public:
  explicit TraceReader(const std::filesystem::path& file)
      : file_(file),
        stream_(file),
        header_(JsonNode::Parse(stream_.ReadLine(kMostHeaderBytes), file)) {}

  TracedRun Read() && {
    if (header_["format"].AsString() != kTraceFormat)
      header_["format"].Refuse("is not that of a trace");
    if (const int64_t version = header_["version"].AsInteger(); version != kTraceVersion) {
      header_["version"].Refuse(
          fmt::format("is {}, and this release reads {}", version, kTraceVersion));
    }
    ForEach(header_["files"], [this](const JsonNode& node) { files_.push_back(node.AsString()); });
    ReadRun();
    ReadTables();
    ReadBody();
    for (EventId id = 0; id < execution_.events.size(); ++id) {
      if (!IsSound(id))
        throw UserError(fmt::format("it is damaged: event {} points to nothing", id), {file_});
    }
    return std::move(run_);
  }

 private:
  SourceLocation Place(const JsonNode& node) const {
    if (node.Length() != 3) node.Refuse("should be a file, a line and a column");
    return {files_[IndexBelow(node[0], files_.size())],
            static_cast<int>(node[1].AsInteger(0, INT32_MAX)),
            static_cast<int>(node[2].AsInteger(0, INT32_MAX))};
  }

  void ReadRun() {
    run_.target = header_["target"].AsString();
    run_.origin = header_["origin"].AsString();
    ForEach(header_["input"],
            [this](const JsonNode& line) { run_.input.push_back(line.AsString()); });
    run_.input_hash = header_["input_hash"].AsInteger();
    run_.outcome = header_["outcome"].AsString();
    run_.message = header_["message"].AsString();
    run_.stopped = header_["stopped"].AsBool();
    run_.stop = Place(header_["stop"]);
    run_.history = header_["history"].AsInteger(0, INT32_MAX);
    ForEach(header_["excerpts"], [this](const JsonNode& node) {
      std::string text = Printable(node["text"].AsString());
      const size_t caret = node["caret"].AsInteger(0, Width(text));
      run_.excerpts[Place(node["where"])] = {std::move(text), caret};
    });
  }

  void ReadTables() {
    execution_.sample = header_["sample"].AsInteger(1, UINT32_MAX);
    execution_.truncated = header_["truncated"].AsBool();
    execution_.arguments = ViewsIn(header_["arguments"]);
    execution_.results = ViewsIn(header_["results"]);
    ForEach(header_["kernels"],
            [this](const JsonNode& name) { execution_.kernels.push_back(name.AsString()); });
    const size_t kernels = execution_.kernels.size();
    ForEach(header_["storages"], [&](const JsonNode& node) {
      execution_.storages.push_back(
          {node["name"].AsString(),
           static_cast<TracedStorage::Scope>(Choice(node["scope"], kScopeNames)),
           IndexOrAbsent(node["kernel"], kernels), static_cast<uint64_t>(node["base"].AsInteger()),
           node["size"].AsInteger(0), node["reach"].AsInteger(0)});
    });
    ForEach(header_["launches"], [&](const JsonNode& node) {
      execution_.launches.push_back(
          {IndexBelow(node["kernel"], kernels), ReadSizes(node["grid"], 1, kMostTracedElements),
           ReadSizes(node["block"], 1, kMostLanes), Place(node["where"])});
      if (execution_.launches.back().grid.size() != 3)
        node["grid"].Refuse("should have three axes");
    });
    ForEach(header_["ops"], [this](const JsonNode& node) { execution_.ops.push_back(OpIn(node)); });
  }

  TracedOp OpIn(const JsonNode& node) const {
    const std::vector<TracedOp>& earlier = execution_.ops;
    const uint32_t operands = node["operands"].AsInteger(0, UINT16_MAX);
    TracedOp op = {static_cast<TracedOp::Class>(Choice(node["class"], kOpClassNames)),
                   node["name"].AsString(),
                   node["detail"].AsString(),
                   node["label"].AsString(),
                   Place(node["where"]),
                   IndexBelow(node["kernel"], execution_.kernels.size()),
                   IndexOrAbsent(node["loop"], earlier.size()),
                   IndexBelow(node["result"], kAbsent),
                   TypeIn(node["dtype"]),
                   node["pointer"].AsBool(),
                   ReadSizes(node["shape"], 1, kMostLanes),
                   Numbers(node["axes"], 0, kMostAxes),
                   operands,
                   IndexOrAbsent(node["mask"], operands)};
    if (!earlier.empty() && op.kernel < earlier.back().kernel)
      node["kernel"].Refuse("is out of order");
    if (op.loop != kAbsent && earlier[op.loop].kernel != op.kernel)
      node["loop"].Refuse("is another kernel's");
    op.semantics = StoredSemantics(op);
    return op;
  }

  template <typename T>
  void ReadArray(const std::string& key, std::vector<T>& items) {
    const JsonNode count = header_[key];
    if (count.AsInteger(0) > room_ / static_cast<int64_t>(sizeof(T))) {
      count.Refuse(fmt::format("is past a trace's limit of {} MiB", kMostBodyBytes >> 20));
    }
    items.resize(count.AsInteger());
    room_ -= items.size() * sizeof(T);
    stream_.Read(std::as_writable_bytes(std::span(items)));
  }

  void ReadBody() {
    std::vector<std::array<int64_t, 3>> strands;
    ReadArray("strands", strands);
    ReadArray("events", execution_.events);
    ReadArray("operands", execution_.operands);
    ReadArray("lane_bytes", execution_.lanes);
    stream_.Finish();
    for (const auto& [launch, program, warp] : strands) {
      if (launch < 0 || launch >= std::ssize(execution_.launches) || program < 0) {
        throw UserError("it is damaged: a program or warp is in no launch", {file_});
      }
      execution_.strands.push_back(
          {static_cast<uint32_t>(launch), program, static_cast<uint32_t>(warp)});
    }
  }

  bool IsSound(EventId id) const {
    const Event& event = execution_.events[id];
    if (event.op >= execution_.ops.size() || event.strand >= execution_.strands.size())
      return false;
    const TracedOp& op = execution_.ops[event.op];
    const auto is_earlier = [id](EventId other) { return other < id || other == kAbsent; };
    return op.kernel == execution_.launches[execution_.strands[event.strand].launch].kernel &&
           event.packing <= Event::Packing::kSteps && is_earlier(event.overwritten) &&
           size_t{event.first_operand} + op.operands <= execution_.operands.size() &&
           std::ranges::all_of(execution_.OperandsOf(id), is_earlier) &&
           event.first_byte + StoredLaneCount(execution_, id) * SizeOf(op.type) <=
               execution_.lanes.size();
  }

  std::filesystem::path file_;
  ZstdReader stream_;
  JsonNode header_;
  std::vector<std::string> files_;
  int64_t room_ = kMostBodyBytes;
  TracedRun run_;
  Execution& execution_ = run_.execution;
};

}  // namespace

bool IsZstdFile(const std::filesystem::path& file) {
  uint32_t magic = 0;
  if (!std::filesystem::is_regular_file(file)) return false;
  std::ifstream(file, std::ios::binary).read(reinterpret_cast<char*>(&magic), sizeof magic);
  return magic == ZSTD_MAGICNUMBER;
}

TracedRun ReadTrace(const std::filesystem::path& file) { return TraceReader(file).Read(); }

}  // namespace kwitness::inline diff
