// On random kernels and launches, the IR's accesses are exactly those that the interpreter makes.
#include "engine/tools/prove/cuda/ptx_reader.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <random>

#include "engine/machine/ptx/module.h"
#include "tests/engine/tools/prove/instances.h"

namespace kwitness::prove {
namespace {

constexpr const char* kHeader = ".version 8.0\n.target sm_90\n.address_size 64\n";

// What nvcc makes of `k<<<2, 3>>>(x, m, n)` in device code.
constexpr const char* kLauncher = R"(
.extern .func (.param .b64 r) __cudaCDP2GetParameterBufferV2(
  .param .b64 f, .param .align 4 .b8 g[12], .param .align 4 .b8 b[12], .param .b32 s);
.extern .func (.param .b32 r) __cudaCDP2LaunchDeviceV2(.param .b64 b, .param .b64 s);
.visible .entry launcher(.param .u64 x, .param .u64 m, .param .u64 n) {
  .reg .b64 %d<4>; .reg .b32 %r<2>;
  .param .b64 f; .param .align 4 .b8 g[12]; .param .align 4 .b8 b[12]; .param .b32 s;
  .param .b64 buffer; .param .b64 stream; .param .b32 status;
  mov.u64 %d0, k;
  st.param.b64 [f], %d0;
  st.param.b32 [g], 2; st.param.b32 [g+4], 1; st.param.b32 [g+8], 1;
  st.param.b32 [b], 3; st.param.b32 [b+4], 1; st.param.b32 [b+8], 1;
  st.param.b32 [s], 0;
  call.uni (buffer), __cudaCDP2GetParameterBufferV2, (f, g, b, s);
  ld.param.b64 %d1, [buffer];
  ld.param.u64 %d2, [x]; ld.param.u32 %r0, [m]; ld.param.u32 %r1, [n];
  st.u64 [%d1], %d2; st.u32 [%d1+8], %r0; st.u32 [%d1+12], %r1;
  st.param.b64 [stream], 0;
  call.uni (status), __cudaCDP2LaunchDeviceV2, (buffer, stream);
  ret;
}
)";

class PtxWriter {
 public:
  explicit PtxWriter(uint32_t seed) : random_(seed) {}

  std::string Write() {
    values_ = {Op("ld.param.u32", "[m]"), Op("ld.param.u32", "[n]"), Op("mov.u32", "%tid.x"),
               Op("mov.u32", "%ctaid.x")};
    Statements(2);
    return R"(.visible .entry k(.param .u64 x, .param .u32 m, .param .u32 n) {
      .reg .b32 %r<999>; .reg .b64 %d<999>; .reg .pred %p<999>;
      ld.param.u64 %d0, [x];
      )" + text_ +
           "$end: ret;\n}\n";
  }

 private:
  int Below(size_t end) { return static_cast<int>(random_() % end); }
  std::string From(const std::vector<std::string>& names) { return names[Below(names.size())]; }
  std::string Name(const char* prefix) { return prefix + std::to_string(++names_); }

  std::string Op(const std::string& op, const std::string& operands, const char* kind = "%r") {
    std::string name = Name(kind);
    text_ += fmt::format("{} {}, {};\n", op, name, operands);
    return name;
  }

  std::string Test() {
    const std::string left = Integer(1);
    const std::string relation = From({"eq.s32", "ne.s32", "lt.s32", "ge.s32", "le.u32", "gt.u32"});
    return Op("setp." + relation, left + ", " + Integer(1), "%p");
  }

  std::string Integer(int depth) {
    if (depth == 0) {
      return Below(4) == 0 ? Op("mov.u32", std::to_string(Below(19) - 6)) : From(values_);
    }
    const std::string a = Integer(depth - 1);
    switch (Below(8)) {
      case 0:
        return Op(From({"div.s32", "rem.s32", "rem.u32", "and.b32", "or.b32", "xor.b32"}),
                  fmt::format("{}, {}", a, 2 + Below(9)));
      case 1:
        return Op(From({"shl.b32", "shr.s32", "shr.u32"}), fmt::format("{}, {}", a, Below(4)));
      case 2:
        return Op(From({"cvt.s32.s8", "cvt.u32.u8", "neg.s32", "not.b32", "abs.s32"}),
                  Op("mul.lo.s32", a + ", 37"));
      case 3: {
        const std::string test = Test();
        return Op("selp.b32", fmt::format("{}, {}, {}", a, Integer(0), test));
      }
      case 4:
        return Below(2) == 0 ? Op("bfe.u32", a + ", 1, 3") : Op("mul.hi.s32", a + ", 1431655766");
      default:
        return Op(From({"add.s32", "sub.s32", "mul.lo.s32", "min.s32", "max.s32", "min.u32"}),
                  a + ", " + Integer(depth - 1));
    }
  }

  void Count() {
    const std::string cell = Op("rem.u32", fmt::format("{}, {}", Integer(2), kCells));
    const std::string at = Op("add.s64", "%d0, " + Op("mul.wide.u32", cell + ", 4", "%d"), "%d");
    const std::string test = Test();
    text_ += fmt::format("@{}{} red.global.add.u32 [{}], 1;\n", From({"", "!"}), test, at);
  }

  // It tests at its end, as nvcc's do, and its threads make different numbers of trips.
  void Loop(int depth) {
    const std::string counter = Op("mov.u32", From({"0", values_[2]}));
    const std::string sum = Op("mov.u32", Integer(1));
    const std::string stride = Integer(0);
    const std::string top = Name("$top");
    const bool meets_its_end = Below(3) == 0;
    const std::string end = meets_its_end ? Op("add.s32", counter + ", " + values_[1]) : values_[0];
    text_ += top + ":\n";
    const std::vector<std::string> outside = values_;
    values_.insert(values_.end(), {counter, sum});
    Statements(depth);
    values_ = outside;
    text_ += fmt::format("add.s32 {0}, {0}, {1};\nadd.s32 {2}, {2}, {3};\n", sum, stride, counter,
                         meets_its_end ? "1" : From({"2", values_[1]}));
    const std::string again =
        Op(meets_its_end ? "setp.ne.s32" : "setp.lt.s32", counter + ", " + end, "%p");
    text_ += fmt::format("@{} bra {};\n", again, top);
    values_.push_back(sum);
  }

  void Branch(int depth) {
    const std::string merged = Op("mov.u32", Integer(0));
    const std::string test = Test();
    const std::string after = Name("$after");
    // Only outside any loop does it sometimes return early.
    text_ += fmt::format("@{} bra {};\n", test, depth == 1 && Below(3) == 0 ? "$end" : after);
    const std::vector<std::string> outside = values_;
    Statements(depth);
    const std::string changed = Integer(1);
    text_ += fmt::format("mov.u32 {}, {};\n{}:\n", merged, changed, after);
    values_ = outside;
    values_.push_back(merged);
  }

  void Statements(int depth) {
    if (depth > 0) Below(2) == 0 ? Loop(depth - 1) : Branch(depth - 1);
    Count();
  }

  std::mt19937 random_;
  std::string text_;
  int names_ = 0;
  std::vector<std::string> values_;  // The first are m, n, the thread and the block.
};

TEST(PtxReader, GivesExactlyTheAccessesThatRun) {
  int accesses_run = 0;
  for (uint32_t seed = 0; seed < 100; ++seed) {
    const std::string kernel = kHeader + PtxWriter(seed).Write();
    const std::string text = kernel + kLauncher;
    const Terms sizes = {Symbol("m", {0, 5000}), Symbol("n", {1, 5000})};
    PtxModule module = {ptx::ParseOutline(text, {})};
    const Storage x = {
        .name = "x", .family = "x", .element_bytes = 4, .alignment = 4, .axes = {{kCells, 1}}};
    const Launch launch = ReadPtx(module, {.entry = "launcher",
                                           .tensors = {x},
                                           .arguments = {{0, 0}, {sizes[0]}, {sizes[1]}, {0}},
                                           .facts = Truth(true)})
                              .at(1);

    const std::array<int32_t, 2> numbers = {static_cast<int32_t>(seed % 7),
                                            static_cast<int32_t>(2 + seed % 3)};
    Cells ran{};
    Machine machine;
    ptx::Module loaded(machine, kernel, {});
    machine.BeginCase({.size = kCells, .work_limit = 1'000'000});
    machine.memory().Add({reinterpret_cast<std::byte*>(ran.data()), sizeof ran});
    const Address cells = machine.memory().FromHost(reinterpret_cast<uintptr_t>(ran.data()));
    const void* arguments[] = {&cells, numbers.data(), &numbers[1]};
    loaded.Launch("k", {.grid = {2, 1, 1}, .block = {3, 1, 1}}, arguments);

    const auto concrete = [&](Term term) {
      return Substitute(term, sizes, Terms{numbers[0], numbers[1]});
    };
    if (!MayBeExact(launch, concrete)) continue;
    ASSERT_EQ(PredictedCells(launch, concrete), ran) << "seed " << seed << "\n"
                                                     << kernel << ToText(launch);
    for (const int32_t count : ran) accesses_run += count;
  }
  EXPECT_GT(accesses_run, 500);
}

}  // namespace
}  // namespace kwitness::prove
