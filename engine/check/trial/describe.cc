#include "engine/check/trial/describe.h"

#include <map>
#include <set>

#include "engine/contract/source_files.h"
#include "engine/contract/syntax/source_lines.h"
#include "engine/core/errors.h"
#include "engine/core/text_file.h"

namespace kwitness::inline trial {
namespace {

void AddEquation(std::string& text, const std::string& name, std::string_view value) {
  text.append(text.empty() ? "" : ", ").append(name).append(" = ").append(value);
}

// A kernel's line that stands in one of Python's strings is CUDA, as for load_inline.
bool IsInPythonString(const SourceLocation& where) {
  static std::map<std::string, std::set<int>> lines_by_file;
  const auto [lines, is_new] = lines_by_file.try_emplace(where.file);
  if (is_new && SyntaxOf(where.file) == Syntax::kPython) {
    try {
      const std::string text = NormalizeText(ReadTextFile(where.file, kMaxSourceBytes));
      for (const SourceLine& line : SplitLines(text, Syntax::kPython)) {
        if (line.starts_in_literal) lines->second.insert(line.number);
      }
    } catch (const UserError&) {
      return false;  // A witness may outlive its source.
    }
  }
  return lines->second.contains(where.line);
}

}  // namespace

std::string SizesText(const Dims& sizes) {
  std::string text;
  for (const auto& [name, size] : sizes) AddEquation(text, name, std::to_string(size));
  return text;
}

std::string Describe(const Input& input) {
  std::string text = SizesText(input.dims);
  for (const auto& [name, type] : input.types) AddEquation(text, name, NameOf(type));
  return text;
}

// Only a Python launcher can run Triton kernels.
KernelLanguage KernelLanguageAt(const Contract& contract, const SourceLocation& where) {
  const bool is_ptx =
      contract.host == HostLanguage::kCuda || IsCudaFile(where.file) || IsInPythonString(where);
  return is_ptx ? KernelLanguage::kPtx : KernelLanguage::kTriton;
}

KernelLanguage KernelLanguageAt(const Contract& contract, const Finding& finding) {
  return KernelLanguageAt(contract,
                          finding.marks.empty() ? SourceLocation{} : finding.marks[0].where);
}

}  // namespace kwitness::inline trial
