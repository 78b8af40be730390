// Runs a PTX function's branches and loops on symbols. What the other instructions do is left to a
// subclass.
//
// Both ways of a branch run, and their registers are merged where they meet. A loop is run for one
// trip, whose number is a symbol, with the registers to which each trip adds the same amount.
// A short loop that halves or doubles a small number is run trip by trip.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/machine/ptx/syntax/body.h"
#include "engine/tools/prove/accesses/launch.h"
#include "engine/tools/prove/accesses/unknowns.h"
#include "engine/tools/prove/accesses/word.h"

namespace kwitness::prove {

// A register that is missing holds any value.
using Registers = std::map<std::string, Word>;

// The key of a name in Registers. Scopes may each have their own of one name.
std::string KeyOf(const ptx::Body& body, const ptx::Statement& statement, std::string_view name);

class PtxFlow {
 public:
  // In a kernel, the symbols that it makes are local. In a launcher they are not.
  PtxFlow(Launch& launch, Unknowns& unknowns, bool is_local)
      : launch_(launch), unknowns_(unknowns), is_local_(is_local) {}
  virtual ~PtxFlow() = default;

 protected:
  // Runs a function from `here_`, and gives its registers as it returns. Throws Unsupported.
  Registers RunBody(const ptx::Body& body, Registers registers);

  // For any statement but a branch or a return. `here_.reached` includes its guard.
  virtual void Execute(const ptx::Body& body, const ptx::Statement& statement,
                       Registers& registers) = 0;
  // The value of a statement's guard.
  virtual Term GuardOf(const ptx::Body& body, const ptx::Statement& statement,
                       Registers& registers) = 0;
  // Gives a function that undoes all that statements do from now on, other than to registers.
  virtual std::function<void()> Checkpoint();

  // The formula, with what is known of the trips at which earlier loops have ended.
  Term WithEndedLoops(Term formula, Term also_about) const;

  Launch& launch_;
  Unknowns& unknowns_;
  bool is_local_;
  Point here_;

 private:
  struct Graph;
  struct Arrival;
  using Arrivals = std::map<size_t, std::vector<Arrival>>;  // By block.

  static Arrival Merge(std::vector<Arrival> arrivals);
  Arrivals RunBlocks(const Graph& graph, size_t first, const std::set<size_t>& blocks,
                     Arrival entry);
  Arrivals RunBlock(const Graph& graph, size_t block, Arrival arrival);
  Arrivals RunLoop(const Graph& graph, size_t header, const Arrival& entry);
  std::optional<Arrivals> Unroll(const Graph& graph, size_t header, const Arrival& entry);
  Term WentOn(Term goes_on, Term trip, size_t known);

  struct EndedLoop {
    Term last_trip;
    Term fact;
  };

  std::vector<EndedLoop> ended_loops_;
  int branches_ = 0;
  int64_t statements_run_ = 0;
};

}  // namespace kwitness::prove
