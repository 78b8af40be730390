#include <gtest/gtest.h>

#include "engine/check/runner_client/runner_process.h"

namespace kwitness {
namespace {

TEST(ReadReply, RefusesWhatTheEngineCouldNotIndexBy) {
  const Reply sound = {.results = {.returned = {Tensor::Zeros(DType::kF16, {2, 3}), std::nullopt}},
                       .suspicions = {{Kind::kUninitialized, {0, 5}}},
                       .warnings = {{Kind::kFalseHint}}};
  const Bytes bytes = ToBytes(sound);
  EXPECT_TRUE(ReadReply(bytes));
  EXPECT_FALSE(ReadReply(std::span(bytes).first(bytes.size() - 1)));

  void (*const damages[])(Reply&) = {
      [](Reply& reply) { reply.results.returned[0]->bytes.pop_back(); },
      [](Reply& reply) {
        reply.results.returned[0]->shape = {-2, -3};
      },
      [](Reply& reply) { reply.results.returned[0]->type = DType{99}; },
      [](Reply& reply) { reply.suspicions[0].at.element = 6; },
      [](Reply& reply) { reply.suspicions[0].at.result = 1; },
      [](Reply& reply) { reply.suspicions[0].at.result = 2; },
      [](Reply& reply) { reply.warnings[0].kind = Kind{99}; },
      [](Reply& reply) { reply.launches = -1; },
  };
  for (const auto& damage : damages) {
    Reply reply = sound;
    damage(reply);
    EXPECT_FALSE(ReadReply(ToBytes(reply))) << &damage - damages;
  }
}

}  // namespace
}  // namespace kwitness
