#include "engine/tools/diff/program_trace.h"

#include <elf.h>
#include <fmt/format.h>

#include <fstream>

#include "engine/core/append.h"
#include "engine/core/errors.h"
#include "engine/core/hash.h"
#include "engine/core/paths.h"
#include "engine/tools/run/program.h"

namespace kwitness::inline diff {

bool IsElfFile(const std::filesystem::path& file) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(file, absent)) return false;
  std::string start(SELFMAG, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start == ELFMAG;
}

TracedRun TraceProgram(const std::filesystem::path& program,
                       const std::vector<std::string>& arguments, int capability,
                       const TraceRequest& request) {
  constexpr uint64_t kLaunchWork = 10'000'000'000;
  const run::RunFolder folder(
      {.capability = capability, .launch_work = kLaunchWork, .trace = request});
  std::vector<std::string> command = {AbsolutePath(program)};
  Append(command, arguments);
  run::RunToEnd(command, folder.Variables(), /*prints_to_stderr=*/true);

  const std::string words = fmt::to_string(fmt::join(arguments, " "));
  TracedRun run = {.target = DisplayPath(program),
                   .origin = DisplayPath(program),
                   .input = {words.empty() ? "no arguments" : words},
                   .input_hash = Hash(words),
                   .outcome = "passes"};
  bool is_traced = false;
  for (const RunRecord& record : folder.Records()) {
    if (!record.gap.empty()) {
      throw Unsupported(fmt::format("{} cannot be traced: {}", run.origin, record.gap));
    }
    if (record.sighting && !IsWarning(record.sighting->finding)) {
      const Finding& finding = record.sighting->finding;
      run.outcome = NameOf(finding.kind);
      run.message = finding.message;
      run.stopped = true;
      if (!finding.marks.empty()) run.stop = finding.marks[0].where;
    }
    if (record.execution.empty() || is_traced) continue;
    run.execution = UnpackExecution(record.execution);
    is_traced = !run.execution.launches.empty();
  }
  if (!is_traced) throw Unsupported(run.origin + " has launched no kernel, or did not exit");
  return run;
}

}  // namespace kwitness::inline diff
