// The signals with which a process crashes.
#pragma once

#include <array>
#include <csignal>

namespace kwitness::inline os {

using SignalActions = std::array<struct sigaction, NSIG>;

// Has `handler` take each of them, on a stack of its own so that it can report a stack overflow.
// Gives the actions that it replaces, by signal.
SignalActions CatchCrashes(void (*handler)(int, siginfo_t*, void*));

}  // namespace kwitness::inline os
