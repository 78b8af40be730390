// Triton's compile errors in plain words. The evidence is the compiler's own message.
#include "engine/check/diagnose/rules.h"

namespace kwitness::diagnose {
namespace {

struct Explanation {
  std::string_view sign;
  const char* why;
  const char* fix;
  Cause cause = Cause::kUnknown;
};

constexpr Explanation kExplanations[] = {
    {"must be a power of 2", "every axis of a block has a power of two for its size",
     "pass triton.next_power_of_2(n) as the block size, and mask the lanes past n"},
    {"must be of type tl.constexpr", "a block's size is fixed when the kernel is compiled",
     "annotate that parameter with `: tl.constexpr`"},
    {"constexpr[int]", "a block's size is fixed when the kernel is compiled",
     "annotate that parameter with `: tl.constexpr`"},
    {"exceeds triton maximum tensor numel", "one block holds at most 2^20 elements",
     "cap the block size, and loop over the rest", Cause::kLaunchLimit},
    {"OutOfResources", "this block size needs more shared memory or threads than the GPU has",
     "use smaller blocks, or fewer stages", Cause::kLaunchLimit},
    {"Both operands must be same dtype", "tl.dot does not promote its operands",
     "cast one to the other's type, as in p.to(v.dtype)", Cause::kDtypePromotion},
    {"Expected dtype", "this function is not defined for the type that it is given",
     "cast its argument with .to(tl.float32)", Cause::kDtypePromotion},
    {"(triton.language.", "libdevice has no form of this function for these types",
     "cast its arguments with .to(tl.float32)", Cause::kDtypePromotion},
    {"Block pointers have been removed", "this release of Triton has no tl.make_block_ptr",
     "use tl.make_tensor_descriptor, or plain pointers with a mask"},
    {"Loop-carried variable", "a variable must keep one type and shape on every trip of a loop",
     "start it with the type and shape that the loop gives it, as in tl.zeros([BLOCK], "
     "tl.float32)"},
    {"Mismatched type for", "a variable must have one type and shape in both arms of an `if`",
     "cast or broadcast it in one arm, or use tl.where"},
    {"Input shapes should have", "tl.dot has a least size for its operands",
     "pad the block to 16 on each axis, and mask the extra lanes"},
    {"must have equal reduction",
     "tl.dot needs the columns of one operand to match the other's rows",
     "transpose one operand with tl.trans, or load it the other way round"},
    {"Cannot make_shape_compatible", "blocks broadcast only along axes of size 1",
     "add the missing axis with [:, None] or [None, :]"},
    {"Cannot broadcast", "blocks broadcast only along axes of size 1",
     "give the pointers, the mask and the values one shape"},
    {"argument cannot be block", "a single pointer takes a single value and a single mask",
     "add offsets to the pointer, or reduce the block first"},
    {"cannot be provided without", "`other` stands for the lanes that a mask turns off",
     "add the mask, or drop `other`"},
    {"Cannot access global variable", "a kernel sees only the globals that are constants",
     "wrap it in tl.constexpr(...), or pass it as an argument"},
    {"unsupported tensor index", "a block takes only `:` and None as indices",
     "pick lanes with tl.where or tl.gather, or load only those"},
    {"Boolean value of Tensor", "`if` takes one truth value, and this block has many",
     "use tl.where, and & and | in place of `and` and `or`"},
    {"Cannot have `return`", "a loop in a kernel cannot be left early",
     "put the test in the loop's condition, or mask the rest of the work"},
    {"unsupported AST node", "kernels have no break, continue, try or other such Python",
     "put the test in the loop's condition, or use `if` and masks"},
    {"'int' object has no attribute",
     "Triton turns an integer argument that is 1 into a Python int",
     "write tl.cast(n, ...) in place of n.to(...), or list it in do_not_specialize"},
};

Answer CompileError(Experiments& experiments) {
  if (experiments.finding.kind != Kind::kLaunchError || experiments.is_in_ptx())
    return std::nullopt;
  for (const auto& [sign, why, fix, cause] : kExplanations) {
    if (experiments.finding.triton_error.find(sign) == std::string::npos) continue;
    return Diagnosis{.cause = cause, .why = why, .fix = std::string(why) + ": " + fix};
  }
  return Diagnosis{};
}

}  // namespace

std::vector<Rule> CompileErrorRules() { return {{120, CompileError, Proof::kConclusive}}; }

}  // namespace kwitness::diagnose
