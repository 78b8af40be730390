// The CUDA runner. The engine starts it with these arguments:
//   DOORBELL MEMORY LAST_WORDS FOLDER DEVICE CAPABILITY CALL_FILE CALL_LINE LIBRARY_FOLDER...
// or for a saved launch:
//   DOORBELL MEMORY LAST_WORDS --launch FILE CAPABILITY
#include <cstdio>

#include "engine/core/errors.h"
#include "engine/core/heap.h"
#include "engine/core/text_file.h"
#include "engine/runner/cuda_host/call.h"
#include "engine/runner/cuda_host/gpu_call.h"
#include "engine/runner/cuda_host/host_faults.h"
#include "engine/runner/cuda_runtime/watched/launch_replay.h"
#include "engine/runner/device/runner_channel.h"

namespace kwitness::cuda {
namespace {

constexpr size_t kLargestPtx = size_t{1} << 30;

// Loading is a case of its own, since the file's constructors may call CUDA.
Reply Load(CudaHost& host, bool on_gpu, const std::filesystem::path& folder,
           const SourceLocation& call, const std::vector<std::string>& library_folders) {
  CaseRun& run = host.device.BeginCase(
      Request{.input = {.platform = {.sm_count = host.device.status().first_sm_count}},
              .fill = kLoadingFill});
  run.reply().launcher = call;
  run.Attempt([&] {
    const std::string ptx = ReadTextFile(folder / kCudaPtxFile, kLargestPtx);
    host.runtime.is_unused = on_gpu;
    if (on_gpu) return StartGpu(host, ptx);
    host.runtime.build.kernels =
        ParsePtxasReport(ReadTextFile(folder / kCudaResourcesFile, kLargestPtx));
    host.module = &host.device.LoadPtx(ptx, library_folders);
  });
  host.Enter(Phase::kLoading, [&] {
    try {
      host.code.Load();
    } catch (const UserError& error) {
      run.End({Stop::Cause::kUserError, {.message = error.what(), .marks = {{call}}}});
    }
  });
  if (on_gpu) run.Attempt([&] { RequireWorkingRuntime(host); });
  return run.Finish();
}

[[noreturn]] void RunCases(const std::vector<std::string>& words) {
  KeepFreedMemory();
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);

  RunnerChannel line(std::stoi(words.at(0)), std::stoi(words.at(1)));
  const std::filesystem::path folder = words.at(3);
  const bool on_gpu = words.at(4) == "cuda";
  const SourceLocation call = {words.at(6), std::stoi(words.at(7))};
  CudaHost host(line.status(), std::stoi(words.at(5)), folder, call);
  CatchHostFaults(std::stoi(words.at(2)));

  Reply reply = Load(host, on_gpu, folder, call, {words.begin() + 8, words.end()});
  const auto run_case = on_gpu ? RunCaseOnGpu : RunCase;
  while (true) {
    std::fflush(stdout);
    ByteReader reader(line.Exchange(std::move(reply)));
    if (reader.AtEnd()) break;
    auto request = reader.Next<Request>();
    reply = run_case(host, std::move(request), reader.Next<CudaCall>());
  }
  // The file's destructors would call a runtime that has no case.
  _exit(0);
}

[[noreturn]] void RunLaunches(const std::vector<std::string>& words) {
  RunnerChannel line(std::stoi(words.at(0)), std::stoi(words.at(1)));
  const SourceLocation file = {words.at(4)};
  CudaHost host(line.status(), std::stoi(words.at(5)), "", file);
  LaunchReplay replay(host.runtime, file.file);
  for (Reply reply = {.launcher = file};;) {
    const std::span<const std::byte> message = line.Exchange(std::move(reply));
    if (message.empty()) _exit(0);
    reply = replay.Run(FromBytes<Request>(message));
  }
}

}  // namespace
}  // namespace kwitness::cuda

int main(int argc, char** argv) {
  if (argc == 7 && std::string_view(argv[4]) == "--launch") {
    kwitness::cuda::RunLaunches({argv + 1, argv + argc});
  }
  if (argc < 9) {
    std::fputs("kwitness starts this program by itself\n", stderr);
    return 2;
  }
  kwitness::cuda::RunCases({argv + 1, argv + argc});
}
