// A PTX file's top level: its variables, source files and functions. Bodies stay text until they
// are needed, so that one which cannot be read refuses only its own kernel.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/machine/ptx/syntax/declaration.h"

namespace kwitness::ptx {

// What a kernel's directives ask of its launches (PTX ISA, "Performance-Tuning Directives" and
// "Cluster Dimension Directives").
struct LaunchRules {
  std::optional<int64_t> max_threads;
  bool has_block_size = false;
  std::optional<std::array<int64_t, 3>> cluster;
  bool needs_cluster = false;
  std::optional<int64_t> max_cluster_blocks;
};

struct Function {
  bool is_kernel = false;
  std::vector<Declaration> results;
  std::vector<Declaration> parameters;
  LaunchRules rules;
  std::optional<std::string_view> body;  // Empty if it is defined elsewhere.
};

struct Outline {
  struct File {
    std::string path;
    bool is_library = false;
  };

  std::map<std::string_view, Function> functions;
  std::map<std::string_view, Declaration> variables;
  std::map<int64_t, File> files;
};

// The outline points into `text`. Throws Unsupported.
Outline ParseOutline(std::string_view text, const std::vector<std::string>& library_folders);

}  // namespace kwitness::ptx
