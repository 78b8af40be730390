#include "engine/protocol/channel.h"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include "engine/protocol/messages.h"
#include "engine/protocol/pipe.h"

namespace kwitness {
namespace {

TEST(Channel, CarriesMessagesAndNoticesWhenTheOtherSideHasGone) {
  auto [near, far] = SocketPair(SOCK_STREAM);
  const Descriptor memory = Channel::NewMemory();
  Channel engine(std::move(near), memory);
  {
    Channel runner(std::move(far), memory);
    ASSERT_TRUE(engine.Send(ToBytes(Request{.work_limit = 7})));
    EXPECT_EQ(FromBytes<Request>(runner.Receive()).work_limit, 7);
    ASSERT_TRUE(runner.Send(ToBytes(Reply{.launches = 3})));
    EXPECT_EQ(FromBytes<Reply>(engine.Receive()).launches, 3);
  }
  EXPECT_FALSE(engine.Send(ToBytes(Request{})));
  EXPECT_TRUE(engine.Receive().empty());
}

}  // namespace
}  // namespace kwitness
