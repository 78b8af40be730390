// A contract compiled for quick questions about one choice of sizes and types.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/contract/admit/domain.h"
#include "engine/contract/solve/formula.h"

namespace kwitness::inline contract {

// A type for each of a contract's type variables.
using Types = std::vector<DType>;

// Something that the sizes must satisfy, whether a line says it or only implies it.
struct Condition {
  Formula formula;
  DimSet dims = 0;
  // If set, this parameter's range must also have room for its values, in the types chosen.
  std::optional<size_t> parameter;
  std::string text;  // Completes "the contract says ...".
  SourceLocation where;
};

class Rules {
 public:
  // The contract must outlive the rules.
  explicit Rules(const Contract& contract);

  const Contract& contract() const { return *contract_; }
  const std::vector<Condition>& conditions() const { return conditions_; }

  bool Holds(const Condition& condition, const Sizes& sizes, const Types& types) const;
  // Whether every dim is within its bounds and every condition holds.
  bool Allow(const Sizes& sizes, const Types& types) const;

  // These take the position of a parameter that is not a literal, and allowed sizes.
  DType TypeOf(size_t parameter, const Types& types) const;
  Shape ShapeOf(size_t parameter, const Sizes& sizes) const;
  // Empty if the range holds no value, which allowed sizes and types rule out.
  std::optional<Domain> DomainOf(size_t parameter, const Sizes& sizes, const Types& types) const;
  // The dim that a scalar parameter doubles as, if any.
  std::optional<size_t> DimOf(size_t parameter) const { return parameters_[parameter].dim; }

  // Counts of elements, for any sizes. They stop at kCountLimit, so that sums cannot overflow.
  static constexpr int64_t kCountLimit = int64_t{1} << 52;
  int64_t ElementsOf(size_t parameter, const Sizes& sizes) const;
  int64_t TotalElements(const Sizes& sizes) const;  // Over all inputs and declared outputs.

 private:
  struct Compiled {
    std::optional<size_t> variable;  // Its type variable.
    std::optional<size_t> dim;
    std::vector<Formula> shape;
    std::vector<Formula> bounds;  // Low and high, or none.
  };

  bool HasRoom(size_t parameter, const Sizes& sizes, const Types& types) const;

  const Contract* contract_;
  std::vector<Compiled> parameters_;
  std::vector<std::vector<Formula>> output_shapes_;
  std::vector<Condition> conditions_;
};

}  // namespace kwitness::inline contract
