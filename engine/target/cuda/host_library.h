// What a runner needs beside a compiled library, made from what binutils print of it.
#pragma once

#include <string>
#include <vector>

namespace kwitness {

// From `readelf -rW`: C source with a function for each that the library calls and nothing defines,
// such as cuBLAS's. The runner's own come first, so a stub runs only for a call that kwitness
// lacks.
std::string Stubs(const std::string& relocations);

// From `readelf --debug-dump=decodedline`: the addresses at which the source line changes.
std::string RowAddresses(const std::string& decoded_lines);

// From `addr2line -a -i` on those: the text of kCudaLinesFile.
std::string LineTable(const std::string& places, const std::vector<std::string>& library_folders);

}  // namespace kwitness
