// Lets Python call compiled libraries that are linked to the stand-in CUDA runtime.
//
// There are two kinds. An extension was built by python/kwitness/extensions: its lines are known,
// it catches exceptions on its way back to Python, and its streams are torch's. Any other library
// is called through ctypes, and all its work counts as done when it returns. Code with a copy of
// CUDA of its own is in stray_calls.h.
#pragma once

#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "engine/runner/cuda_runtime/host_coverage.h"
#include "engine/runner/cuda_runtime/host_lines.h"
#include "engine/runner/cuda_runtime/runtime.h"
#include "engine/runner/device/runner_channel.h"
#include "engine/runner/python/stray_calls.h"
#include "engine/runner/python/torch_streams.h"

namespace kwitness::inline python_host {

class PythonHost final : public cuda::Host, public cuda::CoveredCode {
 public:
  // `line` is null if there is no engine.
  PythonHost(Device& device, RunnerChannel* line, int capability);

  // Whether the library that holds this function has registered kernels with the stand-in, and has
  // no other way to a GPU.
  static bool CanRun(const void* function);

  // Call it before the library is loaded. Its line table and what ptxas said of its kernels lie
  // beside it. Code under `library_folders` is not the user's.
  void AddExtension(const std::filesystem::path& library,
                    const std::vector<std::string>& library_folders);

  // Call these around each call of a library. `where` is the Python line that makes it, and
  // `streams` is given for an extension. Calls may nest.
  void BeginCall(SourceLocation where, TorchStreams* streams = nullptr);
  void EndCall();

  void BeginCase();
  void EndCase();

  // The innermost line of an extension that is running, if there is one.
  const SourceLocation* ExtensionLine();
  // Ends the case from a place that cannot be unwound. It returns only if there is no engine.
  void Abandon(Stop stop);
  Device& device() { return runtime_.device; }

  const SourceLocation& Caller() override;
  ptx::Module& ModuleOf(const void* fat_binary) override;
  void LeaveUsersCode() override;
  bool passes_host_addresses() const override { return true; }
  bool handles_page_faults() const override { return false; }
  void PrepareCall() override;
  cuda::Error error_after_stop() const override;
  std::vector<std::filesystem::path> SourceFiles() override;

  // From now on any code may call CUDA at any time.
  void AcceptStrayCalls(StrayCalls::Answerer answerer) { stray_.emplace(runtime_, answerer); }
  // torch has waited or made its streams wait, which may order those of such code too.
  void NoteTorchsWait();

  Machine* LaunchersMachine() override;
  Site* SiteAt(const void* return_address) override;

  SourceLocation thrown_at;  // Where an extension last threw an exception.

 private:
  struct Call {
    SourceLocation where;
    bool is_extension = false;
  };

  bool is_stray() const { return stray_ && calls_.empty(); }
  void AnswerAndExit();

  RunnerChannel* line_;
  cuda::Runtime runtime_;
  std::vector<Call> calls_;
  std::deque<cuda::HostLines> extensions_;
  std::optional<StrayCalls> stray_;
};

}  // namespace kwitness::inline python_host
