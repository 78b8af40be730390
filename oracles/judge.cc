// Encloses the reference's results, then measures every element of the kernel's against them.
//
// It misses any error that rounding could also explain, and says nothing of elements whose
// enclosure is unknown or wider than the result itself. Those are counted as unjudged.

#include "oracles/judge.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "engine/core/errors.h"
#include "engine/core/hash.h"
#include "oracles/allowance.h"
#include "oracles/compare.h"
#include "oracles/enclose.h"
#include "oracles/expr/expressions.h"
#include "oracles/plain_error.h"
#include "oracles/precise.h"
#include "oracles/recording.h"
#include "oracles/restate.h"
#include "oracles/signature.h"
#include "oracles/ties.h"
#include "oracles/trace/batches.h"

namespace kwitness {
namespace {

// Keeps the ratio printable where nothing at all is allowed.
constexpr double kMaxRatio = 1e9;
constexpr uint64_t kWorkPerElement = 8;
// What one op costs under the recorder, in Python.
constexpr uint64_t kWorkPerRecordedNode = 60'000;
constexpr uint64_t kWorkPerTracedByte = 10;
// A product may be split this many ways and added up in 16 bits. More is a 16-bit accumulator.
constexpr int64_t kMostSplits = 32;

bool AllowsNonFinite(const Contract& contract) {
  return std::ranges::any_of(contract.parameters, [](const Parameter& parameter) {
    return std::ranges::any_of(parameter.allowed,
                               [](const Number& x) { return !std::isfinite(AsDouble(x)); });
  });
}

// For a backward pass, PyTorch also runs the contract's expressions.
bool IsRecorded(const Contract& contract, const Input& input) {
  return contract.language == Contract::Language::kPython &&
         (contract.reference || !input.upstream.empty());
}

bool IsGradient(const Results& results, ResultNumber result) {
  return result >= results.size() - results.gradients.size();
}

std::optional<double> WithinOf(const Contract& contract, const Input& input, const Results& results,
                               ResultNumber result) {
  const size_t returned = results.returned.size();
  if (result < returned && contract.outputs.empty()) return std::nullopt;
  if (IsGradient(results, result)) return std::nullopt;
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

// `zeros` holds what stands in for gradients that are None.
std::vector<Comparand> PairResults(const Contract& contract, const Input& input,
                                   Reference& reference, const Results& results,
                                   const Rounding& rounding, std::deque<Tensor>& zeros) {
  std::vector<Comparand> pairs;
  for (ResultNumber result = 0; result < results.size(); ++result) {
    std::optional<Expected>& expected = reference.At(result);
    if (!expected || IsIgnored(contract, result)) continue;
    const std::optional<Tensor>& given = results.At(result);
    const Tensor& actual =
        given ? *given : zeros.emplace_back(Tensor::Zeros(expected->type, expected->shape));
    if (actual.shape != expected->shape) {
      throw Unsupported("the launcher and the reference were given inputs of different shapes");
    }
    const std::optional<double> within = WithinOf(contract, input, results, result);
    if (within) Uncast(reference.graph, *expected);
    pairs.push_back({result, ResultName(contract, results, result), *expected, actual, within,
                     Tolerance(actual.type, rounding, within, AllowsNonFinite(contract))});
  }
  return pairs;
}

bool Holds(const Enclosed& enclosed, const View& assumption) {
  Cursor cursor(enclosed.nodes[assumption.node], assumption);
  const Run run = cursor.Next(assumption.size());
  return std::all_of(run.lo, run.lo + run.size, [](double lo) { return lo > 0; });
}

bool HasTies(const Contract& contract, const Comparand& pair) {
  return pair.result < contract.outputs.size() && contract.outputs[pair.result].ties;
}

bool IsZero(const Expected& expected) {
  return expected.computed &&
         std::ranges::all_of(expected.computed->ToDoubles(), [](double x) { return x == 0; });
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

Judgement JudgeAndList(const Contract& contract, const Input& input, Reference reference,
                       const Results& results, Precision precision, Methods methods,
                       std::vector<std::vector<Allowance>>* allowances) {
  if (auto wrong = CheckSignature(contract, input, reference, results)) return *wrong;
  RestateSoftmax(reference.graph);
  const Graph& graph = reference.graph;
  Rounding rounding = Rounding::OfCall(input, results);
  rounding.sums_may_be_dots = methods.ran_dot;
  rounding.stored_sums = std::min(methods.narrow_adds, kMostSplits);
  rounding.any_tie_wins = std::ranges::any_of(contract.outputs, &Output::ties);
  std::deque<Tensor> zeros;
  std::vector<Comparand> pairs = PairResults(contract, input, reference, results, rounding, zeros);
  for (Comparand& pair : pairs) {
    if (allowances != nullptr) pair.allowances = &allowances->at(pair.result);
  }

  std::vector<View> wanted = reference.assumptions;
  for (const Comparand& pair : pairs) {
    if (pair.expected.view) wanted.push_back(*pair.expected.view);
    if (HasTies(contract, pair)) wanted.push_back(RankingBehind(graph, pair).operands[0]);
  }
  Enclosed enclosed = Enclose(graph, input, rounding, wanted);
  const bool same_path = std::ranges::all_of(
      reference.assumptions, [&](const View& assumption) { return Holds(enclosed, assumption); });

  std::optional<PreciseTruth> precise;
  if (precision == Precision::kMultiprecision) precise.emplace(graph, input);
  Judgement judgement{.work = enclosed.work};
  for (const Comparand& pair : pairs) {
    Agreement agreement{.unjudged = pair.actual.size()};
    if (same_path && HasTies(contract, pair)) {
      agreement = CompareTies(pair, RankingBehind(graph, pair), enclosed);
    } else if (same_path) {
      agreement = Compare(pair, enclosed, precise ? &*precise : nullptr);
    }
    if (precise && !HasTies(contract, pair)) AddPlainError(pair, enclosed, judgement.plain_error);
    judgement.judged += agreement.judged;
    judgement.unjudged += agreement.unjudged;
    judgement.worst_ratio =
        std::max(judgement.worst_ratio, std::min(agreement.worst_ratio, kMaxRatio));
    judgement.work += kWorkPerElement * pair.actual.size();
    AddFeatures(agreement, pair.result, judgement.features);
    if (IsGradient(results, pair.result) && !IsZero(pair.expected)) {
      judgement.gradients[pair.name] = agreement.judged >= agreement.unjudged;
    }
    if (agreement.finding && !judgement.finding) {
      judgement.finding =
          results.At(pair.result) ? *agreement.finding : MissingGradient(*agreement.finding);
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

Judgement Judge(const Contract& contract, const Input& input, Reference reference,
                const Results& results, Precision precision, Methods methods) {
  return JudgeAndList(contract, input, std::move(reference), results, precision, methods, nullptr);
}

Reference ReadReference(const Contract& contract, const Input& input,
                        std::span<const std::byte> recording, const Results& results,
                        Methods methods, uint64_t& work) {
  const bool recorded = IsRecorded(contract, input);
  const bool traced = contract.reference && !recorded;
  Reference reference = recorded ? ReadRecording(recording, input)
                        : traced ? ReadTrace(contract, input, results, recording, methods.ran_dot)
                                 : Reference{};
  work += recorded ? kWorkPerRecordedNode * reference.graph.size()
                   : kWorkPerTracedByte * recording.size();
  work += AddExpressions(contract, input, reference);
  return reference;
}

Judgement Judge(const Contract& contract, const Input& input, std::span<const std::byte> recording,
                const Results& results, Precision precision, Methods methods) {
  uint64_t work = 0;
  Reference reference = ReadReference(contract, input, recording, results, methods, work);
  // With formulas for its `inout` tensors alone, a contract says nothing of what is returned.
  std::optional<Contract> lenient;
  if (!contract.reference && contract.outputs.empty() && !results.returned.empty()) {
    lenient.emplace(contract).outputs.resize(results.returned.size(), {.ignored = true});
    reference.returned.resize(results.returned.size());
  }
  Judgement judgement = Judge(lenient ? *lenient : contract, input, std::move(reference), results,
                              precision, methods);
  // Torch has computed everything that was bounded here once already.
  judgement.work = (IsRecorded(contract, input) ? 2 : 1) * judgement.work + work;
  return judgement;
}

}  // namespace kwitness
