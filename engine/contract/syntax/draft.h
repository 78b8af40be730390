// The steps from a file to its contracts: blocks of lines, then drafts, whose names are not yet
// looked up, and then contracts.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/contract/contract.h"
#include "engine/contract/syntax/source_lines.h"
#include "engine/contract/syntax/tokens.h"

namespace kwitness::inline contract {

struct Block {
  SourceLocation where;     // Of `kwitness:`.
  Line launcher;            // What follows the colon.
  std::vector<Line> lines;  // Without trailing comments; none is empty.
};

// Finds where each contract begins and ends. Throws UserError.
std::vector<Block> FindBlocks(std::string_view text, Syntax syntax, const std::string& file);

// Whether the line is the word `sources` and then a source file. A dim may have that name too.
bool IsSourcesLine(std::string_view text);

struct Mention {
  std::string name;
  SourceLocation where;
};

// `NAME in A B C`. Whether it chooses a type or a size depends on how the name is used.
struct ChoiceLine {
  Mention subject;
  std::vector<Expression> items;
};

// `try NAME=VALUE ...`
struct TryDraft {
  std::vector<std::pair<Mention, Expression>> settings;
  SourceLocation where;
};

struct Draft {
  Contract contract;  // Without dims, type variables and gradients.
  std::vector<Mention> type_variables;
  std::vector<ChoiceLine> choices;
  std::vector<Mention> gradients;
  std::vector<TryDraft> tries;
};

// Checks the syntax of each line. Throws UserError.
Draft ParseBlock(const Block& block, Syntax syntax);

// Moves the constraints that have strides in them to Contract::layout_constraints. Throws
// UserError.
void SeparateLayoutConstraints(Contract& contract);

// Fills in dims, type variables and gradients. Throws UserError for a name that stands for nothing,
// for two things, or for something that cannot be used where it is.
Contract ResolveNames(Draft draft);

// For a contract whose dims have their bounds. Throws UserError if it allows no such input.
TryLine ResolveTry(const TryDraft& draft, const Contract& contract);

}  // namespace kwitness::inline contract
