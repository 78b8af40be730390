#include "engine/core/findings/results.h"

#include <fmt/core.h>

#include <cmath>

namespace kwitness::findings {
namespace {

std::string ElementName(const std::string& tensor, const Shape& index) {
  return index.empty() ? tensor : tensor + ToText(index);
}

std::string TruthText(const Number& truth, DType type) {
  const double* value = std::get_if<double>(&truth);
  if (value == nullptr || !std::isfinite(*value) || type == DType::kF64) return ToText(truth);
  return fmt::format("{:.8g}", *value + 0.0);
}

Finding Describe(const WrongElement& element, Criterion criterion) {
  const DType type = element.actual.type;
  const Number actual = element.actual.Get(element.flat);
  const Shape index = Unflatten(element.flat, element.actual.shape);
  return {.kind = std::isfinite(AsDouble(actual)) ? Kind::kMismatch : Kind::kNonFinite,
          .message = fmt::format("{} is {}, should be {}", ElementName(element.tensor, index),
                                 ToText(actual, type), TruthText(element.truth, type)),
          .tensor = element.tensor,
          .index = index,
          .expected = element.truth,
          .actual = actual,
          .criterion = criterion};
}

Finding Inaccurate(const WrongElement& element, const std::string& claim) {
  Finding finding = Describe(element, Criterion::kAccuracy);
  finding.message = fmt::format("{} {}; {}", element.tensor, claim, finding.message);
  return finding;
}

std::string Percent(double share) {
  return fmt::format(fmt::runtime(share < 0.1 ? "{:.2g}%" : "{:.0f}%"), 100 * share);
}

std::string Text(const std::optional<Signature>& signature) {
  if (!signature) return "None";
  return std::string(signature->type ? NameOf(*signature->type) : "a float tensor of shape ") +
         ToText(signature->shape);
}

}  // namespace

Finding OutsideInterval(const WrongElement& element, std::optional<double> within, double limit) {
  Finding finding = Describe(element, Criterion::kInterval);
  if (finding.kind == Kind::kNonFinite) return finding;
  if (within) {
    finding.message += fmt::format(" (the contract allows {})", *within);
  } else if (IsFloat(element.actual.type)) {
    if (limit > 0) finding.message += fmt::format(" (rounding explains at most {:.2g})", limit);
  } else if (AsDouble(element.truth) != std::floor(AsDouble(element.truth))) {
    finding.fix = "integer results must be exact unless the contract says `within(e)`";
  }
  return finding;
}

Finding WrongWhenWide(const WrongElement& element, double unrounded) {
  Finding finding = Describe(element, Criterion::kWideRun);
  finding.message += fmt::format("; with no rounding at all, this gives {:.6g}", unrounded);
  return finding;
}

Finding TooNoisy(const WrongElement& element, double error, double references_error) {
  return Inaccurate(element,
                    fmt::format("has an RMS error of {}, where the reference as written has {}",
                                Percent(error), Percent(references_error)));
}

Finding Biased(const WrongElement& element, double bias, double most) {
  return Inaccurate(
      element, fmt::format("is {} too {} as a whole, where rounding explains {}",
                           Percent(std::fabs(bias)), bias > 0 ? "large" : "small", Percent(most)));
}

Finding WrongIndex(const WrongElement& element, std::optional<double> key, double right_key,
                   bool is_repeat) {
  const std::string why = is_repeat ? "as is an earlier index of its row"
                          : key     ? fmt::format("whose key is {:.8g}", *key)
                                    : "which is out of range";
  Finding finding = Describe(element, Criterion::kInterval);
  finding.kind = Kind::kMismatch;
  finding.message =
      fmt::format("{} is {}, {}; it should be {} or another index whose key is {:.8g}",
                  ElementName(element.tensor, *finding.index), ToText(*finding.actual), why,
                  ToText(element.truth), right_key);
  return finding;
}

Finding ResultChanged(const std::string& culprit, const std::string& tensor, const Tensor& before,
                      const Tensor& after, int64_t flat) {
  const std::string index = before.shape.empty() ? "" : ToText(Unflatten(flat, before.shape));
  return {.kind = Kind::kResultModified,
          .message = fmt::format("{} changes {}{} from {} to {} after it was returned", culprit,
                                 tensor, index, ToText(before.Get(flat), before.type),
                                 ToText(after.Get(flat), before.type)),
          .tensor = tensor,
          .fix =
              "write to a new tensor; or, if callers never use the result that late, declare "
              "the output `overwritten` in the contract"};
}

Finding WrongResultCount(size_t actual, size_t expected) {
  return {.kind = Kind::kWrongSignature,
          .message = fmt::format("the launcher returns {} result{}, should return {}", actual,
                                 actual == 1 ? "" : "s", expected)};
}

Finding WrongSignature(const std::string& tensor, const std::optional<Signature>& actual,
                       std::optional<Signature> expected) {
  if (expected && !expected->type && actual && IsFloat(actual->type.value()))
    expected->type = actual->type;
  return {.kind = Kind::kWrongSignature,
          .message = fmt::format("{} is {}, should be {}", tensor, Text(actual), Text(expected)),
          .tensor = tensor};
}

Finding MissingGradient(const Finding& mismatch) {
  return {.kind = Kind::kWrongSignature,
          .message = fmt::format("{} is None, but {} should be {:.8g}", mismatch.tensor,
                                 ElementName(mismatch.tensor, mismatch.index.value()),
                                 AsDouble(mismatch.expected.value())),
          .tensor = mismatch.tensor,
          .cause = Cause::kMissingGradient,
          .fix = "return it from backward(), and keep the results attached to autograd"};
}

}  // namespace kwitness::findings
