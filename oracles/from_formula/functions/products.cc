// Matrix products, and einsum, which is made of them.

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "oracles/from_formula/function.h"
#include "oracles/from_formula/operations.h"

namespace kwitness::expr {
namespace {

// An operand of einsum, with a letter for each axis. The axes of `...` get digits.
struct Labelled {
  Array x;
  std::string labels;

  bool Has(char label) const { return labels.find(label) != std::string::npos; }
  int64_t SizeOf(char label) const { return Has(label) ? x.shape()[labels.find(label)] : 1; }
};

constexpr std::string_view kBatchLabels = "0123456789";

std::string WithBatchLabels(std::string labels, int64_t count) {
  const size_t dots = labels.find("...");
  if (dots != std::string::npos) labels.erase(dots, 3);
  Require(std::ranges::all_of(labels, [](unsigned char c) { return std::isalpha(c) != 0; }),
          "subscripts must be letters");
  Require(count >= 0 && count <= std::ssize(kBatchLabels),
          "the subscripts do not fit the tensors' dims");
  if (dots != std::string::npos)
    labels.insert(dots, kBatchLabels.substr(kBatchLabels.size() - count));
  return labels;
}

// A letter that comes twice takes the diagonal.
Labelled Label(Array x, const std::string& subscripts) {
  const bool batched = subscripts.find("...") != std::string::npos;
  std::string labels =
      WithBatchLabels(subscripts, batched ? x.rank() + 3 - std::ssize(subscripts) : 0);
  Require(std::ssize(labels) == x.rank(), "'{}' does not fit a tensor of {} dims", subscripts,
          x.rank());
  for (int axis = x.rank(); axis-- > 0;) {
    const int first = static_cast<int>(labels.find(labels[axis]));
    if (first == axis) continue;
    Require(x.shape()[first] == x.shape()[axis], "the sizes of '{}' differ", labels[axis]);
    x.view.strides[first] += x.view.strides[axis];
    x.view.shape[axis] = 1;
    x = Select(x, axis, 0);
    labels.erase(axis, 1);
  }
  return {x, labels};
}

// With exactly these axes, in this order. Others are summed, and missing ones have length 1.
Array Arranged(Labelled operand, const std::string& labels) {
  Axes summed;
  for (int axis = 0; axis < operand.x.rank(); ++axis) {
    if (labels.find(operand.labels[axis]) == std::string::npos) summed.push_back(axis);
  }
  if (!summed.empty()) operand.x = Reduce(Op::kSum, operand.x, summed, false);
  std::erase_if(operand.labels, [&](char c) { return labels.find(c) == std::string::npos; });
  Axes order;
  for (const char label : labels) {
    if (!operand.Has(label)) {
      operand.x = Unsqueeze(operand.x, operand.x.rank());
      operand.labels += label;
    }
    order.push_back(static_cast<int>(operand.labels.find(label)));
  }
  return Permute(operand.x, order);
}

Labelled Contracted(const Labelled& a, const Labelled& b, const std::string& needed) {
  std::string batch;
  std::string rows;
  std::string depth;
  std::string columns;
  for (const char label : a.labels) {
    const bool kept = needed.find(label) != std::string::npos;
    if (kept || b.Has(label)) (!kept ? depth : b.Has(label) ? batch : rows) += label;
  }
  for (const char label : b.labels) {
    if (!a.Has(label) && needed.find(label) != std::string::npos) columns += label;
  }
  const std::string labels = batch + rows + columns;
  if (depth.empty()) return {Arranged(a, labels) * Arranged(b, labels), labels};
  const auto sizes = [&](const std::string& group) {
    Shape shape;
    for (const char c : group) shape.push_back(BroadcastShapes({a.SizeOf(c)}, {b.SizeOf(c)})[0]);
    return shape;
  };
  const auto matrices = [&](const Labelled& operand, const std::string& down,
                            const std::string& across) {
    const std::string order = batch + down + across;
    return Reshape(Expand(Arranged(operand, order), sizes(order)),
                   {CheckedSize(sizes(batch), false), CheckedSize(sizes(down), false),
                    CheckedSize(sizes(across), false)});
  };
  const Array product = MatMul(matrices(a, rows, depth), matrices(b, depth, columns));
  return {Reshape(product, sizes(labels)), labels};
}

Item Einsum(const Arguments& a) {
  Require(a.item(0).As<std::string>() != nullptr, "the equation must be a string");
  std::string equation = *a.item(0).As<std::string>();
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string left = equation.substr(0, arrow) + ",";
  const Arrays arrays = a.item(1).As<Tuple>() != nullptr ? a.List(1) : Arrays{a[1]};
  Require(std::ranges::count(left, ',') == std::ssize(arrays), "the equation is not for {} tensors",
          arrays.size());
  std::vector<Labelled> operands;
  std::string all;
  size_t start = 0;
  for (const Array& x : arrays) {
    const size_t comma = left.find(',', start);
    all += operands.emplace_back(Label(x, left.substr(start, comma - start))).labels;
    start = comma + 1;
  }
  std::string result = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
  for (char c = 'A'; arrow == std::string::npos && c <= 'z'; ++c) {
    if (std::ranges::count(left, c) == 1) result += c;
  }
  const auto is_used = [&](char c) { return all.find(c) != std::string::npos; };
  result = WithBatchLabels(result, std::ranges::count_if(kBatchLabels, is_used));
  for (const char c : result) {
    Require(is_used(c) && std::ranges::count(result, c) == 1, "'{}' cannot be in the result", c);
  }
  Labelled product = operands[0];
  for (size_t k = 1; k < operands.size(); ++k) {
    std::string needed = result;
    for (size_t later = k + 1; later < operands.size(); ++later) needed += operands[later].labels;
    product = Contracted(product, operands[k], needed);
  }
  return Arranged(product, result);
}

Item Linear(const Arguments& a) {
  const Array product = MatMul(a[0], a[1].rank() == 2 ? Transpose(a[1], 0, 1) : a[1]);
  return a.Has(2) ? product + a[2] : product;
}

Item AddProduct(const Arguments& a) {
  const Array product = Scaled(MatMul(a[1], a[2]), a.Or(4, 1));
  return a.Or(3, 1).Scalar() == 0 ? product : product + Scaled(a[0], a.Or(3, 1));
}

Item Outer(const Arguments& a) {
  Require(a[0].rank() == 1 && a[1].rank() == 1, "it takes two vectors");
  return Unsqueeze(a[0], 1) * a[1];
}

constexpr auto kProductFunctions = std::to_array<Function>({
    {"matmul mm bmm mv dot", "input other", [](auto& a) { return MatMul(a[0], a[1]); }},
    {"addmm addmv baddbmm", "input mat1 mat2 beta? alpha?", AddProduct},
    {"linear", "input weight bias?", Linear},
    {"outer", "input vec2", Outer},
    {"einsum", "equation operands*", Einsum},
});

}  // namespace

std::span<const Function> ProductFunctions() { return kProductFunctions; }

}  // namespace kwitness::expr
