#include "engine/check/runner_client/source_log.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <fstream>
#include <set>
#include <string_view>
#include <tuple>

#include "engine/os/files.h"

namespace kwitness::inline runner_client {
namespace {

Descriptor source_log;

void AppendToLog(const std::string& entry) {
  if (source_log.get() >= 0) std::ignore = write(source_log.get(), entry.c_str(), entry.size() + 1);
}

std::vector<std::string> LoggedAs(std::string_view kinds) {
  std::set<std::string> files;
  std::ifstream log(SourceLogPath());
  for (std::string entry; std::getline(log, entry, '\0');) {
    if (kinds.find(entry[0]) != std::string_view::npos) files.insert(entry.substr(1));
  }
  return {files.begin(), files.end()};
}

}  // namespace

void StartSourceLog() {
  source_log = Descriptor(Checked(memfd_create("sources", MFD_CLOEXEC), "memfd_create"));
  fcntl(source_log.get(), F_SETFL, O_APPEND);
}

void LogSource(const std::filesystem::path& file) { AppendToLog("s" + file.native()); }

void LogInput(const std::filesystem::path& file) { AppendToLog("i" + file.native()); }

std::string SourceLogPath() { return source_log.get() < 0 ? "" : PathOf(source_log).string(); }

std::vector<std::string> LoggedSources() { return LoggedAs("s"); }

std::vector<std::string> LoggedInputs() { return LoggedAs("si"); }

}  // namespace kwitness::inline runner_client
