#include "engine/machine/ptx/ops/device_printf.h"

#include <algorithm>
#include <array>
#include <cstdio>

namespace kwitness::ptx {
namespace {

std::string* printed_text = nullptr;

template <typename T>
T TakeArgument(std::string_view arguments, size_t& at) {
  T value{};
  at = (at + sizeof value - 1) / sizeof value * sizeof value;
  if (at < arguments.size()) arguments.copy(reinterpret_cast<char*>(&value), sizeof value, at);
  at += sizeof value;
  return value;
}

std::string Formatted(const std::string& specifier, auto value) {
  std::array<char, 4096> text{};
  std::snprintf(text.data(), text.size(), specifier.c_str(), value);
  return text.data();
}

}  // namespace

void KeepPrintedIn(std::string& text) { printed_text = &text; }

std::string* PrintedText() { return printed_text; }

std::string FormatPrintf(std::string_view format, std::string_view arguments,
                         const std::function<std::string_view(uint64_t)>& text_at) {
  const auto is_among = [](char c, std::string_view set) { return set.find(c) != set.npos; };
  format = format.substr(0, format.find('\0'));
  std::string out;
  size_t taken = 0;
  for (size_t at = 0; at < format.size(); ++at) {
    const size_t end =
        format[at] == '%' ? format.find_first_not_of("#0- +123456789.*hlzjt", at + 1) : at;
    if (end == at || end == std::string_view::npos) {
      out += format[at];
      continue;
    }
    std::string specifier;
    bool is_long = false;
    for (const char c : format.substr(at, end - at)) {
      is_long |= is_among(c, "lzjt");
      if (c == '*') specifier += std::to_string(TakeArgument<int32_t>(arguments, taken));
      if (!is_among(c, "*lzjt")) specifier += c;
    }
    const char type = format[end];
    if (is_among(type, "diouxX") && is_long) {
      out += Formatted(specifier + "ll" + type, TakeArgument<long long>(arguments, taken));
    } else if (is_among(type, "diouxXc")) {
      out += Formatted(specifier + type, TakeArgument<int32_t>(arguments, taken));
    } else if (is_among(type, "fFeEgGaA")) {
      out += Formatted(specifier + type, TakeArgument<double>(arguments, taken));
    } else if (type == 'p') {
      out += Formatted(specifier + type, TakeArgument<void*>(arguments, taken));
    } else if (type == 's') {
      const std::string_view rest = text_at(TakeArgument<uint64_t>(arguments, taken));
      out += Formatted(specifier + type, std::string(rest.substr(0, rest.find('\0'))).c_str());
    } else {
      out += type == '%' ? "%" : format.substr(at, end + 1 - at);
    }
    at = end;
  }
  return out;
}

}  // namespace kwitness::ptx
