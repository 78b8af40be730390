#include "engine/runner/python/stray_calls.h"

#include <sstream>

namespace kwitness::inline python_host {

// Python may begin another case as it prepares.
void StrayCalls::PrepareCall() {
  const bool is_crowded = runtime_.watch && runtime_.watch->log().IsCrowded();
  if (runtime_.streams && (!is_crowded || !runtime_.streams->captures.empty())) return;
  Ask(kPrepare);
  if (!runtime_.streams) runtime_.BeginUsersCode();
}

const SourceLocation& StrayCalls::Caller() {
  std::istringstream answer(Ask(kCaller));
  caller_ = {};
  std::getline((answer >> caller_.line).ignore(), caller_.file);
  return caller_;
}

std::vector<std::filesystem::path> StrayCalls::SourceFiles() {
  std::vector<std::filesystem::path> files;
  std::istringstream answer(Ask(kSourceFiles));
  for (std::string file; std::getline(answer, file);) files.emplace_back(file);
  return files;
}

void StrayCalls::Settle() {
  if (!runtime_.streams || !runtime_.streams->captures.empty()) return;
  runtime_.EndUsersCode();
  runtime_.streams.reset();
}

void StrayCalls::EndCase() {
  runtime_.EndUsersCode();
  runtime_.streams.reset();
  // A call that was cut short may leave a lock taken or a counter half way, which would be blamed
  // on the next case.
  Device& device = runtime_.device;
  if (device.run().reply().stop &&
      (device.WroteVariables() || runtime_.heap.AnyWritten(/*only_older=*/true))) {
    device.status().spent = true;
  }
}

std::string StrayCalls::Ask(Question question) {
  if (answerer_ == nullptr) return "";
  std::string answer(question == kSourceFiles ? 1 << 16 : 1 << 13, '\0');
  answerer_(question, answer.data(), answer.size());
  answer.resize(answer.find('\0'));
  return answer;
}

}  // namespace kwitness::inline python_host
