// A contract: the inputs that a launcher must handle, and what it must give for them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/contract/expression.h"
#include "engine/core/input.h"
#include "engine/core/target_options.h"

namespace kwitness::inline contract {

// How large a contract may be. Each limit is far above what a kernel needs, and low enough that
// reading any file takes a moment and a small stack.
inline constexpr size_t kMaxSourceBytes = size_t{16} << 20;
inline constexpr size_t kMaxContractsPerFile = 1000;
inline constexpr size_t kMaxContractLines = 256;
inline constexpr size_t kMaxLineBytes = 4096;
inline constexpr size_t kMaxTermsPerLine = 512;
inline constexpr int kMaxNesting = 32;
inline constexpr size_t kMaxChoices = 64;

// These keep an encoded Case small, since libFuzzer stores every case that it keeps.
inline constexpr size_t kMaxParameters = 48;
inline constexpr size_t kMaxDims = 32;
inline constexpr size_t kMaxRank = 8;

// Launchers pass sizes as 32-bit integers.
inline constexpr int64_t kMaxDimSize = INT32_MAX;

// A function, in a source file or in an importable module.
struct FunctionName {
  std::string file;    // Usable from the working directory. Empty if `module` is set.
  std::string module;  // Dotted.
  std::string name;    // May be dotted, as in `Class.apply`.
  SourceLocation where;
};

struct TensorType {
  std::variant<DType, std::string> element;  // A type, or the name of a type variable.
  std::vector<Expression> shape;
};

struct Range {
  Expression low;
  Expression high;
};

// An `in` or `inout` line.
struct Parameter {
  enum class Form : uint8_t { kTensor, kInt, kFloat, kBool, kLiteral };

  std::string name;
  Form form = Form::kTensor;
  bool inout = false;
  TensorType type;             // For kTensor.
  Value literal;               // For kLiteral.
  std::vector<Value> choices;  // For kLiteral, if it has several values. `literal` is the first.

  std::optional<Range> range;
  std::vector<Number> allowed;
  std::optional<Expression> offsets_total;
  int64_t alignment = 0;  // From `aligned`, in bytes.
  bool contiguous = false;
  bool optional = false;
  bool sorted = false;
  bool unique = false;
  bool overwritten = false;  // The launcher may leave anything in it.
  bool once = false;         // For `upstream`: no graph has a second backward pass.

  std::optional<Expression> within;     // For inout.
  std::optional<Expression> reference;  // For inout: `= EXPR`.
  SourceLocation where;
};

// An `out` line.
struct Output {
  std::string name;
  TensorType type;
  std::optional<Expression> within;
  std::optional<Expression> reference;  // `= EXPR`.
  SourceLocation where;
  bool ties = false;     // The output holds indices, and any of several equal keys may be picked.
  bool ignored = false;  // The output is not compared. In Python it may have no type.
  bool overwritten = false;  // The backward pass or a later call may leave anything in it.
  int64_t alignment = 0;     // From `aligned`, in bytes.
};

struct Dim {
  std::string name;
  std::vector<Expression> choices;  // From `D in 16 32`; empty if any size will do.
  int64_t min = 1;                  // Bounds that follow from the constraints.
  int64_t max = INT64_MAX;
  bool is_bounded = false;  // By a constraint, its choices or its range, and not just by a type.
  SourceLocation where;
  // An int or bool scalar that a shape, a range or a constraint names is also a dim of that name.
  std::optional<size_t> parameter;
  // An `aligned` output has a dim of its own, 0 or 1, so that an input says where its buffer
  // starts.
  bool is_offset = false;
};

struct TypeVariable {
  std::string name;
  std::vector<DType> choices;
  SourceLocation where;
};

// A `try` line: a production shape. What it does not name is filled in, as small or as first.
struct TryLine {
  std::vector<int64_t> sizes;  // As in Contract::dims.
  std::vector<DType> types;    // As in Contract::types.
  SourceLocation where;
};

// A `call` line, verbatim.
struct Call {
  std::string text;
  SourceLocation where;
};

// A file on a `sources` line, which is compiled apart and linked with a CUDA launcher.
struct LinkedSource {
  std::string file;  // Usable from the working directory.
  SourceLocation where;
};

// A `build` line: Python that makes arguments out of the generated ones.
struct Build {
  std::vector<std::string> names;
  std::string text;  // What follows the `=`.
  SourceLocation where;
};

// What the launcher is written in, which decides the runner. The kernels that it launches may be in
// another language.
enum class HostLanguage : uint8_t { kPython, kCuda };

// What a `ref` line names. Without one, the reference is the contract's `= EXPR` formulas.
enum class ReferenceKind : uint8_t { kFormulas, kTorch, kCpp };

struct Contract {
  SourceLocation where;  // The `kwitness:` line.
  std::string text;      // Its lines, without comment marks.
  HostLanguage host = HostLanguage::kPython;
  FunctionName launcher;
  std::optional<FunctionName> reference;
  std::optional<Call> call;
  std::optional<TaskLink> task;
  std::vector<LinkedSource> sources;
  std::optional<FunctionName> setup;  // Runs once, before the launcher's module is imported.
  std::optional<FunctionName> reset;  // Runs before each call.

  std::vector<Parameter> parameters;
  std::vector<Output> outputs;
  std::vector<Dim> dims;  // In order of first mention.
  std::vector<TypeVariable> types;
  std::vector<Expression> constraints;
  std::vector<Expression> layout_constraints;  // Those with strides in them. See admit/strides.h.
  std::vector<TryLine> tries;
  std::vector<Build> builds;
  std::vector<std::string> gradients;  // Names of parameters, or of what `builds` make.
  std::optional<Parameter> upstream;   // The modifiers on an `upstream` line.
  bool ieee = false;                   // `precision ieee`: tf32 is not allowed.
  // Set if nobody wrote the contract: it allows just the input of this launch's witness, and its
  // `launcher` is the kernel.
  std::optional<SavedLaunch> launch;
};

ReferenceKind ReferenceKindOf(const Contract& contract);

// False if there is no reference at all, which leaves every check but the comparison of values.
bool ChecksValues(const Contract& contract);

// Whether a second backward pass through one graph must be right too. It need not be once the
// contract lets the first one destroy what was saved.
bool AllowsSecondBackward(const Contract& contract);

// The types that a tensor may have.
std::vector<DType> ChoicesOf(const TensorType& type, const Contract& contract);

// The position of a value among a fixed argument's choices. NaN equals NaN here.
std::optional<size_t> ChoiceOf(const Parameter& parameter, const Value& value);

// The offsets that `aligned` allows are the multiples of this many elements.
int64_t OffsetStep(int64_t alignment, DType type);
std::string OffsetDimOf(const Output& output);
// Where a CUDA output starts in its buffer, in elements.
int64_t OffsetOf(const Output& output, const Input& input);

// Whether a tensor must be row-major. Unless it is `aligned`, it then fills its storage too.
bool MustBeDense(const Parameter& parameter, const Contract& contract);

// The position of the item called `name` among parameters, outputs, dims or type variables.
std::optional<size_t> IndexOf(const auto& items, std::string_view name) {
  for (size_t i = 0; i < items.size(); ++i) {
    if (items[i].name == name) return i;
  }
  return std::nullopt;
}

DType ResolveType(const TensorType& type, const std::map<std::string, DType>& types);
Shape ResolveShape(const TensorType& type, const Dims& dims);

// A returned result. `tensor` has its type and shape, or is null if it takes no gradient.
struct GradientPort {
  std::string name;  // Of its gradient, as in "y.grad".
  const Tensor* tensor = nullptr;
};

// The upstream gradients of one call, as the inputs of a contract of their own.
//
// Their shapes are those of the results, which only a run can tell. Once those are known, whatever
// draws, shrinks or admits inputs can do the same for upstream gradients.
//
// It has one parameter for each port, and no dims. Throws UserError and Unsupported.
Contract UpstreamContract(const Contract& contract, std::span<const GradientPort> ports,
                          const Input& input);

}  // namespace kwitness::inline contract
