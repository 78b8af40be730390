// How a command declares its options. Only options.cc includes the parser, which compiles slowly.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/target_options.h"
#include "engine/witness/arch.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace kwitness::inline cli {

using Word = const std::string&;

// Takes an option's value. It says what the value should be by throwing UserError.
using ValueReader = std::function<void(Word)>;

// The options of one command. What they write to must outlive the parse.
class Options {
 public:
  enum class Need : uint8_t { kOptional, kRequired };

  explicit Options(CLI::App& app) : app_(app) {}

  void Positionals(Word name, Word help, std::vector<std::string>& words, Need need);
  // Just one, which is required.
  void Positional(Word name, Word help, std::string& word);
  void Flag(Word name, Word help, bool& given);
  // The last of several values wins.
  void Value(Word name, Word value, Word help, const ValueReader& read,
             Need need = Need::kOptional);
  // The value may be left out, and is then empty.
  void OptionalValue(Word name, Word value, Word help, const ValueReader& read);
  // Every value is read, in order.
  void List(Word name, Word value, Word help, const ValueReader& read);
  // `chosen` is called if the command line names it, once its options are read.
  Options Subcommand(Word name, Word help, const std::function<void()>& chosen);

 private:
  CLI::App& app_;
};

// Reads the words into the options that `declare` adds. Returns the text that --help or --version
// asks for, if either does. Throws UserError.
std::optional<std::string> ParseOptions(const std::vector<std::string>& words,
                                        const std::function<void(Options&)>& declare);

// For a ValueReader.
int64_t ReadCount(Word text, int64_t max);
uint64_t ReadSeed(Word text);
double ReadSeconds(Word text);
// Whether it is the first of the two.
bool ReadChoice(Word text, std::string_view first, std::string_view second);
DeviceKind ReadDevice(Word text);
Arch ReadArch(Word text);
std::filesystem::path ReadPath(Word text);

// A slip such as `--junit *.cu` must not cost the user a kernel. So a file that holds anything is
// replaced only if, with links followed, it has this extension or begins with `opening`.
// Throws UserError, worded for a ValueReader.
void RequireReplaceable(const std::filesystem::path& output, std::string_view extension,
                        std::string_view opening = {});

}  // namespace kwitness::inline cli
