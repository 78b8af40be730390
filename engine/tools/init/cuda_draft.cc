#include "engine/tools/init/cuda_draft.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/contract/syntax/source_lines.h"
#include "engine/contract/syntax/spelling.h"
#include "engine/core/errors.h"

namespace kwitness::inline init {
namespace {

using Names = std::vector<std::string>;

const std::map<std::string, std::string> kElementTypes = {{"double", "f64"},
                                                          {"float", "f32"},
                                                          {"__half", "f16"},
                                                          {"half", "f16"},
                                                          {"__nv_bfloat16", "bf16"},
                                                          {"nv_bfloat16", "bf16"},
                                                          {"__nv_fp8_e4m3", "f8e4m3"},
                                                          {"__nv_fp8_e5m2", "f8e5m2"},
                                                          {"int64_t", "i64"},
                                                          {"long", "i64"},
                                                          {"int", "i32"},
                                                          {"int32_t", "i32"},
                                                          {"short", "i16"},
                                                          {"int16_t", "i16"},
                                                          {"int8_t", "i8"},
                                                          {"char", "i8"},
                                                          {"uint8_t", "u8"},
                                                          {"unsigned char", "u8"},
                                                          {"bool", "bool"}};

// C types that an element type's pointer has to be cast to.
const std::map<std::string, std::string> kCastTypes = {
    {"long long", "i64"}, {"unsigned", "i32"}, {"unsigned int", "i32"}, {"uint32_t", "i32"},
    {"uint64_t", "i64"},  {"size_t", "i64"},   {"uint16_t", "i16"}};

bool Mentions(const std::string& name, std::initializer_list<std::string_view> parts) {
  const std::string lower = Lowercase(name);
  return std::ranges::any_of(parts, [&](auto part) { return lower.find(part) != lower.npos; });
}

bool IsInteger(const CudaParameter& parameter) {
  const auto type = kElementTypes.find(parameter.type);
  const bool whole = type != kElementTypes.end() && type->second.find_first_of("iu") == 0;
  return parameter.pointers == 0 && (whole || kCastTypes.contains(parameter.type));
}

bool IsStride(const CudaParameter& parameter) {
  return Mentions(parameter.name, {"stride", "pitch"}) || parameter.name.starts_with("ld");
}

// As `sum(x * x, -1)` and `x.amax(-1)` do.
bool ReducesRows(const std::string& formula) {
  static const Names kReductions = {"sum", "mean", "var", "amax", "amin", "argmax", "logsumexp"};
  return std::ranges::any_of(kReductions, [&](const std::string& name) {
    return formula.ends_with("." + name + "(-1)") ||
           (formula.starts_with(name + "(") && formula.ends_with("-1)"));
  });
}

class CudaDrafter {
 public:
  CudaDrafter(CudaSignature signature, const std::string& template_arguments, Names formulas)
      : signature_(std::move(signature)), formulas_(std::move(formulas)) {
    BindTemplate(template_arguments);
    for (CudaParameter& parameter : signature_.parameters) {
      if (parameter.name.empty()) parameter.name = Unused("unnamed");
      if (bound_.contains(parameter.type)) parameter.type = bound_[parameter.type];
      if (parameter.pointers > 0) tensors_.push_back(&parameter);
      if (!IsInteger(parameter)) taken_.insert(parameter.name);
    }
    for (const CudaParameter& parameter : signature_.parameters) {
      if (!IsInteger(parameter) || IsStride(parameter)) continue;
      std::string name = parameter.name;
      std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
      dims_.push_back(dim_of_[parameter.name] = Unused(name));
    }
  }

  std::string Lines(const std::string& callee) {
    Names arguments;
    for (const CudaParameter& parameter : signature_.parameters) {
      arguments.push_back(parameter.pointers > 0 ? AddTensor(parameter) : AddScalar(parameter));
    }
    if (results_ == 0) throw UserError("it has no pointer to write a result through");
    if (results_ < formulas_.size())
      throw UserError("--reference is given more often than it has results");
    std::string choices;
    for (const std::string& type : type_variables_) {
      choices += fmt::format("  {} in f16 f32  # guess: the types that it is used with\n", type);
    }
    const std::string grid = fmt::format("<<<({} + 255) / 256, 256>>>", fmt::join(Axes(), " * "));
    if (signature_.kernel) call_guesses_.emplace_back("the grid and the block");
    return fmt::format("{}{}{}  call {}{}({}){}{}\n", inputs_, outputs_, choices, callee,
                       signature_.kernel ? grid : "", fmt::join(arguments, ", "),
                       call_guesses_.empty() ? "" : "  # guess: ", fmt::join(call_guesses_, "; "));
  }

 private:
  void BindTemplate(std::string_view arguments) {
    for (const CudaParameter& parameter : signature_.template_parameters) {
      const std::string_view argument = Trim(arguments.substr(0, arguments.find(',')));
      arguments.remove_prefix(std::min(arguments.find(','), arguments.size() - 1) + 1);
      if (!argument.empty()) {
        bound_[parameter.name] = argument;
      } else if (parameter.type == "typename" || parameter.type == "class") {
        deduced_.insert(parameter.name);
        taken_.insert(parameter.name);
      } else {
        call_guesses_.push_back(parameter.name +
                                " has a default; if not, add <...> after the name");
      }
    }
  }

  std::string Unused(std::string name) {
    while (!taken_.insert(name).second) name += "_";
    return name;
  }

  Names Axes() const { return dims_.empty() ? Names{"256"} : dims_; }

  Names ShapeOf(const CudaParameter& tensor) const {
    const size_t position = std::ranges::find(tensors_, &tensor) - tensors_.begin();
    if (tensors_.size() == 3 && std::ranges::is_permutation(dims_, Names{"M", "N", "K"})) {
      return std::vector<Names>{{"M", "K"}, {"K", "N"}, {"M", "N"}}[position];
    }
    const bool per_column =
        tensor.name == "w" || Mentions(tensor.name, {"weight", "bias", "gamma", "beta"});
    return per_column && dims_.size() > 1 ? Names{dims_.back()} : Axes();
  }

  // Where nothing is const, only names and order are left to go by.
  bool IsResult(const CudaParameter& tensor) const {
    const auto named_so = [](const CudaParameter* p) {
      return Mentions(p->name, {"out", "dst", "result"});
    };
    if (std::ranges::any_of(tensors_, &CudaParameter::constant)) return !tensor.constant;
    return std::ranges::any_of(tensors_, named_so) ? named_so(&tensor) : &tensor == tensors_.back();
  }

  std::string AddTensor(const CudaParameter& tensor) {
    if (tensor.pointers > 1) throw UserError(Indescribable(tensor));
    const bool result = IsResult(tensor);
    std::string type = "f32", guesses = "the shape", cast;
    if (kElementTypes.contains(tensor.type)) {
      type = kElementTypes.at(tensor.type);
    } else if (deduced_.contains(tensor.type)) {
      type = *type_variables_.insert(tensor.type).first;
    } else {
      if (kCastTypes.contains(tensor.type)) type = kCastTypes.at(tensor.type);
      guesses += ", the type";
    }
    const bool exact = guesses == "the shape" && tensor.type != "char";
    if (!exact || (!result && !tensor.constant)) cast = fmt::format("({}*)", tensor.type);

    const bool given = result && results_ < formulas_.size();
    Names shape = ShapeOf(tensor);
    if (given && tensors_.size() > 1 && ReducesRows(formulas_[results_])) shape.pop_back();
    const std::string declared =
        fmt::format("{}: {}[{}]", tensor.name, type, fmt::join(shape, ", "));
    if (!result) {
      const bool indices = type == "i32" || type == "i64";
      inputs_ += fmt::format("  in {}{}  # guess: {}{}{}\n", declared,
                             indices ? fmt::format(" range(0, {} - 1)", Axes().back()) : "",
                             guesses, indices ? ", the range" : "",
                             tensor.constant ? "" : ", that it is only read");
      return cast + tensor.name;
    }
    outputs_ += fmt::format("  {} {} = {}  # guess: {}{}\n", tensors_.size() == 1 ? "inout" : "out",
                            declared, given ? formulas_[results_] : "todo()", guesses,
                            given ? "" : "; write its formula in place of todo()");
    ++results_;
    return cast + tensor.name;
  }

  std::string AddScalar(const CudaParameter& scalar) {
    if (dim_of_.contains(scalar.name)) return dim_of_[scalar.name];
    if (IsInteger(scalar)) {
      call_guesses_.push_back(scalar.name + " is the length of a row");
      return Axes().back();
    }
    if (scalar.type == "cudaStream_t") return "stream";
    if (scalar.type == "bool") {
      inputs_ += fmt::format("  in {}: bool\n", scalar.name);
    } else if (kElementTypes.contains(scalar.type) || deduced_.contains(scalar.type)) {
      inputs_ += fmt::format("  in {}: float range({})  # guess: the range\n", scalar.name,
                             Mentions(scalar.name, {"eps"}) ? "1e-6, 1e-3" : "0.125, 4");
      if (deduced_.contains(scalar.type)) return fmt::format("{}({})", scalar.type, scalar.name);
    } else if (scalar.type.ends_with("Tensor")) {
      throw UserError(Indescribable(scalar));
    } else {
      call_guesses_.push_back(fmt::format("a default {} for {}", scalar.type, scalar.name));
      return "{}";
    }
    return scalar.name;
  }

  static std::string Indescribable(const CudaParameter& parameter) {
    return fmt::format(
        "'{}' is neither a number nor a plain pointer; name a launcher that takes "
        "those, or the kernel itself",
        parameter.name);
  }

  CudaSignature signature_;
  Names formulas_;
  std::map<std::string, std::string> bound_;  // Template parameters, to their arguments.
  std::set<std::string> deduced_;             // Template types without an argument.
  std::set<std::string> type_variables_;      // Those of them that a tensor has.
  std::set<std::string> taken_;
  std::vector<const CudaParameter*> tensors_;
  Names dims_;
  std::map<std::string, std::string> dim_of_;
  Names call_guesses_;
  std::string inputs_;
  std::string outputs_;
  size_t results_ = 0;
};

}  // namespace

CudaDraft DraftCudaContract(const std::filesystem::path& file, const std::string& entry,
                            const std::vector<std::string>& formulas) {
  const size_t open = std::min(entry.find('<'), entry.size());
  const std::string arguments = entry.substr(open);
  const CudaSignature signature = ReadCudaSignature(file, entry.substr(0, open));
  const std::string callee = signature.name + arguments;
  try {
    const std::string inner = arguments.size() < 2 ? "" : arguments.substr(1, arguments.size() - 2);
    return {callee, CudaDrafter(signature, inner, formulas).Lines(callee)};
  } catch (const UserError& error) {
    throw UserError(error.what(), {file, signature.line});
  }
}

}  // namespace kwitness::inline init
