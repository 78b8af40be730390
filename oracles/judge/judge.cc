// Pairs a call's results with the reference's, and sums up how they fare in
// oracles/judge/result_comparator.h.

#include "oracles/judge/judge.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "engine/core/errors.h"
#include "engine/core/findings/results.h"
#include "engine/core/hash.h"
#include "oracles/front_ends.h"
#include "oracles/judge/allowance.h"
#include "oracles/judge/result_comparator.h"
#include "oracles/judge/sample.h"

namespace kwitness::inline oracles {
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

// For a backward pass, PyTorch also runs the contract's expressions.
bool IsRecorded(const Contract& contract, const Input& input) {
  return ReferenceKindOf(contract) == ReferenceKind::kTorch ||
         (contract.host == HostLanguage::kPython && !input.upstream.empty());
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

// A task's solution may be off by this share, as in KernelBench's own test of f32, so that a fast
// exponential is no bug. The absolute part shrinks with a small result, or zeros would pass for
// one.
constexpr double kTaskTolerance = 1e-4;

double TaskSlack(const Tensor& actual) {
  double scale = 0;
  for (int64_t i = 0, size = actual.size(); i < size && scale < 1; ++i) {
    const double magnitude = std::fabs(AsDouble(actual.Get(i)));
    if (std::isfinite(magnitude)) scale = std::max(scale, magnitude);
  }
  return kTaskTolerance * std::min(scale, 1.0);
}

bool IsWithinTaskTolerance(const Finding& finding, const Tensor& actual) {
  if (!finding.expected || !finding.actual) return false;
  const double truth = AsDouble(*finding.expected);
  return std::fabs(AsDouble(*finding.actual) - truth) <=
         TaskSlack(actual) + kTaskTolerance * std::fabs(truth);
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
std::vector<ResultPair> PairResults(const Contract& contract, const Input& input,
                                    Reference& reference, const Results& results,
                                    const Rounding& rounding, std::deque<Tensor>& zeros) {
  std::vector<ResultPair> pairs;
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
    if (contract.task && IsFloat(actual.type)) {
      pairs.back().tolerance.Widen(kTaskTolerance, TaskSlack(actual));
    }
  }
  return pairs;
}

// Leaves out the results of which nothing can be judged. `samples` holds what the rest refer to.
std::vector<ResultPair> SamplesOf(const std::vector<ResultPair>& pairs, const Contract& contract,
                                  Graph& graph, bool partial, std::deque<ResultSample>& samples) {
  std::vector<ResultPair> kept;
  for (const ResultPair& pair : pairs) {
    // Indices with ties are judged a whole row at a time.
    const bool has_ties =
        pair.result < contract.outputs.size() && contract.outputs[pair.result].ties;
    std::optional<ResultSample> taken;
    if (!has_ties) taken = TakeSample(graph, pair.expected, pair.actual, partial);
    if (!taken) {
      if (!has_ties || !partial) kept.push_back(pair);
      continue;
    }
    const ResultSample& sample = samples.emplace_back(*std::move(taken));
    if (sample.positions.empty()) continue;
    kept.push_back({pair.result, pair.name, sample.expected, sample.actual, pair.within,
                    pair.tolerance, nullptr, &pair.actual, sample.positions});
  }
  return kept;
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

void NoteFinding(const Agreement& agreement, const ResultPair& pair, const Results& results,
                 Judgement& judgement) {
  if (!agreement.finding || judgement.finding) return;
  judgement.finding =
      results.At(pair.result) ? *agreement.finding : findings::MissingGradient(*agreement.finding);
  judgement.result = pair.result;
}

void AddAgreement(const Agreement& agreement, const ResultPair& pair, const Results& results,
                  double roundoff, Judgement& judgement) {
  judgement.judged += agreement.judged;
  judgement.unjudged += agreement.unjudged;
  judgement.worst_ratio =
      std::max(judgement.worst_ratio, std::min(agreement.worst_ratio, kMaxRatio));
  judgement.work += kWorkPerElement * pair.actual.size();
  AddFeatures(agreement, pair.result, judgement.features);
  NoteFinding(agreement, pair, results, judgement);
  const bool is_gradient = IsGradient(results, pair.result);
  const int64_t elements = agreement.judged + agreement.unjudged;
  if (elements == 0 || (is_gradient && IsZero(pair.expected))) return;
  judgement.results.push_back(
      {pair.name, is_gradient, std::max(roundoff, Rounding::Of(pair.actual.type).w),
       static_cast<double>(agreement.judged) / elements, agreement.sharpness});
}

void AddAccuracy(const Accuracy& accuracy, const ResultPair& pair, const Results& results,
                 Judgement& judgement) {
  const double ratio = std::min(accuracy.worst_ratio, kMaxRatio);
  judgement.accuracy_ratio = std::max(judgement.accuracy_ratio.value_or(0), ratio);
  if (accuracy.finding) {
    judgement.worst_ratio = ratio;
    judgement.bias = accuracy.bias;
  }
  NoteFinding(accuracy, pair, results, judgement);
  const auto own = std::ranges::find(judgement.results, pair.name, &ResultCoverage::name);
  if (own == judgement.results.end() || !(accuracy.sharpness < 1)) return;
  own->judged_share = 1;
  own->sharpness = std::min(own->sharpness, accuracy.sharpness);
}

}  // namespace

Judgement JudgeAndList(const Contract& contract, const Input& input, Reference reference,
                       const Results& results, Precision precision, const Evidence& evidence,
                       std::vector<std::vector<Allowance>>* allowances) {
  if (auto wrong = CheckSignature(contract, input, reference, results)) return *wrong;
  RestateSoftmax(reference.graph);
  ResultComparator comparator(contract, input, reference, results, evidence, precision);
  std::deque<Tensor> zeros;
  std::vector<ResultPair> pairs =
      PairResults(contract, input, reference, results, comparator.rounding(), zeros);
  std::deque<ResultSample> samples;
  if (input.sampled && allowances == nullptr)
    pairs = SamplesOf(pairs, contract, reference.graph, evidence.partial, samples);
  comparator.Expect(pairs);

  Judgement judgement = {.sampled = !samples.empty()};
  for (ResultPair& pair : pairs) {
    if (allowances != nullptr) pair.allowances = &allowances->at(pair.result);
    AddAgreement(comparator.CompareElements(pair), pair, results, comparator.stored().w, judgement);
    comparator.AddPlainError(pair, judgement.plain_error);
  }
  for (const ResultPair& pair : pairs) {
    if (!input.ordinary || allowances != nullptr || judgement.finding) break;
    Accuracy accuracy = comparator.MeasureAccuracy(pair);
    if (contract.task && accuracy.finding && IsWithinTaskTolerance(*accuracy.finding, pair.actual))
      accuracy = {};
    AddAccuracy(accuracy, pair, results, judgement);
  }
  comparator.Finish(judgement);

  for (const Node& node : reference.graph.nodes()) {
    if (!node.loose_op.empty()) judgement.loose_ops.push_back(node.loose_op);
  }
  SortDistinct(judgement.features);
  SortDistinct(judgement.loose_ops);
  return judgement;
}

Judgement Judge(const Contract& contract, const Input& input, Reference reference,
                const Results& results, Precision precision, const Evidence& evidence) {
  return JudgeAndList(contract, input, std::move(reference), results, precision, evidence, nullptr);
}

Reference ReadReference(const Contract& contract, const Input& input,
                        std::span<const std::byte> recording, const Results& results,
                        ObservedPrecision observed, uint64_t& work) {
  const bool recorded = IsRecorded(contract, input);
  const bool traced = ReferenceKindOf(contract) == ReferenceKind::kCpp;
  Reference reference = recorded ? ReadRecording(recording, input)
                        : traced ? ReadTrace(contract, input, results, recording, observed.ran_dot)
                                 : Reference{};
  work += recorded ? kWorkPerRecordedNode * reference.graph.size()
                   : kWorkPerTracedByte * recording.size();
  work += AddExpressions(contract, input, reference);
  return reference;
}

Judgement Judge(const Contract& contract, const Input& input, std::span<const std::byte> recording,
                const Results& results, Precision precision, const Evidence& evidence) {
  uint64_t work = 0;
  Reference reference = ReadReference(contract, input, recording, results, evidence.observed, work);
  // With formulas for its `inout` tensors alone, a contract says nothing of what is returned.
  std::optional<Contract> lenient;
  if (!contract.reference && contract.outputs.empty() && !results.returned.empty()) {
    lenient.emplace(contract).outputs.resize(results.returned.size(), {.ignored = true});
    reference.returned.resize(results.returned.size());
  }
  Judgement judgement = Judge(lenient ? *lenient : contract, input, std::move(reference), results,
                              precision, evidence);
  // Torch has computed everything that was bounded here once already.
  judgement.work = (IsRecorded(contract, input) ? 2 : 1) * judgement.work + work;
  return judgement;
}

}  // namespace kwitness::inline oracles
