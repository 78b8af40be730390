// Recovers indices from an address, by dividing the polynomial by each stride in turn.
//
// `row*N + col < M*N` is hard for a solver, and `row < M and col < N` is easy. The division is only
// a guess at the indices. What is proved is Location::is_element, which is enough however they were
// guessed.
#include <algorithm>
#include <numeric>

#include "engine/tools/prove/accesses/launch.h"

namespace kwitness::prove {
namespace {

// Orders strides so that each comes before those that divide it.
std::pair<size_t, Wide> WeightOf(Term stride) {
  if (stride.constant()) return {0, stride->constant};
  const Terms products = stride->op == Op::kSum ? stride->operands : Terms{stride};
  std::pair<size_t, Wide> weight = {0, 0};
  for (size_t i = 0; i < products.size(); ++i) {
    const size_t degree = products[i]->op == Op::kProduct ? products[i]->operands.size() : 1;
    weight = std::max(weight, {degree, stride->op == Op::kSum ? stride->coefficients[i] : 1});
  }
  return weight;
}

// The positions of the axes that are longer than 1, outermost first.
std::vector<size_t> OutermostFirst(const std::vector<Axis>& axes) {
  std::vector<size_t> order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t axis) { return axes[axis].size == 1; });
  std::ranges::stable_sort(order, [&](size_t a, size_t b) {
    return WeightOf(axes[a].stride) > WeightOf(axes[b].stride);
  });
  return order;
}

}  // namespace

Location Locate(const Launch& launch, const Storage& storage, Term address) {
  Terms conditions;
  for (auto loose = launch.loose_strides.rbegin(); loose != launch.loose_strides.rend(); ++loose) {
    const auto [times, rest] = DividePolynomial(address, loose->stride);
    conditions.push_back(Implies(Equal(loose->size, 1), Equal(times, 0)));
    address = times * loose->usual + rest;
  }
  Location location = {.plain_address = address, .is_plain = All(conditions)};

  Terms steps(storage.axes.size(), 1);  // The strides that a row-major copy would have.
  for (size_t axis = steps.size(); axis-- > 1;) {
    steps[axis - 1] = steps[axis] * storage.axes[axis].size;
  }
  size_t previous = 0;
  for (const size_t position : OutermostFirst(storage.axes)) {
    Axis axis = storage.axes[position];
    auto [index, rest] = DividePolynomial(address, axis.stride);
    address = rest;
    // A kernel that does not move along an axis may be counting through it and the next as one.
    if (!location.axes.empty() && location.index.back().constant() &&
        location.axes.back().stride == axis.size * axis.stride &&
        steps[previous] == axis.size * steps[position]) {
      const Term skipped = location.index.back() * axis.size;
      location.position = location.position - skipped * steps[position];
      index = index + skipped;
      axis.size = axis.size * location.axes.back().size;
      location.axes.pop_back();
      location.index.pop_back();
    }
    location.axes.push_back(axis);
    location.index.push_back(index);
    location.position = location.position + index * steps[position];
    previous = position;
  }
  conditions.push_back(Equal(address, 0));
  for (size_t axis = 0; axis < location.axes.size(); ++axis) {
    conditions.push_back(InRange(location.index[axis], 0, location.axes[axis].size));
  }
  location.is_element = All(conditions);
  return location;
}

void SettleLayouts(Launch& launch) {
  for (Storage& storage : launch.storages) {
    for (Axis& axis : storage.axes) {
      for (auto loose = launch.loose_strides.rbegin(); loose != launch.loose_strides.rend();
           ++loose) {
        if (axis == Axis{loose->size, loose->stride}) axis.stride = loose->usual;
      }
    }
    const std::vector<size_t> order = OutermostFirst(storage.axes);
    Term extent = 1;
    storage.dense |= std::all_of(order.rbegin(), order.rend(), [&](size_t axis) {
      const bool continues = storage.axes[axis].stride == extent;
      extent = extent * storage.axes[axis].size;
      return continues;
    });
    storage.may_overlap &= !storage.dense;
  }
}

}  // namespace kwitness::prove
