#include "engine/cli/command_line.h"

#include <gmock/gmock.h>

#include "engine/core/errors.h"

namespace kwitness {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;

std::unique_ptr<Command> CheckWith(Words options) {
  options.insert(options.begin(), {"check", "a.py"});
  return ParseCommandLine(options);
}

TEST(CommandLine, CheckHasDefaults) {
  const CheckOptions options = CheckWith({})->search_options();
  EXPECT_EQ(options.seconds, 10);
  EXPECT_EQ(options.cases, std::nullopt);
  EXPECT_EQ(options.jobs, 1);
  EXPECT_EQ(options.capability, 90);
  EXPECT_EQ(options.corpus, "witnesses");
  EXPECT_TRUE(options.guided && !options.strict);
  EXPECT_LE(options.seed, UINT32_MAX);
}

TEST(CommandLine, CasesAloneLiftsTheTimeLimit) {
  EXPECT_EQ(CheckWith({"--cases", "50"})->search_options().seconds, std::nullopt);
  EXPECT_EQ(CheckWith({"--cases", "50", "--time", "0.5"})->search_options().seconds, 0.5);
}

TEST(CommandLine, OptionsMayStandAmongTargets) {
  const auto check =
      CheckWith({"--seed=010", "-I", "include", "b.py", "-DN=4", "-D", "M", "-Iother", "--search",
                 "random", "--arch", "sm_80", "--strict", "--device", "cuda", "c.kw"});
  EXPECT_THAT(check->operands(), ElementsAre("a.py", "b.py", "c.kw"));
  EXPECT_EQ(check->search_options().seed, 10);
  EXPECT_EQ(check->search_options().capability, 80);
  EXPECT_TRUE(!check->search_options().guided && check->search_options().strict);
  EXPECT_EQ(check->search_options().device, DeviceKind::kCuda);
}

TEST(CommandLine, TargetsMayBeNamedLikeCommands) {
  EXPECT_THAT(CheckWith({"replay", "check"})->operands(), ElementsAre("a.py", "replay", "check"));
}

TEST(CommandLine, ReplayDefaultsToTheDefaultCorpusAndEachWitnessesArch) {
  const auto replay = ParseCommandLine({"replay"});
  EXPECT_THAT(replay->operands(), ElementsAre("witnesses"));
  EXPECT_EQ(replay->run_options().capability, std::nullopt);
}

TEST(CommandLine, HelpIsTheCommandsOwn) {
  testing::internal::CaptureStdout();
  EXPECT_EQ(RunCommandLine({"check", "--help"}), 0);
  EXPECT_THAT(testing::internal::GetCapturedStdout(), HasSubstr("--time SECONDS"));
}

TEST(CommandLine, BadUsageSaysWhatIsWrong) {
  for (const auto& [words, cause] : std::vector<std::pair<Words, std::string>>{
           {{}, "give a command"},
           {{"chek", "a.py"}, "'chek' is not a command"},
           {{"check"}, "TARGET is required"},
           {{"check", "a.py", "--tme", "1"}, "--tme"},
           {{"check", "a.py", "--time", "nan"}, "--time should be seconds from"},
           {{"check", "a.py", "--time", "0"}, "not '0'"},
           {{"check", "a.py", "--time", "5s"}, "not '5s'"},
           {{"check", "a.py", "--cases", "0"}, "--cases should be a count from 1"},
           {{"check", "a.py", "--seed", "-1"}, "--seed should be an integer from 0"},
           {{"check", "a.py", "--jobs", "0"}, "--jobs should be a count from 1 to 1024"},
           {{"check", "a.py", "--search", "smart"}, "should be guided or random, not 'smart'"},
           {{"check", "a.py", "--arch", "90"}, "such as sm_80"},
           {{"check", "a.py", "--arch", "sm_80a"}, "such as sm_80"},
           {{"check", "a.py", "--corpus", ""}, "--corpus should be a path"},
           {{"replay", "--device", "gpu"}, "should be cpu or cuda"},
           {{"replay", "--time", "1"}, "--time"}}) {
    try {
      ParseCommandLine(words);
      ADD_FAILURE() << "not refused: " << cause;
    } catch (const UserError& error) {
      EXPECT_THAT(error.what(), HasSubstr(cause));
    }
  }
}

}  // namespace
}  // namespace kwitness
