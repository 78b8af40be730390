// What a runner needs beside a compiled library, made from what binutils print of it.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "engine/core/target_options.h"

namespace kwitness::inline runner_client {

// From `readelf -rW`: the functions that the library calls and nothing defines, such as cuBLAS's.
std::set<std::string> MissingFunctions(const std::string& relocations);

// C source with a stub for each missing function. The runner's own definitions take precedence, so
// a stub runs only for a call that kwitness lacks. On the stand-in, a function of cuBLAS's is the
// runner's __wrap_NAME if it has that.
std::string Stubs(const std::set<std::string>& missing, DeviceKind device);

// The text of kCudaLibrariesFile. `toolkit` is the folder above nvcc's.
std::string ToolkitLibraries(const std::set<std::string>& missing,
                             const std::filesystem::path& toolkit);

// From `readelf --debug-dump=decodedline`: the addresses at which the source line changes.
std::string RowAddresses(const std::string& decoded_lines);

// From `addr2line -a -i` on those: the text of kCudaLinesFile.
std::string LineTable(const std::string& places, const std::vector<std::string>& library_folders);

}  // namespace kwitness::inline runner_client
