// A contract's domain as terms.
//
// What a contract lists, it splits on: types, choices of dims and of fixed arguments, bools, and
// which optional arguments are there. A setting is one way to choose them all. The rest are
// symbols.
#pragma once

#include <optional>
#include <vector>

#include "engine/contract/contract.h"
#include "engine/tools/prove/accesses/launch.h"

namespace kwitness::prove {

struct Setting {
  // What is passed for one of the contract's parameters.
  struct Given {
    bool absent = false;
    size_t choice = 0;  // Of a fixed argument.
    Term scalar;        // Of an int or a bool.
    DType type = DType::kF32;
    Storage tensor;
  };

  std::vector<DType> types;  // As in Contract::types.
  Terms sizes;               // As in Contract::dims.
  std::vector<Given> arguments;
  Term sm_count;
  // May allow more than the contract does, where a constraint is not one on integers.
  Term facts;
};

// Saturates at SIZE_MAX.
size_t CountSettings(const Contract& contract);

// Throws Unsupported if a shape cannot be written as a term.
Setting MakeSetting(const Contract& contract, size_t number, int most_sms);

// A row-major tensor of this type, in the setting's sizes. Throws Unsupported.
Storage DenseTensor(const Contract& contract, const Setting& setting, const std::string& name,
                    const TensorType& type);

}  // namespace kwitness::prove
