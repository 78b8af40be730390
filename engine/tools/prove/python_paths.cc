// Talks to python/kwitness/prove, which runs a Python launcher on symbols.
//
// A message from Python is its length in 12 digits, and then words that each end in NUL. A list is
// its length and its items. A term is one word, in prefix form: `+ @3 1` is the fourth term that
// Python has been given, plus 1. A reply is a line of JSON.
//
//   loaded PROCESS, or unloadable REASON
//   next                                 The next setting, or null. After that, the first again.
//   done
//   possible FACTS FORMULAS              The positions of those that may hold.
//   values FACTS TERM                    Its values, if it has few, and otherwise some of them.
//   kernel NUMBER LIBRARY_FOLDER TTIR
//   launch FACTS TUNER_CHOICE ...        As TakeLaunch reads it.
//   end FACTS TUNER_CHOICE RAISED GAP PLACE ASSUMPTIONS
#include <fmt/format.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <map>
#include <sstream>

#include "engine/check/runner_client/python_backend.h"
#include "engine/tools/prove/accesses/ttir_reader.h"
#include "engine/tools/prove/logic/bits.h"
#include "engine/tools/prove/logic/facts.h"
#include "engine/tools/prove/paths.h"

namespace kwitness::prove {
namespace {

constexpr int kWaitMilliseconds = 100;
constexpr size_t kLengthDigits = 12;
constexpr double kSecondsForBranch = 1;
constexpr size_t kMostValues = 64;
constexpr size_t kValuesToSample = 3;

const std::map<std::string, Binary> kOperators = {
    {"+", Plus},   {"-", Minus}, {"*", Times},   {"//", FloorDivide}, {"%", Modulo},
    {"&", BitAnd}, {"|", BitOr}, {"^", BitXor},  {"min", Min},        {"max", Max},
    {"==", Equal}, {"<", Less},  {"<=", AtMost}, {"and", And},        {"or", Or},
};

Wide NumberIn(const std::string& word) {
  if (word.starts_with('-')) return -NumberIn(word.substr(1));
  if (word.empty() || word.size() > 29 || word.find_first_not_of("0123456789") != word.npos) {
    throw Unsupported("a number is too large");
  }
  Wide number = 0;
  for (const char digit : word) number = number * 10 + (digit - '0');
  return number;
}

struct LiteralJson {
  std::string operator()(bool value) const { return fmt::format(R"({{"value": {}}})", value); }
  std::string operator()(int64_t value) const { return fmt::format(R"({{"value": {}}})", value); }
  std::string operator()(double value) const { return fmt::format(R"({{"float": "{}"}})", value); }
  std::string operator()(const std::string& text) const {
    std::string hex;
    for (const unsigned char byte : text) hex += fmt::format("{:02x}", byte);
    return fmt::format(R"({{"text": "{}"}})", hex);
  }
  std::string operator()(const auto& /*none*/) const { return R"({"value": null})"; }
};

class PythonPaths {
 public:
  PythonPaths(const Contract& contract, int capability, Solver& solver, PathVisitor& visitor)
      : contract_(contract), capability_(capability), solver_(solver), visitor_(visitor) {}

  bool Run(ForkServer& server) {
    server.Start();
    {
      auto [ours, theirs] = SocketPair(SOCK_STREAM);
      auto [lifeline, last_words] = SocketPair(SOCK_STREAM);
      const std::string setup =
          R"({"prove": true, )" + PythonSetup(contract_, capability_).substr(1);
      server.Fork(DeviceKind::kCpu, setup,
                  std::array{theirs.get(), theirs.get(), last_words.get()});
      socket_ = std::move(ours);
      lifeline_ = std::move(lifeline);
    }
    while (Receive()) {
      const std::string verb = TakeWord();
      if (verb == "next") {
        setting_ = NextSetting(contract_, capability_, next_setting_, solver_);
        Reply(setting_ ? SettingJson(*setting_) : "null");
        if (!setting_) next_setting_ = 0;
      } else if (verb == "done") {
        return true;
      } else if (verb == "loaded") {
        visitor_.Loaded(static_cast<pid_t>(TakeNumber()));
      } else if (verb == "possible") {
        AnswerPossible();
      } else if (verb == "values") {
        AnswerValues();
      } else if (verb == "kernel") {
        Kernel& kernel = kernels_[TakeNumber()];
        kernel.library_folder = TakeWord();
        kernel.text = TakeWord();
      } else if (verb == "launch") {
        TakeLaunch();
      } else if (verb == "end") {
        TakeEnding();
      } else {
        throw Unsupported("the launcher does not load on symbols: " + TakeWord());
      }
    }
    return false;
  }

 private:
  struct Kernel {
    std::string library_folder;
    std::string text;
    std::optional<ttir::Module> module;
  };

  // False if the visitor is done first.
  bool Receive() {
    const auto fill = [&](size_t size) {
      message_.assign(size, '\0');
      for (size_t filled = 0; filled < size;) {
        if (visitor_.IsDone()) return false;
        if (!WaitReadable(socket_, kWaitMilliseconds)) continue;
        const ssize_t count = read(socket_.get(), &message_[filled], size - filled);
        if (count <= 0) throw Unsupported("Python ended while the launcher ran on symbols");
        filled += count;
      }
      return true;
    };
    taken_ = 0;
    return fill(kLengthDigits) && fill(static_cast<size_t>(NumberIn(message_)));
  }

  void Reply(const std::string& json) const { WriteAll(socket_, json + "\n"); }

  std::string TakeWord() {
    std::string word = &message_.at(taken_);
    taken_ += word.size() + 1;
    return word;
  }
  int64_t TakeNumber() { return static_cast<int64_t>(NumberIn(TakeWord())); }
  SourceLocation TakePlace() { return {TakeWord(), static_cast<int>(TakeNumber())}; }

  Term Parse(std::istream& in) {
    std::string word;
    in >> word;
    if (const auto found = kOperators.find(word); found != kOperators.end()) {
      const Term left = Parse(in);
      return found->second(left, Parse(in));
    }
    if (word == "not") return Not(Parse(in));
    if (word == "True" || word == "False") return Truth(word == "True");
    if (word == "sms") return setting_->sm_count;
    if (word.starts_with('@')) return given_.at(static_cast<size_t>(NumberIn(word.substr(1))));
    if (word != "symbol") return NumberIn(word);
    std::string low;
    std::string high;
    in >> word >> low >> high;
    return Symbol("$" + word, {NumberIn(low), NumberIn(high)});
  }

  Term TermIn(const std::string& text) {
    const auto known = parsed_.find(text);
    if (known != parsed_.end()) return known->second;
    std::istringstream in(text);
    return parsed_[text] = Parse(in);
  }
  Term TakeTerm() { return TermIn(TakeWord()); }

  Terms TakeTerms() {
    Terms terms(TakeNumber());
    for (Term& term : terms) term = TakeTerm();
    return terms;
  }

  Term TakeFacts() { return All({setting_->facts, All(TakeTerms())}); }
  Path TakePath() { return {*setting_, TakeFacts(), static_cast<uint32_t>(TakeNumber())}; }

  void AnswerPossible() {
    const Term facts = TakeFacts();
    std::vector<size_t> possible;
    const Terms cases = TakeTerms();
    for (size_t i = 0; i < cases.size(); ++i) {
      if (FollowsAtOnce(Not(cases[i]), facts)) continue;
      if (FollowsAtOnce(cases[i], facts) ||
          solver_.Check(All({cases[i], FactsAbout(cases[i], facts)}), kSecondsForBranch) !=
              Solver::Answer::kNever) {
        possible.push_back(i);
      }
    }
    Reply(fmt::format("[{}]", fmt::join(possible, ", ")));
  }

  void AnswerValues() {
    const Term facts = TakeFacts();
    const Term term = TakeTerm();
    const Term relevant = FactsAbout(term, facts);
    std::string& reply = values_[{term, relevant}];
    if (!reply.empty()) return Reply(reply);
    std::vector<Wide> values;
    Term left = relevant;
    while (values.size() <= kMostValues) {
      const auto found = solver_.Find(left, {term}, kSecondsForBranch);
      if (!found) break;
      values.push_back(found->at(0));
      left = All({left, Not(Equal(term, values.back()))});
    }
    const bool is_complete = values.size() <= kMostValues &&
                             solver_.Check(left, kSecondsForBranch) == Solver::Answer::kNever;
    std::ranges::sort(values);
    if (!is_complete) values.resize(std::min(values.size(), kValuesToSample));
    std::string list;
    for (const Wide value : values) list += (list.empty() ? "" : ", ") + ToText(value);
    reply = fmt::format(R"({{"complete": {}, "values": [{}]}})", is_complete, list);
    Reply(reply);
  }

  Storage TakeStorage() {
    Storage storage = {.name = TakeWord(),
                       .family = TakeWord(),
                       .element_bytes = static_cast<int>(TakeNumber()),
                       .alignment = static_cast<int>(TakeNumber())};
    storage.axes.resize(TakeNumber());
    for (Axis& axis : storage.axes) axis = {TakeTerm(), TakeTerm()};
    for (bool* flag : {&storage.dense, &storage.read_only, &storage.may_overlap}) {
      *flag = TakeNumber() != 0;
    }
    const std::optional<size_t> source = IndexOf(contract_.parameters, TakeWord());
    const bool is_in_order = TakeNumber() != 0;
    const bool is_unique = TakeNumber() != 0;
    if (const Terms range = TakeTerms(); !range.empty()) {
      storage.contents = {.name = storage.name,
                          .count = storage.count(),
                          .low = range[0],
                          .high = range.at(1),
                          .is_bounded = true,
                          .unique = is_unique};
      return storage;
    }
    if (source) storage.contents = setting_->arguments[*source].tensor.contents;
    if (!storage.contents) return storage;
    Contents& contents = *storage.contents;
    const bool was_narrowed =
        storage.element_bytes < setting_->arguments[*source].tensor.element_bytes;
    if (was_narrowed && !contents.ElementAt(0)->range.Within({INT32_MIN, INT32_MAX})) {
      storage.contents.reset();
    } else if (!is_in_order) {
      contents = {storage.name,  storage.count(), contents.low,
                  contents.high, contents.extras, contents.is_bounded};
    }
    return storage;
  }

  void TakeLaunch() {
    const Path path = TakePath();
    Kernel& kernel = kernels_.at(TakeNumber());
    Launch launch = {.kernel = TakeWord(), .where = TakePlace(), .facts = path.facts};
    launch.threads = static_cast<int>(TakeNumber());
    for (Term& size : launch.grid) size = TakeTerm();
    launch.loose_strides.resize(TakeNumber());
    for (LooseStride& loose : launch.loose_strides) loose = {TakeTerm(), TakeTerm(), TakeTerm()};
    launch.storages.resize(TakeNumber());
    for (Storage& storage : launch.storages) storage = TakeStorage();
    std::vector<KernelArgument> arguments(TakeNumber());
    for (KernelArgument& argument : arguments) {
      if (const std::string text = TakeWord(); !text.empty()) argument.value = TermIn(text);
      if (const int64_t storage = TakeNumber(); storage >= 0) argument.storage = storage;
    }
    Simplify(launch, arguments);
    if (!kernel.module) kernel.module = ttir::Parse(kernel.text);
    try {
      ReadTtir(*kernel.module, kernel.library_folder, arguments, launch);
    } catch (const NotModelled& error) {
      return visitor_.End({.gap = {error.where, error.what()}}, path);
    }
    visitor_.Visit(launch, path);
  }

  void TakeEnding() {
    const Path path = TakePath();
    Ending ending = {.raised = TakeNumber() != 0};
    ending.gap.label = TakeWord();
    ending.gap.where = TakePlace();
    ending.assumptions.resize(TakeNumber());
    for (std::string& sentence : ending.assumptions) sentence = TakeWord();
    visitor_.End(ending, path);
  }

  std::string TermJson(Term term) {
    if (term.constant()) return ToText(term);
    if (std::ranges::count(given_, term) == 0) given_.push_back(term);
    return fmt::format("\"@{}\"", std::find(given_.begin(), given_.end(), term) - given_.begin());
  }

  std::string ArgumentJson(const Parameter& parameter, const Setting::Given& given) {
    using enum Parameter::Form;
    if (given.absent) return LiteralJson()(std::monostate());
    if (parameter.form == kFloat) return R"({"float": null})";
    if (parameter.form == kBool) return LiteralJson()(given.scalar != 0);
    if (parameter.form == kInt) return fmt::format(R"({{"value": {}}})", TermJson(given.scalar));
    if (parameter.form == kLiteral) {
      return std::visit(LiteralJson(), parameter.choices.empty() ? parameter.literal
                                                                 : parameter.choices[given.choice]);
    }
    const Storage& tensor = given.tensor;
    std::vector<std::string> shape;
    std::vector<std::string> strides;
    for (const Axis& axis : tensor.axes) {
      shape.push_back(TermJson(axis.size));
      strides.push_back(TermJson(axis.stride));
    }
    return fmt::format(
        R"({{"dtype": "{}", "shape": [{}], "strides": [{}], "storage": {{"alignment": {}, )"
        R"("dense": {}, "read_only": {}, "may_overlap": {}, "contents": "{}"}}}})",
        TorchNameOf(given.type), fmt::join(shape, ", "), fmt::join(strides, ", "), tensor.alignment,
        tensor.dense, tensor.read_only, tensor.may_overlap, tensor.contents ? tensor.name : "");
  }

  std::string SettingJson(const Setting& setting) {
    const auto object = [](const auto& items, const auto& value_of) {
      std::vector<std::string> members;
      members.reserve(items.size());
      for (size_t i = 0; i < items.size(); ++i) {
        members.push_back(fmt::format(R"("{}": {})", items[i].name, value_of(i)));
      }
      return fmt::format("{{{}}}", fmt::join(members, ", "));
    };
    const Parameter upstream = contract_.upstream.value_or(Parameter{});
    return fmt::format(
        R"({{"dims": {}, "types": {}, "arguments": {}, )"
        R"("upstream": {{"contiguous": {}, "overwritten": {}}}}})",
        object(contract_.dims, [&](size_t i) { return TermJson(setting.sizes[i]); }),
        object(contract_.types,
               [&](size_t i) { return fmt::format("\"{}\"", TorchNameOf(setting.types[i])); }),
        object(
            contract_.parameters,
            [&](size_t i) { return ArgumentJson(contract_.parameters[i], setting.arguments[i]); }),
        upstream.contiguous, upstream.overwritten);
  }

  const Contract& contract_;
  int capability_;
  Solver& solver_;
  PathVisitor& visitor_;

  Descriptor socket_;
  Descriptor lifeline_;  // Python is killed when it closes.
  std::string message_;
  size_t taken_ = 0;

  size_t next_setting_ = 0;
  std::optional<Setting> setting_;
  Terms given_;
  std::map<std::string, Term> parsed_;
  std::map<std::pair<Term, Term>, std::string> values_;
  std::map<int64_t, Kernel> kernels_;
};

}  // namespace

bool FollowPython(const Contract& contract, int capability, ForkServer& server, Solver& solver,
                  PathVisitor& visitor) {
  return PythonPaths(contract, capability, solver, visitor).Run(server);
}

}  // namespace kwitness::prove
