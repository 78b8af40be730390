// A cursor over MLIR text. Every method skips blanks and comments first, and throws Unsupported
// if what it requires is not there.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kwitness::ttir {

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool AtEnd();
  bool Sees(std::string_view token);
  bool Takes(std::string_view token);
  void Expect(std::string_view token);

  // An identifier or a number, with its sigil: "f32", "%x#1", "^bb0", "-1.5e+00".
  std::string_view Word();
  int64_t Integer();
  // What is between the quotes, as written and with its escapes resolved.
  std::string_view Quoted();
  std::string String();
  // Up to the first of `stops`, or the first closing bracket, that is outside brackets and quotes.
  std::string_view Until(std::string_view stops);

  // Calls item() for each of a comma-separated list, and takes `close`.
  void List(std::string_view close, auto item) {
    if (Takes(close)) return;
    do {
      item();
    } while (Takes(","));
    Expect(close);
  }

  [[noreturn]] void Fail(std::string_view wanted) const;

 private:
  void SkipBlanks();
  std::string_view Advance(size_t count);
  size_t EndOfQuote(size_t open) const;

  std::string_view rest_;
};

}  // namespace kwitness::ttir
