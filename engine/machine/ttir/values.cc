#include "engine/machine/ttir/values.h"

#include <algorithm>
#include <cstring>

namespace kwitness::ttir {
namespace {

template <typename T>
void CleanWhere(const T* operand, const TaintCode* operand_taints, T absorbing, TaintCode* taints,
                int64_t lanes) {
  for (int64_t i = 0; i < lanes; ++i) {
    const bool clean = operand_taints == nullptr || operand_taints[i] == kClean;
    if (clean && operand[i] == absorbing) taints[i] = kClean;
  }
}

std::function<void(Frame&)> SpreadUnlessAbsorbed(const Value& result,
                                                 const std::vector<Register>& operands,
                                                 int64_t absorbing) {
  const int64_t lanes = result.type.lanes();
  return [=, out = result.lanes, width = result.type.width(),
          spread = SpreadLanewise(result.lanes, operands, lanes)](Frame& frame) {
    spread(frame);
    if (frame.Taints(out) == nullptr) return;
    TaintCode* taints = frame.MakeTainted(out);
    for (Register r : operands) {
      const auto clean = [&]<typename T>(T value) {
        CleanWhere(frame.Lanes<T>(r), frame.Taints(r), value, taints, lanes);
      };
      if (width == 1) clean(static_cast<uint8_t>(absorbing & 1));
      if (width == 4) clean(static_cast<int32_t>(absorbing));
      if (width == 8) clean(absorbing);
    }
    if (GravestTaint(taints, nullptr, lanes) == kClean) frame.MakeClean(out);
  };
}

// Only the chosen arm's taint passes, and the condition's.
void SpreadThroughSelect(Frame& frame, Register out, Register condition, Register if_true,
                         Register if_false, int64_t lanes) {
  const TaintCode* true_taints = frame.Taints(if_true);
  const TaintCode* false_taints = frame.Taints(if_false);
  const TaintCode* condition_taints = frame.Taints(condition);
  if (true_taints == nullptr && false_taints == nullptr && condition_taints == nullptr) {
    return frame.MakeClean(out);
  }
  const auto* chosen = frame.Lanes<uint8_t>(condition);
  TaintCode* taints = frame.MakeTainted(out);
  if (true_taints != nullptr && false_taints != nullptr) {
    SelectLanes(1)(taints, chosen, true_taints, false_taints, lanes);
  } else if (true_taints != nullptr) {
    for (int64_t i = 0; i < lanes; ++i) taints[i] = true_taints[i] & -chosen[i];
  } else if (false_taints != nullptr) {
    for (int64_t i = 0; i < lanes; ++i) taints[i] = false_taints[i] & (chosen[i] - 1);
  } else {
    std::fill_n(taints, lanes, kClean);
  }
  // Which arm a poisoned condition takes depends on the fill, and the origin reported must not.
  for (int64_t i = 0; condition_taints != nullptr && i < lanes; ++i) {
    const TaintCode own = condition_taints[i];
    taints[i] = IsPoison(own) || own > taints[i] ? own : taints[i];
  }
  if (GravestTaint(taints, nullptr, lanes) == kClean) frame.MakeClean(out);
}

void EmitCopy(Builder& builder, const Value& to, const Value& from) {
  RequireWellFormed(to.type.element == from.type.element && to.type.lanes() == from.type.lanes());
  builder.Emit(
      {.run = [to = to.lanes, from = from.lanes, bytes = to.type.bytes()](
                  Frame& frame) { std::memcpy(frame.Lanes(to), frame.Lanes(from), bytes); },
       .spread = SpreadLanewise(to.lanes, {from.lanes}, to.type.lanes()),
       .reads = {from.lanes},
       .writes = {to.lanes},
       .work = PassOver(to.type.bytes())});
  if (to.event && from.event) EmitCopy(builder, {*to.event}, {*from.event});
}

// Whether every lane that the layout names is in a register of `lanes`.
bool Fits(const Shape& shape, const LaneLayout& layout, int64_t lanes) {
  if (layout.strides.size() != shape.size()) return false;
  int64_t low = layout.offset;
  int64_t high = layout.offset;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    (layout.strides[axis] < 0 ? low : high) += layout.strides[axis] * (shape[axis] - 1);
  }
  return low >= 0 && high < lanes;
}

}  // namespace

Value NewValue(Builder& builder, Type type) {
  return {builder.NewRegister(type.bytes()), std::move(type)};
}

Value Map(Builder& builder, LaneFunction function, Type result, const Values& operands,
          const MapOptions& options) {
  const int64_t lanes = result.lanes();
  std::vector<Register> reads;
  int width = result.width();
  for (const Value& operand : operands) {
    RequireWellFormed(operand.type.lanes() == lanes);
    reads.push_back(operand.lanes);
    width = std::max(width, operand.type.width());
  }
  if (function == nullptr) return operands[0].As(std::move(result));

  Value out = NewValue(builder, std::move(result));
  const auto apply = [function, lanes, out = out.lanes, a = reads[0], b = reads[reads.size() / 2],
                      c = reads.back()](Frame& frame) {
    function(frame.Lanes(out), frame.Lanes(a), frame.Lanes(b), frame.Lanes(c), lanes);
  };
  Instruction instruction{.run = apply,
                          .spread = options.absorbing
                                        ? SpreadUnlessAbsorbed(out, reads, *options.absorbing)
                                        : SpreadLanewise(out.lanes, reads, lanes),
                          .reads = reads,
                          .writes = {out.lanes},
                          .work = PassOver(lanes * width) + lanes * options.work_per_lane,
                          .pure = true};
  if (options.rounding != FE_TONEAREST) {
    instruction.run = [apply, rounding = options.rounding](Frame& frame) {
      std::fesetround(rounding);
      apply(frame);
      std::fesetround(FE_TONEAREST);
    };
  }
  builder.Emit(std::move(instruction));
  return out;
}

std::function<void(Frame&)> SpreadLanewise(Register result, std::vector<Register> operands,
                                           int64_t lanes) {
  return [result, operands = std::move(operands), lanes](Frame& frame) {
    frame.MakeClean(result);
    for (Register operand : operands) {
      const TaintCode* taints = frame.Taints(operand);
      if (taints == nullptr) continue;
      if (frame.Taints(result) == nullptr) {
        std::memcpy(frame.MakeTainted(result), taints, lanes);
      } else {
        MergeTaints(frame.MakeTainted(result), taints, lanes);
      }
    }
  };
}

Value Constant(Builder& builder, const Type& type, const std::vector<Number>& numbers) {
  const bool uniform = numbers.size() == 1;
  RequireWellFormed(uniform || std::ssize(numbers) == type.lanes());
  Value out = NewValue(builder, uniform ? type.Shaped({}) : type);
  std::vector<std::byte> bytes(out.type.bytes());
  for (size_t i = 0; i < numbers.size(); ++i) {
    WriteLane(type.element, numbers[i], &bytes[i * type.width()]);
  }
  builder.Emit({.run = [out = out.lanes,
                        bytes](Frame& frame) { std::ranges::copy(bytes, frame.Lanes(out)); },
                .writes = {out.lanes},
                .pure = true});
  return uniform ? Splat(builder, out, type.shape) : out;
}

Value Splat(Builder& builder, const Value& scalar, const Shape& shape) {
  const Type type = scalar.type.Shaped(shape);
  const Register from = scalar.uniform.value_or(scalar.lanes);
  const int64_t lanes = type.lanes();
  if (lanes == 1) return {from, type, from};
  const Register out = builder.NewRegister(type.bytes());
  builder.Emit({.run =
                    [=, splat = SplatLanes(type.width())](Frame& frame) {
                      splat(frame.Lanes(out), frame.Lanes(from), nullptr, nullptr, lanes);
                    },
                .spread =
                    [=](Frame& frame) {
                      const TaintCode taint = frame.TaintOf(from);
                      if (taint == kClean) return frame.MakeClean(out);
                      std::fill_n(frame.MakeTainted(out), lanes, taint);
                    },
                .reads = {from},
                .writes = {out},
                .work = PassOver(type.bytes()),
                .pure = true});
  return {out, type, from};
}

Value Select(Builder& builder, Value condition, const Value& if_true, const Value& if_false) {
  const int64_t lanes = if_true.type.lanes();
  if (condition.type.lanes() == 1) condition = Splat(builder, condition, if_true.type.shape);
  RequireWellFormed(condition.type.element == DType::kBool && condition.type.lanes() == lanes &&
                    if_false.type.bytes() == if_true.type.bytes());
  Value result = NewValue(builder, if_true.type);
  const Register out = result.lanes;
  const Register c = condition.lanes;
  const Register a = if_true.lanes;
  const Register b = if_false.lanes;
  builder.Emit({.run =
                    [=, select = SelectLanes(result.type.width())](Frame& frame) {
                      select(frame.Lanes(out), frame.Lanes(c), frame.Lanes(a), frame.Lanes(b),
                             lanes);
                    },
                .spread = [=](Frame& frame) { SpreadThroughSelect(frame, out, c, a, b, lanes); },
                .reads = {c, a, b},
                .writes = {out},
                .work = PassOver(result.type.bytes()),
                .pure = true});
  return result;
}

Value Assemble(Builder& builder, Type result, const std::vector<Piece>& pieces) {
  std::vector<Register> reads;
  std::vector<std::pair<Register, StridedCopy>> copies;
  for (const auto& [source, shape, to, from] : pieces) {
    RequireWellFormed(source.type.element == result.element && Fits(shape, to, result.lanes()) &&
                      Fits(shape, from, source.type.lanes()));
    reads.push_back(source.lanes);
    copies.emplace_back(source.lanes, StridedCopy(shape, to, from));
  }
  const Register out = builder.NewRegister(result.bytes());
  const auto run = [=, width = result.width()](Frame& frame) {
    for (const auto& [source, copy] : copies)
      copy.Run(width, frame.Lanes(out), frame.Lanes(source));
  };
  const auto spread = [=, lanes = result.lanes()](Frame& frame) {
    frame.MakeClean(out);
    for (const auto& [source, copy] : copies) {
      if (frame.Taints(source) == nullptr) continue;
      if (frame.Taints(out) == nullptr) std::fill_n(frame.MakeTainted(out), lanes, kClean);
      copy.Run(sizeof(TaintCode), frame.MakeTainted(out), frame.Taints(source));
    }
  };
  builder.Emit({run, spread, reads, {out}, 2 * PassOver(result.bytes()), /*pure=*/true});
  return {out, std::move(result)};
}

Value Pick(Builder& builder, const Value& source, const Shape& shape, LaneLayout from) {
  if (source.uniform) return Splat(builder, source, shape);
  return Assemble(builder, source.type.Shaped(shape),
                  {{source, shape, {RowMajorStrides(shape)}, std::move(from)}});
}

void Assign(Builder& builder, const Values& variables, Values sources) {
  RequireWellFormed(variables.size() == sources.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    const auto overwritten = std::span(variables).first(i);
    if (std::ranges::count(overwritten, sources[i].lanes, &Value::lanes) > 0) {
      sources[i] = NewVariables(builder, {sources[i]})[0];
    }
  }
  for (size_t i = 0; i < sources.size(); ++i) {
    if (variables[i].lanes != sources[i].lanes) EmitCopy(builder, variables[i], sources[i]);
  }
}

Values NewVariables(Builder& builder, const Values& initial) {
  Values variables;
  for (const Value& value : initial) {
    Value& variable = variables.emplace_back(NewValue(builder, value.type));
    if (value.event) variable.event = NewValue(builder, {}).lanes;
    EmitCopy(builder, variable, value);
  }
  return variables;
}

}  // namespace kwitness::ttir
