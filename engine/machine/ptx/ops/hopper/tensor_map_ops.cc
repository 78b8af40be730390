// tensormap.replace and tensormap.cp_fenceproxy, by which a kernel makes a tensor map.
//
// Follows PTX ISA 8.8, sections 9.7.9.26 and 9.7.13.16.
#include <algorithm>
#include <cstddef>

#include "engine/core/errors.h"
#include "engine/machine/ptx/memory/tensor_map.h"
#include "engine/machine/ptx/ops/hopper/hopper_ops.h"
#include "engine/machine/ptx/ops/memory_operands.h"

namespace kwitness::ptx {
namespace {

struct MapField {
  std::string_view name;
  size_t offset;
  int size;
  int count = 1;
};

constexpr MapField kMapFields[] = {
    {"global_address", offsetof(TensorMap, address), 8},
    {"global_stride", offsetof(TensorMap, strides), 8, kMostAxes - 1},
    {"global_dim", offsetof(TensorMap, sizes), 8, kMostAxes},
    {"box_dim", offsetof(TensorMap, box), 2, kMostAxes},
    {"element_stride", offsetof(TensorMap, steps), 1, kMostAxes},
    {"rank", offsetof(TensorMap, last_axis), 1},
    {"elemtype", offsetof(TensorMap, type), 1},
    {"interleave_layout", offsetof(TensorMap, interleave), 1},
    {"swizzle_mode", offsetof(TensorMap, swizzle), 1},
    {"fill_mode", offsetof(TensorMap, fills_nan), 1},
};

// Only its address is where ours has it.
void RefuseGpusLayout(Warp& warp, const Site& site, PerLane<Address> maps) {
  for (Address& address : maps) address += offsetof(TensorMap, gpu_flags);
  Payload flags;
  LoadUntracked(warp, Transfer{&site, 8}.By(warp.active(), maps), flags);
  for (int lane : EachLane(flags.is_tainted ? 0 : warp.active())) {
    if (flags.values[0][lane] == 0) continue;
    throw Unsupported("tensormap.replace is not modelled for a map that CuTe DSL has made");
  }
}

void ReplaceField(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  const MapField* field = std::ranges::find_if(
      kMapFields, [&](const MapField& one) { return statement.Has(one.name); });
  if (field == std::end(kMapFields)) ThrowNotModelled(statement);
  const int64_t axis = field->count > 1 ? BitsOfNumber(statement.name(1)) : 0;
  // CUTLASS sets a fifth stride, which no map has.
  if (axis < 0 || axis >= field->count) return;
  const size_t last = statement.operands.size() - 1;
  LaneValue value = decoder.Source(last, statement.type().element);
  if (field->name == "elemtype") {
    const MapType type = MapTypeOnDevice(BitsOfNumber(statement.name(last)));
    value = decoder.out.Constant(DType::kI32, static_cast<int64_t>(type));
  }
  value = decoder.Reinterpret(value, field->size == 8 ? DType::kI64 : DType::kI32);
  const Pointer map(decoder, 0);
  const Transfer shape = {&decoder.site(), field->size};
  const auto run = [=, offset = field->offset + axis * field->size](Warp& warp) {
    PerLane<Address> addresses = map.Addresses(warp);
    if (offset != offsetof(TensorMap, address)) RefuseGpusLayout(warp, *shape.site, addresses);
    for (Address& address : addresses) address += offset;
    Payload stored;
    Pack(warp, {value}, stored);
    Store(warp, shape.By(warp.active(), addresses), stored);
  };
  decoder.Add({run, {map.base(), value}});
}

// The warp copies a map to global memory, and releases it.
void Publish(Decoder& decoder) {
  const Statement& statement = decoder.statement();
  const Pointer to(decoder, 0, statement.space(0));
  const Pointer from(decoder, 1, statement.space(1));
  const AccessMode release = {Ordering::kRelease,
                              statement.thread_scope.value_or(ThreadScope::kGpu)};
  const Transfer shape = {&decoder.site(), 8, 2};
  const auto finish = [=](Warp& warp) {
    ThreadOrder& order = warp.launch.order;
    const int lane = FirstLane(warp.active());
    PerLane<Address> sources = from.Addresses(warp);
    PerLane<Address> targets = to.Addresses(warp);
    for (size_t done = 0; done < sizeof(TensorMap); done += shape.size()) {
      Payload part;
      Load(warp, shape.By(MaskOf(lane), sources), part);
      Store(warp, shape.By(MaskOf(lane), targets), part);
      sources[lane] += shape.size();
      targets[lane] += shape.size();
    }
    order.SyncLanes(warp.order, warp.active(), warp.live());
    order.Fence(warp.order, warp.active(), release);
  };
  decoder.Add({.finish = finish, .orders_memory = true}, {to.base(), from.base()}, {});
}

}  // namespace

void DecodeTensorMap(Decoder& decoder) {
  if (decoder.statement().Has("replace")) return ReplaceField(decoder);
  if (!decoder.statement().Has("cp_fenceproxy")) ThrowNotModelled(decoder.statement());
  Publish(decoder);
}

}  // namespace kwitness::ptx
