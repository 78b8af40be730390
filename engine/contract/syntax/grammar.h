// Reads the parts of a contract's lines.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/contract/contract.h"
#include "engine/contract/expression.h"
#include "engine/contract/source_files.h"
#include "engine/contract/syntax/tokens.h"

namespace kwitness::inline contract {

// parse_expression.cc: expressions, with Python's syntax and precedence.

// Each stops at the first token that cannot continue the expression, and throws UserError.
Expression ParseExpression(TokenStream& tokens);

// One of several items that only spaces separate: `1 -1` is two, and `N - 1` is one.
Expression ParseListItem(TokenStream& tokens);

// parse_declaration.cc: `in`, `inout` and `out` lines, from the name onwards.

// A line as read, with the place of its element type for errors found later.
struct Declaration {
  Parameter parameter;
  SourceLocation type_where;  // Line 0 for an ignored output that has no type.
  bool ties = false;
  bool ignored = false;
};

enum class Direction : uint8_t { kIn, kInOut, kOut };

// Throws UserError.
Declaration ParseDeclaration(TokenStream& tokens, Direction direction);

// Empty unless it is a string, a number, True, False or None.
std::optional<Value> LiteralOf(Expression value);

// Reads the modifiers of an `upstream` line. Throws UserError.
Parameter ParseUpstream(TokenStream& tokens);

// Throws UserError for a word such as `atol`: the oracle derives its own limits.
void RefuseTolerance(std::string_view word, const SourceLocation& where);

// In our spelling or PyTorch's, in any letter case.
std::optional<DType> ElementTypeNamed(std::string_view name);
std::vector<std::string> ElementTypeNames();

// function_name.cc: what follows `kwitness:` and `ref`.

// Reads FILE:NAME, with FILE relative to the file that `line` is in, or MODULE:NAME, or a bare
// NAME, which lives where `home` does. Throws UserError.
FunctionName ParseFunctionName(const Line& line, const FunctionName& home);

}  // namespace kwitness::inline contract
