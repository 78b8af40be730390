// Inputs to compare a witness with.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "engine/check/trial/trial.h"
#include "engine/contract/contract.h"
#include "generators/case_space.h"

namespace kwitness::inline diff {

// The same input at other sizes, or in other types.
class Resizer {
 public:
  // The contract must outlive it.
  explicit Resizer(const Contract& contract)
      : contract_(contract), shapes_(contract), space_(contract) {}

  // `wished` dims and types replace the input's own, and other dims move only as the contract
  // demands. Values are cropped or repeated; a tensor that the contract then excludes gets plain
  // ones. If anything changes, the upstream gradients are dropped. Throws UserError, which says
  // why the contract has no such input.
  Input Resize(const Input& from, const Dims& wished,
               const std::map<std::string, DType>& wished_types) const;

  const CaseSpace& space() const { return space_; }

 private:
  Sizes FitSizes(const Input& from, const Dims& wished, const Types& types) const;

  const Contract& contract_;
  Shapes shapes_;
  CaseSpace space_;
};

// A new value for an argument, a dim or a type variable.
struct Setting {
  std::string name;
  std::string json;
};

// "N=4", "x=[[1, 2]]", "T=f32", "bias=None".
Setting ParseSetting(const std::string& text);
// A JSON object of them. Empty if the file is a witness.
std::optional<std::vector<Setting>> ReadSettings(const std::filesystem::path& file);

// Tensors that are not set follow the new sizes, as in Resizer. Those that are set are dense.
Input ApplySettings(const Contract& contract, const Input& from,
                    const std::vector<Setting>& settings);

// The calls that differ little from a failing one, nearest first: another state of the platform,
// a dense layout, slightly other values, a neighbouring size, another type, much other values, and
// last of all fresh inputs.
struct Neighbour {
  Failure call;        // Only its input, configs and calls.
  std::string change;  // "N = 4 in place of 3"
};

// Visits neighbours that the contract allows until `visit` returns true, and returns whether it
// did. `configs` is how many the largest autotuner has.
bool VisitNeighbours(const Contract& contract, const Failure& failure, uint32_t configs,
                     const std::function<bool(const Neighbour&)>& visit);

}  // namespace kwitness::inline diff
