#include <fmt/core.h>

#include <cstdio>

#include "engine/check/driver/conform.h"
#include "engine/cli/command.h"
#include "engine/cli/printer.h"
#include "engine/cli/targets.h"
#include "engine/report/json_text.h"
#include "engine/report/paragraphs.h"
#include "engine/report/printable.h"

namespace kwitness::inline cli {
namespace {

// As in Likeness.
constexpr std::array<std::string_view, kLikenesses> kKeys = {"identical", "close", "same_fault",
                                                             "different", "not_compared"};

void GiveVerdict(const Conformance& found, Result& result) {
  if (found.count(Likeness::kDifferent) > 0) {
    result.verdict = Verdict::kReject;
  } else if (found.count(Likeness::kIdentical) + found.count(Likeness::kClose) +
                 found.count(Likeness::kSameFault) >
             0) {
    result.verdict = Verdict::kAccept;
  } else {
    result.reason = "no case could be compared: " + found.last_skip;
  }
}

Json ToJson(const Result& result, const Conformance& found) {
  Json json = {{"target", result.target},
               {"verdict", NameOf(result.verdict)},
               {"reason", TextOrNull(result.reason)}};
  for (size_t i = 0; i < kLikenesses; ++i) json[kKeys.at(i)] = found.counts.at(i);
  json["disagreements"] = Json::array();
  for (const auto& [input, interpreted, real] : found.disagreements) {
    json["disagreements"].push_back({{"input", input}, {"cpu", interpreted}, {"cuda", real}});
  }
  return json;
}

std::string ToText(const Result& result, const Conformance& found) {
  std::string text = fmt::format(
      "{}  {}   {} identical, {} within rounding, {} with the same fault, {} different, {} not "
      "compared\n",
      result.verdict == Verdict::kAccept ? "agree " : "differ", Printable(result.target),
      found.counts[0], found.counts[1], found.counts[2], found.counts[3], found.counts[4]);
  for (const auto& [input, interpreted, real] : found.disagreements) {
    text += Row("input", input) + Row("cpu", interpreted) + Row("cuda", real);
  }
  return text;
}

class ConformCommand : public Command {
 public:
  void Declare(Options& options) override {
    DeclareTargets(options);
    search_.cases = 200;
    options.Value("--cases", "N", "Cases per target (200)",
                  [this](Word word) { search_.cases = ReadCount(word, INT32_MAX); });
    options.Value("--seed", "N", "Chooses the cases (0)",
                  [this](Word word) { search_.seed = ReadSeed(word); });
    DeclareNvccOptions(options);
    DeclarePython(options);
    DeclareJson(options);
  }

  int Run() override {
    search_.nvcc = run_.nvcc;
    ForkServer server(python_);
    std::vector<Result> results;
    Json rows = Json::array();
    for (const Task& task : ResolveTargets(operands_)) {
      const auto* contract = std::get_if<Contract>(&task);
      Result& result =
          results.emplace_back(contract == nullptr ? std::get<Result>(task) : Result{});
      Conformance found;
      if (contract != nullptr) {
        result.target = TargetName(*contract);
        CatchInto(result,
                  [&] { GiveVerdict(found = Conform(*contract, search_, server), result); });
      }
      rows.push_back(ToJson(result, found));
      if (json_) continue;
      if (result.reason.empty()) {
        std::fputs(ToText(result, found).c_str(), stdout);
      } else {
        Printer({}).Add(result);
      }
    }
    const Json report = {{"version", 1}, {"results", rows}};
    if (json_) std::puts(report.dump(2, ' ', false, Json::error_handler_t::replace).c_str());
    return static_cast<int>(OverallVerdict(results));
  }
};

}  // namespace

std::unique_ptr<Command> MakeConformCommand() { return std::make_unique<ConformCommand>(); }

}  // namespace kwitness::inline cli
