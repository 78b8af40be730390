// Terms as a person would write them.
#include <string_view>

#include "engine/tools/prove/logic/term.h"

namespace kwitness::prove {
namespace {

// Shared parts are written out each time, so a long chain of them has to be cut.
constexpr int kMostDepth = 12;

std::string TextAt(Term term, int depth);

std::string Joined(const Terms& parts, std::string_view between, int depth) {
  std::string text;
  for (const Term part : parts)
    text += std::string(text.empty() ? "" : between) + TextAt(part, depth);
  return text;
}

// The products of a sum whose coefficients have this sign, without it.
std::string Side(Term sum, int sign, std::string_view between, int depth) {
  if (sum->op != Op::kSum) return sign > 0 ? TextAt(sum, depth) : "0";
  std::string text;
  const auto add = [&](const std::string& part) {
    text += std::string(text.empty() ? "" : between) + part;
  };
  for (size_t i = 0; i < sum->operands.size(); ++i) {
    const Wide scale = sum->coefficients[i] * sign;
    if (scale > 0) add((scale == 1 ? "" : ToText(scale) + "*") + TextAt(sum->operands[i], depth));
  }
  if (sum->constant * sign > 0) add(ToText(sum->constant * sign));
  return text.empty() ? "0" : text;
}

std::string TextAt(Term term, int depth) {
  if (++depth > kMostDepth) return "...";
  const Terms& parts = term->operands;
  const auto call = [&](const std::string& name) {
    return name + "(" + Joined(parts, ", ", depth) + ")";
  };
  const auto compare = [&](Term difference, const char* relation) {
    return Side(difference, 1, " + ", depth) + relation + Side(difference, -1, " + ", depth);
  };
  switch (term->op) {
    case Op::kConstant:
      return ToText(term->constant);
    case Op::kSymbol:
      return parts.empty() ? term->name : term->name + "[" + Joined(parts, ", ", depth) + "]";
    case Op::kSum: {
      const std::string taken = Side(term, -1, " - ", depth);
      return Side(term, 1, " + ", depth) + (taken == "0" ? "" : " - " + taken);
    }
    case Op::kProduct:
      return Joined(parts, "*", depth);
    case Op::kQuotient:
      return call("div");
    case Op::kRemainder:
      return call("mod");
    case Op::kMin:
      return call("min");
    case Op::kChoice:
      return call("if");
    case Op::kAtMostZero:
      return parts[0]->constant == 1 ? compare(parts[0] - 1, " < ") : compare(parts[0], " <= ");
    case Op::kIsZero:
      return compare(parts[0], " == ");
    case Op::kIsNotZero:
      return compare(parts[0], " != ");
    case Op::kAnd:
      return parts.empty() ? "true" : Joined(parts, " and ", depth);
    default:
      return parts.empty() ? "false" : "(" + Joined(parts, " or ", depth) + ")";
  }
}

}  // namespace

std::string ToText(Wide number) {
  if (number < 0) return "-" + ToText(-number);
  return (number < 10 ? "" : ToText(number / 10)) + static_cast<char>('0' + number % 10);
}

std::string ToText(Term term) { return TextAt(term, 0); }

}  // namespace kwitness::prove
