// Values and users' text, as literals in a reproducer's source.
#include <fmt/core.h>

#include "engine/core/paths.h"
#include "engine/report/documents/reproducer.h"
#include "engine/report/printable.h"

namespace kwitness::inline report {
namespace {

constexpr size_t kLineWidth = 88;

void Append(std::vector<NumberRun>& runs, const Number& number, DType type = DType::kF64) {
  std::string text = ToText(number, type);
  if (text == "-0") text = "-0.0";
  if (runs.empty() || runs.back().text != text) runs.push_back({std::move(text)});
  ++runs.back().count;
}

}  // namespace

std::string CppString(std::string_view text) {
  std::string out = "\"";
  for (const unsigned char c : text) {
    const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    out += plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:03o}", c);
  }
  return out + '"';
}

std::string PythonString(std::string_view text) {
  std::string out = "\"";
  while (!text.empty()) {
    const auto c = static_cast<uint8_t>(text[0]);
    const size_t length = c < 0x80 ? 0 : PrintableLength(text);
    if (length > 0) {
      out += text.substr(0, length);
    } else if (c >= 0x80) {
      out += fmt::format("\\udc{:02x}", c);  // As os.fsdecode has it.
    } else if (c < ' ' || c > '~') {
      out += fmt::format("\\x{:02x}", c);
    } else {
      out += fmt::format("{}{}", c == '"' || c == '\\' ? "\\" : "", text[0]);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return out + '"';
}

std::vector<NumberRun> RunsOf(const Tensor& tensor) {
  std::vector<NumberRun> runs;
  for (int64_t flat = 0; flat < tensor.size(); ++flat) Append(runs, tensor.Get(flat), tensor.type);
  return runs;
}

LimitRuns RunsOf(std::span<const Allowance> allowances) {
  LimitRuns runs;
  for (const Allowance& allowance : allowances) {
    Append(runs.values, allowance.truth);
    Append(runs.low, allowance.low);
    Append(runs.high, allowance.high);
    Append(runs.nan, int64_t{allowance.nan ? 1 : 0});
  }
  return runs;
}

std::string Wrapped(std::span<const std::string> items, std::string_view separator,
                    std::string_view line_break) {
  std::string out;
  size_t column = 0;
  for (const std::string& item : items) {
    const bool full = column > 0 && column + item.size() > kLineWidth;
    if (column > 0) out += full ? line_break : separator;
    column = (full ? 0 : column) + item.size() + separator.size();
    out += item;
  }
  return out;
}

std::string BesideFile(const std::filesystem::path& path, const std::filesystem::path& file) {
  return AbsolutePath(path).lexically_relative(AbsolutePath(file).parent_path());
}

}  // namespace kwitness::inline report
