#include "engine/witness/witness.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "engine/core/errors.h"
#include "engine/core/float_format.h"

namespace kwitness {
namespace {

using testing::HasSubstr;

constexpr const char* kFolder = "/project/witnesses/scale.run";
constexpr const char* kFile = "/project/witnesses/scale.run/mismatch-1f3a.json";

// Users have files like this one. Every release must open it, so never edit it.
constexpr std::string_view kVersion1 = R"({
  "format": "kwitness-witness",
  "version": 1,
  "contract": {
    "file": "../../scale.py",
    "entry": "run",
    "lines": ["kwitness: run", "  in x: T[M, N]"]
  },
  "finding": {
    "kind": "mismatch",
    "message": "y[0, 1] is nan, should be 0.5",
    "bug_class": "stride",
    "tensor": "y",
    "index": [0, 1],
    "expected": 0.5,
    "actual": "nan",
    "fix": "pass the strides",
    "confirmed_in": "multiprecision",
    "marks": [{"file": "../../scale.py", "line": 9, "column": 5, "label": "stored here"}]
  },
  "dims": {"M": 2, "N": 7},
  "types": {"T": "f16"},
  "arguments": [
    {
      "name": "x",
      "type": "tensor",
      "dtype": "f16",
      "shape": [2, 7],
      "strides": [1, 2],
      "offset": 3,
      "storage": 17,
      "values": [0.1, -0.0, "inf", "-inf", "nan", {"value": 0.0, "repeat": 8}, 65504.0]
    },
    {
      "name": "ids",
      "type": "tensor",
      "dtype": "i64",
      "shape": [2],
      "strides": [0],
      "offset": 0,
      "storage": 1,
      "values": [9007199254740993, 9007199254740993]
    },
    {"name": "n", "type": "int", "value": 2},
    {"name": "scale", "type": "float", "value": 2.0},
    {"name": "causal", "type": "bool", "value": true},
    {"name": "mode", "type": "str", "value": "nan"},
    {"name": "bias", "type": "none"}
  ],
  "platform": {
    "arch": "sm_80",
    "sm_count": 58,
    "schedule_seed": 5,
    "cold_tuner": true,
    "configs": {"_scale": "BLOCK=32, num_warps=4"}
  },
  "calls": 2
}
)";

std::string Edited(std::string_view from, std::string_view to) {
  std::string text(kVersion1);
  return text.replace(text.find(from), from.size(), to);
}

UserError Refusal(std::string_view text) {
  try {
    ParseWitness(text, kFile);
  } catch (const UserError& error) {
    EXPECT_EQ(error.where().file, kFile);
    return error;
  }
  return UserError("it was not refused");
}

TEST(Witness, OpensVersion1) {
  const Witness witness = ParseWitness(kVersion1, kFile);
  EXPECT_EQ(witness.contract_file, "/project/scale.py");
  EXPECT_EQ(witness.contract_text, "kwitness: run\n  in x: T[M, N]\n");
  EXPECT_EQ(witness.capability, 80);
  EXPECT_EQ(witness.failure.calls, 2);
  EXPECT_EQ(witness.failure.configs.at("_scale"), "BLOCK=32, num_warps=4");
  const Input& input = witness.failure.input;
  EXPECT_EQ(input.platform, (Platform{.cold_tuner = true, .sm_count = 58, .schedule_seed = 5}));

  const TensorArgument& x = *input.arguments.at(0).tensor();
  EXPECT_EQ(x.placement, (Placement{{1, 2}, 3, 17}));
  EXPECT_EQ(x.values.Get(0), Number(RoundTo(DType::kF16, 0.1)));
  EXPECT_TRUE(std::signbit(AsDouble(x.values.Get(1))));
  EXPECT_TRUE(std::isnan(AsDouble(x.values.Get(4))));
  EXPECT_EQ(x.values.Get(13), Number(65504.0));
  EXPECT_EQ(input.arguments.at(1).tensor()->values.Get(0), Number(int64_t{9007199254740993}));
  EXPECT_EQ(std::vector(input.arguments.begin() + 2, input.arguments.end()),
            (std::vector<Argument>{{"n", int64_t{2}},
                                   {"scale", 2.0},
                                   {"causal", true},
                                   {"mode", std::string("nan")},
                                   {"bias", {}}}));
}

TEST(Witness, IsWrittenAsItWasRead) {
  EXPECT_EQ(FormatWitness(ParseWitness(kVersion1, kFile), kFolder), kVersion1);
}

TEST(Witness, KeepsTheFactsThatAReproducerNeeds) {
  Witness witness = ParseWitness(kVersion1, kFile);
  witness.failure.finding.memory = MemoryState::kFreed;
  witness.failure.finding.writes = true;
  const std::string text = FormatWitness(witness, std::filesystem::path(kFile).parent_path());
  const Finding finding = ParseWitness(text, kFile).failure.finding;
  EXPECT_EQ(finding.memory, MemoryState::kFreed);
  EXPECT_TRUE(finding.writes);
}

TEST(Witness, OpensWithACauseThatOnlyALaterReleaseKnows) {
  const Witness witness = ParseWitness(Edited("\"stride\"", "\"cosmic_ray\""), kFile);
  EXPECT_EQ(witness.failure.finding.cause, Cause::kUnknown);
}

TEST(Witness, MovesWithItsSource) {
  const Witness witness = ParseWitness(kVersion1, "/moved/w/scale.run/renamed.json");
  EXPECT_EQ(witness.contract_file, "/moved/scale.py");
  EXPECT_EQ(witness.failure.finding.marks.at(0).where.file, "/moved/scale.py");
}

TEST(Witness, IgnoresKeysThatALaterReleaseMayAdd) {
  const std::string text = Edited(R"("calls")", R"("note": {"by": ["anyone"]}, "calls")");
  EXPECT_EQ(FormatWitness(ParseWitness(text, kFile), kFolder), kVersion1);
}

Value AfterRoundTrip(const Value& value) {
  const Witness witness = {"/a.py", "run", "", 90, {.input = {.arguments = {{"x", value}}}}};
  return ParseWitness(FormatWitness(witness, kFolder), kFile).failure.input.arguments.at(0).value;
}

TensorArgument FromBits(DType type, const std::vector<uint64_t>& patterns) {
  const Shape shape = {static_cast<int64_t>(patterns.size())};
  Tensor tensor = Tensor::Zeros(type, shape);
  for (size_t i = 0; i < patterns.size(); ++i) {
    const uint64_t bits = patterns[i] & (UINT64_MAX >> (64 - 8 * SizeOf(type)));
    if (!IsFloat(type)) {
      tensor.Set(i, static_cast<int64_t>(patterns[i]) >> (64 - 8 * SizeOf(type)));
    } else {
      // The format has only one NaN.
      tensor.Set(i, std::isnan(DecodeFloat(type, bits)) ? kNaN : DecodeFloat(type, bits));
    }
  }
  return {tensor, Placement::Dense(shape)};
}

TEST(Witness, KeepsEveryValueOfTheNarrowFloats) {
  for (DType type : {DType::kF16, DType::kBF16, DType::kF8E4M3, DType::kF8E5M2}) {
    std::vector<uint64_t> patterns(size_t{1} << (8 * SizeOf(type)));
    for (size_t bits = 0; bits < patterns.size(); ++bits) patterns[bits] = bits;
    const Value value = FromBits(type, patterns);
    EXPECT_TRUE(AfterRoundTrip(value) == value) << NameOf(type);
  }
}

RC_GTEST_PROP(Witness, KeepsAnyTensorBitForBit, ()) {
  const DType type = kAllDTypes[*rc::gen::inRange<size_t>(0, kAllDTypes.size())];
  std::vector<uint64_t> patterns;
  for (int runs = *rc::gen::inRange(0, 40); runs > 0; --runs) {
    patterns.insert(patterns.end(), *rc::gen::element(1, 1, 7, 8, 300),
                    *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>()));
  }
  const Value value = FromBits(type, patterns);
  const bool same = AfterRoundTrip(value) == value;
  RC_ASSERT(same);
}

TEST(Witness, KeepsExtremeScalarsAndOddShapes) {
  const auto zeros = [](const Shape& shape) {
    return TensorArgument{Tensor::Zeros(DType::kF32, shape), Placement::Dense(shape)};
  };
  for (const Value& value : std::vector<Value>{INT64_MIN, INT64_MAX, 1e300, 5e-324, 1e15,
                                               -kInfinity, std::string("\"\\\n\xc3\xa9"), zeros({}),
                                               zeros({0, 3}), zeros({1 << 20})}) {
    EXPECT_TRUE(AfterRoundTrip(value) == value);
  }
}

TEST(Witness, NamesTheKeyThatIsWrong) {
  struct Damage {
    std::string_view from;
    std::string_view to;
    std::string_view cause;
  };
  for (const auto& [from, to, cause] : std::vector<Damage>{
           {"kwitness-witness", "labels", "this is not a witness"},
           {R"("version": 1)", R"("version": 3)", "version 3, and this release reads up to 2"},
           {R"("calls": 2)", R"("calls": 0)", "calls: should be an integer from 1 to 16"},
           {R"("offset": 3)", R"("ofset": 3)", R"(arguments[0]: the key "offset" is missing)"},
           {R"("offset": 3)", R"("offset": 4)", "reach element 17 of a storage of 17"},
           {"[1, 2]", "[1]", "arguments[0].strides: should have one stride for each axis"},
           {"[1, 2]", "[1, -2]", "arguments[0].strides[1]: should be an integer from 0"},
           {"[1, 2]", "[1, 1]", "arguments[0].values: they differ where"},
           {"[9007199254740993,", "[1,", "arguments[1].values: they differ where"},
           {"[9007199254740993,", "[1.5,", "arguments[1].values[0]: should be an integer"},
           {"[9007199254740993,", "[9223372036854775808,", "should be an integer"},
           {R"("repeat": 8)", R"("repeat": 2000000000)", "has 2000000006 values, but the shape"},
           {R"("repeat": 8)", R"("repeat": 7)", "has 13 values, but the shape [2, 7] needs 14"},
           {"65504.0", "70000", "arguments[0].values[6]: 70000 does not fit f16"},
           {"65504.0", "null", R"(should be a number, "nan", "inf" or "-inf")"},
           {R"("dtype": "f16")", R"("dtype": "f8e4m3")", "inf does not fit f8e4m3"},
           {R"("dtype": "f16")", R"("dtype": "f17")", R"(dtype: "f17" is not a type)"},
           {R"("shape": [2],)", R"("shape": [4000000000],)", "need more than 1024 MiB"},
           {"[2, 7]", "[4000000000, 4000000000]", "arguments[0].shape: is too large"},
           {R"("storage": 17)", R"("storage": 4000000000)", "need more than 1024 MiB"},
           {R"("name": "ids")", R"("name": "x")", R"(arguments[1].name: "x" is given twice)"},
           {R"("type": "none")", R"("type": "list")", "arguments[6].type: should be tensor"},
           {"sm_80", "ampere", "platform.arch: should be an architecture"},
           {R"("mismatch")", R"("wrong")", "finding.kind: is not a kind"},
           {"../../scale.py", "", "contract.file: is empty"}}) {
    EXPECT_THAT(Refusal(Edited(from, to)).what(), HasSubstr(cause));
  }
}

TEST(Witness, NamesTheLineOfASyntaxError) {
  EXPECT_EQ(Refusal(Edited(R"(  "version")", "<<<<<<< HEAD")).where(),
            (SourceLocation{kFile, 3, 1}));
  EXPECT_EQ(Refusal(Edited("0.5,", "1e999,")).where().line, 15);
  EXPECT_THAT(Refusal(std::string(100'000, '[')).what(), HasSubstr("nested more than 32 deep"));
}

TEST(Witness, RefusesEveryTruncation) {
  for (size_t size = 0; size + 1 < kVersion1.size(); ++size) {
    EXPECT_STREQ(Refusal(kVersion1.substr(0, size)).what(), "the JSON ends early") << size;
  }
}

TEST(Witness, OfTheFirstReleaseGetsItsFactsFromItsWording) {
  const auto reopened = [](Kind kind, const std::string& message) {
    Witness witness = ParseWitness(kVersion1, kFile);
    witness.failure.finding = {.kind = kind, .message = message};
    return ParseWitness(FormatWitness(witness, kFolder), kFile).failure.finding;
  };
  const auto unwritten = [&](const std::string& name) {
    return reopened(Kind::kUninitialized,
                    "y[0] depends on memory of " + name + " that nothing has written")
        .memory;
  };
  EXPECT_EQ(unwritten("acc_local"), MemoryState::kUnwrittenGlobal);
  EXPECT_EQ(unwritten("the shared variable `tile`"), MemoryState::kOther);
  EXPECT_EQ(unwritten("its local memory"), MemoryState::kOther);
  const Finding freed = reopened(Kind::kOutOfBounds, "thread 0 writes y after it was freed");
  EXPECT_EQ(freed.memory, MemoryState::kFreed);
  EXPECT_TRUE(freed.writes);
  const Finding null = reopened(Kind::kOutOfBounds, "thread 0 reads through a null pointer");
  EXPECT_EQ(null.memory, MemoryState::kNull);
  EXPECT_FALSE(null.writes);
}

}  // namespace
}  // namespace kwitness
