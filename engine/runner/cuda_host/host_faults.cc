#include "engine/runner/cuda_host/host_faults.h"

#include <cxxabi.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <exception>

#include "engine/core/errors.h"
#include "engine/core/findings/host_code.h"
#include "engine/os/crashes.h"
#include "engine/runner/cuda_host/cuda_host.h"

namespace kwitness::cuda {
namespace {

int last_words_socket = -1;

std::string Demangled(const char* name) {
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(name, nullptr, nullptr, nullptr), &std::free);
  return text ? text.get() : name;
}

findings::HostLine CallingLine() {
  CudaHost& host = TheHost();
  return {host.Caller(), host.device.status().phase == Phase::kReference};
}

[[noreturn]] void Fail(Finding finding) { TheHost().Abandon({.finding = std::move(finding)}); }

// Nothing has been unwound yet, so the stack still shows where the exception came from.
[[noreturn]] void OnTerminate() {
  const std::type_info* type = abi::__cxa_current_exception_type();
  if (type == nullptr) Fail(findings::Terminates(CallingLine()));
  std::optional<std::string> what;
  try {
    throw;
  } catch (const std::bad_alloc&) {
    TheHost().Abandon(
        {Stop::Cause::kTooCostly, {.message = "it needs more memory than a runner has"}});
  } catch (const std::exception& error) {
    what = error.what();
  } catch (...) {
    // It has no text to quote.
  }
  Fail(findings::Throws(CallingLine(), Demangled(type->name()), what));
}

void OnSignal(int number, siginfo_t* info, void* /*context*/) {
  CudaHost& host = TheHost();
  const SourceLocation& where = host.Caller();
  if (number == SIGSEGV && host.runtime.streams &&
      host.runtime.streams->watch.OpenAt(static_cast<const std::byte*>(info->si_addr), where)) {
    return;
  }
  std::signal(number, SIG_DFL);
  dprintf(last_words_socket, "  File \"%s\", line %d\n", where.file.c_str(), where.line);
  // A device pointer is not even a possible address, which faults apart from an unmapped one.
  if ((number == SIGSEGV || number == SIGBUS) && info->si_code == SI_KERNEL) {
    dprintf(last_words_socket,
            "advice look for host code that uses a device pointer, and copy with cudaMemcpy\n");
  }
  raise(number);
}

}  // namespace

void CatchHostFaults(int last_words) {
  last_words_socket = last_words;
  std::set_terminate(OnTerminate);

  const rlimit no_core = {};
  setrlimit(RLIMIT_CORE, &no_core);
  CatchCrashes(OnSignal);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names.

KWITNESS_EXPORT void __wrap___assert_fail(const char* condition) {
  Fail(findings::FailsAssertion(CallingLine(), condition));
}

KWITNESS_EXPORT void __wrap_exit(int status) { Fail(findings::Exits(CallingLine(), status)); }

KWITNESS_EXPORT void __wrap_abort() { Fail(findings::Aborts(CallingLine())); }

// NOLINTEND(bugprone-reserved-identifier)

// Each function that the user's library lacks is replaced by a stub that calls this.
KWITNESS_EXPORT void kwitness_missing(const char* name) {
  CudaHost& host = TheHost();
  const std::string_view called = name;
  std::string message =
      fmt::format("it calls {}, which is in no file of the contract; a `sources` line adds one",
                  Demangled(name));
  if (called.starts_with("cu") || called.starts_with("__cu"))
    message = fmt::format("it calls {}, which kwitness does not model", name);
  // The light headers keep their tensors in Python.
  if (called.starts_with("Py"))
    message = "it makes a torch tensor; check such a launcher from Python, as an extension";
  host.Abandon({Stop::Cause::kUnsupported, {.message = message, .marks = {{host.Caller()}}}});
}

// The shim calls this in place of a call that would lose part of an integer.
KWITNESS_EXPORT void kwitness_narrowed(const char* name, int64_t value, int bits, bool is_signed) {
  ServeShim([&](Runtime& runtime) {
    const std::string message = fmt::format(
        "{} = {} does not fit the {}-bit {} parameter that it is passed to; widen that, or limit "
        "{} "
        "in the contract",
        name, value, bits, is_signed ? "signed" : "unsigned", name);
    runtime.device.run().End(
        {Stop::Cause::kUnsupported, {.message = message, .marks = {{runtime.host.Caller()}}}});
  });
}

}  // namespace kwitness::cuda
