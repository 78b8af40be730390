// The one grammar that every op has in the generic form:
//
//   %r = "name"(%operands)[^successors] <{properties}> ({regions}) {attributes} : (T) -> T loc(..)
#include "engine/machine/ttir/syntax.h"

#include "engine/machine/ttir/scanner.h"

namespace kwitness::ttir {
namespace {

constexpr int kMaxNesting = 200;
constexpr int64_t kMaxResults = 4096;

Operation ParseOperation(Scanner& in, int depth);

std::string_view ParseType(Scanner& in) { return in.Until(", \n"); }

std::string_view ParseLocation(Scanner& in) { return in.Sees("loc(") ? in.Until(", \n") : ""; }

void ParseResultGroup(Scanner& in, Operation& operation) {
  const std::string name(in.Word());
  if (!in.Takes(":")) return operation.results.push_back(name);
  const int64_t count = in.Integer();
  if (count > kMaxResults) in.Fail("fewer results");
  for (int64_t i = 0; i < count; ++i) operation.results.push_back(name + "#" + std::to_string(i));
}

void ParseAttributes(Scanner& in, Operation& operation) {
  in.List("}", [&] {
    const std::string_view key = in.Sees("\"") ? in.Quoted() : in.Word();
    operation.attributes.emplace_back(key, in.Takes("=") ? in.Until(",") : "");
  });
}

Block ParseBlock(Scanner& in, int depth) {
  Block block;
  if (in.Sees("^")) {
    block.label = in.Word();
    if (in.Takes("(")) {
      in.List(")", [&] {
        const std::string_view name = in.Word();
        in.Expect(":");
        block.arguments.push_back({name, ParseType(in), ParseLocation(in)});
      });
    }
    in.Expect(":");
  }
  do {
    block.operations.push_back(ParseOperation(in, depth));
  } while (!in.Sees("^") && !in.Sees("}"));
  return block;
}

Region ParseRegion(Scanner& in, int depth) {
  if (depth > kMaxNesting) in.Fail("less nesting");
  Region region;
  in.Expect("{");
  while (!in.Takes("}")) region.push_back(ParseBlock(in, depth));
  return region;
}

void ParseSignature(Scanner& in, Operation& operation) {
  in.Expect(":");
  in.Expect("(");
  in.Until("");  // Operands already have their types.
  in.Expect(")");
  in.Expect("->");
  const auto result = [&] { operation.result_types.push_back(ParseType(in)); };
  if (in.Takes("(")) {
    in.List(")", result);
  } else {
    result();
  }
  // Results that nothing names cannot occur, so the counts must agree.
  if (operation.result_types.size() != operation.results.size()) in.Fail("a type for each result");
}

Operation ParseOperation(Scanner& in, int depth) {
  Operation operation;
  if (in.Sees("%")) in.List("=", [&] { ParseResultGroup(in, operation); });
  operation.name = in.Quoted();
  in.Expect("(");
  in.List(")", [&] { operation.operands.push_back(in.Word()); });
  if (in.Takes("[")) in.List("]", [&] { operation.successors.push_back(in.Word()); });
  if (in.Takes("<{")) {
    ParseAttributes(in, operation);
    in.Expect(">");
  }
  if (in.Takes("(")) in.List(")", [&] { operation.regions.push_back(ParseRegion(in, depth + 1)); });
  if (in.Takes("{")) ParseAttributes(in, operation);
  ParseSignature(in, operation);
  operation.location = ParseLocation(in);
  return operation;
}

void ParseAliases(Scanner& in, Module& module) {
  while (in.Sees("#") || in.Sees("!")) {
    const std::string_view name = in.Word();
    in.Expect("=");
    module.aliases[name] = in.Until("\n");
  }
}

}  // namespace

Module Parse(std::string_view text) {
  Scanner in(text);
  Module module;
  ParseAliases(in, module);
  module.root = ParseOperation(in, 0);
  ParseAliases(in, module);
  if (!in.AtEnd()) in.Fail("the end of the module");
  return module;
}

}  // namespace kwitness::ttir
