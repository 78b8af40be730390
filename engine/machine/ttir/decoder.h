// Walks a module's ops and has each one's rule emit its code.
//
// The `tt` ops are defined in Triton's Dialect/Triton/IR/TritonOps.td, and their attributes in
// TritonAttrDefs.td beside it. The `arith`, `math`, `scf` and `cf` ops are MLIR's own.
//
// A region that TTIR runs on single lanes (a reduction's combiner, a mapped function) is decoded
// "side by side": each scalar in it becomes a tensor, and both arms of its branches run.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <unordered_map>

#include "engine/core/op_semantics.h"
#include "engine/machine/ttir/lowering.h"
#include "engine/machine/ttir/syntax.h"
#include "engine/machine/ttir/values.h"

namespace kwitness::ttir {

using ops::Class;
using ops::Verb;

class Decoder;
class OpTracer;

// An op, as its rule sees it. Its accessors throw Unsupported for what is missing.
struct Op {
  Decoder& decoder;
  Builder& builder;
  const Operation& syntax;
  Site& site;
  // These two come from the rule's row.
  ops::Traits traits;
  std::string_view variant;

  Values operands;
  std::vector<Type> result_types;

  const Value& operand(size_t index) const;
  std::optional<Value> optional_operand(size_t index) const;
  // For ops with several optional operands: those of one group of `operandSegmentSizes`.
  Values Segment(size_t index) const;
  const Type& type() const;  // Of the first result.
  const Region& region(size_t index = 0) const;

  std::string_view Attribute(std::string_view name) const;
  int64_t Integer(std::string_view name) const;
  std::string String(std::string_view name) const;
  // Of `array<i32: 1, 0>`, `dense<4> : ...` or `dense<[4, 1]> : ...`.
  std::vector<int64_t> Integers(std::string_view name) const;
  bool Flag(std::string_view name) const;  // False if absent.
  size_t Axis(const Type& of) const;
};

struct Rule {
  std::string_view op;
  Values (*decode)(const Op&);
  ops::Traits traits;
  // For a function that serves several ops: most often the name of a lane function. It begins with
  // "u" if the op takes integers as unsigned.
  std::string_view variant;
};

// Null if the op is not modelled, or is a terminator.
const Rule* FindRule(std::string_view op);

// One table for each family.
std::span<const Rule> ArithmeticRules();
std::span<const Rule> ControlRules();
std::span<const Rule> DotRules();
std::span<const Rule> InlinePtxRules();
std::span<const Rule> LibdeviceRules();
std::span<const Rule> LoopRules();
std::span<const Rule> MemoryRules();
std::span<const Rule> ReductionRules();
std::span<const Rule> ShapeRules();

// The operands of a comparison of scalar integers.
struct ComparedPair {
  Value left;
  Value right;
  bool is_unsigned = false;
};

class Decoder {
 public:
  Decoder(Coverage& coverage, const Module& module, std::string_view library_folder);

  Builder& builder() { return builder_; }
  Coverage& coverage() { return coverage_; }
  const Lowering& lowering() const { return lowering_; }

  // The function of that name, or the public one.
  const Operation& FindFunction(std::optional<std::string_view> name) const;
  Site& SiteOf(const Operation& operation);

  // Decodes all of a block but its terminator, and returns that with its operands.
  Op DecodeBlock(const Block& block, const Values& arguments);
  // These return what the region yields. A function's names are its own.
  Values DecodeRegion(const Region& region, const Values& arguments);
  Values DecodeFunction(const Operation& function, const Values& arguments);
  Values DecodeSideBySide(const Region& region, const Values& arguments);

  // Set while a region is decoded side by side.
  struct SideBySide {
    Shape shape;
    Value active;  // Which lanes would be running the current block.
  };
  std::optional<SideBySide> side_by_side;
  bool watches_wraps = false;
  std::vector<ComparedPair> compared;  // So far, if it watches wraps.
  OpTracer* tracer = nullptr;
  std::unordered_map<const Operation*, Values> factors;  // Of each product, for a sum to fuse.

 private:
  Op Prepare(const Operation& operation);
  void DecodeOperation(const Operation& operation);
  void BeginCoveredBlock();

  Coverage& coverage_;
  const Module& module_;
  Lowering lowering_{module_};
  std::string_view library_folder_;
  Builder builder_;
  std::unordered_map<std::string_view, Value> values_;
  std::shared_ptr<std::vector<const Site*>> block_sites_;
  int call_depth_ = 0;
};

// If the op writes through a tensor descriptor, gives it the mask that the GPU would use.
void WidenTmaWrite(Op& op, const Module& module);

// Emits a check for each hint that the op carries about its result.
void CheckHints(const Op& op, const Value& result);

// The op's result with the taints that the rules give it, or as it is if the op only moves lanes.
Value WatchWraps(const Op& op, const Value& result);
// Emits the skip to a loop's late trips, for the end of each trip. `tests` may end the loop.
void SkipTrips(const Op& op, const Loop& loop, Values variables, std::vector<ComparedPair> tests);

}  // namespace kwitness::ttir
