// PTX's integer instructions, on words.
#pragma once

#include <functional>
#include <optional>

#include "engine/machine/ptx/syntax/statement.h"
#include "engine/tools/prove/accesses/word.h"

namespace kwitness::prove {

// A predicate is a word of 1 bit, whose value is a formula.
inline constexpr int kPredicate = 1;

Sign SignOf(const ptx::Type& type);

// The symbol for a storage's address has a name that begins with this.
inline constexpr char kAddressSign = '&';
bool HasAddress(Term term);

// A choice between two pointers into one storage is again its address plus an offset.
Word ChooseWord(Term condition, const Word& if_true, const Word& if_false);

// Whether it only writes the registers of its first operand.
bool OnlyComputes(const ptx::Statement& statement);

// Gives an operand by its position, as a word of so many bits.
using OperandReader = std::function<Word(size_t position, int bits)>;

// The result of an instruction that only computes. Empty if nothing is known of it.
std::optional<Word> Compute(const ptx::Statement& statement, const OperandReader& operand);

}  // namespace kwitness::prove
