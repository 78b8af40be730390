#include "engine/machine/ptx/flow/flow.h"

#include <algorithm>

#include "engine/core/errors.h"

namespace kwitness::ptx {
namespace {

using End = BasicBlock::End;
using Form = Declaration::Form;

constexpr size_t kMaxLines = 500'000;
// Recursion is expanded while it stays within these. A call beyond them is not modelled.
constexpr size_t kMaxLinesForRecursion = 20'000;
constexpr int kMaxCallDepth = 64;

std::vector<Instance::Origin> OriginsOf(const Body& body, const Outline& outline, Line call) {
  // Library code with no inlined_at belongs to whoever called the function.
  const SourceLocation caller = call.statement == nullptr ? SourceLocation{} : call.where();
  std::map<LineNote::Position, SourceLocation> latest;
  std::vector<Instance::Origin> origins;
  for (const auto& [position, inlined_at] : body.line_notes) {
    const auto [number, line, column] = position;
    const auto file = outline.files.find(number);
    if (file == outline.files.end() || line == 0) {
      origins.push_back(origins.empty() ? Instance::Origin{caller} : origins.back());
      continue;
    }
    SourceLocation where = {file->second.path, static_cast<int>(line), static_cast<int>(column)};
    if (file->second.is_library) {
      const auto outer = inlined_at ? latest.find(*inlined_at) : latest.end();
      if (outer != latest.end()) {
        where = outer->second;
      } else if (caller.line != 0) {
        where = caller;
      }
    }
    origins.push_back({latest[position] = where, file->second.is_library});
  }
  return origins;
}

class Expander {
 public:
  Expander(Flow& flow, const Outline& outline) : flow_(flow), outline_(outline) {}

  size_t NewBlock() {
    flow_.blocks.emplace_back();
    return flow_.blocks.size() - 1;
  }

  // Adds an instance that starts in the block `current` and returns to `after`.
  void Expand(const Function& function, Line call, size_t current, size_t after) {
    const auto [entry, is_new] = flow_.bodies.try_emplace(&function);
    if (is_new) entry->second = ParseBody(*function.body);
    const Body& body = entry->second;
    lines_ += body.statements.size() + 1;
    if (lines_ > kMaxLines) throw TooCostly("the kernel has too many instructions");
    const Instance& instance = flow_.instances.emplace_back(
        Instance{&outline_, &function, &body, call, OriginsOf(body, outline_, call)});

    Labels labels;
    for (const Body::Scope& scope : body.scopes) {
      for (const auto& [name, declaration] : scope.names) {
        if (declaration.form == Form::kLabel) labels[declaration.statement] = 0;
      }
    }
    for (auto& [statement, block] : labels) block = NewBlock();
    for (size_t i = 0;; ++i) {
      if (labels.contains(i)) current = Finish(current, End::kJump, {}, {labels[i]});
      if (i == body.statements.size()) break;
      current = AddGuarded({&body.statements[i], &instance}, labels, current, after);
    }
    Finish(current, End::kJump, {}, {after});
  }

 private:
  using Labels = std::map<size_t, size_t>;  // Statement -> block.

  // Returns the last of `next`.
  size_t Finish(size_t block, End end, Line last, const std::vector<size_t>& next) {
    BasicBlock& finished = flow_.blocks[block];
    finished.end = end;
    finished.last = last;
    finished.next = next;
    return next.back();
  }

  static const Declaration& Declared(Line line, std::string_view name, Form form) {
    const Declaration* declaration = line.Resolve(name).declaration;
    if (declaration == nullptr || declaration->form != form) ThrowNotModelled(*line.statement);
    return *declaration;
  }

  static size_t Target(Line line, std::string_view label, const Labels& labels) {
    return labels.at(Declared(line, label, Form::kLabel).statement);
  }

  // Each returns the block that the next statement goes to.
  size_t AddGuarded(Line line, const Labels& labels, size_t current, size_t after) {
    const Statement& statement = *line.statement;
    if (statement.guard.empty()) return Add(line, labels, current, after);
    const size_t skip = NewBlock();
    if (statement.opcode == "bra") {
      return Finish(current, End::kBranch, line, {Target(line, statement.name(0), labels), skip});
    }
    const size_t guarded = NewBlock();
    Finish(current, End::kBranch, line, {guarded, skip});
    return Finish(Add(line, labels, guarded, after), End::kJump, {}, {skip});
  }

  size_t Add(Line line, const Labels& labels, size_t current, size_t after) {
    const Statement& statement = *line.statement;
    if (statement.opcode == "bra") {
      Finish(current, End::kJump, line, {Target(line, statement.name(0), labels)});
    } else if (statement.opcode == "brx") {
      std::vector<size_t> targets;
      Lexer in(Declared(line, statement.name(1), Form::kLabelList).initializer);
      do {
        targets.push_back(Target(line, in.Next(), labels));
      } while (in.Takes(","));
      Finish(current, End::kSwitch, line, targets);
    } else if (statement.opcode == "ret") {
      Finish(current, End::kJump, line, {after});
    } else if (const Function* callee = Expandable(line)) {
      const size_t returned = NewBlock();
      Expand(*callee, line, current, returned);
      return returned;
    } else if (statement.opcode != "exit") {
      flow_.blocks[current].lines.push_back(line);
      return current;
    }
    return NewBlock();
  }

  const Function* Expandable(Line line) const {
    if (line.statement->opcode != "call") return nullptr;
    const std::optional<size_t> operand = CalleeOperand(*line.statement, outline_);
    if (!operand) return nullptr;
    const Function& callee = outline_.functions.at(line.statement->name(*operand));
    int depth = 0;
    for (const Instance* open = line.instance; open != nullptr; open = open->call.instance) {
      if (++depth > kMaxCallDepth) return nullptr;
      if (open->function == &callee && lines_ > kMaxLinesForRecursion) return nullptr;
    }
    return callee.body ? &callee : nullptr;
  }

  Flow& flow_;
  const Outline& outline_;
  size_t lines_ = 0;
};

}  // namespace

Symbol Line::Resolve(std::string_view name) const {
  if (const Declaration* own = instance->body->Find(statement->scope, name)) {
    return {own, own->form == Form::kShared ? nullptr : instance, name};
  }
  const Line& call = instance->call;
  for (const auto* list : {&instance->function->parameters, &instance->function->results}) {
    const auto found = std::ranges::find(*list, name, &Declaration::name);
    if (found == list->end()) continue;
    if (call.statement == nullptr) return {&*found, nullptr, name};
    const size_t arguments = *CalleeOperand(*call.statement, *instance->outline) + 1;
    const Operand& given =
        call.statement->operand(list == &instance->function->results ? 0 : arguments);
    if (given.names.size() != list->size()) ThrowNotModelled(*call.statement);
    return call.Resolve(given.names[found - list->begin()]);
  }
  const auto& variables = instance->outline->variables;
  const auto variable = variables.find(name);
  return {variable == variables.end() ? nullptr : &variable->second, nullptr, name};
}

const SourceLocation& Line::where() const { return instance->origins[statement->line_note].where; }

bool Line::is_library_code() const {
  return instance->origins[statement->line_note].is_library_code;
}

bool AnyStatement(const Flow& flow, bool (*holds)(const Statement&)) {
  return std::ranges::any_of(flow.blocks, [&](const BasicBlock& block) {
    return std::ranges::any_of(block.lines,
                               [&](const Line& line) { return holds(*line.statement); });
  });
}

std::optional<size_t> CalleeOperand(const Statement& call, const Outline& outline) {
  for (size_t i = 0; i < std::min<size_t>(2, call.operands.size()); ++i) {
    if (outline.functions.contains(call.name(i))) return i;
  }
  return std::nullopt;
}

Flow FlowOf(const Function& kernel, const Outline& outline) {
  Flow flow;
  Expander expander(flow, outline);
  const size_t entry = expander.NewBlock();
  expander.Expand(kernel, {}, entry, expander.NewBlock());
  OrderBlocks(flow);
  return flow;
}

}  // namespace kwitness::ptx
