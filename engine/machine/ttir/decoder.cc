#include "engine/machine/ttir/decoder.h"

#include <numeric>
#include <utility>

#include "engine/core/errors.h"
#include "engine/machine/ttir/branches.h"
#include "engine/machine/ttir/locations.h"
#include "engine/machine/ttir/op_tracer.h"
#include "engine/machine/ttir/scanner.h"

namespace kwitness::ttir {
namespace {

constexpr int kMaxCallDepth = 32;

// An Unsupported that already names its op, so that the ops around it need not.
struct UnsupportedOp : Unsupported {
  using Unsupported::Unsupported;
};

std::string NameAndPlace(const Operation& operation, const SourceLocation& where) {
  std::string text = "the Triton op " + std::string(operation.name);
  if (where.line == 0) return text;
  const std::string file = where.file.substr(where.file.rfind('/') + 1);
  return text + " (" + file + ":" + std::to_string(where.line) + ")";
}

}  // namespace

const Rule* FindRule(std::string_view op) {
  for (auto family : {ArithmeticRules, ShapeRules, MemoryRules, ControlRules, LoopRules,
                      ReductionRules, DotRules, LibdeviceRules, InlinePtxRules}) {
    for (const Rule& rule : family()) {
      if (rule.op == op) return &rule;
    }
  }
  return nullptr;
}

const Value& Op::operand(size_t index) const {
  RequireWellFormed(index < operands.size());
  return operands[index];
}

std::optional<Value> Op::optional_operand(size_t index) const {
  return index < operands.size() ? std::optional(operands[index]) : std::nullopt;
}

Values Op::Segment(size_t index) const {
  const std::vector<int64_t> sizes = Integers("operandSegmentSizes");
  RequireWellFormed(index < sizes.size());
  const int64_t first = std::accumulate(sizes.begin(), sizes.begin() + index, int64_t{0});
  Values segment;
  for (int64_t i = 0; i < sizes[index]; ++i) segment.push_back(operand(first + i));
  return segment;
}

const Type& Op::type() const {
  RequireWellFormed(!result_types.empty());
  return result_types[0];
}

const Region& Op::region(size_t index) const {
  RequireWellFormed(index < syntax.regions.size());
  return syntax.regions[index];
}

std::string_view Op::Attribute(std::string_view name) const {
  if (const auto text = syntax.Find(name)) return *text;
  throw Unsupported("it has no attribute " + std::string(name));
}

int64_t Op::Integer(std::string_view name) const { return Scanner(Attribute(name)).Integer(); }

std::string Op::String(std::string_view name) const { return Scanner(Attribute(name)).String(); }

std::vector<int64_t> Op::Integers(std::string_view name) const {
  Scanner in(Attribute(name));
  if (in.Takes("array<")) {
    in.Word();
    in.Takes(":");
  } else {
    in.Expect("dense<");
  }
  std::vector<int64_t> integers;
  in.List(in.Takes("[") ? "]" : ">", [&] { integers.push_back(in.Integer()); });
  return integers;
}

bool Op::Flag(std::string_view name) const {
  return syntax.Find(name).value_or("false") != "false";
}

size_t Op::Axis(const Type& of) const {
  const auto axis = static_cast<size_t>(Integer("axis"));
  RequireWellFormed(axis < of.shape.size());
  return axis;
}

Decoder::Decoder(Coverage& coverage, const Module& module, std::string_view library_folder)
    : coverage_(coverage), module_(module), library_folder_(library_folder) {}

const Operation& Decoder::FindFunction(std::optional<std::string_view> name) const {
  const std::vector<Region>& regions = module_.root.regions;
  RequireWellFormed(regions.size() == 1 && regions[0].size() == 1);
  for (const Operation& function : regions[0][0].operations) {
    if (function.name != "tt.func" || function.regions.empty() || function.regions[0].empty()) {
      continue;
    }
    if (name ? Scanner(function.Find("sym_name").value_or("")).Quoted() == *name
             : function.Find("sym_visibility") != "\"private\"") {
      return function;
    }
  }
  throw Unsupported("the module has no function " + std::string(name.value_or("that is public")));
}

Site& Decoder::SiteOf(const Operation& operation) {
  // Constants are shared, and moved away from the line that they are credited to.
  const std::string_view location = operation.name == "arith.constant" ? "" : operation.location;
  return coverage_.SiteAt(ResolveLocation(module_, location, library_folder_), operation.name);
}

Op Decoder::DecodeBlock(const Block& block, const Values& arguments) {
  RequireWellFormed(block.arguments.size() == arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) values_[block.arguments[i].name] = arguments[i];
  if (tracer != nullptr) {
    if (const auto trip = tracer->EnterBlock(block, arguments)) {
      values_[block.arguments[0].name].event = trip;
    }
  }
  const auto outer_sites = block_sites_;
  if (!side_by_side) BeginCoveredBlock();
  for (const Operation& operation :
       std::span(block.operations).first(block.operations.size() - 1)) {
    DecodeOperation(operation);
  }
  Op terminator = Prepare(block.operations.back());
  const std::string_view name = terminator.syntax.name;
  if (name == "scf.condition" || name == "cf.cond_br") terminator.traits = Class::kBranch;
  if (tracer != nullptr && !side_by_side) tracer->Before(terminator);
  block_sites_ = outer_sites;
  return terminator;
}

Values Decoder::DecodeRegion(const Region& region, const Values& arguments) {
  RequireWellFormed(!region.empty());
  if (region.size() == 1) return DecodeBlock(region[0], arguments).operands;
  return DecodeBranches(*this, region, arguments);
}

Values Decoder::DecodeFunction(const Operation& function, const Values& arguments) {
  if (++call_depth_ > kMaxCallDepth) throw Unsupported("recursion is not modelled");
  auto callers_values = std::exchange(values_, {});
  Values results = DecodeRegion(function.regions[0], arguments);
  values_ = std::move(callers_values);
  --call_depth_;
  return results;
}

Values Decoder::DecodeSideBySide(const Region& region, const Values& arguments) {
  RequireWellFormed(!side_by_side && !arguments.empty());
  const Type& type = arguments[0].type;
  side_by_side = {type.shape, Constant(builder_, type.With(DType::kBool), {int64_t{1}})};
  Values results = DecodeRegion(region, arguments);
  side_by_side.reset();
  return results;
}

Op Decoder::Prepare(const Operation& operation) {
  Op op{*this, builder_, operation, SiteOf(operation)};
  block_sites_->push_back(&op.site);
  for (std::string_view name : operation.operands) {
    const auto found = values_.find(name);
    RequireWellFormed(found != values_.end());
    const Value& value = found->second;
    const bool from_outside = side_by_side && value.type.shape.empty();
    op.operands.push_back(from_outside ? Splat(builder_, value, side_by_side->shape) : value);
  }
  for (std::string_view text : operation.result_types) {
    Type& type = op.result_types.emplace_back(ParseType(text));
    if (!side_by_side) continue;
    if (!type.shape.empty()) throw Unsupported("tensors in a function of lanes are not modelled");
    type.shape = side_by_side->shape;
  }
  return op;
}

void Decoder::DecodeOperation(const Operation& operation) {
  const auto name = [&] { return NameAndPlace(operation, SiteOf(operation).where); };
  const Rule* rule = FindRule(operation.name);
  if (rule == nullptr) throw UnsupportedOp(name() + " is not modelled");
  try {
    Op op = Prepare(operation);
    op.traits = rule->traits;
    op.variant = rule->variant;
    builder_.rounder.MoveTo(op.site.where);
    WidenTmaWrite(op, module_);
    const bool traces = tracer != nullptr && !side_by_side;
    if (traces) tracer->Before(op);
    Values results = rule->decode(op);
    RequireWellFormed(results.size() == op.result_types.size());
    if (watches_wraps && results.size() == 1) results[0] = WatchWraps(op, results[0]);
    for (size_t i = 0; i < results.size(); ++i) {
      const Type& type = op.result_types[i];
      RequireWellFormed(results[i].type.element == type.element &&
                        results[i].type.lanes() == type.lanes());
      results[i] = results[i].As(type);
    }
    if (traces) tracer->After(op, results);
    for (size_t i = 0; i < results.size(); ++i) values_[operation.results[i]] = results[i];
    if (!results.empty() && !side_by_side) CheckHints(op, results[0]);
  } catch (const UnsupportedOp&) {
    throw;
  } catch (const Unsupported& error) {
    throw UnsupportedOp(name() + ": " + error.what());
  }
}

// Reach lasts from case to case, so a block reports its lines only the first time that it runs.
void Decoder::BeginCoveredBlock() {
  block_sites_ = std::make_shared<std::vector<const Site*>>();
  builder_.Emit({.run = [sites = block_sites_](Frame& frame) {
    for (const Site* site : *sites) frame.machine().coverage().Ran(*site);
    sites->clear();
  }});
}

}  // namespace kwitness::ttir
