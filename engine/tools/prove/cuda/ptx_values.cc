// Follows the PTX ISA, sections 9.7.1 (integer arithmetic), 9.7.6 (comparison) and 9.7.8 (logic).
#include "engine/tools/prove/cuda/ptx_values.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/tools/prove/logic/bits.h"

namespace kwitness::prove {
namespace {

const std::map<std::string_view, Binary> kWrapping = {
    {"add", Plus}, {"sub", Minus}, {"and", BitAnd}, {"or", BitOr}, {"xor", BitXor}};

const std::map<std::string_view, Binary> kLogic = {{"and", And}, {"or", Or}, {"xor", Xor}};

Term Greater(Term a, Term b) { return Less(b, a); }
Term AtLeast(Term a, Term b) { return AtMost(b, a); }

const std::map<std::string_view, Binary> kComparisons = {
    {"eq", Equal},   {"ne", [](Term a, Term b) { return Not(Equal(a, b)); }},
    {"lt", Less},    {"le", AtMost},
    {"gt", Greater}, {"ge", AtLeast},
    {"lo", Less},    {"ls", AtMost},
    {"hi", Greater}, {"hs", AtLeast}};

std::optional<Word> Product(const ptx::Statement& statement, const OperandReader& operand,
                            int bits) {
  const Sign sign = SignOf(statement.type());
  const bool is_low = statement.Has("lo");
  const auto factor = [&](size_t i) {
    return is_low ? operand(i, bits) : Read(operand(i, bits), sign);
  };
  Word product = Combine(factor(1), factor(2), Times);
  if (statement.Has("wide")) product.bits *= 2;
  if (statement.Has("hi")) product.value = FloorDivide(product.value, PowerOfTwo(bits));
  return statement.opcode == "mad" ? Combine(product, operand(3, product.bits), Plus) : product;
}

std::optional<Word> Comparison(const ptx::Statement& statement, const OperandReader& operand,
                               int bits) {
  const std::string_view relation = statement.modifiers.at(0);
  if (statement.modifiers.size() > 1 || !kComparisons.contains(relation)) return std::nullopt;
  const Sign sign = relation == "eq" || relation == "ne" ? Sign::kSigned : SignOf(statement.type());
  Word result = Combine(Read(operand(1, bits), sign), Read(operand(2, bits), sign),
                        kComparisons.at(relation));
  result.bits = kPredicate;
  return result;
}

// bfe and bfi, for a field at a constant place within the word.
std::optional<Word> BitField(const ptx::Statement& statement, const OperandReader& operand,
                             int bits) {
  const size_t first = statement.opcode == "bfe" ? 2 : 3;
  const Word start = operand(first, 32);
  const Word length = operand(first + 1, 32);
  if (!start.value.constant() || !length.value.constant() ||
      All({start.exact, length.exact}) != Truth(true))
    return {};
  const Wide from = start.value->constant;
  const Wide count = length.value->constant;
  if (from < 0 || count < 1 || from + count > bits) return std::nullopt;
  const Wide low = PowerOfTwo(static_cast<int>(from));
  const Wide values = PowerOfTwo(static_cast<int>(count));
  const Word source = operand(1, bits);
  if (statement.opcode == "bfi") {
    const Word base = operand(2, bits);
    return Word{BitAnd(base.value, ~((values - 1) * low)) + Modulo(source.value, values) * low,
                bits, All({source.exact, base.exact})};
  }
  if (SignOf(statement.type()) == Sign::kSigned) return std::nullopt;
  return Word{Modulo(FloorDivide(source.value, low), values), bits, source.exact};
}

std::optional<Word> OnPredicates(const ptx::Statement& statement, const OperandReader& operand) {
  const Word a = operand(1, kPredicate);
  if (statement.opcode == "mov") return a;
  if (statement.opcode == "not") return Word{Not(a.value), kPredicate, a.exact};
  const auto logic = kLogic.find(statement.opcode);
  if (logic == kLogic.end()) return std::nullopt;
  return Combine(a, operand(2, kPredicate), logic->second);
}

std::optional<Word> OnIntegers(const ptx::Statement& statement, const OperandReader& operand) {
  const std::string_view opcode = statement.opcode;
  const int bits = 8 * statement.type().size();
  const Sign sign = SignOf(statement.type());
  const auto whole = [&](size_t position) { return Read(operand(position, bits), sign); };
  if (opcode == "mul" || opcode == "mad") return Product(statement, operand, bits);
  if (opcode == "setp") return Comparison(statement, operand, bits);
  if (opcode == "cvta") return operand(1, bits);  // Each storage has one address, in any space.
  if (!statement.modifiers.empty()) return std::nullopt;
  if (const auto found = kWrapping.find(opcode); found != kWrapping.end()) {
    return Combine(operand(1, bits), operand(2, bits), found->second);
  }
  if (opcode == "mov") return operand(1, bits);
  if (opcode == "neg" || opcode == "not") {
    return Combine({opcode == "neg" ? 0 : -1, bits}, operand(1, bits), Minus);
  }
  if (opcode == "abs") return Combine(whole(1), whole(1), [](Term a, Term) { return Max(a, -a); });
  if (opcode == "min" || opcode == "max")
    return Combine(whole(1), whole(2), opcode == "min" ? Min : Max);
  if (opcode == "div") return Divide(operand(1, bits), operand(2, bits), sign).quotient;
  if (opcode == "rem") return Divide(operand(1, bits), operand(2, bits), sign).remainder;
  if (opcode == "shl") return ShiftLeft(operand(1, bits), operand(2, 32));
  if (opcode == "shr") return ShiftRight(operand(1, bits), operand(2, 32), sign);
  if (opcode == "bfe" || opcode == "bfi") return BitField(statement, operand, bits);
  if (opcode == "cvt" && statement.types.size() == 2) {
    const int to = 8 * statement.types[0].size();
    const Word source = to > bits ? whole(1) : operand(1, bits);
    return Word{source.value, to, source.exact};
  }
  if (opcode != "selp") return std::nullopt;
  const Word test = operand(3, kPredicate);
  Word chosen = ChooseWord(test.value, operand(1, bits), operand(2, bits));
  chosen.exact = All({test.exact, chosen.exact});
  return chosen;
}

}  // namespace

Sign SignOf(const ptx::Type& type) {
  return type.is_bits || type.sign != decltype(type.sign)::kSigned ? Sign::kUnsigned
                                                                   : Sign::kSigned;
}

bool HasAddress(Term term) {
  return std::ranges::any_of(SymbolsOf(term),
                             [](Term symbol) { return symbol->name.starts_with(kAddressSign); });
}

Word ChooseWord(Term condition, const Word& if_true, const Word& if_false) {
  const Term a = if_true.value;
  const Term b = if_false.value;
  const bool shares_address =
      a != b && if_true.bits != kPredicate && HasAddress(a) && !HasAddress(a - b);
  return {shares_address ? b + Choose(condition, a - b, 0) : Choose(condition, a, b), if_true.bits,
          Choose(condition, if_true.exact, if_false.exact)};
}

bool OnlyComputes(const ptx::Statement& statement) {
  static const std::set<std::string_view> kOpcodes = {
      "abs",   "activemask", "add",  "addc",  "and",  "bfe",   "bfi",  "bfind", "brev",  "clz",
      "cnot",  "copysign",   "cos",  "cvt",   "cvta", "div",   "dp2a", "dp4a",  "ex2",   "fma",
      "lg2",   "lop3",       "mad",  "mad24", "madc", "match", "max",  "min",   "mma",   "mov",
      "mul",   "mul24",      "neg",  "not",   "or",   "popc",  "prmt", "rcp",   "redux", "rem",
      "rsqrt", "sad",        "selp", "set",   "setp", "shf",   "shfl", "shl",   "shr",   "sin",
      "slct",  "sqrt",       "sub",  "subc",  "tanh", "testp", "vote", "xor"};
  return kOpcodes.contains(statement.opcode) ||
         (statement.opcode == "wmma" && statement.Has("mma"));
}

std::optional<Word> Compute(const ptx::Statement& statement, const OperandReader& operand) {
  const auto is_plain = [](const ptx::Operand& one) {
    return one.names.size() == 1 && one.predicate.empty();
  };
  const auto is_integer = [](const ptx::Type& type) {
    return !IsFloat(type.element) && !type.is_pair;
  };
  if (statement.types.empty() || statement.Has("sat") || statement.Has("cc") ||
      !std::ranges::all_of(statement.operands, is_plain) ||
      !std::ranges::all_of(statement.types, is_integer)) {
    return std::nullopt;
  }
  try {
    return statement.type().element == DType::kBool ? OnPredicates(statement, operand)
                                                    : OnIntegers(statement, operand);
  } catch (const Unsupported&) {
    return std::nullopt;  // Its terms have grown too large.
  }
}

}  // namespace kwitness::prove
