// Z3, as a child process that reads SMT-LIB. Nothing links to it, so it can be missing, or killed.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/os/subprocess.h"
#include "engine/tools/prove/logic/term.h"

namespace kwitness::prove {

// $KWITNESS_Z3, or else the `z3` beside this Python or on the PATH. Throws UserError if there is
// none, saying how to get it.
std::filesystem::path FindZ3(const std::filesystem::path& python);

class Solver {
 public:
  enum class Answer : uint8_t { kNever, kPossible, kUnknown };

  explicit Solver(std::filesystem::path program) : program_(std::move(program)) {}

  // Whether some values of its symbols make the formula hold. Times are the solver's own processor
  // time, so a busy machine gets the same answers. Throws UserError if the solver does not run.
  Answer Check(Term formula, double seconds);

  // The values of `wanted` under such a choice, if one is found.
  std::optional<std::vector<Wide>> Find(Term formula, const Terms& wanted, double seconds);

  int64_t queries() const { return queries_; }
  double seconds() const { return seconds_; }

 private:
  // After kPossible, the solver knows the values of `wanted`.
  Answer Ask(Term formula, const Terms& wanted, double seconds);
  // What the solver prints for these commands. Empty if that takes too long.
  std::optional<std::string> Exchange(const std::string& commands, double seconds);

  std::filesystem::path program_;
  Subprocess process_;
  std::map<Term, std::pair<Answer, double>> answers_;  // With the time that each was given.
  int64_t queries_ = 0;
  double seconds_ = 0;
};

}  // namespace kwitness::prove
