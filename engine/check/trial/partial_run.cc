#include "engine/check/trial/partial_run.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "engine/check/trial/poison.h"
#include "engine/core/errors.h"
#include "oracles/judge/sample.h"

namespace kwitness::inline trial {
namespace {

bool HaveSameElement(const Tensor& a, const Tensor& b, int64_t element) {
  const int size = SizeOf(a.type);
  return std::memcmp(&a.bytes[element * size], &b.bytes[element * size], size) == 0;
}

const Tensor* Counterpart(const Tensor& tensor, size_t result, const Reply& other) {
  if (other.stop || result >= other.results.size()) return nullptr;
  const std::optional<Tensor>& theirs = other.results.At(result);
  return theirs && theirs->type == tensor.type && theirs->shape == tensor.shape ? &*theirs
                                                                                : nullptr;
}

std::span<std::byte> BytesOf(Tensor& tensor, int64_t element) {
  return std::span(tensor.bytes).subspan(element * SizeOf(tensor.type), SizeOf(tensor.type));
}

bool IsNan(const Tensor& tensor, int64_t element) {
  return IsBlank(tensor, element) || std::isnan(AsDouble(tensor.Get(element)));
}

void ForEachResult(Results& results, const auto& visit) {
  size_t result = 0;
  for (auto* group : {&results.returned, &results.updated, &results.gradients}) {
    for (std::optional<Tensor>& tensor : *group) {
      if (tensor) visit(*tensor, result);
      ++result;
    }
  }
}

}  // namespace

void BlankNans(Reply& reply) {
  ForEachResult(reply.results, [&](Tensor& tensor, size_t /*result*/) {
    const int64_t count = tensor.size();
    // A lone launch has read no blanks, so in a tensor that it wrote itself, a NaN is its own.
    for (int64_t i = 0; reply.launches == 1 && i < count; ++i) {
      if (IsBlank(tensor, i)) return;
    }
    for (int64_t i = 0; i < count; ++i) {
      if (IsNan(tensor, i)) std::ranges::fill(BytesOf(tensor, i), kBlank);
    }
  });
}

bool BlankUnsure(Results& results, const Request& request, const Rerun& run) {
  bool any = false;
  for (const std::byte fill : kFills) {
    Request varied = request;
    varied.fill = fill;
    const bool other_programs = fill == kBlank;
    if (other_programs) ++varied.input.platform.schedule_seed;
    const Reply other = run(varied);
    ForEachResult(results, [&](Tensor& tensor, size_t result) {
      const Tensor* theirs = Counterpart(tensor, result, other);
      for (int64_t i = 0, count = tensor.size(); i < count; ++i) {
        if (IsBlank(tensor, i)) continue;
        if (theirs != nullptr &&
            (HaveSameElement(tensor, *theirs, i) || (other_programs && IsNan(*theirs, i)))) {
          continue;
        }
        std::ranges::fill(BytesOf(tensor, i), kBlank);
        any = true;
      }
    });
  }
  return any;
}

bool HoldsInWholeRun(const Results& results, ResultElement at, Request request, const Rerun& run) {
  request.input.sampled = false;
  const Reply whole = run(request);
  if (whole.stop && whole.stop->cause == Stop::Cause::kTooCostly)
    throw TooCostly(whole.stop->finding.message);
  const std::optional<Tensor>& sampled = results.At(at.result);
  if (!sampled) return true;
  const Tensor* theirs = Counterpart(*sampled, at.result, whole);
  return theirs != nullptr && HaveSameElement(*sampled, *theirs, at.element);
}

}  // namespace kwitness::inline trial
