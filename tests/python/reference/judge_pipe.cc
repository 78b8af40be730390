// Lets the recorder's tests reach the judge. Each request on stdin is a u64 length and a Request;
// each answer is a line of JSON.

#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "engine/contract/parse.h"
#include "engine/core/bytes.h"
#include "oracles/judge.h"

namespace kwitness {
namespace {

struct Request {
  std::vector<std::optional<Tensor>> arguments;  // Empty for what is not a tensor.
  Bytes recording;
  Results results;
  Precision precision = Precision::kFloat64;
  bool allows_nan = false;
  std::string contract;  // The text of a .kw file that has no dims, or empty.

  static auto Fields(auto& self) {
    return std::tie(self.arguments, self.recording, self.results, self.precision, self.allows_nan,
                    self.contract);
  }
};

nlohmann::json Answer(const Request& request) {
  Input input;
  for (const std::optional<Tensor>& tensor : request.arguments) {
    input.arguments.emplace_back();
    if (tensor) input.arguments.back().value = TensorArgument{*tensor};
  }
  Contract contract{.reference = FunctionName{}};
  contract.parameters.resize(request.results.updated.size(), {.name = "updated", .inout = true});
  if (request.allows_nan) contract.parameters.push_back({.allowed = {std::nan("")}});
  try {
    if (!request.contract.empty()) contract = ParseContracts(request.contract, "test.kw").at(0);
    for (size_t i = input.arguments.size();
         !request.contract.empty() && i < contract.parameters.size(); ++i) {
      input.arguments.push_back({.value = contract.parameters[i].literal});
    }
    const Judgement judgement =
        Judge(contract, input, request.recording, request.results, request.precision);
    return {{"message", judgement.finding ? judgement.finding->message : ""},
            {"judged", judgement.judged},
            {"unjudged", judgement.unjudged},
            {"ratio", judgement.worst_ratio},
            {"loose_ops", judgement.loose_ops},
            {"float64_reason", judgement.float64_reason}};
  } catch (const std::runtime_error& error) {
    return {{"error", error.what()}};
  }
}

}  // namespace
}  // namespace kwitness

int main() {
  for (uint64_t size = 0; std::cin.read(reinterpret_cast<char*>(&size), sizeof size);) {
    kwitness::Bytes bytes(size);
    std::cin.read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(size));
    std::cout << kwitness::Answer(kwitness::FromBytes<kwitness::Request>(bytes)) << '\n'
              << std::flush;
  }
}
