// Mutates a text by its words and lines. Most mutants still parse, so they reach what lies behind
// the parser. A word is replaced by one that looks alike: a register by a register, a type by a
// type.
#include <algorithm>
#include <cctype>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace kwitness {
namespace {

// clang-format off
constexpr std::string_view kNumbers[] = {
    "0", "1", "2", "3", "4", "5", "7", "8", "16", "31", "32", "33", "64", "128", "255", "256", "1024",
    "65536", "2147483647", "2147483648", "4294967295", "4294967296", "9223372036854775807",
    "-1", "-2", "-2147483648", "-9223372036854775808"};
// clang-format on

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsInWord(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '%' || c == '$';
}

class Mutation {
 public:
  // New words and lines come from the donor.
  Mutation(std::string_view text, std::string_view donor, unsigned seed)
      : text_(text), donor_(donor), random_(seed) {}

  bool Chance(size_t one_in) { return Below(one_in) == 0; }

  std::string Apply() && {
    do {
      Chance(4) ? ChangeLine() : ChangeWord();
    } while (Chance(3));
    return std::move(text_);
  }

 private:
  size_t Below(size_t limit) { return random_() % std::max<size_t>(limit, 1); }
  size_t Offset(std::string_view part) const { return part.data() - text_.data(); }

  // Empty if there is none after the place that it picks. A shape such as 4x8xf32 is three words.
  std::string_view PickWord(std::string_view text) {
    size_t first = Below(text.size());
    while (first < text.size() && !IsInWord(text[first])) ++first;
    size_t end = first;
    while (end < text.size() && IsInWord(text[end])) ++end;
    while (first > 0 && IsInWord(text[first - 1])) --first;
    std::string_view word = text.substr(first, end - first);
    for (size_t x = 0; (x = word.find('x')) != std::string_view::npos && word[0] > '0' &&
                       IsDigit(word[0]) && x + 1 < word.size();) {
      word = Chance(2) ? word.substr(0, x) : word.substr(x + 1);
    }
    return word;
  }

  std::string_view PickLine(std::string_view text) {
    const size_t at = Below(text.size());
    const size_t first = at == 0 ? 0 : text.rfind('\n', at - 1) + 1;
    return text.substr(first, std::min(text.find('\n', at), text.size() - 1) + 1 - first);
  }

  // Words are alike if they agree in this, such as whether a dot comes before and a call after.
  static std::string Look(std::string_view word, std::string_view text) {
    if (word.empty()) return "";
    const size_t first = word.data() - text.data();
    const size_t end = first + word.size();
    if (IsDigit(word[0]) || word[0] == '%') return {word[0] == '%' ? '%' : '0'};
    if (IsDigit(word.back())) return "type";
    return {first > 0 && text[first - 1] == '.' ? '.' : ' ',
            end < text.size() && (text[end] == '(' || text[end] == '.') ? text[end] : ' '};
  }

  std::string PickLike(std::string_view word) {
    if (IsDigit(word[0]) && Chance(2)) return std::string(kNumbers[Below(std::size(kNumbers))]);
    std::string_view other = PickWord(donor_);
    for (int tries = 0; tries < 40 && (other == word || Look(other, donor_) != Look(word, text_));
         ++tries) {
      other = PickWord(donor_);
    }
    return std::string(other);
  }

  void ChangeWord() {
    const std::string_view word = PickWord(text_);
    if (word.empty()) return;
    const std::string to = PickLike(word);
    const std::string from(word);
    const size_t at = Offset(word);
    if (Chance(8)) {
      // With the mark before it, as a modifier or an operand has.
      const size_t first = at - std::min<size_t>(at, at > 1 && text_[at - 2] == ',' ? 2 : 1);
      const std::string mark = text_.substr(first, at - first);
      text_.replace(first, mark.size() + from.size(), Chance(2) ? "" : mark + to + mark + from);
    } else if (Chance(5)) {
      // Everywhere, which keeps types and sizes consistent.
      for (size_t next = 0; (next = text_.find(from, next)) != std::string::npos;) {
        const bool whole = (next == 0 || !IsInWord(text_[next - 1]) || text_[next - 1] == 'x') &&
                           !IsDigit(text_[next + from.size()]);
        if (whole) text_.replace(next, from.size(), to);
        next += whole ? to.size() : from.size();
      }
    } else {
      text_.replace(at, from.size(), to);
    }
  }

  void ChangeLine() {
    const std::string_view line = PickLine(text_);
    const size_t removed = Chance(2) ? line.size() : 0;
    text_.replace(Offset(line), removed, removed > 0 && Chance(2) ? "" : PickLine(donor_));
  }

  std::string text_;
  std::string_view donor_;
  std::minstd_rand random_;
};

std::string_view AsText(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

size_t Store(const std::string& text, uint8_t* data, size_t max_size) {
  const size_t size = std::min(text.size(), max_size);
  std::copy_n(text.begin(), size, data);
  return size;
}

}  // namespace
}  // namespace kwitness

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  using namespace kwitness;
  Mutation mutation(AsText(data, size), AsText(data, size), seed);
  if (size == 0 || mutation.Chance(8)) return LLVMFuzzerMutate(data, size, max_size);
  return Store(std::move(mutation).Apply(), data, max_size);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* donor,
                                            size_t donor_size, uint8_t* out, size_t max_size,
                                            unsigned seed) {
  using namespace kwitness;
  return Store(Mutation(AsText(data, size), AsText(donor, donor_size), seed).Apply(), out,
               max_size);
}
