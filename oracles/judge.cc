// Encloses the reference's results, then measures every element of the kernel's against them.
//
// It misses any error that rounding could also explain, and says nothing of elements whose
// enclosure is unknown or wider than the result itself. Those are counted as unjudged.

#include "oracles/judge.h"

#include <algorithm>
#include <cmath>

#include "engine/core/errors.h"
#include "engine/core/hash.h"
#include "oracles/compare.h"
#include "oracles/enclose.h"
#include "oracles/expr/expressions.h"
#include "oracles/precise.h"
#include "oracles/recording.h"
#include "oracles/restate.h"
#include "oracles/signature.h"
#include "oracles/trace/batches.h"

namespace kwitness {
namespace {

// Keeps the ratio printable where nothing at all is allowed.
constexpr double kMaxRatio = 1e9;
constexpr uint64_t kWorkPerElement = 8;
// What one op costs under the recorder, in Python.
constexpr uint64_t kWorkPerRecordedNode = 60'000;
constexpr uint64_t kWorkPerTracedByte = 10;

bool AllowsNonFinite(const Contract& contract) {
  return std::ranges::any_of(contract.parameters, [](const Parameter& parameter) {
    return std::ranges::any_of(parameter.allowed,
                               [](const Number& x) { return !std::isfinite(AsDouble(x)); });
  });
}

std::optional<double> WithinOf(const Contract& contract, const Input& input, const Results& results,
                               ResultNumber result) {
  const size_t returned = results.returned.size();
  if (result < returned && contract.outputs.empty()) return std::nullopt;
  const std::optional<Expression>& within =
      result < returned ? contract.outputs[result].within
                        : UpdatedParameter(contract, result - returned).within;
  if (!within) return std::nullopt;
  const std::optional<Number> bound = Evaluate(*within, input.dims);
  if (!bound || !(AsDouble(*bound) >= 0)) {
    throw UserError("the bound of `within` must be a number that is not negative", within->where);
  }
  return AsDouble(*bound);
}

// `within` measures from the value before a final cast to integers.
void Uncast(const Graph& graph, Expected& expected) {
  if (!expected.view) return;
  const Node& node = graph.Under(*expected.view);
  if (node.op != Op::kCast || IsFloat(node.type)) return;
  const View& source = node.operands[0];
  if (!SameElements(source, View::Whole(source.node, source.shape))) return;
  expected.view->node = source.node;
  expected.computed.reset();
}

std::vector<Comparand> PairResults(const Contract& contract, const Input& input,
                                   Reference& reference, const Results& results,
                                   const Rounding& rounding) {
  std::vector<Comparand> pairs;
  const size_t returned = results.returned.size();
  for (ResultNumber result = 0; result < returned + results.updated.size(); ++result) {
    const bool updated = result >= returned;
    auto& expected = updated ? reference.updated[result - returned] : reference.returned[result];
    auto& actual = updated ? results.updated[result - returned] : results.returned[result];
    if (!expected) continue;
    const std::optional<double> within = WithinOf(contract, input, results, result);
    if (within) Uncast(reference.graph, *expected);
    pairs.push_back({result, ResultName(contract, results, result), *expected, *actual, within,
                     Tolerance(actual->type, rounding, within, AllowsNonFinite(contract))});
  }
  return pairs;
}

bool Holds(const Enclosed& enclosed, const View& assumption) {
  Cursor cursor(enclosed.nodes[assumption.node], assumption);
  const Run run = cursor.Next(assumption.size());
  return std::all_of(run.lo, run.lo + run.size, [](double lo) { return lo > 0; });
}

// Octaves of the ratio, and eighths of an octave from 1/8 up, where the search should climb.
int RatioBucket(double ratio) {
  const double octave = std::clamp(std::log2(ratio), -16.0, 1.0);
  return static_cast<int>(octave < -3 ? 8 * std::floor(octave) : std::floor(8 * octave));
}

void AddFeatures(const Agreement& agreement, ResultNumber result, std::vector<uint32_t>& features) {
  features.push_back(Mix(Mix(Hash("ratio"), result), RatioBucket(agreement.worst_ratio)));
  // Only the share that is judged earns features, which steers away from swamped cases.
  const int64_t quarters =
      4 * agreement.judged / std::max<int64_t>(agreement.judged + agreement.unjudged, 1);
  for (int64_t k = 1; k <= quarters; ++k) features.push_back(Mix(Mix(Hash("judged"), result), k));
}

template <typename T>
void SortDistinct(std::vector<T>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace

Judgement Judge(const Contract& contract, const Input& input, Reference reference,
                const Results& results, Precision precision, bool ran_dot) {
  if (auto wrong = CheckSignature(contract, input, reference, results)) return *wrong;
  RestateSoftmax(reference.graph);
  const Graph& graph = reference.graph;
  Rounding rounding = Rounding::OfCall(input, results);
  rounding.sums_may_be_dots = ran_dot;
  const std::vector<Comparand> pairs = PairResults(contract, input, reference, results, rounding);

  std::vector<View> wanted = reference.assumptions;
  for (const Comparand& pair : pairs) {
    if (pair.expected.view) wanted.push_back(*pair.expected.view);
  }
  Enclosed enclosed = Enclose(graph, input, rounding, wanted);
  const bool same_path = std::ranges::all_of(
      reference.assumptions, [&](const View& assumption) { return Holds(enclosed, assumption); });

  std::optional<PreciseTruth> precise;
  if (precision == Precision::kMultiprecision) precise.emplace(graph, input);
  Judgement judgement{.work = enclosed.work};
  for (const Comparand& pair : pairs) {
    Agreement agreement = same_path ? Compare(pair, enclosed, precise ? &*precise : nullptr)
                                    : Agreement{.unjudged = pair.actual.size()};
    judgement.judged += agreement.judged;
    judgement.unjudged += agreement.unjudged;
    judgement.worst_ratio =
        std::max(judgement.worst_ratio, std::min(agreement.worst_ratio, kMaxRatio));
    judgement.work += kWorkPerElement * pair.actual.size();
    AddFeatures(agreement, pair.result, judgement.features);
    if (agreement.finding && !judgement.finding) {
      judgement.finding = std::move(agreement.finding);
      judgement.result = pair.result;
    }
  }

  if (judgement.judged > 0) {
    judgement.features.insert(judgement.features.end(), enclosed.features.begin(),
                              enclosed.features.end());
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!graph[id].loose_op.empty()) judgement.loose_ops.push_back(graph[id].loose_op);
  }
  SortDistinct(judgement.features);
  SortDistinct(judgement.loose_ops);
  if (precise) judgement.float64_reason = precise->float64_reason();
  return judgement;
}

Judgement Judge(const Contract& contract, const Input& input, std::span<const std::byte> recording,
                const Results& results, Precision precision, bool ran_dot) {
  const bool recorded = contract.reference && contract.language == Contract::Language::kPython;
  const bool traced = contract.reference && !recorded;
  Reference reference = recorded ? ReadRecording(recording, input)
                        : traced ? ReadTrace(contract, input, results, recording, ran_dot)
                                 : Reference{};
  uint64_t work = recorded ? kWorkPerRecordedNode * reference.graph.size()
                           : kWorkPerTracedByte * recording.size();
  work += AddExpressions(contract, input, reference);
  Judgement judgement = Judge(contract, input, std::move(reference), results, precision, ran_dot);
  // Torch has computed everything that was bounded here once already.
  judgement.work = (recorded ? 2 : 1) * judgement.work + work;
  return judgement;
}

}  // namespace kwitness
