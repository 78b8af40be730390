#include "engine/machine/ptx/traced_statement.h"

#include <algorithm>

namespace kwitness::ptx {
namespace {

using enum TracedOp::Class;

// Every other statement works lane by lane.
constexpr std::pair<std::string_view, TracedOp::Class> kClasses[] = {
    {"mov", kRearrange},   {"cvta", kRearrange},   {"cvt", kConvert},     {"setp", kCompare},
    {"selp", kSelect},     {"shfl", kGather},      {"ld", kLoad},         {"ldu", kLoad},
    {"st", kStore},        {"atom", kAtomic},      {"red", kAtomic},      {"bar", kBarrier},
    {"barrier", kBarrier}, {"vote", kOpaque},      {"match", kOpaque},    {"redux", kOpaque},
    {"elect", kOpaque},    {"activemask", kIndex}, {"mma", kOpaque},      {"wmma", kOpaque},
    {"ldmatrix", kOpaque}, {"movmatrix", kOpaque}, {"mbarrier", kOpaque},
};

constexpr std::pair<std::string_view, std::string_view> kSigns[] = {
    {"eq", "=="},  {"ne", "!="},       {"lt", "<"},          {"le", "<="},  {"gt", ">"},
    {"ge", ">="},  {"lo", "<"},        {"ls", "<="},         {"hi", ">"},   {"hs", ">="},
    {"equ", "=="}, {"neu", "!="},      {"ltu", "<"},         {"leu", "<="}, {"gtu", ">"},
    {"geu", ">="}, {"num", "ordered"}, {"nan", "unordered"},
};

}  // namespace

TracedOp DescribeStatement(const Decoder& decoder) {
  const Statement& statement = decoder.statement();
  TracedOp op = {.kind = kLanewise,
                 .name = std::string(statement.text),
                 .where = decoder.line().where(),
                 .shape = {kWarpSize}};
  for (const auto& [opcode, kind] : kClasses) {
    if (opcode == statement.opcode) op.kind = kind;
  }
  for (const auto& [modifier, sign] : kSigns) {
    if (op.kind == kCompare && statement.Has(modifier)) op.detail = sign;
  }
  if (op.kind == kGather) op.axes = {0};
  if (op.kind == kLoad && statement.Has("param") && decoder.KernelParameter(statement.name(1))) {
    op.kind = kParameter;
  }
  return op;
}

DType ShownType(const Type& type, int64_t size) {
  if (type.element == DType::kBool || type.is_pair || type.size() != size)
    return IntegerOfSize(size);
  return type.element == DType::kI8 && type.sign == Sign::kUnsigned ? DType::kU8 : type.element;
}

void FloatGroups::Join(TraceSlot a, TraceSlot b) {
  const TraceSlot root = Root(a);
  if (const TraceSlot other = Root(b); other != root) parents_[root] = other;
}

void FloatGroups::NoteUse(TraceSlot slot, DType type) {
  if (IsFloat(type)) uses_.emplace_back(slot, type);
}

TraceSlot FloatGroups::Root(TraceSlot slot) {
  TraceSlot root = slot;
  while (parents_.contains(root)) root = parents_[root];
  while (slot != root) slot = std::exchange(parents_[slot], root);
  return root;
}

void FloatGroups::Retype(Recorder& recorder) {
  std::map<std::pair<TraceSlot, int>, DType> types;  // By group and size.
  for (const auto& [slot, type] : uses_) types.try_emplace({Root(slot), SizeOf(type)}, type);
  for (const auto& [id, slot] : moves_) {
    DType& type = recorder.op(id).type;
    const auto found = types.find({Root(slot), SizeOf(type)});
    if (found != types.end() && !IsFloat(type) && type != DType::kBool) type = found->second;
  }
}

}  // namespace kwitness::ptx
