#include <cmath>

#include "generators/materialize.h"
#include "generators/parts.h"
#include "generators/shrink.h"

namespace kwitness::inline generators {
namespace {

// Past this many elements digits are not counted, since nobody would read them.
constexpr int64_t kReadableElements = 512;

double TensorComplexity(const Tensor& tensor) {
  double sum = 0;
  if (tensor.size() > kReadableElements && IsFloat(tensor.type)) {
    for (const double value : tensor.ToDoubles()) sum += RoughComplexity(value);
    return sum;
  }
  for (int64_t flat = 0, size = tensor.size(); flat < size; ++flat) {
    sum += Complexity(tensor.Get(flat), tensor.type);
  }
  return sum;
}

}  // namespace

Simplicity::Simplicity(const Rules& rules, const Case& subject)
    : rules_(rules), subject_(subject), values_(subject.operands.size()) {
  int64_t elements = 0;
  int64_t optionals = 0;  // With how far down its list each choice is.
  int64_t layouts = 0;
  for (size_t index = 0; index < subject.operands.size(); ++index) {
    const Operand& operand = subject.operands[index];
    if (operand.absent) continue;
    elements += rules.ElementsOf(index, subject.dims);
    optionals += rules.contract().parameters[index].optional ? 1 : 0;
    optionals += static_cast<int64_t>(ChosenIn(rules.contract().parameters[index], operand));
    layouts += Complexity(operand.layout);
  }
  // Only a scalar that is a dim can be negative; -1 comes after 1.
  const auto weight = [](int64_t size) { return 2 * std::abs(size) + (size < 0 ? 1 : 0); };
  structure_ = {elements, 0};
  for (const int64_t size : subject.dims) {
    structure_[1] += weight(size);
    structure_.push_back(weight(size));
  }
  structure_.push_back(optionals);
  for (const int64_t part : Complexity(subject.platform)) structure_.push_back(part);
  structure_.push_back(layouts);
  for (const DType type : subject.types) structure_.push_back(Complexity(type));
  // From here on, both cases have the same operands present.
  for (const Operand& operand : subject.operands) structure_.push_back(operand.absent ? 0 : 1);
}

double Simplicity::ValueComplexity(size_t parameter) const {
  std::optional<double>& known = values_[parameter];
  if (!known) {
    const Slot slot = Slot::Of(rules_, subject_, parameter);
    known = TensorComplexity(MakeValues(slot, subject_.operands[parameter]));
  }
  return *known;
}

std::weak_ordering Simplicity::Compare(const Simplicity& other) const {
  if (structure_ != other.structure_) return structure_ <=> other.structure_;
  for (size_t index = 0; index < values_.size(); ++index) {
    if (!HasValues(rules_, subject_, index)) continue;
    if (subject_.operands[index] == other.subject_.operands[index]) continue;
    const double mine = ValueComplexity(index);
    const double theirs = other.ValueComplexity(index);
    if (mine != theirs)
      return mine < theirs ? std::weak_ordering::less : std::weak_ordering::greater;
  }
  return std::weak_ordering::equivalent;
}

}  // namespace kwitness::inline generators
