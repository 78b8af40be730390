#include "engine/cli/options.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "engine/contract/syntax/spelling.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"

namespace kwitness::inline cli {
namespace {

constexpr const char* kVersion = "kwitness " KWITNESS_VERSION;
constexpr double kMostSeconds = 1e8;

// CLI11's own conversions would read 010 as 8 and -1 as a large seed.
template <typename T>
T ReadNumber(Word text, T min, T max, std::string_view wanted) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc{} && end == text.data() + text.size() && value >= min && value <= max) {
    return value;
  }
  throw UserError(fmt::format("should be {} from {} to {}", wanted, min, max));
}

CLI::Option* AddOption(CLI::App& app, Word name, Word value, Word help, const ValueReader& read) {
  const auto read_named = [name, read](Word text) {
    try {
      read(text);
    } catch (const UserError& error) {
      throw UserError(fmt::format("{} {}, not '{}'", name, error.what(), text));
    }
  };
  return app.add_option_function<std::string>(name, read_named, help)
      ->type_name(value)
      ->take_last();
}

}  // namespace

void Options::Positionals(Word name, Word help, std::vector<std::string>& words, Need need) {
  app_.add_option(name, words, help)->type_name("")->required(need == Need::kRequired);
}

void Options::Positional(Word name, Word help, std::string& word) {
  app_.add_option(name, word, help)->type_name("")->required();
}

void Options::Flag(Word name, Word help, bool& given) { app_.add_flag(name, given, help); }

void Options::Value(Word name, Word value, Word help, const ValueReader& read, Need need) {
  AddOption(app_, name, value, help, read)->required(need == Need::kRequired);
}

void Options::OptionalValue(Word name, Word value, Word help, const ValueReader& read) {
  AddOption(app_, name, value, help, read)->expected(0, 1);
}

void Options::List(Word name, Word value, Word help, const ValueReader& read) {
  AddOption(app_, name, value, help, read)->trigger_on_parse();
}

Options Options::Subcommand(Word name, Word help, const std::function<void()>& chosen) {
  // After the first, a command's name is an ordinary word.
  app_.require_subcommand(0, 1);
  return Options(*app_.add_subcommand(name, help)->callback(chosen));
}

std::optional<std::string> ParseOptions(const std::vector<std::string>& words,
                                        const std::function<void(Options&)>& declare) {
  CLI::App app("Finds the smallest input on which a GPU kernel is wrong.", "kwitness");
  app.set_version_flag("--version", kVersion);
  app.footer(
      "Exit status: 0 accept, 1 reject, 2 bad usage or a file that does not load, 3 unknown.");
  Options options(app);
  declare(options);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::CallForVersion&) {
    return std::string(kVersion) + "\n";
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::ParseError& error) {
    throw UserError(fmt::format("{}; see --help", error.what()));
  }
  return std::nullopt;
}

int64_t ReadCount(Word text, int64_t max) { return ReadNumber<int64_t>(text, 1, max, "a count"); }

uint64_t ReadSeed(Word text) { return ReadNumber<uint64_t>(text, 0, UINT64_MAX, "an integer"); }

double ReadSeconds(Word text) { return ReadNumber(text, 0.001, kMostSeconds, "seconds"); }

bool ReadChoice(Word text, std::string_view first, std::string_view second) {
  if (text != first && text != second)
    throw UserError(fmt::format("should be {} or {}", first, second));
  return text == first;
}

DeviceKind ReadDevice(Word text) {
  return ReadChoice(text, "cpu", "cuda") ? DeviceKind::kCpu : DeviceKind::kCuda;
}

Arch ReadArch(Word text) {
  const std::optional<Arch> arch = ArchNamed(text);
  if (!arch) throw UserError("should be an architecture such as sm_80, sm_90 or sm_90a");
  return *arch;
}

std::filesystem::path ReadPath(Word text) {
  if (text.empty()) throw UserError("should be a path");
  return text;
}

// Files that a command writes because an option names them.
void RequireReplaceable(const std::filesystem::path& output, std::string_view extension,
                        std::string_view opening) {
  const Destination destination = DestinationOf(output);
  if (destination.descriptor) return;
  if (Lowercase(destination.file.extension().native()) == Lowercase(extension)) return;
  const std::vector<std::string> start = ReadFirstLines(destination.file, 1);
  if (start.empty() || (!opening.empty() && start[0].starts_with(opening))) return;
  throw UserError(fmt::format(
      "would replace a file of another type; it should name a new file or an old {}", extension));
}

}  // namespace kwitness::inline cli
