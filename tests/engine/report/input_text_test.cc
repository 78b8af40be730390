#include <gmock/gmock.h>

#include <numeric>

#include "engine/report/paragraphs.h"

namespace kwitness {
namespace {

using testing::ElementsAre;

TensorArgument Ramp(const Shape& shape) {
  std::vector<double> values(ElementCount(shape));
  std::iota(values.begin(), values.end(), 0);
  return {Tensor::FromDoubles(DType::kF32, shape, values), Placement::Dense(shape)};
}

std::string LineOf(const Value& value) {
  return InputLines({.input = {.arguments = {{"x", value}}}}).at(0);
}

TEST(InputText, PrintsScalarsAsPythonDoes) {
  EXPECT_EQ(LineOf(2.0), "x = 2.0");
  EXPECT_EQ(LineOf(int64_t{2}), "x = 2");
  EXPECT_EQ(LineOf(true), "x = True");
  EXPECT_EQ(LineOf({}), "x = None");
  EXPECT_EQ(LineOf(std::string("mean")), R"(x = "mean")");
}

TEST(InputText, ShowsALayoutOnlyIfItIsNotPlain) {
  TensorArgument x = Ramp({2, 2});
  EXPECT_EQ(LineOf(x), "x: f32[2, 2] = [[0, 1], [2, 3]]");
  x.placement = {{1, 2}, 1, 5};
  EXPECT_EQ(LineOf(x), "x: f32[2, 2] = [[0, 1], [2, 3]]   strides [1, 2], offset 1");
  EXPECT_EQ(LineOf(Ramp({})), "x: f32[] = 0");
  EXPECT_EQ(LineOf(Ramp({0, 4})), "x: f32[0, 4] = []");
}

TEST(InputText, ElidesLongTensors) {
  EXPECT_EQ(LineOf(Ramp({3, 20})),
            "x: f32[3, 20] = [[0, 1, 2, ..., 17, 18, 19], ..., [40, 41, 42, ..., 57, 58, 59]]");
}

TEST(InputText, ListsTheExceptionsInANearlyConstantTensor) {
  TensorArgument x = {Tensor::Zeros(DType::kF16, {2, 500}), Placement::Dense({2, 500})};
  EXPECT_EQ(LineOf(x), "x: f16[2, 500] = all 0");
  x.values.Set(0, -0.0);
  x.values.Set(717, 0.1);
  EXPECT_EQ(LineOf(x), "x: f16[2, 500] = all 0 except [0, 0] = -0.0, [1, 217] = 0.1");
}

TEST(InputText, ShowsThePlatformsChoicesOnlyIfTheyAreNotPlain) {
  EXPECT_THAT(InputLines({}), ElementsAre());
  EXPECT_THAT(
      InputLines({.input = {.platform = {.cold_tuner = true, .sm_count = 2, .schedule_seed = 7}},
                  .configs = {{"_sum", "BLOCK=32"}},
                  .calls = 2}),
      ElementsAre("with _sum tuned to BLOCK=32",
                  "with a cold autotuner, which first runs other configs",
                  "on a GPU with an SM count of 2",
                  "with the programs in another order (schedule 7)", "on call 2 with this input"));
  EXPECT_THAT(InputLines({.input = {.platform = {.side_stream = true, .second_gpu = true}}}),
              ElementsAre("called on a stream other than the default",
                          "with the inputs on cuda:1, while the current device is 0"));
}

}  // namespace
}  // namespace kwitness
