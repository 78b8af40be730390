#include "engine/tools/prove/logic/solver.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <sstream>

#include "engine/core/errors.h"
#include "engine/os/clock.h"
#include "engine/tools/prove/logic/facts.h"
#include "engine/tools/prove/logic/lemmas.h"

namespace kwitness::prove {
namespace {

constexpr int kPollMilliseconds = 20;
// For a solver that neither answers nor computes.
constexpr double kMostWaitSeconds = 120;

// Nonlinear arithmetic has no complete method, and one that is going to succeed mostly does so at
// once. So several get a short turn each.
struct Strategy {
  const char* command;
  double share;
};
constexpr Strategy kLinearStrategy = {"(check-sat-using (then simplify solve-eqs smt))", 0.25};
constexpr Strategy kStrategies[] = {
    {"(check-sat-using (then simplify solve-eqs smt))", 0.15},
    {"(check-sat-using (using-params smt :arith.solver 2))", 0.1},
    {"(check-sat-using (then (using-params simplify :som true) (using-params smt :random_seed 7)))",
     0.2},
    {"(check-sat)", 0.3},
};

std::string Literal(Wide number) {
  return number < 0 ? "(- " + ToText(-number) + ")" : ToText(number);
}

std::string NameOf(Term term) {
  return term.constant() ? Literal(term->constant) : "t" + std::to_string(term->serial);
}

std::string Applied(const std::string& function, const Terms& operands) {
  std::string text = "(" + function;
  for (const Term operand : operands) text += " " + NameOf(operand);
  return text + ")";
}

std::string Definition(Term term) {
  const Terms& parts = term->operands;
  switch (term->op) {
    case Op::kSum: {
      std::string text = "(+ " + Literal(term->constant);
      for (size_t i = 0; i < parts.size(); ++i) {
        text += " (* " + Literal(term->coefficients[i]) + " " + NameOf(parts[i]) + ")";
      }
      return text + ")";
    }
    case Op::kProduct:
      return Applied("*", parts);
    case Op::kMin:
      return Applied("ite " + Applied("<=", parts), parts);
    case Op::kChoice:
      return Applied("ite", parts);
    case Op::kAtMostZero:
      return Applied(">= 0", parts);
    case Op::kIsZero:
      return Applied("= 0", parts);
    case Op::kIsNotZero:
      return Applied("distinct 0", parts);
    case Op::kAnd:
      return Applied("and true", parts);
    default:
      return Applied("or false", parts);
  }
}

enum class Products : uint8_t { kAsVariables, kMultiplied };

// The declarations and the assertion for a formula. `wanted` terms are defined too.
std::string SmtText(Term formula, Terms wanted, Products products) {
  wanted.push_back(formula);
  std::string text;
  for (const Term term : NodesOf(wanted)) {
    if (term.constant()) continue;
    const std::string name = NameOf(term);
    // Z3 does better with DivisionLemmas than with its own div and mod.
    if (term->op != Op::kSymbol && term->op != Op::kQuotient && term->op != Op::kRemainder &&
        (term->op != Op::kProduct || products == Products::kMultiplied)) {
      const char* sort = term->op >= Op::kAtMostZero ? " () Bool " : " () Int ";
      text += "(define-fun " + name + sort + Definition(term) + ")\n";
      continue;
    }
    text += "(declare-const " + name + " Int)\n";
    const auto [low, high] = term->range;
    if (low > -kUnbounded) text += "(assert (<= " + Literal(low) + " " + name + "))\n";
    if (high < kUnbounded) text += "(assert (<= " + name + " " + Literal(high) + "))\n";
  }
  return text + "(assert " + NameOf(formula) + ")\n";
}

// Reads the numbers of `((t1 5) (t2 (- 3)))`.
std::vector<Wide> ValuesIn(std::string text) {
  for (char& c : text) c = c == '(' || c == ')' ? ' ' : c;
  std::vector<Wide> values;
  std::istringstream words(text);
  for (std::string name, word; words >> name >> word;) {
    const bool is_negative = word == "-" && words >> word;
    Wide value = 0;
    for (const char digit : word) value = std::min(value * 10 + (digit - '0'), kUnbounded);
    values.push_back(is_negative ? -value : value);
  }
  return values;
}

bool IsProgram(const std::filesystem::path& file) { return access(file.c_str(), X_OK) == 0; }

}  // namespace

std::filesystem::path FindZ3(const std::filesystem::path& python) {
  if (const char* chosen = std::getenv("KWITNESS_Z3")) {
    if (IsProgram(chosen)) return chosen;
    throw UserError(std::string("KWITNESS_Z3 is ") + chosen +
                    ", which is not a program; `pip install 'kwitness[prove]'` installs Z3");
  }
  if (python.has_parent_path() && IsProgram(python.parent_path() / "z3")) {
    return python.parent_path() / "z3";
  }
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (!folder.empty() && IsProgram(folder + "/z3")) return folder + "/z3";
  }
  throw UserError(
      "`prove` needs the solver Z3: run `pip install 'kwitness[prove]'`, or set KWITNESS_Z3 to "
      "its program");
}

Solver::Answer Solver::Check(Term formula, double seconds) {
  auto& [answer, given] = answers_.try_emplace(formula, Answer::kUnknown, 0).first->second;
  if (answer != Answer::kUnknown || given >= seconds) return answer;
  given = seconds;
  const Term rest = Equalities(formula).rest();
  if (rest == Truth(false)) return answer = Answer::kNever;
  if (rest == Truth(true)) return answer = Answer::kPossible;
  return answer = Ask(rest, {}, seconds);
}

std::optional<std::vector<Wide>> Solver::Find(Term formula, const Terms& wanted, double seconds) {
  if (formula == Truth(false) || Ask(formula, wanted, seconds) != Answer::kPossible) {
    return std::nullopt;
  }
  std::vector<Wide> values;
  for (const Term term : wanted) {
    const auto found =
        term.constant() ? std::vector{term->constant}
                        : ValuesIn(Exchange("(get-value (" + NameOf(term) + "))", 1).value_or(""));
    if (found.size() != 1) return std::nullopt;
    values.push_back(found[0]);
  }
  return values;
}

Solver::Answer Solver::Ask(Term formula, const Terms& wanted, double seconds) {
  ++queries_;
  const auto attempt = [&](const std::string& problem, const Strategy& strategy) {
    // Anything else, such as an error beside the answer, counts for nothing.
    const auto said = Exchange("(reset)\n" + problem + strategy.command, strategy.share * seconds);
    return said == "unsat\n" ? Answer::kNever
           : said == "sat\n" ? Answer::kPossible
                             : Answer::kUnknown;
  };
  Terms roots = wanted;
  roots.push_back(formula);
  formula = All({formula, DivisionLemmas(roots)});
  const Term lemmas = ProductLemmas(formula);
  if (lemmas != Truth(true) && attempt(SmtText(All({formula, lemmas}), {}, Products::kAsVariables),
                                       kLinearStrategy) == Answer::kNever) {
    return Answer::kNever;
  }
  const std::string problem = SmtText(formula, wanted, Products::kMultiplied);
  for (const Strategy& strategy : kStrategies) {
    if (const Answer answer = attempt(problem, strategy); answer != Answer::kUnknown) return answer;
  }
  return Answer::kUnknown;
}

std::optional<std::string> Solver::Exchange(const std::string& commands, double seconds) {
  constexpr std::string_view kEnd = "done\n";
  const bool is_fresh = process_.pid() == 0;
  if (is_fresh) {
    process_ = Subprocess([&](const Descriptor& socket) {
      dup2(socket.get(), STDIN_FILENO);
      dup2(socket.get(), STDOUT_FILENO);
      Exec({program_, "-in", "-memory:2048"});
    });
    if (Exchange("", kMostWaitSeconds) != "") {
      throw UserError(program_.string() + " does not answer as Z3 does");
    }
  }
  const auto began = std::chrono::steady_clock::now();
  const double before = ProcessorSeconds(process_.pid());
  const double deadline = before + seconds;
  WriteAll(process_.socket(), commands + "\n(echo \"done\")\n");
  std::string said;
  while (!said.ends_with(kEnd)) {
    std::array<char, 4096> buffer{};
    const bool is_ready = WaitReadable(process_.socket(), kPollMilliseconds);
    const ssize_t count =
        is_ready ? read(process_.socket().get(), buffer.data(), buffer.size()) : 0;
    if (is_ready ? count <= 0
                 : ProcessorSeconds(process_.pid()) > deadline ||
                       SecondsSince(began) > kMostWaitSeconds) {
      seconds_ += seconds;
      process_.Kill();
      return std::nullopt;
    }
    said.append(buffer.data(), count);
  }
  seconds_ += std::max(ProcessorSeconds(process_.pid()) - before, 0.0);
  return said.substr(0, said.size() - kEnd.size());
}

}  // namespace kwitness::prove
