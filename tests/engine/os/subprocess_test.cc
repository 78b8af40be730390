#include "engine/os/subprocess.h"

#include <gtest/gtest.h>

#include <csignal>
#include <stdexcept>

namespace kwitness {
namespace {

TEST(SubprocessTest, AnswersOnItsSocket) {
  Subprocess child([](const Descriptor& socket) { WriteAll(socket, ReadToEnd(socket, -1) + "!"); });
  WriteAll(child.socket(), "hello");
  shutdown(child.socket().get(), SHUT_WR);
  EXPECT_EQ(child.ReadAndWait(), "hello!");
  EXPECT_EQ(child.pid(), 0);
}

TEST(SubprocessTest, TellsHowItEnded) {
  EXPECT_EQ(Subprocess([](const Descriptor&) {}).Wait(), 0);
  EXPECT_EQ(Subprocess([](const Descriptor&) { _exit(7); }).Wait(), 7);
  EXPECT_EQ(Subprocess([](const Descriptor&) { throw std::runtime_error("no"); }).Wait(), 1);
  EXPECT_EQ(Subprocess([](const Descriptor&) { pause(); }).Kill(), -SIGKILL);
}

TEST(SubprocessTest, EndsWhenItIsReplaced) {
  Subprocess child([](const Descriptor&) { pause(); });
  const pid_t pid = child.pid();
  child = {};
  EXPECT_EQ(kill(pid, 0), -1);
}

TEST(CommandTest, GivesBothStreamsAndTheOutcome) {
  const CommandResult done =
      RunCommand({"sh", "-c", "echo $WORD; pwd >&2"}, "/", {{"WORD", "hello"}});
  EXPECT_TRUE(done.succeeded);
  EXPECT_EQ(done.output, "hello\n/\n");

  const CommandResult missing = RunCommand({"./no-such-program"}, "/");
  EXPECT_FALSE(missing.succeeded || missing.killed);
  EXPECT_EQ(missing.output, "cannot run ./no-such-program: No such file or directory");

  EXPECT_TRUE(RunCommand({"sh", "-c", "kill -9 $$"}, "/").killed);
}

}  // namespace
}  // namespace kwitness
