// Any steps from the tracer of C++ references are refused, or give a reference that results can be
// judged by. The input is lists of numbers that each end in a semicolon: the steps' words, the
// steps that are returned, their shape, the tests that held, and those that failed.
#include <sstream>

#include "engine/core/bytes.h"
#include "engine/core/hash.h"
#include "engine/core/trace.h"
#include "fuzz/harness.h"
#include "fuzz/oracle_scene.h"
#include "oracles/front_ends.h"

namespace kwitness {
namespace {

template <typename T>
std::vector<T> NextList(std::istream& lists) {
  std::string list;
  std::getline(lists, list, ';');
  std::istringstream numbers(list);
  std::vector<T> items;
  for (int64_t number = 0; numbers >> number;) items.push_back(static_cast<T>(number));
  return items;
}

}  // namespace

void Fuzz(std::string_view input) {
  std::istringstream lists{std::string(input)};
  trace::Trace trace = {.words = NextList<uint32_t>(lists)};
  trace::Result result = {.steps = NextList<trace::StepId>(lists)};
  result.shape = NextList<int64_t>(lists);
  trace.returned = {result};
  trace.held = NextList<trace::StepId>(lists);
  trace.failed = NextList<trace::StepId>(lists);

  JudgeScene(input, [&](Contract& /*judged*/) {
    Contract contract;
    contract.outputs.push_back({.type = {DType::kF32}});
    return ReadTrace(contract, SceneInput(), {}, ToBytes(trace), Hash(input) % 3 == 0);
  });
}

}  // namespace kwitness
