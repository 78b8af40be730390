// MLIR's generic form as a tree. Every view points into the parsed text.
//
// Types, attributes and locations stay as text until an op asks for them, so syntax that no
// modelled op needs can never stop a kernel from loading.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace kwitness::ttir {

struct Operation;

struct BlockArgument {
  std::string_view name;
  std::string_view type;
  std::string_view location;
};

struct Block {
  std::string_view label;
  std::vector<BlockArgument> arguments;
  std::vector<Operation> operations;
};

using Region = std::vector<Block>;

struct Operation {
  std::string_view name;
  std::vector<std::string> results;  // As operands spell them: "%x", or "%x#1" in a group.
  std::vector<std::string_view> result_types;
  std::vector<std::string_view> operands;
  std::vector<std::string_view> successors;
  std::vector<std::pair<std::string_view, std::string_view>> attributes;  // Properties too.
  std::vector<Region> regions;
  std::string_view location;  // "loc(...)", or empty.

  // The value's text, which is empty for a unit attribute.
  std::optional<std::string_view> Find(std::string_view attribute) const {
    for (const auto& [key, value] : attributes) {
      if (key == attribute) return value;
    }
    return std::nullopt;
  }
};

struct Module {
  Operation root;
  std::unordered_map<std::string_view, std::string_view> aliases;  // "#loc3" to "loc(...)".
};

// Throws Unsupported if the text is not in the generic form.
Module Parse(std::string_view text);

}  // namespace kwitness::ttir
