#include "engine/check/runner_client/cuda/host_library.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "engine/core/paths.h"
#include "engine/core/source_location.h"

namespace kwitness::inline runner_client {

std::set<std::string> MissingFunctions(const std::string& relocations) {
  std::set<std::string> missing;
  std::istringstream lines(relocations);
  for (std::string line; std::getline(lines, line);) {
    std::string offset, info, type, value, name;
    if (!(std::istringstream(line) >> offset >> info >> type >> value >> name)) continue;
    // A name from a library that was linked has a version. A variable must not pass for a function.
    if (value.find_first_not_of('0') == std::string::npos && name.find('@') == std::string::npos &&
        (type.ends_with("JUMP_SLOT") || name.starts_with("cuda") || name.starts_with("cublas"))) {
      missing.insert(name);
    }
  }
  return missing;
}

std::string Stubs(const std::set<std::string>& missing, DeviceKind device) {
  std::string stubs = "void kwitness_missing(const char*);\n";
  for (int number = 0; const std::string& name : missing) {
    stubs +=
        fmt::format("static void stub{}(void) {{ kwitness_missing(\"{}\"); }}\n", number, name);
    std::string chosen = fmt::format("stub{}", number);
    if (device == DeviceKind::kCpu && name.starts_with("cublas")) {
      stubs += fmt::format("void __wrap_{}(void) __attribute__((weak));\n", name);
      chosen = fmt::format("__wrap_{0} ? __wrap_{0} : {1}", name, chosen);
    }
    stubs += fmt::format(
        "static void* choose{0}(void) {{ return {2}; }}\n"
        "void entry{0}(void) __asm__(\"{1}\") __attribute__((ifunc(\"choose{0}\")));\n",
        number++, name, chosen);
  }
  return stubs;
}

std::string ToolkitLibraries(const std::set<std::string>& missing,
                             const std::filesystem::path& toolkit) {
  std::string files;
  // Each library's functions begin with its name.
  for (const char* library :
       {"cublasLt", "cublas", "cudnn", "cufft", "curand", "cusolver", "cusparse", "nvrtc"}) {
    const auto first = missing.lower_bound(library);
    if (first == missing.end() || !first->starts_with(library)) continue;
    const std::string name = fmt::format("lib{}.so", library);
    const std::filesystem::path in_toolkit = toolkit / "lib64" / name;
    files += (std::filesystem::exists(in_toolkit) ? in_toolkit.string() : name) + "\n";
  }
  return files;
}

std::string RowAddresses(const std::string& decoded_lines) {
  std::set<std::string> addresses = {"0x0"};
  std::istringstream words(decoded_lines);
  for (std::string word; words >> word;) {
    if (word.starts_with("0x")) addresses.insert(word);
  }
  return fmt::to_string(fmt::join(addresses, "\n"));
}

std::string LineTable(const std::string& places, const std::vector<std::string>& library_folders) {
  std::map<uint64_t, SourceLocation> rows;
  SourceLocation* row = &rows[0];
  std::istringstream lines(places);
  // Each address is followed by its place, and then by the places that inlined it.
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("0x")) {
      row = &rows[std::strtoull(line.c_str(), nullptr, 16)];
    } else if (row->line == 0 && line.starts_with('/') && !IsUnderAny(line, library_folders)) {
      const size_t colon = line.rfind(':');
      *row = {line.substr(0, colon), std::atoi(line.c_str() + colon + 1)};
    }
  }
  std::string table;
  SourceLocation last;
  for (const auto& [offset, where] : rows) {
    if (where != last) table += fmt::format("{} {} {}\n", offset, where.line, where.file);
    last = where;
  }
  return table;
}

}  // namespace kwitness::inline runner_client
