// Any file is refused, or is a trace that can be compared with another and shown. An input that
// begins with a brace is what a file holds once it is decompressed, since few mutants of a whole
// file would pass its checksum.
#include <sys/mman.h>
#include <zstd.h>

#include "engine/core/errors.h"
#include "engine/os/descriptor.h"
#include "engine/tools/diff/trace_file.h"
#include "engine/tools/diff/views.h"
#include "fuzz/harness.h"

namespace kwitness {
namespace {

// More would only slow the fuzzer down.
constexpr int64_t kMostLanes = 1 << 16;

std::string Compressed(std::string_view bytes) {
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), 1));
  return frame;
}

TracedRun Read(std::string_view contents) {
  const Descriptor file(Checked(memfd_create("trace", 0), "memfd_create"));
  Checked(write(file.get(), contents.data(), contents.size()), "write");
  return ReadTrace("/proc/self/fd/" + std::to_string(file.get()));
}

// Another run of the same kernels, which ends earlier and whose later values differ.
TracedRun Rival(TracedRun run) {
  Execution& execution = run.execution;
  execution.events.resize(execution.events.size() * 7 / 8);
  for (std::byte& byte : std::span(execution.lanes).subspan(execution.lanes.size() / 2)) {
    byte ^= std::byte{1};
  }
  return run;
}

}  // namespace

void Fuzz(std::string_view input) {
  TracedRun run;
  try {
    run = Read(input.starts_with('{') ? Compressed(input) : std::string(input));
  } catch (const UserError& error) {
    return NoteRefusal(error);
  }
  int64_t lanes = 0;
  for (EventId id = 0; id < run.execution.events.size(); ++id) lanes += run.execution.LaneCount(id);
  if (lanes > kMostLanes) return;
  const TraceDiff diff({run, Rival(run)}, /*history_depth=*/4);
  DiffReport(diff, {});
}

}  // namespace kwitness
