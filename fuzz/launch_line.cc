#include "fuzz/launch_line.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "engine/core/errors.h"
#include "fuzz/harness.h"

namespace kwitness {
namespace {

constexpr std::byte kFill{0x7b};
constexpr int64_t kElements = 1024;
constexpr size_t kMostArguments = 32;
// A few milliseconds under the sanitizers.
constexpr uint64_t kWorkLimit = 300'000;

Tensor Cycling(DType type, double first, double step) {
  Tensor tensor = Tensor::Zeros(type, {kElements});
  for (int64_t i = 0; i < kElements; ++i) {
    tensor.Set(i, first + step * static_cast<double>(i % 11));
  }
  return tensor;
}

const Tensor& Contents(const std::string& kind) {
  static const Tensor kFloats = Cycling(DType::kF32, -1.25, 0.25);
  static const Tensor kInts = Cycling(DType::kI32, 0, 1);
  static const Tensor kZeros = Cycling(DType::kI32, 0, 0);
  static const Tensor kFresh = {DType::kI32, {kElements}, {4 * kElements, kFill}};
  if (kind == "floats" || kind == "state") return kFloats;
  return kind == "ints" ? kInts : kind == "zeros" ? kZeros : kFresh;
}

bool IsInput(const std::string& kind) { return kind == "floats" || kind == "ints"; }

}  // namespace

LaunchLine::LaunchLine(std::string_view text, Machine& machine) : machine_(machine) {
  std::istringstream words(std::string(text.substr(0, text.find('\n'))));
  std::string word;
  int64_t programs = 1;
  int64_t threads = 1;
  uint32_t schedule = 0;
  int huge = 0;
  words >> word >> word >> programs >> threads >> schedule >> huge;
  grid = {std::clamp<int64_t>(programs, 1, INT32_MAX), programs == 4 ? 2 : 1, 1};
  block[0] = std::clamp<int64_t>(threads, 1, 1024);
  machine.BeginCase(
      {.fill = kFill, .schedule_seed = schedule, .work_limit = kWorkLimit, .huge = huge == 1});
  while (words >> word && arguments.size() < kMostArguments) {
    if (word[0] >= 'a') {
      arguments.push_back(AddBuffer(word));
    } else if (word.find('.') != std::string::npos) {
      arguments.emplace_back(std::strtod(word.c_str(), nullptr));
    } else {
      arguments.emplace_back(int64_t{std::strtol(word.c_str(), nullptr, 10)});
    }
  }
}

Number LaunchLine::AddBuffer(const std::string& kind) {
  Tensor& buffer = buffers_.emplace_back(kind, Contents(kind)).second;
  machine_.memory().Add({.base = buffer.bytes.data(),
                         .size = buffer.bytes.size(),
                         .name = kind,
                         .fresh = kind == "fresh" && !machine_.settings().huge,
                         .read_only = IsInput(kind)});
  return reinterpret_cast<int64_t>(buffer.bytes.data());
}

void LaunchLine::Run(const std::function<void()>& launch) {
  try {
    launch();
  } catch (const Fault& fault) {
    Require(!fault.finding.message.empty() && !fault.finding.marks.empty(), "a fault has no place");
    return;
  } catch (const Unsupported& error) {
    return NoteRefusal(error);
  } catch (const TooCostly& error) {
    return NoteRefusal(error);
  }
  machine_.TakeFeedback();
  for (const auto& [kind, buffer] : buffers_) {
    Require(!IsInput(kind) || buffer == Contents(kind), "an input was changed without a fault");
    // As in a runner: in a huge case taints stand for wraps, and no result is looked at.
    if (machine_.settings().huge) continue;
    machine_.memory().FindTaint({buffer.bytes.data(), 4, {kElements / 8}, {1}});
    machine_.memory().LastWriter(buffer.bytes.data());
  }
}

}  // namespace kwitness
