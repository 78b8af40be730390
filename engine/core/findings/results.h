// Words for results that differ from the reference's.
#pragma once

#include "engine/core/finding.h"

namespace kwitness::findings {

struct WrongElement {
  const std::string& tensor;
  const Tensor& actual;
  int64_t flat;
  Number truth;
};

// One for each Criterion. `within` is the contract's tolerance, and `limit` what rounding explains.
Finding OutsideInterval(const WrongElement& element, std::optional<double> within, double limit);
Finding WrongWhenWide(const WrongElement& element, double unrounded);
// The element is the result's worst. The other numbers are shares of the result's size.
Finding TooNoisy(const WrongElement& element, double error, double references_error);
Finding Biased(const WrongElement& element, double bias, double most);

// An index from a sort or an argmax. `key` is what it points at, unless it is out of range.
Finding WrongIndex(const WrongElement& element, std::optional<double> key, double right_key,
                   bool is_repeat);

// A result that the caller still holds has changed. `culprit` is "the backward pass" or the like.
Finding ResultChanged(const std::string& culprit, const std::string& tensor, const Tensor& before,
                      const Tensor& after, int64_t flat);

// With no type, any float type will do.
struct Signature {
  std::optional<DType> type;
  Shape shape;
};

Finding WrongResultCount(size_t actual, size_t expected);
// A signature is empty for None.
Finding WrongSignature(const std::string& tensor, const std::optional<Signature>& actual,
                       std::optional<Signature> expected);
// `mismatch` comes from judging the missing gradient as zeros.
Finding MissingGradient(const Finding& mismatch);

}  // namespace kwitness::findings
