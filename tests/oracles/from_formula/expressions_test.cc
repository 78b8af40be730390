// What `= EXPR` does beyond PyTorch. tests/python/reference/test_expressions.py covers the rest.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/contract/syntax/parse.h"
#include "engine/core/bytes.h"
#include "engine/core/errors.h"
#include "oracles/front_ends.h"
#include "tests/oracles/scene.h"

namespace kwitness {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;
using enum DType;

Value TensorOf(DType type, const std::vector<double>& values) {
  return TensorArgument{Vector(type, values)};
}

// Every dim is 2. The first line of `lines` is line 2.
Judgement JudgeLines(const std::string& lines, const std::vector<Value>& arguments,
                     const Results& results, Reference reference = {}) {
  const Contract contract = ParseContracts("kwitness: k.py:run\n" + lines, "k.kw").at(0);
  Input input;
  for (const Dim& dim : contract.dims) input.dims[dim.name] = 2;
  for (const Value& value : arguments) input.arguments.push_back({.value = value});
  CheckExpressions(contract);
  AddExpressions(contract, input, reference);
  return Judge(contract, input, std::move(reference), results, Precision::kMultiprecision);
}

// "ok", "unjudged" if any element is, or the finding.
std::string Verdict(const Judgement& judgement) {
  return judgement.finding        ? judgement.finding->message
         : judgement.unjudged > 0 ? "unjudged"
                                  : "ok";
}

std::string Claim(const std::string& lines, const std::vector<Value>& arguments,
                  const Tensor& result) {
  return Verdict(JudgeLines(lines, arguments, {.returned = {result}}));
}

std::string Refusal(const std::string& expression) {
  try {
    Claim("in x: f32[N]\nin b: f32[N] optional\nout y: f32[N] = " + expression,
          {TensorOf(kF32, {1, 2}), {}}, Vector(kF32, {0, 0}));
  } catch (const UserError& error) {
    return fmt::format("{}:{}: {}", error.where().line, error.where().column, error.what());
  }
  return "";
}

TEST(Expressions, SayWhatIsWrongAndWhere) {
  EXPECT_EQ(Refusal("1 + sofmax(x, 0)"),
            "4:21: unknown function 'sofmax'; did you mean 'softmax'?");
  EXPECT_EQ(Refusal("x if b is None else lgamma(x)"),
            "4:37: unknown function 'lgamma'; for what an expression cannot say, name a function "
            "with `ref`");
  EXPECT_EQ(Refusal("x.sum(dimm=0)"), "4:23: unknown keyword 'dimm'; did you mean 'dim'?");
  EXPECT_EQ(Refusal("softmax(x)"), "4:17: softmax(input, dim, dtype) needs 'dim'");
  EXPECT_EQ(Refusal("exp(x, x)"), "4:24: exp(input) has too many arguments");
  EXPECT_EQ(Refusal("sum(x, 0, dim=0)"),
            "4:27: sum(input, dim, keepdim, dtype) is given 'dim' twice");
  EXPECT_EQ(Refusal("x.exp"), "4:19: 'exp' is a function; write exp()");
  EXPECT_EQ(Refusal("sum(x)"),
            "4:17: the expression has the shape [], but its line says [2] (with N=2)");
  EXPECT_THAT(Refusal("cumsum(x, 1)"), StartsWith("4:17: cumsum: there is no dim 1 among 1"));
  EXPECT_THAT(Refusal("x + zeros(3)"), StartsWith("4:19: shapes [2] and [3] do not broadcast"));
  EXPECT_THAT(Refusal("x[arange(N) + 1]"), HasSubstr("index 2 is outside a dim of size 2"));
  EXPECT_THAT(Refusal("x[x]"), HasSubstr("an index must be an integer"));
  EXPECT_THAT(Refusal("x + b"), StartsWith("4:19: b is None; for an optional input"));
  EXPECT_THAT(Refusal("x - max(x, 0)"),
              HasSubstr("max(x, 0) is a pair; take `.values` or `.indices`"));
  EXPECT_THAT(Refusal("where(x > 0 & x < 1, x, 0)"), HasSubstr("needs parentheses"));
  EXPECT_THAT(Refusal("gelu(x, approximate='fast')"), HasSubstr("must be \"none\" or \"tanh\""));
}

TEST(Expressions, ReadPythonsConditionsAndModules) {
  const std::string lines = "in x: f32[F]\nin b: f32[F] optional\nout y: f32[F] = ";
  const Value x = TensorOf(kF32, {-1, 2});
  EXPECT_EQ(Claim(lines + "F.relu(x) * F + (b or 0)", {x, {}}, Vector(kF32, {0, 4})), "ok");
  EXPECT_EQ(Claim(lines + "x if b is None else x + b", {x, x}, Vector(kF32, {-2, 4})), "ok");
  EXPECT_EQ(Claim(lines + "where(0 <= x < 3, x[::-1], cdiv(5, F))", {x, {}}, Vector(kF32, {3, -1})),
            "ok");
  EXPECT_EQ(Claim(lines + "0.5", {x, {}}, Vector(kF32, {0.5, 0.5})), "ok");
  EXPECT_EQ(Claim("in x: f32[N]\nout y: f32[1] = sum(x)", {x}, Vector(kF32, {1})), "ok");
}

TEST(Expressions, WrapAnIntegerOnlyWhereItIsStored) {
  const std::vector<Value> x = {TensorOf(kI8, {100, -100})};
  EXPECT_EQ(Claim("in x: i8[N]\nout y: i8[N] = (x + x) // 2", x, Vector(kI8, {-28, 28})),
            "y[0] is -28, should be 100");
  EXPECT_EQ(Claim("in x: i8[N]\nout y: i8[N] = x + x", x, Vector(kI8, {-56, 56})), "ok");
  EXPECT_EQ(Claim("in x: i8[N]\nout y: i8[N] = x + x", x, Vector(kI8, {127, -128})),
            "y[0] is 127, should be -56");
  EXPECT_EQ(Claim("in x: f32[N]\nout y: u8[N] = x.long() * 3", {TensorOf(kF32, {100, -1})},
                  Vector(kU8, {44, 253})),
            "ok");
}

TEST(Expressions, LeaveOpenWhatIsUndefined) {
  EXPECT_EQ(Claim("in x: f32[N]\nout y: i8[N] = round(x)", {TensorOf(kF32, {1, 300})},
                  Vector(kI8, {1, 44})),
            "unjudged");
  const std::vector<Value> x = {TensorOf(kI32, {0, 2})};
  EXPECT_EQ(Claim("in x: i32[N]\nout y: i32[N] = 7 // x", x, Vector(kI32, {9, 3})), "unjudged");
  EXPECT_EQ(
      Claim("in x: i32[N]\nout y: i32[N] = where(x != 0, 7 // x, -1)", x, Vector(kI32, {-1, 3})),
      "ok");
}

TEST(Expressions, AllowEitherSideOfANearTie) {
  const std::vector<Value> x = {TensorOf(kF32, {10, 14})};
  const std::string lines = "in x: f32[N]\nout y: i32[N] = ";
  EXPECT_EQ(Claim(lines + "(x * 0.1).long() + 5", x, Vector(kI32, {5, 6})), "ok");
  EXPECT_EQ(Claim(lines + "(x * 0.1).long() + 5", x, Vector(kI32, {5, 5})),
            "y[1] is 5, should be 6");
  EXPECT_EQ(Claim(lines + "(x * 0.1).long() << 1", x, Vector(kI32, {0, 2})), "unjudged");
  EXPECT_EQ(Claim(lines + "arange(N)[(x * 0.1).long()]", x, Vector(kI32, {0, 0})), "unjudged");
}

TEST(Expressions, AcceptAnyTieIfAsked) {
  for (const DType type : {kF32, kI32}) {
    const std::vector<Value> x = {
        TensorArgument{Tensor::FromDoubles(type, {2, 2}, {{5, 1, 5, 2}})}};
    for (const std::string ranking : {"argmax(x, 0)", "x.topk(1, dim=0).indices[0]"}) {
      const std::string lines =
          fmt::format("in x: {}[N, N]\nout y: i32[N] ties = {}", NameOf(type), ranking);
      EXPECT_EQ(Claim(lines, x, Vector(kI32, {1, 1})), "ok");
      EXPECT_THAT(Claim(lines, x, Vector(kI32, {1, 0})), StartsWith("y[1] is 0, whose key is 1"));
    }
  }
}

TEST(Expressions, IgnoreWhatAnUpdateInPlaceReturns) {
  const Contract contract =
      ParseContracts("kwitness: k.py:run\ninout s: f32[1] = 2 * s", "k.kw").at(0);
  const Input input = {.arguments = {{"s", TensorOf(kF32, {3})}}};
  const auto claim = [&](double value) {
    const Results results = {.returned = {Vector(kF32, {value})},
                             .updated = {Vector(kF32, {value})}};
    return Verdict(Judge(contract, input, Bytes(), results, Precision::kFloat64));
  };
  EXPECT_EQ(claim(6), "ok");
  EXPECT_THAT(claim(3), StartsWith("s[0] is 3, should be 6"));
}

TEST(Expressions, AllowForScalarsThatCancel) {
  const float beta = 0.9999f;
  const std::vector<Value> given = {TensorOf(kF32, {1, 1}), double{beta}};
  const std::string lines =
      "in x: f32[N]\nin beta: float range(0, 1)\nout y: f32[N] = x / sqrt(1 - beta ** 2)";
  const double in_f32 = 1 / std::sqrt(1 - beta * beta);
  EXPECT_EQ(Claim(lines, given, Vector(kF32, {in_f32, in_f32})), "ok");
  EXPECT_THAT(Claim(lines, given, Vector(kF32, {in_f32, in_f32 * 1.01})), StartsWith("y[1] is"));
}

TEST(Expressions, MergeStatesThatAreEmpty) {
  const std::string lines =
      "in a: f32[N]\nin la: f32[N] allow(-inf)\nin lb: f32[N] allow(-inf)\nout lse: f32[N] = "
      "logaddexp(la, lb)\n"
      "out y: f32[N] = where(lse == -inf, 0, exp(la - lse) * a)";
  const std::vector<Value> given = {TensorOf(kF32, {3, 3}), TensorOf(kF32, {-kInfinity, 1}),
                                    TensorOf(kF32, {-kInfinity, -kInfinity})};
  const auto claim = [&](double lse, double y) {
    return Verdict(
        JudgeLines(lines, given, {.returned = {Vector(kF32, {lse, 1}), Vector(kF32, {y, 3})}}));
  };
  EXPECT_EQ(claim(-kInfinity, 0), "ok");
  EXPECT_EQ(claim(kNaN, 0), "lse[0] is nan, should be -inf");
  EXPECT_EQ(claim(-kInfinity, kNaN), "y[0] is nan, should be 0");
}

TEST(Expressions, TakeALineOverFromTheReference) {
  const std::string lines = "inout s: f32[N] = s + y\nout y: f32[N]\nref f";
  const auto claim = [&](const std::string& text, double updated) {
    Reference recorded;
    const View old = recorded.graph.Argument(0, kF32, {2});
    recorded.returned = {Expected{kF32, {2}, recorded.graph.Apply(Op::kSquare, {old})}};
    recorded.updated = {Expected{kF32, {2}, old}};
    return Verdict(JudgeLines(
        text, {TensorOf(kF32, {1, 3})},
        {.returned = {Vector(kF32, {1, 9})}, .updated = {Vector(kF32, {2, updated})}}, recorded));
  };
  EXPECT_THROW(claim(lines, 12), UserError);
  const std::string in_order = "out y: f32[N]\ninout s: f32[N] = s + y\nref f";
  EXPECT_EQ(claim(in_order, 12), "ok");
  EXPECT_THAT(claim(in_order, 3), StartsWith("s[1] is 3, should be 12"));
}

}  // namespace
}  // namespace kwitness
