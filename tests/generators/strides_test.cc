// Constraints on strides hold in every case, and leave the layouts that they allow.
#include <gtest/gtest.h>

#include "engine/contract/admit/admit.h"
#include "generators/case_space.h"
#include "tests/generators/contracts.h"

namespace kwitness {
namespace {

// How many of 300 drawn cases have a first tensor that is not dense. All must be allowed.
int OddCases(const std::string& lines) {
  const Contract contract = ContractOf(lines);
  const CaseSpace space(contract);
  Random random(1);
  int odd = 0;
  for (int i = 0; i < 300; ++i) {
    Input input = space.Materialize(space.Draw(random, {600}));
    EXPECT_EQ(Admit(contract, input), std::nullopt) << lines;
    const TensorArgument& tensor = *input.arguments[0].tensor();
    odd += tensor.placement != Placement::Dense(tensor.values.shape) ? 1 : 0;
  }
  return odd;
}

TEST(Strides, HoldAndLeaveOddLayouts) {
  const std::string tensors = "in k: f16[B, L, D]\ninout v: f16[B, L, E] optional\n";
  for (const char* lines :
       {"k.stride(-1) == 1", "k.stride(0) % 8 == 0, k.stride(1) % 8 == 0, k.stride(2) == 1",
        "k.stride() == v.stride()", "k.stride() == v.stride(), v.stride(1) % 8 == 0",
        "k.stride(0) == 1", "k.stride(0) == 0", "k.stride(0) == L * k.stride(1)",
        "k.stride(1) >= D + 3", "k.stride(1) == 1 or k.stride(2) == 1",
        "k.stride() == (L * (D + 1), D + 1, 1)"}) {
    EXPECT_GT(OddCases(tensors + lines), 30) << lines;
  }
}

TEST(Strides, OfADenseTensorConstrainItsDims) {
  EXPECT_EQ(OddCases("in x: f32[M, N] contiguous\nx.stride(0) % 8 == 0"), 0);
  const Contract contract = ContractOf("in x: f32[M, N] contiguous\nx.stride(0) % 8 == 0");
  EXPECT_EQ(CaseSpace(contract).Smallest().dims, (Sizes{1, 8}));
}

TEST(Strides, AnAlignedTensorStartsAtManyOffsets) {
  EXPECT_GT(OddCases("in x: T[M, N] contiguous aligned(16)\nT in f16 f64"), 100);
}

}  // namespace
}  // namespace kwitness
