#include "engine/runner/gpu_code/ptx_rewriting.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "engine/machine/ptx/syntax/lexer.h"
#include "engine/machine/ptx/syntax/outline.h"
#include "engine/runner/gpu_code/elf_file.h"
#include "engine/runner/gpu_code/kept_sources.h"
#include "engine/runner/gpu_code/kernel_names.h"

namespace kwitness::inline gpu_code {
namespace {

using ptx::Lexer;

// More files than any module names, so that numbers beyond it are free.
constexpr int64_t kFileNumbers = 100'000;
// Added to a kept source's number, for the file in which its text was found.
constexpr int64_t kAsWritten = kFileNumbers / 2;

struct Edit {
  std::string_view old;  // A part of the text, perhaps an empty one.
  std::string text;
};

// An edit that begins inside an earlier one is dropped.
std::string Edited(std::string_view text, std::vector<Edit> edits) {
  std::ranges::stable_sort(edits, {}, [](const Edit& edit) { return edit.old.data(); });
  std::string result;
  const char* done = text.data();
  for (const Edit& edit : edits) {
    if (edit.old.data() < done) continue;
    result.append(done, edit.old.data()).append(edit.text);
    done = edit.old.data() + edit.old.size();
  }
  return result.append(done, text.data() + text.size());
}

bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// The declaration of a name, as far as the name. Both are parts of the text.
std::string_view HeadOf(std::string_view text, std::string_view name) {
  const std::string_view before = text.substr(0, name.data() - text.data());
  return before.substr(before.find_last_of(";}") + 1);
}

bool IsPrivate(std::string_view head) {
  return std::ranges::none_of(std::array{".visible", ".weak", ".extern", ".common"},
                              [&](const char* linkage) { return Contains(head, linkage); });
}

// Its private names and its files become unlike any other module's.
std::string ReadyToLink(std::string_view text, int64_t number, std::set<std::string>& taken,
                        const std::set<std::string_view>& defined_variables) {
  const ptx::Outline outline = ptx::ParseOutline(text, {});
  std::vector<Edit> edits;
  std::set<std::string_view> renamed;
  const auto declare = [&](std::string_view name) {
    if (!taken.emplace(name).second && IsPrivate(HeadOf(text, name))) renamed.insert(name);
  };
  for (const auto& [name, function] : outline.functions) declare(name);
  for (const auto& [name, variable] : outline.variables) {
    declare(name);
    const std::string_view head = HeadOf(text, variable.name);
    if (!Contains(head, ".extern") || !defined_variables.contains(name)) continue;
    const size_t begin = head.data() - text.data() + head.rfind(".extern");
    edits.push_back({text.substr(begin, text.find(';', begin) + 1 - begin)});
  }
  for (Lexer in(text); !in.AtEnd();) {
    const std::string_view token = in.Next();
    if (renamed.contains(token)) edits.push_back({token, fmt::format("{}_$_{}", token, number)});
    if (token != ".file" && token != ".loc" && token != "inlined_at") continue;
    const std::string_view file = in.Peek();
    edits.push_back({file, std::to_string(in.Integer() % kFileNumbers + number * kFileNumbers)});
  }
  return Edited(text, std::move(edits));
}

// The first word of each of a body's instructions.
std::vector<std::string_view> InstructionsIn(std::string_view body) {
  std::vector<std::string_view> starts;
  for (Lexer in(body); !in.AtEnd();) {
    const std::string_view first = in.Next();
    if (first == ";" || first == "{" || first == "}" || in.Takes(":")) continue;
    if (!first.starts_with('.')) starts.push_back(first);
    in.Until(";");
  }
  return starts;
}

bool IsToolkitFunction(std::string_view name) {
  const std::string plain = PlainName(name);
  return std::ranges::any_of(std::array{"cub::", "thrust::", "cuda::", "cooperative_groups::",
                                        "__internal_", "__nv_", "__cuda"},
                             [&](const char* prefix) { return plain.starts_with(prefix); });
}

constexpr const char* kToolkitsLines = "toolkit";

std::string FileDirective(int64_t number, const std::filesystem::path& file) {
  return fmt::format("\n.file {} {}\n", number, Quoted(file));
}

}  // namespace

std::string LibraryFolderOf(const std::string& file) {
  for (const std::string_view folder :
       {"/cuda/std/", "/cccl/", "/include/cuda/", "/include/cub/", "/include/thrust/",
        "/include/crt/", "/include/cooperative_groups/", "/include/c++/", "-packages/nvidia/",
        "/cupy/_core/", "/numba/cuda/", "/numba/np/", "/numba/cpython/", "/tilelang/src/",
        "/tilelang/3rdparty/", "/tilelang/language/", "/nvidia_cutlass_dsl/", "/warp/native/"}) {
    const size_t at = file.find(folder);
    if (at != std::string::npos) return file.substr(0, at + folder.size());
  }
  const std::filesystem::path folder = std::filesystem::path(file).parent_path();
  const bool is_toolkits_lines = IsKept(file) && folder.filename() == kToolkitsLines;
  std::error_code absent;
  return is_toolkits_lines || std::filesystem::exists(folder / "cuda_runtime.h", absent) ? folder
                                                                                         : "";
}

std::string LinkPtx(const std::vector<std::string>& modules) {
  if (modules.size() == 1) return modules[0];
  std::set<std::string_view> defined_variables;
  for (const std::string& text : modules) {
    for (const auto& [name, variable] : ptx::ParseOutline(text, {}).variables) {
      if (!Contains(HeadOf(text, variable.name), ".extern")) defined_variables.insert(name);
    }
  }
  std::string linked;
  std::set<std::string> taken;
  for (int64_t number = 0; const std::string& text : modules) {
    linked += ReadyToLink(text, number++, taken, defined_variables) + "\n";
  }
  return linked;
}

std::string WithOwnLines(const std::string& ptx, const std::filesystem::path& holder) {
  const auto has_lines = [](std::string_view text) {
    return Contains(text, ".loc\t") || Contains(text, ".loc ");
  };
  // With -lineinfo, a function that has none is the maths library's, and takes its caller's line.
  const bool any_has_lines = has_lines(ptx);
  constexpr int64_t kUsers = kFileNumbers - 1;
  constexpr int64_t kToolkits = kFileNumbers - 2;
  std::vector<size_t> line_starts = {0};
  for (size_t at = 0; (at = ptx.find('\n', at)) != std::string::npos;) line_starts.push_back(++at);

  std::vector<Edit> edits;
  std::set<int64_t> files;
  for (const auto& [symbol, function] : ptx::ParseOutline(ptx, {}).functions) {
    if (!function.body || has_lines(*function.body) || (any_has_lines && !function.is_kernel)) {
      continue;
    }
    const int64_t file = IsToolkitFunction(symbol) ? kToolkits : kUsers;
    files.insert(file);
    for (const std::string_view word : InstructionsIn(*function.body)) {
      const size_t offset = word.data() - ptx.data();
      const auto next = std::ranges::upper_bound(line_starts, offset);
      edits.push_back(
          {word.substr(0, 0), fmt::format(".loc {} {} {}\n", file, next - line_starts.begin(),
                                          offset - *std::prev(next) + 1)});
    }
  }
  std::string result = Edited(ptx, std::move(edits));
  const std::string name = (holder.empty() ? "generated" : holder.filename().string()) + ".ptx";
  if (files.contains(kUsers)) {
    const bool is_whole = MappedFile(holder).bytes() == ptx;
    result += FileDirective(kUsers, is_whole ? holder : KeepText(ptx, "ptx", name));
  }
  if (files.contains(kToolkits)) {
    result += FileDirective(kToolkits, KeepText(ptx, kToolkitsLines, name));
  }
  return result;
}

std::string WithLinesAsWritten(const std::string& ptx,
                               const std::vector<std::filesystem::path>& near) {
  std::map<int64_t, WrittenSource> moved;
  std::string directives;
  for (const auto& [number, file] : ptx::ParseOutline(ptx, {}).files) {
    std::optional<WrittenSource> written = FindAsWritten(file.path, near);
    if (!written) continue;
    directives += FileDirective(number + kAsWritten, written->file);
    moved[number] = *std::move(written);
  }
  if (moved.empty()) return ptx;

  std::vector<Edit> edits;
  for (Lexer in(ptx); !in.AtEnd();) {
    const std::string_view token = in.Next();
    if (token != ".loc" && token != "inlined_at") continue;
    const char* begin = in.Peek().data();
    const int64_t file = in.Integer();
    const int64_t line = in.Integer();
    const std::string_view column = in.Next();
    if (!moved.contains(file) || !moved[file].lines.contains(line)) continue;
    const WrittenSource::Line& written = moved[file].lines[line];
    edits.push_back(
        {{begin, column.data() + column.size()},
         fmt::format("{} {} {}", file + kAsWritten, written.number,
                     std::max<int64_t>(ptx::BitsOfNumber(column) + written.indent, 0))});
  }
  return Edited(ptx, std::move(edits)) + directives;
}

std::vector<std::string> LibraryFoldersOf(const std::string& ptx) {
  std::set<std::string> folders = {"/usr/include/", "/usr/lib/", "/usr/local/cuda"};
  for (const auto& [number, file] : ptx::ParseOutline(ptx, {}).files) {
    folders.insert(LibraryFolderOf(file.path));
  }
  folders.erase("");
  return {folders.begin(), folders.end()};
}

}  // namespace kwitness::inline gpu_code
