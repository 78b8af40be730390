// The CUDA runner. The engine starts it with these arguments:
//   DOORBELL MEMORY LAST_WORDS FOLDER DEVICE CAPABILITY CALL_FILE CALL_LINE LIBRARY_FOLDER...
#include <malloc.h>

#include <cstdio>

#include "engine/core/errors.h"
#include "engine/core/text_file.h"
#include "engine/runner/cuda/call.h"
#include "engine/runner/cuda/gpu_call.h"
#include "engine/runner/cuda/host_faults.h"

namespace kwitness::cuda {
namespace {

constexpr size_t kLargestPtx = size_t{1} << 30;

// Loading is a case of its own, since the file's constructors may call CUDA.
Reply Load(Runtime& runtime, bool on_gpu, const std::filesystem::path& folder,
           const SourceLocation& call, const std::vector<std::string>& library_folders) {
  CaseRun& run = runtime.run.emplace(
      runtime.machine, Request{.input = {.platform = {.sm_count = runtime.status.first_sm_count}}});
  run.reply().launcher = call;
  run.Attempt([&] {
    const std::string ptx = ReadTextFile(folder / kCudaPtxFile, kLargestPtx);
    if (on_gpu) return StartGpu(runtime, ptx);
    runtime.module.emplace(runtime.machine, ptx, library_folders);
    runtime.module->AddVariables();
  });
  runtime.Enter(Phase::kLoading, [&] {
    try {
      runtime.host.Load();
    } catch (const UserError& error) {
      run.End({Stop::Cause::kUserError, {.message = error.what(), .marks = {{call}}}});
    }
  });
  if (on_gpu) run.Attempt([&] { RequireWorkingRuntime(runtime); });
  return run.Finish();
}

void Send(Channel& channel, Reply reply) {
  std::fflush(stdout);
  try {
    channel.Send(ToBytes(reply));
  } catch (const TooCostly& error) {
    channel.Send(ToBytes(Reply{.stop = Stop{Stop::Cause::kTooCostly, {.message = error.what()}},
                               .feedback = std::move(reply.feedback)}));
  }
}

[[noreturn]] void RunCases(const std::vector<std::string>& words) {
  // Faulting a tensor's pages in again for each case would cost more than most kernels.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);

  Channel channel(Descriptor(std::stoi(words.at(0))), Descriptor(std::stoi(words.at(1))));
  const std::filesystem::path folder = words.at(3);
  const bool on_gpu = words.at(4) == "cuda";
  const SourceLocation call = {words.at(6), std::stoi(words.at(7))};
  Runtime runtime(channel.status(), std::stoi(words.at(5)), folder, call);
  CatchHostFaults(std::stoi(words.at(2)));

  Send(channel, Load(runtime, on_gpu, folder, call, {words.begin() + 8, words.end()}));
  const auto run_case = on_gpu ? RunCaseOnGpu : RunCase;
  for (std::span<const std::byte> message; !(message = channel.Receive()).empty();) {
    ByteReader reader(message);
    auto request = reader.Next<Request>();
    Send(channel, run_case(runtime, std::move(request), reader.Next<CudaCall>()));
  }
  // The file's destructors would call a runtime that has no case.
  _exit(0);
}

}  // namespace
}  // namespace kwitness::cuda

int main(int argc, char** argv) {
  if (argc < 9) {
    std::fputs("kwitness starts this program by itself\n", stderr);
    return 2;
  }
  kwitness::cuda::RunCases({argv + 1, argv + argc});
}
