// `kwitness init`: drafts contracts, or scaffolds an operator. It only adds files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace kwitness::inline init {

struct InitOptions {
  std::string target;                 // FILE:ENTRY or MODULE:ENTRY; empty with `op`.
  std::vector<std::string> observed;  // A script or test, and its arguments.
  std::string op;
  std::string body;
  std::vector<std::string> references;
  std::filesystem::path folder = ".";
  int capability = 90;
};

struct NewFile {
  std::filesystem::path path;
  std::string text;
};

// Writes all of the files or none, and returns them. The first holds a contract that parses.
// `python` is as for ForkServer. Throws UserError.
std::vector<NewFile> Init(const InitOptions& options, const std::filesystem::path& python);

// How much drafting from a whole suite may do.
struct SuiteLimits {
  double seconds = 600;
  int64_t cases = 0;  // In each trial. With 0, it depends on the size of the kernels.
  int64_t jobs = 0;   // With 0, it depends on the machine.
};

struct SuiteDrafts {
  std::string summary;  // For the terminal; not yet printable.
  std::string json;     // An array, with an object for each launcher.
  std::vector<std::filesystem::path> files;
};

// Drafts and tries a contract for each launcher that `options.observed` reaches. Each is written as
// soon as it has been tried, so an interrupted run keeps what it has done. Throws UserError.
SuiteDrafts InitFromSuite(const InitOptions& options, const SuiteLimits& limits,
                          const std::filesystem::path& python);

}  // namespace kwitness::inline init
