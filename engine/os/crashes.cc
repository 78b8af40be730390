#include "engine/os/crashes.h"

#include <cstddef>

namespace kwitness::inline os {

SignalActions CatchCrashes(void (*handler)(int, siginfo_t*, void*)) {
  static std::array<std::byte, 1 << 18> stack;
  const stack_t alternate = {.ss_sp = stack.data(), .ss_size = stack.size()};
  sigaltstack(&alternate, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  SignalActions earlier = {};
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    sigaction(number, &action, &earlier[number]);
  }
  return earlier;
}

}  // namespace kwitness::inline os
