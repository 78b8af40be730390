// On random kernels and launches, the IR's accesses are exactly those that the interpreter makes.
#include "engine/tools/prove/accesses/ttir_reader.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <random>

#include "engine/machine/ttir/kernel.h"
#include "tests/engine/tools/prove/instances.h"

namespace kwitness::prove {
namespace {

class KernelWriter {
 public:
  explicit KernelWriter(uint32_t seed) : random_(seed) {}

  std::string Write() {
    scalars_ = {"%m", "%n", Op("tt.get_program_id", "", "i32", "axis = 0 : i32")};
    blocks_ = {Op("tt.make_range", "", kBlock, "end = 4 : i32, start = 0 : i32")};
    Statements(2);
    return R"("builtin.module"() ({ "tt.func"() <{sym_name = "k", sym_visibility = "public"}> ({
      ^bb0(%x: !tt.ptr<i32>, %m: i32, %n: i32):
      )" + text_ +
           R"("tt.return"() : () -> ()
      }) : () -> ()
    }) : () -> ()
)";
  }

 private:
  static constexpr const char* kBlock = "tensor<4xi32>";

  int Below(size_t end) { return static_cast<int>(random_() % end); }
  std::string Name() { return "%v" + std::to_string(++names_); }
  std::string From(const std::vector<std::string>& names) { return names[Below(names.size())]; }

  std::string Op(const std::string& op, const std::string& operands, const std::string& type,
                 const std::string& properties = "") {
    const std::string name = Name();
    text_ +=
        fmt::format("{} = \"{}\"({}) <{{{}}}> : () -> {}\n", name, op, operands, properties, type);
    return name;
  }

  std::string Constant(int value, bool is_block) {
    const std::string scalar =
        Op("arith.constant", "", "i32", fmt::format("value = {} : i32", value));
    return is_block ? Op("tt.splat", scalar, kBlock) : scalar;
  }

  std::string Test(bool is_block) {
    const std::string left = Integer(is_block, 1);
    return Op("arith.cmpi", left + ", " + Integer(is_block, 1), is_block ? "tensor<4xi1>" : "i1",
              fmt::format("predicate = {} : i64", Below(10)));
  }

  std::string Integer(bool is_block, int depth) {
    const std::string type = is_block ? kBlock : "i32";
    if (depth == 0) {
      if (Below(4) == 0) return Constant(Below(19) - 6, is_block);
      if (!is_block) return From(scalars_);
      return Below(2) == 0 ? From(blocks_) : Op("tt.splat", From(scalars_), kBlock);
    }
    const std::string a = Integer(is_block, depth - 1);
    switch (Below(7)) {
      case 0:
        return Op(From({"arith.divsi", "arith.remsi", "arith.remui", "arith.andi", "arith.ori",
                        "arith.xori"}),
                  a + ", " + Constant(2 + Below(9), is_block), type);
      case 1:
        return Op(From({"arith.shli", "arith.shrsi", "arith.shrui"}),
                  a + ", " + Constant(Below(4), is_block), type);
      case 2: {
        const std::string scaled = Op("arith.muli", a + ", " + Constant(37, is_block), type);
        return Op(From({"arith.extsi", "arith.extui"}),
                  Op("arith.trunci", scaled, is_block ? "tensor<4xi8>" : "i8"), type);
      }
      case 3: {
        const std::string test = Test(is_block);
        return Op("arith.select", test + ", " + a + ", " + Integer(is_block, 0), type);
      }
      default:
        return Op(From({"arith.addi", "arith.subi", "arith.muli", "arith.minsi", "arith.maxsi",
                        "arith.minui"}),
                  a + ", " + Integer(is_block, depth - 1), type);
    }
  }

  void Count() {
    const std::string index = Integer(true, 2);
    const std::string cell = Op("arith.remui", index + ", " + Constant(kCells, true), kBlock);
    const std::string pointers = "tensor<4x!tt.ptr<i32>>";
    const std::string at = Op("tt.addptr", Op("tt.splat", "%x", pointers) + ", " + cell, pointers);
    const std::string one = Constant(1, true);
    Op("tt.atomic_rmw", at + ", " + one + ", " + Test(true), kBlock,
       "atomic_rmw_op = 4 : i32, scope = 1 : i32, sem = 4 : i32");
  }

  // Writes a region in which these names are known too, and which yields `result()`.
  void Region(int depth, const std::string& scalar, const std::string& block, const auto& result) {
    const auto outside = std::pair(scalars_, blocks_);
    if (!scalar.empty()) scalars_.push_back(scalar);
    if (!block.empty()) blocks_.push_back(block);
    Statements(depth);
    const std::string yielded = result();
    text_ += fmt::format("\"scf.yield\"({}) : () -> ()\n", yielded);
    std::tie(scalars_, blocks_) = outside;
  }

  void Loop(int depth) {
    const std::string start = Op("arith.remsi", From(scalars_) + ", " + Constant(3, false), "i32");
    const std::string step = Below(2) == 0 ? Constant(2 + Below(3), false) : "%n";
    const std::string first = Integer(true, 1);
    const std::string stride = Integer(true, 0);
    const std::array<std::string, 3> names = {Name(), Name(), Name()};
    text_ += fmt::format("{} = \"scf.for\"({}, %m, {}, {}) ({{\n^bb0({}: i32, {}: {}):\n", names[0],
                         start, step, first, names[1], names[2], kBlock);
    Region(depth, names[1], names[2],
           [&] { return Op("arith.addi", names[2] + ", " + stride, kBlock); });
    text_ += fmt::format("}}) : () -> {}\n", kBlock);
    blocks_.push_back(names[0]);
  }

  void Branch(int depth) {
    const std::string test = Test(false);
    const std::string name = Name();
    text_ += fmt::format("{} = \"scf.if\"({}) ({{\n", name, test);
    Region(depth, "", "", [&] { return Integer(false, 1); });
    text_ += "}, {\n";
    Region(0, "", "", [&] { return Integer(false, 0); });
    text_ += "}) : () -> i32\n";
    scalars_.push_back(name);
  }

  void Statements(int depth) {
    if (depth > 0) Below(2) == 0 ? Loop(depth - 1) : Branch(depth - 1);
    Count();
  }

  std::mt19937 random_;
  std::string text_;
  int names_ = 0;
  std::vector<std::string> scalars_;
  std::vector<std::string> blocks_;
};

TEST(TtirReader, GivesExactlyTheAccessesThatRun) {
  int accesses_run = 0;
  for (uint32_t seed = 0; seed < 60; ++seed) {
    const std::string text = KernelWriter(seed).Write();
    const Terms sizes = {Symbol("m", {0, 6}), Symbol("n", {1, 9})};
    Launch launch = {.facts = Truth(true),
                     .grid = {2, 1, 1},
                     .storages = {{.name = "x", .element_bytes = 4, .axes = {{kCells, 1}}}}};
    ReadTtir(ttir::Parse(text), "/lib",
             std::array<KernelArgument, 3>{{{0, 0}, {sizes[0]}, {sizes[1]}}}, launch);

    const std::array<int64_t, 2> numbers = {seed % 7, 2 + seed % 3};
    Cells ran{};
    Machine machine;
    ttir::Kernel kernel(machine, text, "/lib");
    machine.BeginCase({.size = kCells, .work_limit = 1'000'000});
    machine.memory().Add({reinterpret_cast<std::byte*>(ran.data()), sizeof ran});
    kernel.Launch({2, 1, 1}, std::array<Number, 3>{reinterpret_cast<int64_t>(ran.data()),
                                                   numbers[0], numbers[1]});

    // The interpreter is given arguments, so nothing is folded as a constant would be.
    const auto concrete = [&](Term term) {
      return Rewrite(Substitute(term, sizes, Terms{numbers[0], numbers[1]}),
                     [](Term symbol) { return symbol->name.starts_with("folded") ? 0 : symbol; });
    };
    if (!MayBeExact(launch, concrete)) continue;
    ASSERT_EQ(PredictedCells(launch, concrete), ran) << "seed " << seed << "\n" << ToText(launch);
    for (const int32_t count : ran) accesses_run += count;
  }
  EXPECT_GT(accesses_run, 500);
}

}  // namespace
}  // namespace kwitness::prove
