// The choices in a contract that C++ must know as it compiles: its type variables, and the dims
// and bools that the call passes as template arguments. The shim has one function for each.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/contract/contract.h"

namespace kwitness::inline runner_client {

struct Variant {
  std::map<std::string, DType> types;
  Dims constants;
  std::map<std::string, Value> choices;  // Of the fixed arguments that have several.

  bool Fits(const Input& input) const;
};

// Throws UserError if there are too many.
std::vector<Variant> VariantsOf(const Contract& contract, const Call& call);

}  // namespace kwitness::inline runner_client
