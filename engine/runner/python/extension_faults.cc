#include "engine/runner/python/extension_faults.h"

#include <cxxabi.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "engine/core/findings/host_code.h"
#include "engine/os/crashes.h"

namespace kwitness::inline python_host {
namespace {

PythonHost* faulting_host = nullptr;
SignalActions earlier_handlers;

void Report(Finding finding) { faulting_host->Abandon({.finding = std::move(finding)}); }

void OnSignal(int number, siginfo_t* info, void* /*context*/) {
  sigaction(number, &earlier_handlers[number], nullptr);
  // The engine sends an abort to a runner that it has stopped waiting for.
  const bool is_own = number != SIGABRT || info->si_pid == getpid();
  const bool is_users = faulting_host->device().status().phase != Phase::kInterpreter;
  const SourceLocation* where = is_own && is_users ? faulting_host->ExtensionLine() : nullptr;
  if (where != nullptr && number == SIGABRT) {
    Report(findings::Aborts({*where}));
  } else if (where != nullptr) {
    // A device pointer is not even a possible address, which faults apart from an unmapped one.
    const char* advice =
        info->si_code == SI_KERNEL
            ? "look for host code that reads a GPU's tensor, and use .item() or .cpu() there"
            : "";
    const std::string how = fmt::format("crashes with signal {} ({})", number, strsignal(number));
    Report(findings::LauncherDies(*where, /*timed_out=*/false, how, advice));
  }
  raise(number);
}

}  // namespace

void CatchExtensionFaults(PythonHost& host) {
  faulting_host = &host;
  earlier_handlers = CatchCrashes(OnSignal);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names.

KWITNESS_EXPORT void __wrap___assert_fail(const char* condition, const char* file, unsigned line) {
  Report(findings::FailsAssertion({faulting_host->Caller()}, condition));
  fmt::print(stderr, "{}:{}: Assertion `{}' failed.\n", file, line, condition);
  std::abort();
}

KWITNESS_EXPORT void __wrap_exit(int status) {
  Report(findings::Exits({faulting_host->Caller()}, status));
  std::exit(status);
}

// The stack is gone by the time that Python sees the exception.
KWITNESS_EXPORT void __wrap___cxa_throw(void* exception, std::type_info* type,
                                        void (*destroy)(void*)) {
  faulting_host->thrown_at = faulting_host->Caller();
  abi::__cxa_throw(exception, type, destroy);
}

// NOLINTEND(bugprone-reserved-identifier)

// Each function of NVIDIA's that the stand-in lacks is replaced by a stub that calls this.
KWITNESS_EXPORT int kwitness_missing(const char* name) {
  cuda::Serve([&](cuda::Runtime& runtime) {
    const std::string message = fmt::format("it calls {}, which kwitness does not model", name);
    runtime.device.run().End(
        {Stop::Cause::kUnsupported, {.message = message, .marks = {{runtime.host.Caller()}}}});
  });
  return cuda::kInvalidValue;
}

}  // namespace kwitness::inline python_host
