// Runs a kernel once, on symbols.
//
// Both arms of a branch run, each under its condition. A loop's body runs for one trip, whose
// number is a symbol. A value that a loop carries is known if each trip adds the same amount to it.
// Whatever is not known is a new symbol, which may take any value of its type.
#include "engine/tools/prove/accesses/ttir_reader.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "engine/machine/ttir/locations.h"
#include "engine/machine/ttir/scanner.h"
#include "engine/tools/prove/accesses/ttir_values.h"
#include "engine/tools/prove/logic/facts.h"

namespace kwitness::prove {
namespace {

using ttir::Operation;

constexpr int kMostCallDepth = 16;
constexpr int64_t kMostOps = 200'000;

// These touch no memory, so any value will do for their results.
bool HasNoEffects(const Operation& op) {
  static const std::set<std::string_view> kPure = {"tt.addptr",
                                                   "tt.approx_divf",
                                                   "tt.bitcast",
                                                   "tt.broadcast",
                                                   "tt.cat",
                                                   "tt.clampf",
                                                   "tt.dot",
                                                   "tt.dot_scaled",
                                                   "tt.expand_dims",
                                                   "tt.fp_to_fp",
                                                   "tt.gather",
                                                   "tt.histogram",
                                                   "tt.int_to_ptr",
                                                   "tt.join",
                                                   "tt.make_range",
                                                   "tt.map_elementwise",
                                                   "tt.mulhiui",
                                                   "tt.precise_divf",
                                                   "tt.precise_sqrt",
                                                   "tt.print",
                                                   "tt.ptr_to_int",
                                                   "tt.reduce",
                                                   "tt.reshape",
                                                   "tt.scan",
                                                   "tt.splat",
                                                   "tt.split",
                                                   "tt.trans",
                                                   "tt.unsplat",
                                                   "tt.assert",
                                                   "ub.poison",
                                                   "ttg.convert_layout",
                                                   "tt.reduce.return",
                                                   "tt.scan.return",
                                                   "tt.map_elementwise.return",
                                                   "scf.if",
                                                   "scf.yield",
                                                   "cf.br",
                                                   "cf.cond_br"};
  for (const ttir::Region& region : op.regions) {
    for (const ttir::Block& block : region) {
      if (!std::ranges::all_of(block.operations, HasNoEffects)) return false;
    }
  }
  if (op.name == "tt.extern_elementwise") return op.Find("pure") == "true";
  if (op.name == "tt.elementwise_inline_asm") {
    const std::string_view text = op.Find("asm_string").value_or("[");
    // An address is in brackets. The others would change which threads go on, or wait.
    return std::ranges::none_of(std::array{"[", "bar", "exit", "ret", "bra", "call"},
                                [&](const char* sign) { return text.find(sign) != text.npos; });
  }
  return op.name.starts_with("arith.") || op.name.starts_with("math.") || kPure.contains(op.name);
}

// One way to reach a block, or to leave a region.
struct Arrival {
  Term reached;
  Lanes values;
};

Arrival Merged(const std::vector<Arrival>& arrivals) {
  Arrival merged = arrivals.at(0);
  for (size_t i = 1; i < arrivals.size(); ++i) {
    const auto& [reached, values] = arrivals[i];
    for (size_t v = 0; v < values.size(); ++v) {
      merged.values.at(v) = Select(Apart(reached, merged.reached), values[v], merged.values[v]);
    }
    merged.reached = Either(merged.reached, reached);
  }
  return merged;
}

class TtirReader {
 public:
  TtirReader(const ttir::Module& module, std::string_view library_folder, Launch& launch)
      : module_(module), library_folder_(library_folder), launch_(launch) {}

  void Run(std::span<const KernelArgument> parameters) {
    const ttir::Region& body = FunctionNamed(std::nullopt).regions[0];
    if (body[0].arguments.size() != parameters.size()) {
      throw Unsupported("the kernel's parameters are not those of its launch");
    }
    here_.reached = IsInGrid(launch_);
    Lanes values;
    for (const KernelArgument& parameter : parameters) {
      const ttir::Type type = ttir::ParseType(body[0].arguments[values.size()].type);
      Lane& lane = values.emplace_back(Unknown(type));
      if (!parameter.value || IsFloat(type.element)) continue;
      lane.value = lane.is_bool() ? Not(Equal(*parameter.value, 0)) : *parameter.value;
      if (parameter.storage) lane.storage = static_cast<int64_t>(*parameter.storage);
      if (type.pointee || lane.is_bool()) continue;
      // Triton would give a larger one a wider type, and so compile another kernel.
      const Interval range = RangeOf(lane.word().bits);
      lane.exact = InRange(lane.value, range.low, range.high + 1);
    }
    RunRegion(body, values);
    // A barrier alone does not order what the copy engine reads and writes.
    if (has_descriptors_) launch_.barriers.clear();
  }

  SourceLocation where() const {
    if (op_ == nullptr) return launch_.where;
    const SourceLocation place = ttir::ResolveLocation(module_, op_->location, library_folder_);
    return place.line > 0 ? place : launch_.where;
  }

 private:
  using Body = std::function<Lanes(const Lanes& carried)>;

  const Operation& FunctionNamed(std::optional<std::string_view> name) const {
    for (const Operation& function : module_.root.regions.at(0).at(0).operations) {
      if (function.name != "tt.func" || function.regions.at(0).empty()) continue;
      if (name ? ttir::Scanner(function.Find("sym_name").value_or("")).Quoted() == *name
               : function.Find("sym_visibility") != "\"private\"") {
        return function;
      }
    }
    throw Unsupported("a function is missing");
  }

  Lanes OperandsOf(const Operation& op) const {
    Lanes operands;
    for (const std::string_view name : op.operands) operands.push_back(values_.at(name));
    return operands;
  }

  void Require(std::vector<Claim>& claims, Term holds) const {
    if (holds != Truth(true)) claims.push_back({here_.reached, holds, where()});
  }

  // The value of something that decides where the program goes.
  Term Decisive(const Lane& lane) {
    const Word word =
        lane.is_bool() ? Word{lane.value, 1, lane.exact} : Read(lane.word(), Sign::kSigned);
    Require(launch_.no_wraps, word.exact);
    deciders_ |= lane.uses;
    return word.value;
  }

  // Runs all but the last op, which it returns.
  const Operation& RunBlock(const ttir::Block& block, const Lanes& arguments) {
    for (size_t i = 0; i < block.arguments.size(); ++i) {
      values_[block.arguments[i].name] = arguments.at(i);
    }
    for (const Operation& op : std::span(block.operations).first(block.operations.size() - 1)) {
      if (++ops_run_ > kMostOps) throw Unsupported("the kernel is too large");
      op_ = &op;
      const Lanes results = RunOp(op, OperandsOf(op));
      op_ = &op;
      for (size_t i = 0; i < op.results.size(); ++i) values_[op.results[i]] = results.at(i);
      if (!results.empty()) Require(launch_.hints, HintsOn(op, results[0], launch_.storages));
    }
    op_ = &block.operations.back();
    return *op_;
  }

  // Several blocks come from an early `return`. Each runs once all that lead to it have.
  Lanes RunRegion(const ttir::Region& region, const Lanes& arguments) {
    const Term entered = here_.reached;
    std::map<std::string_view, std::vector<Arrival>> arrivals = {
        {region.at(0).label, {{entered, arguments}}}};
    std::vector<Arrival> exits;
    std::vector<const ttir::Block*> left;
    for (const ttir::Block& block : region) left.push_back(&block);
    while (!left.empty()) {
      const auto next = std::ranges::find_if(left, [&](const ttir::Block* block) {
        return std::ranges::none_of(left, [&](const ttir::Block* other) {
          return std::ranges::count(other->operations.back().successors, block->label) > 0;
        });
      });
      if (next == left.end()) throw Unsupported("a loop of branches is not modelled");
      const ttir::Block& block = **next;
      left.erase(next);
      if (!arrivals.contains(block.label)) continue;
      const Arrival arrival = Merged(arrivals[block.label]);
      here_.reached = arrival.reached;
      const Operation& last = RunBlock(block, arrival.values);
      const Lanes operands = OperandsOf(last);
      if (last.name == "cf.cond_br") {
        const Term taken = Decisive(operands.at(0));
        const auto split = operands.begin() + 1 + IntegersOf(last, "operandSegmentSizes").at(1);
        arrivals[last.successors.at(0)].push_back(
            {All({here_.reached, taken}), {operands.begin() + 1, split}});
        arrivals[last.successors.at(1)].push_back(
            {All({here_.reached, Not(taken)}), {split, operands.end()}});
      } else if (last.name == "cf.br" || last.successors.empty()) {
        (last.successors.empty() ? exits : arrivals[last.successors[0]])
            .push_back({here_.reached, operands});
      } else {
        throw Unsupported("the op " + std::string(last.name) + " is not modelled");
      }
    }
    here_.reached = entered;
    return Merged(exits).values;
  }

  Lanes RunUnder(Term condition, const ttir::Region& region, const Lanes& arguments) {
    if (region.empty()) return {};
    const Term outside = std::exchange(here_.reached, All({here_.reached, condition}));
    Lanes results = RunRegion(region, arguments);
    here_.reached = outside;
    return results;
  }

  Lanes RunOp(const Operation& op, const Lanes& in) {
    const std::string_view name = op.name;
    if (name == "tt.load" || name == "tt.atomic_load") return {Load(op, in)};
    if (name == "tt.store") return Touch(Access::Kind::kStore, op, in, 2);
    if (name == "tt.atomic_rmw" || name == "tt.atomic_store") {
      return Touch(Access::Kind::kAtomic, op, in, 2);
    }
    if (name == "tt.atomic_cas") return Touch(Access::Kind::kAtomic, op, in, 3);
    if (name == "scf.if") return If(op, in);
    if (name == "scf.for") return For(op, in);
    if (name == "scf.while") return While(op, in);
    if (name == "tt.call") return Call(op, in);
    if (name == "tt.get_program_id" || name == "tt.get_num_programs") {
      const auto axis = static_cast<int>(IntegersOf(op, "axis").at(0));
      return {{{}, name == "tt.get_program_id" ? ProgramId(launch_, axis) : launch_.grid.at(axis)}};
    }
    if (name == "gpu.barrier" || name == "ttg.barrier") {
      // All five address spaces, as tl.debug_barrier asks for.
      if (!op.Find("addrSpace") || IntegersOf(op, "addrSpace").at(0) == 31) {
        launch_.barriers.push_back({NextPoint()});
      }
      return {};
    }
    if (name == "llvm.intr.assume") {
      Require(launch_.hints, All({in.at(0).exact, in[0].value}));
      return {};
    }
    // Each use of a descriptor has such a check, from python/kwitness/standin/descriptors.py.
    has_descriptors_ |=
        name == "tt.assert" && op.Find("message").value_or("").starts_with("\"kwitness.");
    if (!HasNoEffects(op)) throw Unsupported("the op " + std::string(name) + " is not modelled");
    Loads uses;
    for (const Lane& operand : in) uses |= operand.uses;
    Lanes results;
    for (const std::string_view text : op.result_types) {
      const ttir::Type type = ttir::ParseType(text);
      const auto known = op.results.size() == 1 ? Compute(op, in, type, unknowns_) : std::nullopt;
      results.push_back(known ? *known : Unknown(type));
      results.back().uses = uses;
    }
    return results;
  }

  Lane Unknown(const ttir::Type& type) { return AnyLane(type, unknowns_); }

  Point NextPoint() {
    ++here_.position;
    return here_;
  }

  // A write through a descriptor goes on to the next 16 bytes, as in machine/ttir/tma_writes.cc.
  void RequireWholeUnits(const Lane& mask, int element_bytes) {
    const Term lane = LanesOf(mask.type.shape).back();
    const Term first = Substitute(mask.value, lane, lane - Modulo(lane, 16 / element_bytes));
    launch_.hints.push_back({.given = And(here_.reached, first),
                             .holds = mask.value,
                             .where = where(),
                             .what = "each row that this writes ends at a multiple of 16 bytes"});
  }

  // The operands are a pointer, any values, and perhaps a mask at `mask`.
  Lanes Touch(Access::Kind kind, const Operation& op, const Lanes& in, size_t mask) {
    const Lane& pointer = in.at(0);
    Access access = {.kind = kind,
                     .live = All({here_.reached, mask < in.size() ? in[mask].value : Truth(true)}),
                     .point = NextPoint(),
                     .lanes = LanesOf(pointer.type.shape),
                     .is_block_scoped = op.Find("scope") && IntegersOf(op, "scope").at(0) == 2,
                     .uses = deciders_,
                     .where = where()};
    for (const Lane& operand : in) access.uses |= operand.uses;
    if (kind == Access::Kind::kStore && in.at(1).exact == Truth(true)) {
      access.stored = in[1].word().value;
    }
    if (mask < in.size()) Require(launch_.no_wraps, in[mask].exact);
    if (!pointer.type.pointee || pointer.storage->range.low < 0) {
      throw Unsupported("the tensor that this address belongs to is not known");
    }
    const int bytes = SizeOf(*pointer.type.pointee);
    if (ttir::NameInLocation(module_, op.location) == "TMA write") {
      RequireWholeUnits(in.at(mask), bytes);
    }
    for (Wide number = pointer.storage->range.low; number <= pointer.storage->range.high;
         ++number) {
      Access one = access;
      one.storage = static_cast<size_t>(number);
      one.live = All({access.live, Equal(pointer.storage, number)});
      const int unit = launch_.storages.at(one.storage).element_bytes;
      // Through a pointer of another type, the access is to each of its bytes.
      const bool is_whole = bytes == unit && Modulo(pointer.value, unit) == 0;
      const Term byte = is_whole ? 0 : unknowns_.Next("byte", {0, bytes - 1}, {.local = true});
      one.address = FloorDivide(pointer.value + byte, unit);
      if (!is_whole) one.stored.reset();
      if (pointer.exact != Truth(true)) {
        launch_.no_wraps.push_back({one.live, pointer.exact, one.where, one.address});
      }
      launch_.accesses.push_back(one);
    }
    if (op.results.empty()) return {};
    Lane found = Unknown(ttir::ParseType(op.result_types[0]));
    found.uses = access.uses;
    return {found};
  }

  Lane Load(const Operation& op, const Lanes& in) {
    Lane loaded = Touch(Access::Kind::kLoad, op, in, 1).at(0);
    const Access& access = launch_.accesses.back();
    const Storage& storage = launch_.storages[access.storage];
    if (const size_t position = access.point.position; position < loaded.uses.size()) {
      loaded.uses.set(position);
    }
    if (!loaded.is_integer()) return loaded;
    Lane live = loaded;
    if (storage.contents && in[0].storage.constant() && !loaded.is_bool() &&
        SizeOf(loaded.type.element) == storage.element_bytes &&
        Modulo(in[0].value, storage.element_bytes) == 0) {
      live.value = storage.contents->ElementAt(Locate(launch_, storage, access.address).position);
    }
    // A dead lane with no `other` has no defined value.
    return in.size() == 1 ? live : Select(in[1].value, live, in.size() > 2 ? in[2] : loaded);
  }

  Lanes If(const Operation& op, const Lanes& in) {
    const Term taken = Decisive(in.at(0));
    Lanes results = RunUnder(taken, op.regions.at(0), {});
    const Lanes others = RunUnder(Not(taken), op.regions.at(1), {});
    for (size_t i = 0; i < results.size(); ++i) {
      results[i] = Select(taken, results[i], others.at(i));
      results[i].uses |= in[0].uses;
    }
    return results;
  }

  Lanes Call(const Operation& op, const Lanes& in) {
    if (++call_depth_ > kMostCallDepth) throw Unsupported("recursion is not modelled");
    ttir::Scanner callee(op.Find("callee").value_or(""));
    const std::string_view name =
        callee.Takes("@") && callee.Sees("\"") ? callee.Quoted() : callee.Word();
    const auto callers = std::exchange(values_, {});
    Lanes results = RunRegion(FunctionNamed(name).regions[0], in);
    values_ = callers;
    --call_depth_;
    return results;
  }

  // Runs `body` and forgets its accesses.
  Lanes Rehearse(const Body& body, const Lanes& carried) {
    const auto sizes = std::array{launch_.accesses.size(), launch_.barriers.size(),
                                  launch_.no_wraps.size(), launch_.hints.size()};
    const int position = here_.position;
    Lanes results = body(carried);
    launch_.accesses.resize(sizes[0]);
    launch_.barriers.resize(sizes[1]);
    launch_.no_wraps.resize(sizes[2]);
    launch_.hints.resize(sizes[3]);
    here_.position = position;
    return results;
  }

  // What each trip of a loop does to the values that it carries.
  struct Inductions {
    Lanes first;  // With all the loads that any trip may bring in.
    std::vector<std::optional<Term>> steps;
  };

  // `known` is how many unknowns there were before the loop's counter.
  Inductions FindInductions(const Body& body, const Lanes& first, size_t known) {
    Lanes before;
    for (const Lane& value : first) {
      before.push_back(Unknown(value.type));
      before.back().storage = value.storage;
    }
    const Lanes after = Rehearse(body, before);
    Inductions found = {first};
    Loads uses;
    for (size_t i = 0; i < first.size(); ++i) uses |= first[i].uses | after.at(i).uses;
    for (size_t i = 0; i < first.size(); ++i) {
      found.first[i].uses = uses;
      std::optional<Term>& step = found.steps.emplace_back();
      if (after[i].storage != first[i].storage) found.first[i].storage = -1;
      if (IsFloat(first[i].type.element) || first[i].is_bool()) continue;
      const Term added = after[i].value - before[i].value;
      if (!unknowns_.AnySince(known, added)) step = added;
    }
    return found;
  }

  Lanes After(const Inductions& inductions, std::optional<Term> trips) {
    Lanes values = inductions.first;
    for (size_t i = 0; i < values.size(); ++i) {
      const std::optional<Term>& step = inductions.steps[i];
      values[i].value = step && (trips || *step == 0) ? values[i].value + *step * trips.value_or(0)
                                                      : Unknown(values[i].type).value;
    }
    return values;
  }

  void RunTrip(const Body& body, const Inductions& inductions, Term trip, Term condition) {
    const Term outside = std::exchange(here_.reached, All({here_.reached, condition}));
    here_.trips.push_back(trip);
    const Lanes next = body(After(inductions, trip));
    for (size_t i = 0; i < next.size(); ++i) {
      if (inductions.steps.at(i)) Require(launch_.no_wraps, next[i].exact);
    }
    here_.trips.pop_back();
    here_.reached = outside;
  }

  Lanes For(const Operation& op, const Lanes& in) {
    const Term start = Decisive(in.at(0));
    const Term end = Decisive(in.at(1));
    const Term step = Decisive(in.at(2));
    if (op.Find("unsignedCmp")) Require(launch_.no_wraps, All({AtMost(0, start), AtMost(0, end)}));
    const Term trips = Max(FloorDivide(end - start + step - 1, Max(step, 1)), 0);
    const size_t known = unknowns_.count();
    // A symbol even for a single trip, so that it tells this loop from others.
    const Wide most_trips = std::max<Wide>(trips->range.high, 2);
    const Term trip = unknowns_.Next("trip", {0, most_trips}, {.local = true});
    Lane counter = {in[0].type, start + step * trip};
    Terms runs = {Less(start, end)};
    if (!step.constant()) {
      // As a symbol of its own, it stays in one piece when an address is taken apart.
      const Interval range = {start->range.low, std::max(start->range.low, end->range.high)};
      const Term same = unknowns_.Next("counter", range, {.local = true});
      runs.push_back(Equal(same, std::exchange(counter.value, same)));
    }
    runs.push_back(Less(counter.value, end));
    // The counter must reach its end, and not wrap on the way.
    const Term ends =
        All({Less(0, step), AtMost(counter.value + step, RangeOf(counter.word().bits).high)});
    launch_.no_wraps.push_back({All({here_.reached, All(runs)}), ends, where()});
    launch_.no_wraps.push_back({All({here_.reached, runs[0]}), Less(0, step), where()});

    const Body body = [&](const Lanes& carried) {
      Lanes arguments = {counter};
      arguments.insert(arguments.end(), carried.begin(), carried.end());
      return RunRegion(op.regions.at(0), arguments);
    };
    const Inductions inductions = FindInductions(body, {in.begin() + 3, in.end()}, known);
    RunTrip(body, inductions, trip, All(runs));
    return After(inductions, trips);
  }

  Lanes While(const Operation& op, const Lanes& in) {
    const size_t known = unknowns_.count();
    const Term trip = unknowns_.Next("trip", {0, INT64_MAX}, {.local = true});
    // It gives the condition, and then the values that go on to the body or out of the loop.
    const Body test = [&](const Lanes& carried) { return RunRegion(op.regions.at(0), carried); };
    Lanes results;
    const Body body = [&](const Lanes& carried) {
      const Lanes tested = test(carried);
      results.assign(tested.begin() + 1, tested.end());
      const Term goes_on = Decisive(tested[0]);
      Lanes next = RunUnder(goes_on, op.regions.at(1), results);
      for (Lane& value : next) value.exact = Implies(goes_on, value.exact);
      return next;
    };
    const Inductions inductions = FindInductions(body, in, known);
    Terms went_on;
    for (const Term part : Conjuncts(Rehearse(test, After(inductions, trip)).at(0).value)) {
      if (!unknowns_.AnySince(known, part, trip))
        went_on.push_back(Substitute(part, trip, trip - 1));
    }
    RunTrip(body, inductions, trip, Any({Equal(trip, 0), All(went_on)}));
    for (Lane& result : results) {
      const Lane any = Unknown(result.type);
      if (unknowns_.AnySince(known, result.value)) result.value = any.value;
      if (unknowns_.AnySince(known, result.storage)) result.storage = -1;
    }
    return results;
  }

  const ttir::Module& module_;
  std::string_view library_folder_;
  Launch& launch_;

  std::unordered_map<std::string_view, Lane> values_;
  Unknowns unknowns_;
  Point here_;
  Loads deciders_;  // The loads on which a branch or a loop so far has depended.
  const Operation* op_ = nullptr;
  bool has_descriptors_ = false;
  int call_depth_ = 0;
  int64_t ops_run_ = 0;
};

}  // namespace

void ReadTtir(const ttir::Module& module, std::string_view library_folder,
              std::span<const KernelArgument> parameters, Launch& launch) {
  TtirReader reader(module, library_folder, launch);
  try {
    reader.Run(parameters);
  } catch (const Unsupported& error) {
    throw NotModelled(error.what(), reader.where());
  }
}

}  // namespace kwitness::prove
