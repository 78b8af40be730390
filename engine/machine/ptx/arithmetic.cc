#include "engine/machine/ptx/arithmetic.h"

#include <algorithm>

#include "engine/machine/ptx/arithmetic/computation.h"

namespace kwitness::ptx {

void DecodeArithmetic(const Statement& statement, Registers& registers) {
  const bool is_float = IsFloat(statement.type().element);
  for (const std::span<const Formula> family :
       {ConversionFormulas(), ComparisonFormulas(), is_float ? FloatFormulas() : IntegerFormulas(),
        BitFormulas(), VideoFormulas()}) {
    const auto formula = std::ranges::find(family, statement.opcode, &Formula::opcode);
    if (formula == family.end() || statement.types.size() > formula->most_types) continue;
    Computation op(statement, registers, formula->variant);
    return op.Finish(formula->compute(op));
  }
  ThrowNotModelled(statement);
}

}  // namespace kwitness::ptx
