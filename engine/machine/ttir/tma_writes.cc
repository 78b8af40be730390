// A write through a tensor descriptor reaches us as a masked access. But the GPU's copy engine
// writes 16 bytes at a time, so the last unit of a row goes on past the row's end.
#include <algorithm>

#include "engine/machine/ttir/decoder.h"
#include "engine/machine/ttir/locations.h"
#include "engine/machine/ttir/op_tracer.h"

namespace kwitness::ttir {

void WidenTmaWrite(Op& op, const Module& module) {
  // The name that standin/descriptors.py gives to the location of such a write.
  constexpr std::string_view kMarker = "TMA write";
  constexpr int kUnitBytes = 16;
  if ((op.syntax.name != "tt.store" && op.syntax.name != "tt.atomic_rmw") ||
      op.operands.size() != 3 || op.decoder.side_by_side ||
      NameInLocation(module, op.syntax.location) != kMarker) {
    return;
  }
  const Value& pointers = op.operands[0];
  Value& mask = op.operands[2];
  const int size = SizeOf(op.operands[1].type.element);
  const int per_unit = kUnitBytes / size;
  const int64_t lanes = mask.type.lanes();
  RequireWellFormed(pointers.type.pointee && pointers.type.lanes() == lanes &&
                    mask.type.element == DType::kBool && lanes % per_unit == 0);
  const Register out = op.builder.NewRegister(lanes);
  const auto run = [=, in = mask.lanes, addresses = pointers.lanes](Frame& frame) {
    auto* live = frame.Lanes<uint8_t>(out);
    std::copy_n(frame.Lanes<uint8_t>(in), lanes, live);
    for (int64_t first = 0; first < lanes; first += per_unit) {
      if (live[first] <= live[first + per_unit - 1]) continue;
      // No other allocation can start inside a unit, so what lies past the storage is harmless.
      for (int64_t i = first + 1; i < first + per_unit; ++i) {
        live[i] |= frame.machine().memory().Locate(frame.Lanes<Address>(addresses)[i]).Holds(size);
      }
    }
  };
  op.builder.Emit({.run = run,
                   .spread = SpreadLanewise(out, {mask.lanes}, lanes),
                   .reads = {mask.lanes, pointers.lanes},
                   .writes = {out},
                   .work = lanes / per_unit});
  Values widened = {{.lanes = out, .type = mask.type}};
  if (op.decoder.tracer != nullptr) {
    // A trace takes an access's live lanes from the op that made its mask.
    const Op widening = {op.decoder, op.builder, op.syntax, op.site, {}, {}, {mask}, {mask.type}};
    op.decoder.tracer->After(widening, widened);
  }
  mask = widened[0];
}

}  // namespace kwitness::ttir
