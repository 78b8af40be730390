// Compiles the CUDA files beside this one, and holds each kernel to what its comments say.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <numeric>
#include <set>
#include <sstream>

#include "engine/core/errors.h"
#include "engine/core/input.h"
#include "engine/core/lineage.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/machine/ptx/module.h"
#include "engine/machine/trace/recorder.h"

namespace kwitness::ptx {
namespace {

namespace fs = std::filesystem;

constexpr std::byte kFill{0x7b};
constexpr const char* kHopper = "-arch=compute_90a -w";
constexpr const char* kBlackwell = "-arch=compute_100a -w";

// A finding's kind and the lines that it marks. Both are empty for a clean run.
using Verdict = std::pair<std::string, std::set<int>>;

struct Program {
  std::string name;
  LaunchShape shape = {.dynamic_shared_bytes = 1024, .cooperative = true};
  bool has_after = false;
  Verdict expected;
};

std::vector<Program> ProgramsIn(const fs::path& file) {
  std::vector<Program> programs;
  std::ifstream lines(file);
  int number = 0;
  for (std::string line; ++number, std::getline(lines, line);) {
    const size_t comment = line.find("  // ");
    if (line.starts_with("KERNEL(")) {
      Program& program = programs.emplace_back();
      std::istringstream words(line.substr(line.find('(') + 1));
      char comma = 0;
      std::getline(words, program.name, ',');
      words >> program.shape.grid[0] >> comma >> program.shape.block[0];
    }
    if (line.starts_with("AFTER(")) {
      programs.back().has_after = true;
    } else if (comment != std::string::npos) {
      programs.back().expected.first = line.substr(line.rfind(' ') + 1);
      programs.back().expected.second.insert(number);
    }
  }
  return programs;
}

Verdict VerdictOf(const Finding& finding) {
  Verdict verdict = {std::string(NameOf(finding.kind)), {}};
  if (finding.warning) verdict.first.insert(0, "warning:");
  for (const Mark& mark : finding.marks) verdict.second.insert(mark.where.line);
  return verdict;
}

// Whatever only moves a value must have the bits of the lane that the trace says it came from.
void ExpectMovesKeepTheirBits(const Execution& execution, const std::string& program) {
  using enum TracedOp::Class;
  Lineage lineage(execution);
  for (EventId id = 0; id < execution.events.size(); ++id) {
    const TracedOp& op = execution.OpOf(id);
    const bool moves = op.kind == kSelect || op.kind == kGather || op.kind == kStore ||
                       op.kind == kBranch ||
                       (op.kind == kRearrange && op.semantics.verb == ops::Verb::kCopy);
    for (const LaneRef at : {LaneRef{id, 0}, LaneRef{id, 21}}) {
      if (!moves || !execution.HasValue(id) || !execution.IsLive(at)) continue;
      for (const auto& [from, role] : lineage.SourcesOf(at)) {
        if (role != LaneSource::Role::kValue || !execution.HasValue(from.event)) continue;
        const int size = std::min(SizeOf(op.type), SizeOf(execution.OpOf(from.event).type));
        ASSERT_EQ((execution.BitsAt(at) ^ execution.BitsAt(from)) << (64 - 8 * size), 0)
            << program << ": " << op.name << " on line " << op.where.line;
      }
    }
  }
}

class ProgramsTest : public testing::Test {
 protected:
  void CheckFile(const std::string& name, const std::string& flags = "") {
    const fs::path source = AbsolutePath(__FILE__).parent_path() / name;
    const fs::path ptx = fs::temp_directory_path() / fmt::format("kwitness-{}.ptx", getpid());
    setenv("SOURCE", source.c_str(), 1);
    setenv("PTX", ptx.c_str(), 1);
    const std::string with_nvcc = "PATH=$PATH:$CUDA_HOME/bin:/usr/local/cuda/bin; ";
    if (std::system((with_nvcc + "command -v nvcc >/dev/null").c_str()) != 0) {
      GTEST_SKIP() << "nvcc is not installed";
    }
    const std::string compile = R"(nvcc -arch=compute_80 -lineinfo -ptx "$SOURCE" -o "$PTX" )";
    ASSERT_EQ(std::system((with_nvcc + compile + flags).c_str()), 0);
    const std::string text = ReadTextFile(ptx, 1 << 26);
    fs::remove(ptx);

    Module module(machine_, text, ToolkitFolders(text, source));
    const std::vector<Program> programs = ProgramsIn(source);
    ASSERT_FALSE(programs.empty());
    for (const Program& program : programs) {
      for (const uint32_t seed :
           {0U, 1U, 2U, 3U, kInterruptingSchedule, kInterruptingSchedule + 3}) {
        message_.clear();
        EXPECT_EQ(Run(module, program, seed), program.expected)
            << program.name << ", schedule " << seed << ": " << message_;
      }
      Recorder recorder(machine_.memory(), {.max_bytes = 1 << 17});
      EXPECT_EQ(Run(module, program, 1, &recorder), program.expected) << program.name << ", traced";
      ExpectMovesKeepTheirBits(UnpackExecution(recorder.Take()), program.name);
    }
  }

 private:
  static std::vector<std::string> ToolkitFolders(const std::string& ptx, const fs::path& source) {
    std::vector<std::string> folders;
    std::istringstream lines(ptx);
    for (std::string line; std::getline(lines, line);) {
      if (line.find(".file") == std::string::npos) continue;
      const fs::path folder = AbsolutePath(line.substr(line.find('"') + 1)).parent_path();
      if (folder != source.parent_path()) folders.push_back(folder);
    }
    return folders;
  }

  Address Add(std::vector<int>& values, Storage storage) {
    storage.base = reinterpret_cast<std::byte*>(values.data());
    storage.size = values.size() * sizeof(int);
    machine_.memory().Add(storage);
    return machine_.memory().FromHost(reinterpret_cast<uintptr_t>(storage.base));
  }

  Verdict Run(Module& module, const Program& program, uint32_t seed, Recorder* recorder = nullptr) {
    machine_.BeginCase(
        {.fill = kFill, .schedule_seed = seed, .work_limit = 2'000'000'000, .recorder = recorder});
    std::vector<int> x(1024);
    std::vector<int> y(1024);
    std::vector<int> fresh(1024, 0x7b7b7b7b);
    std::iota(x.begin(), x.end(), 0);
    const Address pointers[] = {Add(x, {.name = "x", .read_only = true}), Add(y, {.name = "y"}),
                                Add(fresh, {.name = "fresh", .fresh = true})};
    const void* arguments[] = {&pointers[0], &pointers[1], &pointers[2]};
    std::byte& expectation_met = module.Variable("expectation_met")[0] = {};
    try {
      module.Launch(program.name, program.shape, arguments);
      if (program.has_after) module.Launch(program.name + "_after", {}, arguments);
    } catch (const Fault& fault) {
      message_ = fault.what();
      return VerdictOf(fault.finding);
    } catch (const Unsupported& error) {
      message_ = error.what();
      return {"unsupported", {std::atoi(message_.c_str() + message_.find(':') + 1)}};
    }
    for (const Finding& warning : machine_.TakeWarnings()) {
      message_ = warning.message;
      return VerdictOf(warning);
    }
    return {expectation_met == std::byte{1} ? "" : "no expectation was reached", {}};
  }

  Machine machine_;
  std::string message_;
};

TEST_F(ProgramsTest, CorrectKernelsRunCleanly) { CheckFile("correct.cu"); }
TEST_F(ProgramsTest, CorrectKernelsRunCleanlyUnoptimized) { CheckFile("correct.cu", "-Xcicc -O0"); }
TEST_F(ProgramsTest, LibraryPrimitivesRunCleanly) { CheckFile("libraries.cu"); }
TEST_F(ProgramsTest, MicroscalingAgreesWithTheToolkit) { CheckFile("microscaling.cu"); }
TEST_F(ProgramsTest, BulkCopiesAreChecked) { CheckFile("bulk_copies.cu", kHopper); }
TEST_F(ProgramsTest, TensorMapsAreChecked) { CheckFile("tensor_maps.cu", kHopper); }
TEST_F(ProgramsTest, WarpgroupProductsAreChecked) { CheckFile("warpgroups.cu", kHopper); }
TEST_F(ProgramsTest, ClustersAreChecked) { CheckFile("clusters.cu", kHopper); }
TEST_F(ProgramsTest, TheToolkitsHopperIdiomsHold) { CheckFile("hopper_idioms.cu", kHopper); }
TEST_F(ProgramsTest, TensorMemoryIsChecked) { CheckFile("tensor_memory.cu", kBlackwell); }
TEST_F(ProgramsTest, PairsOfBlocksAreChecked) { CheckFile("block_pairs.cu", kBlackwell); }
TEST_F(ProgramsTest, FaultsAreFoundAtTheirLines) { CheckFile("faulty.cu"); }
TEST_F(ProgramsTest, TheMemoryModelHolds) { CheckFile("memory_model.cu"); }
TEST_F(ProgramsTest, MatrixInstructionsAreChecked) { CheckFile("matrices.cu"); }

}  // namespace
}  // namespace kwitness::ptx
