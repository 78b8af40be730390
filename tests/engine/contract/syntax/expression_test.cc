#include <gtest/gtest.h>

#include "engine/contract/syntax/grammar.h"

namespace kwitness {
namespace {

Expression Read(const std::string& text) {
  const Line line{text};
  TokenStream tokens({&line, 1});
  Expression expression = ParseExpression(tokens);
  tokens.ExpectEnd();
  return expression;
}

std::string ValueOf(const std::string& text) {
  const std::optional<Number> value = Evaluate(Read(text), {{"N", 7}});
  return value ? ToText(*value) : "none";
}

TEST(Expression, EvaluatesAsPythonDoes) {
  const std::pair<const char*, const char*> cases[] = {
      {"1 + 2 * N - 3", "12"},
      {"-2 ** 2", "-4"},
      {"2 ** 3 ** 2", "512"},
      {"2 ** -1", "0.5"},
      {"-N // 2", "-4"},
      {"-N % 4", "1"},
      {"N / 2", "3.5"},
      {"1 << 2 + 1", "8"},
      {"N & 3 == 3", "1"},
      {"1 | 6 ^ 3 & 2", "5"},
      {"1 < N < 7", "0"},
      {"not N == 1", "1"},
      {"1 or 1 // 0", "1"},
      {"0 and 1 or 5", "5"},
      {"cdiv(N, 2) + min(N, 0x10)", "11"},
      {"N % 0", "none"},
      {"2 ** 63", "none"},
      {"float('-inf')", "-inf"},
      {"2 ** 62 + 1", "4611686018427387905"},
  };
  for (const auto& [text, value] : cases) EXPECT_EQ(ValueOf(text), value) << text;
}

TEST(Expression, PrintsAsItWasWritten) {
  for (const char* text :
       {"where(lse == -inf, 0, exp(a - lse) * a + b)", "(a + b) @ c.T / (d * e)", "(-a) ** -b",
        "a - (b - c)", "(a < b) == c", "x[..., None, 1:, ::2, :-1, i[i >= 0]]", "~(a & b) | c",
        "sum(x, dim=(0,), keepdim=True)", "not (a or b) and c"}) {
    EXPECT_EQ(ToText(Read(text)), text);
  }
}

TEST(Expression, HasOneFormForEachSpellingOfACall) {
  EXPECT_EQ(ToText(Read("x.exp().sum(-1)")), "sum(exp(x), -1)");
  EXPECT_EQ(ToText(Read("torch.nn.functional.softmax(x, +1)")), "softmax(x, 1)");
  EXPECT_EQ(ToText(Read("reshape(x, [M, -1])")), "reshape(x, (M, -1))");
}

}  // namespace
}  // namespace kwitness
