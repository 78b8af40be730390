#include "engine/cli/targets.h"

#include <gmock/gmock.h>

#include "engine/core/text_file.h"
#include "engine/report/reports.h"
#include "tests/engine/witness/scratch_folder.h"

namespace kwitness {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

std::string Launcher(const std::string& name) {
  return "# kwitness: " + name + "\n#   in x: f32[N]\n#   ref reference\ndef " + name +
         "(x): ...\n";
}

// A contract's name, or an error's text.
std::vector<std::string> Resolved(const std::vector<std::string>& targets) {
  std::vector<std::string> names;
  for (const Task& task : ResolveTargets(targets)) {
    const auto* contract = std::get_if<Contract>(&task);
    names.push_back(contract != nullptr ? TargetName(contract->where.file, contract->launcher.name)
                                        : LocatedReason(std::get<Result>(task)));
  }
  return names;
}

using Targets = InScratchFolder;

TEST_F(Targets, AFileIsEveryContractInItAndEachRunsOnce) {
  WriteTextFile("a.py", Launcher("forward") + Launcher("backward"));
  EXPECT_THAT(Resolved({"a.py:backward", "./a.py", "."}),
              ElementsAre("a.py:backward", "a.py:forward"));
}

TEST_F(Targets, AColonMayBePartOfAFilesName) {
  WriteTextFile("v1:a.py", Launcher("run"));
  EXPECT_THAT(Resolved({"v1:a.py"}), ElementsAre("v1:a.py:run"));
  EXPECT_THAT(Resolved({"v1:a.py:run"}), ElementsAre("v1:a.py:run"));
}

TEST_F(Targets, AFolderSkipsWhatIsNotTheUsersKernels) {
  for (const char* file : {"p/z.py", "p/deep/a.py", "p/.git/b.py", "p/env/c.py", "p/notes.txt"}) {
    WriteTextFile(file, Launcher("run"));
  }
  WriteTextFile("p/env/pyvenv.cfg", "");
  WriteTextFile("p/plain.py", "x = 1\n");
  EXPECT_THAT(Resolved({"p"}), ElementsAre("p/deep/a.py:run", "p/z.py:run"));
}

TEST_F(Targets, AFolderTakesHeadersAndAnyLetterCase) {
  for (const char* file : {"p/a.CU", "p/b.cuh", "p/c.h", "p/d.hpp", "p/e.cpp"}) {
    WriteTextFile(file, "// kwitness: run\n//   out y: f32[] = 0\n");
  }
  WriteTextFile("p/f.PY", Launcher("run"));
  EXPECT_THAT(Resolved({"p"}), ElementsAre("p/a.CU:run", "p/b.cuh:run", "p/c.h:run", "p/d.hpp:run",
                                           "p/e.cpp:run", "p/f.PY:run"));
}

TEST_F(Targets, AModuleMayBeNamedLikeAHeader) {
  WriteTextFile("k.kw", "kwitness: ops.cpp:run\n  out y: f32[] = 0\n");
  const auto launcher = [] { return std::get<Contract>(ResolveTargets({"k.kw"}).at(0)).launcher; };
  EXPECT_EQ(launcher().module, "ops.cpp");
  WriteTextFile("ops.cpp", "");
  EXPECT_EQ(launcher().file, "ops.cpp");
}

TEST_F(Targets, AnErrorTakesItsTargetsPlaceAndTheOthersStay) {
  WriteTextFile("p/bad.py", "# kwitness: run\n#   in x: f33[N]\n");
  WriteTextFile("p/good.py", Launcher("forward"));
  WriteTextFile("q/plain.py", "x = 1\n");
  EXPECT_THAT(
      Resolved({"p", "p/good.py:froward", "q", "q/plain.py", "missing.py", ""}),
      ElementsAre(StartsWith("p/bad.py:2:"), "p/good.py:forward",
                  HasSubstr("did you mean 'forward'?"), "q: there is no contract in this folder",
                  StartsWith("q/plain.py: it has no contract"),
                  "missing.py: there is no such file or folder", "a target cannot be empty"));
}

}  // namespace
}  // namespace kwitness
