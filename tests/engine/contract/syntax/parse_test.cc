#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/engine/contract/parsing.h"

namespace kwitness {
namespace {

using testing::ElementsAre;
using testing::StartsWith;
using Form = Parameter::Form;

TEST(Parse, ReadsEveryKindOfInput) {
  const Contract contract = Parse(R"(
    in x: T[B + 1, 2 * R] range(-1, R) allow(NaN, -inf) contiguous optional
    inout s: torch.float16[] within(0.5) = s + 1
    in cu: I32[B] offsets(R), sorted, unique
    in n: int
    in eps: float range(1e-6, 1_000)
    in flag: bool optional
    in mode = 'a#b'
    in axis = -1
    in on = True
    in scale = R ** -0.5
    T in half, bf16
    grad x, s)");
  const std::vector<Parameter>& in = contract.parameters;
  ASSERT_EQ(in.size(), 10U);
  EXPECT_EQ(ResolveShape(in[0].type, {{"B", 2}, {"R", 4}}), (Shape{3, 8}));
  EXPECT_EQ(ToText(in[0].range->high), "R");
  EXPECT_EQ(ToText(in[0].allowed.at(0)) + ToText(in[0].allowed.at(1)), "nan-inf");
  EXPECT_TRUE(in[0].contiguous && in[0].optional && !in[0].inout);
  EXPECT_TRUE(in[1].inout && in[1].type.shape.empty() && in[1].within && in[1].reference);
  EXPECT_EQ(ResolveType(in[1].type, {}), DType::kF16);
  EXPECT_TRUE(in[2].offsets_total && in[2].sorted && in[2].unique);
  EXPECT_TRUE(in[3].form == Form::kInt && in[4].form == Form::kFloat && in[5].form == Form::kBool);
  EXPECT_EQ(in[6].literal, Value("a#b"));
  EXPECT_EQ(in[7].literal, Value(int64_t{-1}));
  EXPECT_EQ(in[8].literal, Value(true));
  EXPECT_EQ(in[9].form, Form::kFloat);
  EXPECT_THAT(contract.types.at(0).choices, ElementsAre(DType::kF16, DType::kBF16));
  EXPECT_THAT(contract.gradients, ElementsAre("x", "s"));
}

TEST(Parse, ReadsChoicesHoweverTheyAreListed) {
  for (const char* list :
       {"1 2*B (B + 1)", "1, 2 * B, B + 1", "{1, 2 * B, B + 1}", "(1 2*B B+1)"}) {
    const Contract contract = Parse(fmt::format("in x: f32[C, B]\nC in {}", list));
    std::string choices;
    for (const Expression& choice : contract.dims[0].choices) choices += ToText(choice) + ";";
    EXPECT_EQ(choices, "1;2 * B;B + 1;") << list;
  }
  EXPECT_EQ(Parse("in k: int\nk in 1 -1").dims.at(0).min, -1);
}

TEST(Parse, FillsInWhatATryLineLeavesOut) {
  const Contract contract = Parse(
      "in x: T[M, N, K]\nT in f16 bf16\nK % 8 == 0\ntry M=4096, N=14*1024 T=bf16\ntry K = 64");
  EXPECT_EQ(contract.tries.at(0).sizes, std::vector<int64_t>({4096, 14336, 8}));
  EXPECT_EQ(contract.tries[0].types, std::vector{DType::kBF16});
  EXPECT_EQ(contract.tries.at(1).sizes, std::vector<int64_t>({2, 2, 64}));
}

TEST(Parse, KnowsWhichBoundsAreWritten) {
  const Contract contract = Parse(
      "in x: f32[A, B, C, D, E + 1, F]\nA * B <= 4000000000\nC in 1 2\n64 * D <= F\nE % 2 == 0");
  std::string bounded;
  for (const Dim& dim : contract.dims) bounded += dim.is_bounded ? dim.name : "";
  EXPECT_EQ(bounded, "ABC");
}

TEST(Parse, TellsADimCalledInFromTheKeyword) {
  const Contract contract = Parse("IN w: f32[OUT, IN]\nIN <= 8\nOUT in 2 4");
  EXPECT_EQ(contract.dims.at(0).max, 4);
  EXPECT_EQ(contract.dims.at(1).max, 8);
}

TEST(Parse, FindsFunctionsRelativeToTheContract) {
  const std::vector<Contract> contracts = ParseContracts(R"(
    kwitness: ../ops/norm.py:Norm.apply
      ref plain
    kwitness: pkg.ops : run
      ref refs\norm.py:plain
    kwitness: pkg.ops:run
      ref plain
    kwitness: k.cu:ns::run<float>
      out y: f32[N] = 0
      call ns::run<float>(y,
                          N);)",
                                                         "project/checks/a.kw");
  ASSERT_EQ(contracts.size(), 4U);
  EXPECT_EQ(contracts[0].launcher.file, "project/ops/norm.py");
  EXPECT_EQ(contracts[0].launcher.name, "Norm.apply");
  EXPECT_EQ(contracts[0].reference->file, "project/ops/norm.py");
  EXPECT_EQ(contracts[1].launcher.module, "pkg.ops");
  EXPECT_EQ(contracts[1].reference->file, "project/checks/refs/norm.py");
  EXPECT_EQ(contracts[2].reference->module, "pkg.ops");
  EXPECT_EQ(contracts[3].host, HostLanguage::kCuda);
  EXPECT_EQ(contracts[3].launcher.name, "ns::run<float>");
  EXPECT_EQ(contracts[3].call->text, "ns::run<float>(y, N)");
}

TEST(Parse, SaysWhereAndWhatWasMeant) {
  const std::pair<const char*, const char*> cases[] = {
      {"in x: f32[N] contigous", "2:14: unknown modifier 'contigous'; did you mean 'contiguous'?"},
      {"inn x: f32[N]", "2:1: unknown keyword 'inn'; did you mean 'in'?"},
      {"input x: f32[N]", "2:1: unknown keyword 'input'; did you mean 'in'?"},
      {"x: f32[N]", "2:1: expected 'in', 'inout' or 'out' before 'x'"},
      {"in x: f32[N]\nN <= 8\ntry N=9", "4:7: the contract does not allow N = 9"},
      {"in x: f32[N, K]\nK < N\ntry N=9 K=9", "4:5: the contract allows no input with these sizes"},
      {"in x: f32[N]\ntry L=9", "3:5: unknown dim 'L'"},
      {"in x: f32[N]\ntry N 9", "3:7: expected '=', as in try M=4096 T=bf16"},
      {"in x: T[N]\nT in f16\ntry T=f32", "4:7: 'f32' is not among the choices for T"},
      {"in x f32[N]", "2:6: expected ':', but found 'f32'"},
      {"in x: fp16[N]", "2:7: unknown type 'fp16'; did you mean 'f16'?"},
      {"in x: T[N]", "2:7: unknown type 'T'; give its choices"},
      {"in x: T[N]\nT in f16 bfloat61", "3:10: unknown type 'bfloat61'; did you mean 'bfloat16'?"},
      {"in x: f32[N]\nT in f16", "3:1: unknown type variable 'T'"},
      {"in p: flaot", "2:7: unknown type 'flaot'; did you mean 'float'?"},
      {"in x: f32", "2:7: a tensor needs a shape"},
      {"in x: f32[N", "2:12: expected ',' or ']', but found the end of the line"},
      {"in x: f32[M, N]\nn <= 8", "3:1: unknown dim 'n'; did you mean 'N'?"},
      {"in x: f32[M, N]\nK in 1 2", "3:1: unknown dim 'K'; expected one of M, N (no tensor's"},
      {"in x: f32[LEN] range(0, LNE)", "2:25: unknown dim 'LNE'; did you mean 'LEN'?"},
      {"in x: f32[N]\nN = 4", "3:3: unknown comparison; did you mean '=='?"},
      {"in x: f32[N]\nN ≤ 8",
       "3:3: expected a comparison, as in N <= 8192, but found '≤'; write <="},
      {"in x: f32[2×N]", "2:12: expected ',' or ']', but found '×'; write * in its place"},
      {"in x: f32[N]\nN <= 2^20 - 1", "3:7: ^ is exclusive or, as in Python; a power is"},
      {"in x: f32[N]\natol 1e-3", "3:1: a contract needs no 'atol'"},
      {"in x: f32[N]\nRTOL = 0.1", "3:1: a contract needs no 'RTOL'"},
      {"out y: f32[N] = 0 atol=1e-3", "2:19: a contract needs no 'atol'"},
      {"in x: f32[N]\nN % 4", "3:6: expected a comparison"},
      {"in x: f32[N]\nN <= 4k", "3:6: '4k' is not a number"},
      {"in x: f32[cdvi(N, 2)]", "2:11: unknown function 'cdvi'; did you mean 'cdiv'?"},
      {"in x: f32[N] range(1)", "2:14: write this as range(LOW, HIGH)"},
      {"in x: f32[N] within(1)", "2:14: 'within' does not apply to an input"},
      {"in x: f32[N]\nin x: int", "3:4: 'x' is already declared on line 2"},
      {"in bias: f32[N]\nout y: f32[N] = bais", "3:17: unknown name 'bais'; did you mean 'bias'?"},
      {"out a: f32[N] = b\nout b: f32[N] = 0", "2:17: 'b' has no value yet"},
      {"in i: i32[N]\ngrad i", "3:6: 'i' has no gradient"},
      {"in x: f32[N]\nupstream contiguous", "3:10: 'upstream' needs a line such as 'grad x'"},
      {"in x: f32[N]\ngrad x\nupstream sorted", "4:10: 'sorted' does not apply to an upstream"},
      {"in x: f32[N]\ngrad x\nupstream range(0, N)", "4:16: an upstream gradient's range is two"},
      {"inout x: f32[N]\nbuild x = f(x)", "3:11: 'x' is compared after the call"},
      {"in x: f32[N]\nbuild N = f(x)", "3:11: 'N' is already declared"},
      {"out y: f32[N] ties", "2:5: 'ties' is for indices"},
      {"out y ignored", "2:5: every result is ignored"},
      {"in i: u8[N] allow(-1)", "2:4: 'i' allows -1, which u8 cannot hold"},
      {"in c: f32[N] offsets(N)", "2:22: offsets need an integer type"},
      {"in a: float\nin b: float range(a, 1)", "3:19: 'a' cannot be used here"},
      {"in x: f32[N]\nx.stride(1) == 1", "3:10: 'x' has no axis 1"},
      {"in x: f32[N]\nz.stride(0) == 1", "3:1: 'z' is not an input tensor"},
      {"in x: f32[N]\nx.stride(0) == K", "3:16: unknown dim 'K'"},
      {"in x: f32[N] aligned(3)", "2:22: an alignment is a power of two"},
      {"in mode in \"sum\" mean", "2:18: expected a string in quotes"},
      {"ref other", "3:5: there is already a 'ref' on line 2"},
  };
  for (const auto& [lines, refusal] : cases) EXPECT_THAT(RefusalOf(lines), StartsWith(refusal));
}

TEST(Parse, NeedsAReferenceForEveryResultOrForNone) {
  EXPECT_FALSE(ChecksValues(ParseContracts("# kwitness: run\n#  in x: f32[N]\n", "k.py").at(0)));
  EXPECT_THAT(RefusalOf("# kwitness: run\n", "k.py"), StartsWith("1:3: this contract is empty"));
  EXPECT_THAT(RefusalOf("# kwitness: run\n#  inout x: f32[N]\n#  out y: f32[N] = x\n", "k.py"),
              StartsWith("2:10: 'x' has no reference"));
  EXPECT_THAT(RefusalOf("// kwitness: run\n//  in x: f32[N]\n//  ref f\n", "k.cu"),
              StartsWith("1:4: a CUDA contract needs an 'out' or 'inout' line"));
  EXPECT_THAT(RefusalOf("kwitness: run\n", "k.kw"), StartsWith("1:11: say where the launcher is"));
}

TEST(Parse, RefusesWhatIsPastItsLimits) {
  const auto repeat = [](const char* pattern, int count) {
    std::string text;
    for (int i = 0; i < count; ++i) text += fmt::format(fmt::runtime(pattern), i);
    return text;
  };
  const std::pair<std::string, const char*> cases[] = {
      {"N < " + repeat("(", 2000), "nest at most 32"},
      {"N < " + repeat("-", 2000), "nest at most 32"},
      {"N < 1" + repeat("+1", 1000), "at most 512 terms"},
      {"N < " + repeat("(1<", 30) + "1" + repeat("<1)", 30), "at most 512 terms"},
      {"N < " + repeat("1", 5000), "at most 4096 bytes"},
      {repeat("N > -{}\n", 300), "at most 256 lines"},
      {repeat("in x{}: int\n", 49), "at most 48 inputs"},
      {repeat("in x{0}: f32[D{0}]\n", 33), "at most 32 dims"},
      {"in x: f32[" + repeat("1,", 9) + "]", "at most 8 axes"},
      {"N in" + repeat(" 1{}", 65), "at most 64 items"},
      {"in x: i32[N] allow(" + repeat("{},", 65) + ")", "at most 64 items"},
  };
  for (const auto& [lines, cause] : cases) EXPECT_THAT(RefusalOf(lines), testing::HasSubstr(cause));
  EXPECT_THAT(RefusalOf(repeat("kwitness: k.py:f{}\n  in x: int\n", 1001), "k.kw"),
              testing::HasSubstr("at most 1000 contracts"));
}

}  // namespace
}  // namespace kwitness
