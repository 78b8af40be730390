// Golden reports: one set of results in each of the three forms.
#include "engine/report/reports.h"

#include <gmock/gmock.h>

#include "engine/core/float_format.h"
#include "engine/core/text_file.h"
#include "tests/engine/witness/scratch_folder.h"

namespace kwitness {
namespace {

using testing::HasSubstr;
using testing::Not;

class Reports : public InScratchFolder {
 protected:
  void SetUp() override {
    InScratchFolder::SetUp();
    WriteTextFile("softmax.py",
                  "def kernel():\n"
                  "    x = tl.load(x_ptr + cols, mask=cols < n, other=0.0)\n"
                  "\té\t= tl.sum(x)\r\n");
  }
};

Result Rejection() {
  const TensorArgument x = {Tensor::Zeros(DType::kF32, {1, 3}), Placement::Dense({1, 3})};
  const Finding finding = {
      .message = "y[0, 0] is 0.25, should be 0.33333333",
      .marks = {{{"softmax.py", 2, 9}, "1 of 4 lanes is masked off"}, {{"softmax.py", 3, 7}}},
      .tensor = "y",
      .index = Shape{0, 0},
      .expected = 0.5,
      .actual = -kInfinity,
      .cause = Cause::kMaskLeak,
      .fix = R"(other=-float("inf"))"};
  const Failure failure = {.input = {.dims = {{"M", 1}, {"N", 3}}, .arguments = {{"x", x}}},
                           .finding = finding,
                           .confirmed_in = "multiprecision"};
  return {.target = "softmax.py:run",
          .verdict = Verdict::kReject,
          .tally = {.cases = 37, .judged = 37},
          .seconds = 0.2,
          .seed = 5,
          .findings = {{failure, "my witnesses/softmax.run/mismatch-1f3a.json"}}};
}

Result Acceptance() {
  Tally tally = {.cases = 400,
                 .judged = 390,
                 .too_costly = 9,
                 .judged_elements = 52000,
                 .unjudged_elements = 12,
                 .worst_ratio = 0.3125,
                 .largest_dims = {{"M", 300}, {"N", 8192}},
                 .loose_ops = {"lgamma"}};
  const Reach load = {{"softmax.py", 2, 9}, 15, Reach::kRan | Reach::kAllLive};
  const Reach same_line = {{"softmax.py", 2, 30}, 15, load.reached};
  const Reach both_ways = {{"softmax.py", 1, 1}, 15, Reach::kRan | Reach::kSomeLive};
  const Reach sum = {{"softmax.py", 3, 7}, Reach::kRan, 0};
  tally.NoteReach({load, same_line, both_ways, sum});
  return {.target = "softmax.py:run",
          .verdict = Verdict::kAccept,
          .tally = tally,
          .seconds = 10,
          .seed = 5};
}

TEST_F(Reports, ARejectionGivesTheClaimTheInputThePlaceAndTheNextStep) {
  EXPECT_EQ(TerminalReport(Rejection(), {.next_command = {"kwitness", "replay", "my witnesses"}}),
            R"(reject  softmax.py:run   mask_leak   after 37 cases, 0.2 s

  x: f32[1, 3] = [[0, 0, 0]]
  y[0, 0] is 0.25, should be 0.33333333
  confirmed in multiprecision

  softmax.py:2   x = tl.load(x_ptr + cols, mask=cols < n, other=0.0)
                     ^ 1 of 4 lanes is masked off
  softmax.py:3   é = tl.sum(x)
                     ^
  try: other=-float("inf")

  saved   my witnesses/softmax.run/mismatch-1f3a.json
  next    kwitness replay 'my witnesses'
)");
}

TEST_F(Reports, AnAcceptanceSaysWhatItDidNotSee) {
  EXPECT_EQ(TerminalReport(Acceptance()), R"(accept  softmax.py:run   after 400 cases, 10.0 s

  judged  390 of 400 cases, 52000 output elements
  skipped 9 cases too costly, 1 case that could not be judged, 12 elements with no useful error bound
  largest M = 300, N = 8192
  error   at most 0.31 of what rounding explains
  loose   no error rule for lgamma, so the bound is looser

  lines never reached
    softmax.py:3   é = tl.sum(x)

  masks never tested
    softmax.py:2   no lane was ever masked off

  nothing found with --seed 5; that is not a proof
)");
}

TEST_F(Reports, APassingReplayIsOneLine) {
  EXPECT_EQ(TerminalReport({.target = "softmax.py:run",
                            .replayed = "w/a.json",
                            .verdict = Verdict::kAccept,
                            .tally = {.cases = 1, .judged = 1, .launches = 1}}),
            "accept  softmax.py:run   w/a.json\n");
}

TEST_F(Reports, AnErrorPointsAtItsCause) {
  Result error = {.verdict = Verdict::kError, .reason = "bad name", .where = {"softmax.py", 1, 5}};
  EXPECT_EQ(TerminalReport(error), R"(error   softmax.py:1:5: bad name
        def kernel():
            ^
)");
  error.where = {"softmax.py", 99};
  EXPECT_EQ(TerminalReport(error), "error   softmax.py:99: bad name\n");
}

TEST_F(Reports, ALongLineIsCutAroundItsCaret) {
  WriteTextFile("long.json", std::string(5000, 'a') + "!" + std::string(5000, 'b'));
  const std::string report =
      TerminalReport({.verdict = Verdict::kError, .where = {"long.json", 1, 5001}});
  EXPECT_THAT(report, HasSubstr("\n        ..." + std::string(120, 'a') + "!"));
  EXPECT_THAT(report, HasSubstr("b...\n" + std::string(131, ' ') + "^"));
}

TEST_F(Reports, OnlyThePaletteMakesEscapes) {
  Result result = Rejection();
  Finding& finding = result.findings[0].failure.finding;
  for (std::string* text :
       {&result.target, &result.reason, &result.findings[0].witness, &finding.message, &finding.fix,
        &finding.marks[0].label, &finding.marks[1].where.file}) {
    *text += "\x1b[2J";
  }
  EXPECT_THAT(TerminalReport(result), Not(HasSubstr("\x1b")));
  EXPECT_THAT(TerminalReport(result, {.palette = {true}}), HasSubstr("\x1b[31mreject \x1b[0m"));
}

TEST_F(Reports, Json) {
  EXPECT_EQ(JsonReport(std::vector{Rejection()}), R"json({
  "version": 1,
  "results": [
    {
      "target": "softmax.py:run",
      "verdict": "reject",
      "reason": null,
      "values_checked": true,
      "cases": 37,
      "seconds": 0.2,
      "findings": [
        {
          "kind": "mismatch",
          "bug_class": "mask_leak",
          "message": "y[0, 0] is 0.25, should be 0.33333333",
          "file": "softmax.py",
          "line": 2,
          "dims": {"M": 1, "N": 3},
          "elements": 3,
          "witness": "my witnesses/softmax.run/mismatch-1f3a.json",
          "index": [0, 0],
          "expected": 0.5,
          "actual": "-inf",
          "fix": "other=-float(\"inf\")",
          "excluding_line": null,
          "tensor": "y",
          "criterion": "interval",
          "confirmed_in": "multiprecision",
          "marks": [
            {"file": "softmax.py", "line": 2, "column": 9, "label": "1 of 4 lanes is masked off"},
            {"file": "softmax.py", "line": 3, "column": 7, "label": null}
          ],
          "diagnosis": {
            "cause": null,
            "where": [],
            "who": null,
            "what": null,
            "why": null,
            "fix": null,
            "tried": []
          }
        }
      ],
      "warnings": [],
      "known": [],
      "fixed": [],
      "seed": 5,
      "replayed": null,
      "tally": {
        "judged": 37,
        "too_costly": 0,
        "launches": 0,
        "judged_elements": 0,
        "unjudged_elements": 0,
        "worst_ratio": 0.0,
        "results": {},
        "accuracy_tests": 0,
        "worst_accuracy_ratio": 0.0,
        "largest_dims": {},
        "sampled": 0,
        "unpassed": {},
        "loose_ops": [],
        "variants": 0,
        "variants_measured": 0,
        "ptx_cases": 0,
        "ptx_arch": null,
        "ptx_skip": null,
        "huge_inputs": 0,
        "huge_skip": null,
        "unreached_lines": [],
        "unreached_masks": []
      }
    }
  ]
}
)json");
  EXPECT_THAT(JsonReport(std::vector{Acceptance()}), HasSubstr(R"("states": ["all", "none"])"));
  EXPECT_THAT(JsonReport(std::vector{Acceptance()}), HasSubstr(R"("states": ["some", "none"])"));
}

TEST_F(Reports, JunitCountsAnUnknownAsAnErrorAndEscapesItsText) {
  const Result unknown = {.target = "a&b.py:run", .reason = "<\"op\"> \x01\xff"};
  const std::string xml = JunitReport(std::vector{Acceptance(), Rejection(), unknown});
  EXPECT_THAT(xml, HasSubstr(R"(tests="3" failures="1" errors="1" skipped="0" time="10.200")"));
  EXPECT_THAT(xml, HasSubstr(R"(<failure type="mismatch" message="y[0, 0] is 0.25, should be)"));
  EXPECT_THAT(xml, HasSubstr(R"(name="a&amp;b.py:run")"));
  EXPECT_THAT(xml, HasSubstr(R"(type="unknown" message="&lt;&quot;op&quot;&gt; \x01\xff")"));
}

}  // namespace
}  // namespace kwitness
