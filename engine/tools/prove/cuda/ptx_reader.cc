// A pointer is a term that has the symbol for one storage's address in it, once.
#include "engine/tools/prove/cuda/ptx_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/tools/prove/cuda/ptx_flow.h"
#include "engine/tools/prove/cuda/ptx_values.h"

namespace kwitness::prove {
namespace {

using Form = ptx::Declaration::Form;
using ptx::Body;
using ptx::Statement;

constexpr int kMostNestedCalls = 16;
constexpr int kAllocationAlignment = 256;
constexpr Wide kMostThreads = 1024;

struct TileShape {
  const char* name;
  int m;
  int n;
  int k;
};
// Those of wmma whose elements are whole bytes.
constexpr TileShape kTileShapes[] = {{"m16n16k16", 16, 16, 16},
                                     {"m8n32k16", 8, 32, 16},
                                     {"m32n8k16", 32, 8, 16},
                                     {"m16n16k8", 16, 16, 8},
                                     {"m8n8k4", 8, 8, 4}};

// Bytes that are passed by value, by their offset.
using Fields = std::map<int64_t, Word>;

std::string FieldKey(const std::string& parameter, int64_t offset) {
  return fmt::format("{}+{}", parameter, offset);
}

// The low bits of a field are enough for a narrower read.
std::optional<Word> FieldAt(const Registers& registers, const std::string& parameter,
                            int64_t offset, int bits) {
  const auto found = registers.find(FieldKey(parameter, offset));
  if (found == registers.end() || found->second.bits < bits) return std::nullopt;
  return Word{found->second.value, bits, found->second.exact};
}

Fields FieldsOf(const Registers& registers, const std::string& parameter) {
  Fields fields;
  for (auto entry = registers.lower_bound(parameter + "+");
       entry != registers.end() && entry->first.starts_with(parameter + "+"); ++entry) {
    fields[std::stoll(entry->first.substr(parameter.size() + 1))] = entry->second;
  }
  return fields;
}

// What a launcher and its kernels share.
struct Memory {
  std::vector<Storage> storages;
  Terms addresses;  // As `storages`: a symbol, to be multiplied by the alignment.
  std::set<size_t> freed;
  std::set<size_t> variables;  // The others are tensors and allocations.
  size_t tensors = 0;          // The rest have their sizes in bytes until their accesses are known.

  Term Add(Storage storage) {
    // Shared addresses have 32 bits.
    const Wide end = PowerOfTwo(storage.per_block ? 24 : 56) / storage.alignment;
    addresses.push_back(Symbol(kAddressSign + storage.family, {1, end}));
    storages.push_back(std::move(storage));
    return AddressOf(storages.size() - 1);
  }
  Term AddressOf(size_t storage) const { return addresses[storage] * storages[storage].alignment; }
};

// A launch as the launcher has made it.
struct Request {
  std::string_view kernel;
  std::array<Term, 3> grid;
  std::array<Term, 3> block;
  Term shared_bytes;
  Fields arguments;
  Term facts;
  std::set<size_t> freed;
  SourceLocation where;
};

class PtxReader : public PtxFlow {
 public:
  PtxReader(PtxModule& module, Memory& memory, Launch& launch, Unknowns& unknowns, bool is_kernel)
      : PtxFlow(launch, unknowns, is_kernel),
        module_(module),
        memory_(memory),
        where_(launch.where) {}

  void Run(std::string_view function, const Fields& arguments) {
    try {
      Registers registers;
      int64_t at = 0;
      for (const ptx::Declaration& parameter : FunctionNamed(function).parameters) {
        const int64_t alignment = std::max<int64_t>(parameter.alignment, parameter.type.size());
        at = (at + alignment - 1) / alignment * alignment;
        for (const auto& [offset, word] : arguments) {
          if (offset < at || offset >= at + parameter.size) continue;
          registers[FieldKey(std::string(parameter.name), offset - at)] = word;
        }
        at += parameter.size;
      }
      RunBody(BodyOf(function), registers);
    } catch (const Unsupported& error) {
      throw NotModelled(error.what(), where_);
    }
    CountInElements();
  }

 protected:
  const ptx::Function& FunctionNamed(std::string_view name) const {
    const auto found = module_.outline.functions.find(name);
    if (found == module_.outline.functions.end() || !found->second.body) {
      throw Unsupported(fmt::format("a call of {} is not modelled", name));
    }
    return found->second;
  }

  const Body& BodyOf(std::string_view name) {
    if (!module_.bodies.contains(name)) {
      const auto own = module_.outline.functions.find(name);
      const Body body = ptx::ParseBody(*FunctionNamed(name).body);
      module_.bodies.emplace(own->first, body);
    }
    return module_.bodies.at(name);
  }

  // A special register, or the address of a function. Empty for one of which nothing is known.
  virtual std::optional<Term> Special(std::string_view name) = 0;
  // Whether it has dealt with the call of a function that has no body.
  virtual bool CallOutside(std::string_view name, const std::vector<Fields>& arguments,
                           std::optional<Word>& result) = 0;
  // The same for a store.
  virtual bool StoreElsewhere(const Word& /*address*/, const Word& /*value*/) { return false; }
  virtual void Wait(const Statement& statement) { ptx::ThrowNotModelled(statement); }

  Term Exactly(const Word& word) {
    if (word.exact != Truth(true)) {
      launch_.no_wraps.push_back({WithEndedLoops(here_.reached, word.exact), word.exact, where_});
    }
    return word.value;
  }

  Point NextPoint() {
    ++here_.position;
    return here_;
  }

  size_t StorageOf(Term address) const {
    for (size_t storage = 0; storage < memory_.storages.size(); ++storage) {
      const Term offset = address - memory_.AddressOf(storage);
      if (Mentions(address, memory_.addresses[storage]) &&
          !Mentions(offset, memory_.addresses[storage]))
        return storage;
    }
    throw Unsupported("the tensor that this address belongs to is not known");
  }

  // Until CountInElements, its address is the offset of its first byte.
  Access& Touch(Access::Kind kind, const Word& address, Term bytes) {
    const size_t storage = StorageOf(address.value);
    if (memory_.freed.contains(storage)) throw Unsupported("this memory may have been freed");
    const Term offset = address.value - memory_.AddressOf(storage);
    const Term live = WithEndedLoops(here_.reached, offset);
    Exactly(address);
    widths_.resize(launch_.accesses.size());
    widths_.push_back(bytes);
    return launch_.accesses.emplace_back(Access{.kind = kind,
                                                .storage = storage,
                                                .address = offset,
                                                .live = live,
                                                .point = NextPoint(),
                                                .lanes = threads_,
                                                .where = where_});
  }

  // For an instruction's own access.
  Access& Dereference(Access::Kind kind, const Word& address, Term bytes) {
    if (!is_local_ && !memory_.variables.contains(StorageOf(address.value))) {
      throw Unsupported("host code follows a pointer to the GPU's memory");
    }
    return Touch(kind, address, bytes);
  }

  PtxModule& module_;
  Memory& memory_;
  SourceLocation where_;
  Terms threads_;
  Term dynamic_shared_bytes_;

 private:
  // The elements of a variable or an allocation are as wide as all its accesses allow.
  void CountInElements() {
    launch_.storages = memory_.storages;
    for (size_t number = memory_.tensors; number < launch_.storages.size(); ++number) {
      int unit = 16;
      for (size_t i = 0; i < launch_.accesses.size(); ++i) {
        const Access& access = launch_.accesses[i];
        while (access.storage == number &&
               (Modulo(access.address, unit) != 0 || Modulo(widths_[i], unit) != 0))
          unit /= 2;
      }
      Storage& storage = launch_.storages[number];
      storage.element_bytes = unit;
      storage.axes[0].size = FloorDivide(storage.axes[0].size, unit);
    }
    for (size_t i = 0; i < launch_.accesses.size(); ++i) {
      Access& access = launch_.accesses[i];
      const int unit = launch_.storages[access.storage].element_bytes;
      const int step =
          Modulo(access.address, unit) == 0 && Modulo(widths_[i], unit) == 0 ? unit : 1;
      const Term parts = FloorDivide(widths_[i], step);
      const Term part =
          unknowns_.Next("part", {0, std::max<Wide>(parts->range.high, 1) - 1}, {.local = true});
      access.live = All({access.live, Less(part, parts)});
      access.address = FloorDivide(access.address + part * step, unit);
    }
  }

  Term AddressOfVariable(const ptx::Declaration& variable) {
    // All arrays of dynamic shared memory begin at one address.
    const bool is_dynamic = variable.form == Form::kShared && variable.size == 0;
    const std::string family = is_dynamic ? "dynamic shared memory" : std::string(variable.name);
    const auto known = std::ranges::find(memory_.storages, family, &Storage::family);
    if (known != memory_.storages.end()) return memory_.AddressOf(known - memory_.storages.begin());
    memory_.variables.insert(memory_.storages.size());
    return memory_.Add({.name = is_dynamic ? family : ptx::SourceName(variable),
                        .family = family,
                        .alignment = static_cast<int>(variable.alignment),
                        .axes = {{is_dynamic ? dynamic_shared_bytes_ : variable.size, 1}},
                        .dense = true,
                        .read_only = variable.form == Form::kConstant,
                        .per_block = variable.form == Form::kShared,
                        .per_thread = variable.form == Form::kLocal});
  }

  Word Named(const Body& body, const Statement& statement, std::string_view name, int bits,
             Registers& registers) {
    if (name.starts_with('!')) {
      const Word word = Named(body, statement, name.substr(1), kPredicate, registers);
      return {Not(word.value), kPredicate, word.exact};
    }
    if (ptx::IsNumber(name)) {
      const int64_t number = ptx::BitsOfNumber(name);
      return {bits == kPredicate ? Truth(number != 0) : number, bits};
    }
    const ptx::Declaration* declaration = body.Find(statement.scope, name);
    const auto variable = module_.outline.variables.find(name);
    if (declaration == nullptr && variable != module_.outline.variables.end())
      declaration = &variable->second;
    if (declaration == nullptr || declaration->form == Form::kParameter) {
      const std::optional<Term> special = Special(name);
      return special ? Word{*special, bits} : unknowns_.AnyWord(bits, is_local_);
    }
    if (declaration->form != Form::kRegister) return {AddressOfVariable(*declaration), bits};
    const std::string key = KeyOf(body, statement, name);
    if (!registers.contains(key))
      registers[key] = unknowns_.AnyWord(BitsOf(*declaration), is_local_);
    const Word& held = registers[key];
    if ((held.bits == kPredicate) != (bits == kPredicate)) ptx::ThrowNotModelled(statement);
    // An address may be in a register of 32 bits.
    const Word word = held.bits < bits ? Read(held, Sign::kUnsigned) : held;
    return {word.value, bits, word.exact};
  }

  static int BitsOf(const ptx::Declaration& declared) {
    return declared.type.element == DType::kBool ? kPredicate : 8 * declared.type.size();
  }

  // A register that is wider than the instruction's type gets the value extended.
  static void Assign(const Body& body, const Statement& statement, std::string_view name,
                     std::optional<Word> word, Registers& registers) {
    const ptx::Declaration* declaration = body.Find(statement.scope, name);
    if (declaration == nullptr) return;
    const std::string key = KeyOf(body, statement, name);
    registers.erase(key);
    if (!word) return;
    if (word->bits < BitsOf(*declaration)) word = Read(*word, SignOf(statement.types.at(0)));
    registers[key] = {word->value, BitsOf(*declaration), word->exact};
  }

  Word AddressIn(const Body& body, const Statement& statement, size_t position,
                 Registers& registers) {
    const ptx::Operand& operand = statement.operand(position);
    const std::string_view name = operand.names[0];
    // Shared addresses wrap at 32 bits, and so need no more than that to be right.
    const ptx::Declaration* declaration = body.Find(statement.scope, name);
    const int bits =
        declaration != nullptr && declaration->form == Form::kRegister ? BitsOf(*declaration) : 64;
    const Word base = Named(body, statement, name, bits, registers);
    return {base.value + operand.offset, bits, base.exact};
  }

  std::optional<Word> ElementAt(const Access& access, const ptx::Type& type) {
    const Storage& storage = memory_.storages[access.storage];
    if (!storage.contents || IsFloat(type.element) || type.size() != storage.element_bytes ||
        Modulo(access.address, type.size()) != 0) {
      return std::nullopt;
    }
    return Word{storage.contents->ElementAt(FloorDivide(access.address, type.size())),
                8 * type.size()};
  }

  void Load(const Body& body, const Statement& statement, Registers& registers) {
    const std::vector<std::string_view>& targets = statement.operand(0).names;
    const ptx::Type& type = statement.type();
    std::vector<std::optional<Word>> words(targets.size());
    if (statement.Has("param")) {
      for (size_t i = 0; i < targets.size(); ++i) {
        words[i] = FieldAt(registers, KeyOf(body, statement, statement.name(1)),
                           statement.operand(1).offset + static_cast<int64_t>(i) * type.size(),
                           8 * type.size());
      }
    } else {
      Access& access = Dereference(Access::Kind::kLoad, AddressIn(body, statement, 1, registers),
                                   std::ssize(targets) * type.size());
      access.is_cached = statement.Has("nc") || statement.opcode == "ldu";
      if (targets.size() == 1) words[0] = ElementAt(access, type);
    }
    for (size_t i = 0; i < targets.size(); ++i) {
      // A narrow one is known at least to be narrow.
      if (!words[i] && type.size() < 4) words[i] = unknowns_.AnyWord(8 * type.size(), is_local_);
      Assign(body, statement, targets[i], words[i], registers);
    }
  }

  void Store(const Body& body, const Statement& statement, Registers& registers) {
    const std::vector<std::string_view>& sources = statement.operand(1).names;
    const int size = statement.type().size();
    const bool is_parameter = statement.Has("param");
    const Word address = is_parameter ? Word{} : AddressIn(body, statement, 0, registers);
    bool is_memory = !is_parameter;
    for (int64_t i = 0; i < std::ssize(sources) && (is_parameter || !is_local_); ++i) {
      const Word value = Named(body, statement, sources[i], 8 * size, registers);
      if (is_parameter) {
        registers[FieldKey(KeyOf(body, statement, statement.name(0)),
                           statement.operand(0).offset + i * size)] = value;
      } else {
        is_memory = !StoreElsewhere({address.value + i * size, address.bits, address.exact}, value);
      }
    }
    if (is_memory) Dereference(Access::Kind::kStore, address, std::ssize(sources) * size);
  }

  // wmma.load and wmma.store. Which thread moves which element is left open, so each may move any.
  void MoveTile(const Body& body, const Statement& statement, Registers& registers) {
    const auto* shape = std::ranges::find_if(
        kTileShapes, [&](const TileShape& one) { return statement.Has(one.name); });
    if (shape == std::end(kTileShapes)) ptx::ThrowNotModelled(statement);
    int lines = statement.Has("b") ? shape->k : shape->m;
    int length = statement.Has("a") ? shape->k : shape->n;
    if (statement.Has("col")) std::swap(lines, length);
    const bool is_store = statement.Has("store");
    const int size = statement.type().size();
    const Term stride =
        Exactly(Read(Named(body, statement, statement.name(2), 32, registers), Sign::kSigned));
    Word address = AddressIn(body, statement, is_store ? 0 : 1, registers);
    const Term line = unknowns_.Next("line", {0, lines - 1}, {.local = true});
    address.value = address.value + line * stride * size;
    Dereference(is_store ? Access::Kind::kStore : Access::Kind::kLoad, address, length * size)
        .is_by_warp = true;
  }

  // `call (result), name, (arguments)`, where either list may be left out.
  void Call(const Body& body, const Statement& statement, Registers& registers) {
    const bool has_result = !module_.outline.functions.contains(statement.name(0));
    const size_t at = has_result ? 1 : 0;
    const std::string_view name = statement.name(at);
    std::vector<Fields> arguments;
    if (statement.operands.size() > at + 1) {
      for (const std::string_view argument : statement.operand(at + 1).names) {
        arguments.push_back(FieldsOf(registers, KeyOf(body, statement, argument)));
      }
    }
    Fields results;
    std::optional<Word> result;
    if (name == "vprintf" || name == "__assertfail" || CallOutside(name, arguments, result)) {
      if (result) results[0] = *result;
    } else {
      if (++depth_ > kMostNestedCalls) throw Unsupported("recursion is not modelled");
      const ptx::Function& callee = FunctionNamed(name);
      Registers own;
      for (size_t i = 0; i < arguments.size(); ++i) {
        for (const auto& [offset, word] : arguments[i])
          own[FieldKey(std::string(callee.parameters.at(i).name), offset)] = word;
      }
      if (std::ranges::count(BodyOf(name).statements, "exit", &Statement::opcode) > 0) {
        throw Unsupported("an exit from within a call is not modelled");
      }
      own = RunBody(BodyOf(name), own);
      if (has_result) results = FieldsOf(own, std::string(callee.results.at(0).name));
      --depth_;
    }
    if (!has_result) return;
    const std::string key = KeyOf(body, statement, statement.name(0));
    for (const auto& [offset, word] : FieldsOf(registers, key))
      registers.erase(FieldKey(key, offset));
    for (const auto& [offset, word] : results) registers[FieldKey(key, offset)] = word;
  }

  Term GuardOf(const Body& body, const Statement& statement, Registers& registers) override {
    const auto [number, line, column] = body.line_notes[statement.line_note].position;
    const auto file = module_.outline.files.find(number);
    if (file != module_.outline.files.end() && !file->second.is_library && line > 0) {
      where_ = {file->second.path, static_cast<int>(line)};
    }
    if (statement.guard.empty()) return Truth(true);
    return Exactly(Named(body, statement, statement.guard, kPredicate, registers));
  }

  void Execute(const Body& body, const Statement& statement, Registers& registers) override {
    const std::string_view opcode = statement.opcode;
    if (opcode == "membar" || opcode == "fence" || opcode == "nanosleep") return;
    if (statement.Has("cluster") || statement.Has("async") ||
        statement.text.find("::cluster") != std::string_view::npos) {
      ptx::ThrowNotModelled(statement);
    }
    if (opcode == "ld" || opcode == "ldu") return Load(body, statement, registers);
    if (opcode == "st") return Store(body, statement, registers);
    if (opcode == "call") return Call(body, statement, registers);
    std::optional<Word> result;
    if (opcode == "bar" || opcode == "barrier") {
      Wait(statement);
      if (!statement.Has("red")) return;
    } else if (opcode == "atom" || opcode == "red") {
      const size_t at = opcode == "atom" ? 1 : 0;
      const int64_t bytes = std::ssize(statement.operand(at + 1).names) * statement.type().size();
      Dereference(Access::Kind::kAtomic, AddressIn(body, statement, at, registers), bytes)
          .is_block_scoped = statement.Has("cta");
      if (at == 0) return;
    } else if (OnlyComputes(statement)) {
      result = Compute(statement, [&](size_t position, int bits) {
        Word word = Named(body, statement, statement.name(position), bits, registers);
        if (bits != kPredicate) word.value = word.value + statement.operand(position).offset;
        return word;
      });
    } else if (opcode == "wmma") {
      MoveTile(body, statement, registers);
      if (statement.Has("store")) return;
    } else {
      ptx::ThrowNotModelled(statement);
    }
    for (const std::string_view name : statement.operand(0).names)
      Assign(body, statement, name, result, registers);
    if (const std::string_view also = statement.operand(0).predicate; !also.empty()) {
      Assign(body, statement, also, std::nullopt, registers);
    }
  }

  Terms widths_;  // Of each access, in bytes.
  int depth_ = 0;
};

class KernelReader : public PtxReader {
 public:
  KernelReader(PtxModule& module, Memory& memory, Launch& launch, Unknowns& unknowns,
               const Request& request)
      : PtxReader(module, memory, launch, unknowns, /*is_kernel=*/true), request_(request) {
    Terms exists = {IsInGrid(launch)};
    for (int axis = 0; axis < 3; ++axis) {
      const Wide end = std::clamp<Wide>(request.block[axis]->range.high, 1, kMostThreads);
      threads_.push_back(Symbol(fmt::format("tid.{}", "xyz"[axis]), {0, end - 1}, {.local = true}));
      exists.push_back(Less(threads_.back(), request.block[axis]));
    }
    here_.reached = launch.thread_exists = All(exists);
    launch.warp = FloorDivide(ThreadNumber(), kWarpSize);
    dynamic_shared_bytes_ = request.shared_bytes;
  }

 private:
  static constexpr int kWarpSize = 32;

  Term ThreadNumber() const {
    return threads_[0] + request_.block[0] * (threads_[1] + request_.block[1] * threads_[2]);
  }

  std::optional<Term> Special(std::string_view name) override {
    const size_t axis = std::string_view("xyz").find(name.back());
    const std::string_view stem = name.substr(0, name.find('.'));
    if (name == "%laneid") return Modulo(ThreadNumber(), kWarpSize);
    if (name == "WARP_SZ") return kWarpSize;
    if (axis == std::string_view::npos) return std::nullopt;
    if (stem == "%tid") return threads_[axis];
    if (stem == "%ntid") return request_.block[axis];
    if (stem == "%ctaid") return ProgramId(launch_, static_cast<int>(axis));
    return stem == "%nctaid" ? std::optional(launch_.grid[axis]) : std::nullopt;
  }

  bool CallOutside(std::string_view /*name*/, const std::vector<Fields>& /*arguments*/,
                   std::optional<Word>& /*result*/) override {
    return false;
  }

  void Wait(const Statement& statement) override {
    const bool of_warp = statement.Has("warp");
    const size_t at = statement.Has("red") ? 1 : 0;
    const std::string_view which = statement.name(at);  // For a warp: the mask of its lanes.
    const bool is_whole = ptx::IsNumber(which) &&
                          static_cast<int32_t>(ptx::BitsOfNumber(which)) == (of_warp ? -1 : 0) &&
                          !statement.Has("arrive") && statement.operands.size() == 2 * at + 1;
    launch_.barriers.push_back({NextPoint(), of_warp, !is_whole});
  }

  const Request& request_;
};

// Knows CUDA's device runtime, and the functions that device_launcher.cc declares.
class LauncherReader : public PtxReader {
 public:
  LauncherReader(PtxModule& module, Memory& memory, Launch& launch, Unknowns& unknowns,
                 const HostCall& call)
      : PtxReader(module, memory, launch, unknowns, /*is_kernel=*/false), call_(call) {
    here_.reached = Truth(true);
  }

  const std::vector<Request>& requests() const { return requests_; }

 private:
  // Addresses that nothing else has: those of the kernels, and that of the buffer for arguments.
  static constexpr Wide kFirstKernel = PowerOfTwo(60);
  static constexpr Wide kBuffer = PowerOfTwo(61);

  std::optional<Term> Special(std::string_view name) override {
    const auto found = module_.outline.functions.find(name);
    if (found == module_.outline.functions.end()) return std::nullopt;
    return kFirstKernel + std::distance(module_.outline.functions.begin(), found);
  }

  std::function<void()> Checkpoint() override {
    return [this, undo = PtxReader::Checkpoint(), count = requests_.size()] {
      undo();
      requests_.resize(count);
    };
  }

  bool StoreElsewhere(const Word& address, const Word& value) override {
    if (!address.value.constant() || address.value->constant < kBuffer) return false;
    // A store under a branch of its own would give an argument for only some of the calls.
    if (here_.reached != pending_reached_)
      throw Unsupported("this way to pass an argument is not modelled");
    // Compiled as device code, the launcher's own variables only seem to be on the GPU.
    for (const size_t variable : memory_.variables) {
      if (Mentions(value.value, memory_.addresses[variable])) {
        throw Unsupported("a kernel is given an address that host code has taken of a variable");
      }
    }
    pending_.arguments[static_cast<int64_t>(address.value->constant - kBuffer)] = value;
    return true;
  }

  Term Number(const Fields& fields, int64_t offset = 0) {
    const auto found = fields.find(offset);
    if (found == fields.end()) throw Unsupported("an argument of this call is not known");
    return Exactly(Read(found->second, Sign::kUnsigned));
  }

  void RequireOwnStream(const Fields& stream) {
    if (Number(stream) != *call_.arguments.back().value) {
      throw Unsupported("work on another stream is not modelled");
    }
  }

  Term Allocate(Term bytes) {
    const std::string label = fmt::format("buffer{}", memory_.storages.size());
    return memory_.Add({.name = label,
                        .family = label,
                        .alignment = kAllocationAlignment,
                        .axes = {{bytes, 1}},
                        .dense = true,
                        .exists = here_.reached});
  }

  void BeginLaunch(const std::vector<Fields>& arguments) {
    const Term kernel = Number(arguments.at(0)) - kFirstKernel;
    if (!kernel.constant() ||
        !kernel->range.Within({0, std::ssize(module_.outline.functions) - 1})) {
      throw Unsupported("a launch through a pointer to a kernel is not modelled");
    }
    pending_ = {std::next(module_.outline.functions.begin(), static_cast<int64_t>(kernel->constant))
                    ->first};
    for (int axis = 0; axis < 3; ++axis) {
      pending_.grid[axis] = Number(arguments.at(1), 4 * axis);
      pending_.block[axis] = Number(arguments.at(2), 4 * axis);
    }
    pending_.shared_bytes = Number(arguments.at(3));
    pending_reached_ = here_.reached;
  }

  void EndLaunch() {
    if (here_.reached != pending_reached_) throw Unsupported("this way to launch is not modelled");
    Term about = pending_.shared_bytes;
    for (int axis = 0; axis < 3; ++axis) about = about + pending_.grid[axis] + pending_.block[axis];
    pending_.facts = WithEndedLoops(here_.reached, about);
    pending_.freed = memory_.freed;
    pending_.where = where_;
    requests_.push_back(pending_);
  }

  bool CallOutside(std::string_view name, const std::vector<Fields>& arguments,
                   std::optional<Word>& result) override {
    if (name == "__cudaCDP2GetParameterBufferV2") {
      BeginLaunch(arguments);
      result = {kBuffer, 64};
    } else if (name == "__cudaCDP2LaunchDeviceV2") {
      RequireOwnStream(arguments.at(1));
      EndLaunch();
      result = {0, 32};
    } else if (name == "kwitness_allocate") {
      result = {Allocate(Number(arguments.at(0))), 64};
    } else if (name == "kwitness_free") {
      memory_.freed.insert(StorageOf(Number(arguments.at(0))));
    } else if (name == "kwitness_use_stream") {
      RequireOwnStream(arguments.at(0));
    } else if (name == "kwitness_read" || name == "kwitness_write") {
      Touch(name == "kwitness_read" ? Access::Kind::kLoad : Access::Kind::kStore,
            {Number(arguments.at(0)), 64}, Number(arguments.at(1)));
    } else if (name == "kwitness_sm_count") {
      result = {call_.sm_count, 32};
    } else {
      return name.starts_with("kwitness_any");
    }
    return true;
  }

  const HostCall& call_;
  Request pending_;
  Term pending_reached_;
  std::vector<Request> requests_;
};

}  // namespace

std::vector<Launch> ReadPtx(PtxModule& module, const HostCall& call) {
  Memory memory = {.tensors = call.tensors.size()};
  for (const Storage& tensor : call.tensors) memory.Add(tensor);
  Fields slots;
  for (const auto& [value, storage] : call.arguments) {
    const int64_t offset = 8 * std::ssize(slots);
    slots[offset] = {storage ? memory.AddressOf(*storage) : value.value_or(0), 64};
  }
  Unknowns unknowns;
  Launch host = {.kernel = "the launcher",
                 .where = call.where,
                 .facts = call.facts,
                 .grid = {1, 1, 1},
                 .lanes_are_threads = true};
  LauncherReader launcher(module, memory, host, unknowns, call);
  launcher.Run(call.entry, slots);

  std::vector<Launch> launches = {host};
  for (const Request& request : launcher.requests()) {
    Launch launch = {.kernel = std::string(request.kernel),
                     .where = request.where,
                     .facts = All({call.facts, request.facts}),
                     .grid = request.grid,
                     .lanes_are_threads = true};
    Memory own = memory;
    own.freed = request.freed;
    KernelReader(module, own, launch, unknowns, request).Run(request.kernel, request.arguments);
    launches.push_back(std::move(launch));
  }
  return launches;
}

}  // namespace kwitness::prove
