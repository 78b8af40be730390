// printf in a kernel.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace kwitness::ptx {

// Kernels that are decoded from now on append what they print to `text`, which must last. Until
// then they print nothing, as a search runs thousands of cases.
void KeepPrintedIn(std::string& text);
// Null until then.
std::string* PrintedText();

// `arguments` has each value at a multiple of its size, as the PTX Interoperability Guide sets out
// under "System Calls". `text_at` gives the bytes from an address to the end of its variable.
std::string FormatPrintf(std::string_view format, std::string_view arguments,
                         const std::function<std::string_view(uint64_t)>& text_at);

}  // namespace kwitness::ptx
