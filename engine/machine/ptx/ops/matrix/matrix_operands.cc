#include "engine/machine/ptx/ops/matrix/matrix_operands.h"

#include <algorithm>

#include "engine/core/findings/control.h"

namespace kwitness::ptx {
namespace {

struct NamedShape {
  std::string_view name;
  int rows;
  int columns;
  int depth;
};

constexpr NamedShape kShapes[] = {
    {"m8n8k4", 8, 8, 4},       {"m8n8k16", 8, 8, 16},     {"m8n8k32", 8, 8, 32},
    {"m8n8k128", 8, 8, 128},   {"m16n8k4", 16, 8, 4},     {"m16n8k8", 16, 8, 8},
    {"m16n8k16", 16, 8, 16},   {"m16n8k32", 16, 8, 32},   {"m16n8k64", 16, 8, 64},
    {"m16n8k128", 16, 8, 128}, {"m16n8k256", 16, 8, 256}, {"m16n16k8", 16, 16, 8},
    {"m16n16k16", 16, 16, 16}, {"m32n8k16", 32, 8, 16},   {"m8n32k16", 8, 32, 16},
};

}  // namespace

MatrixSuffixes::MatrixSuffixes(const Statement& statement,
                               std::initializer_list<std::string_view> others) {
  for (std::string_view rest = statement.text; rest.find('.') != std::string_view::npos;) {
    rest.remove_prefix(rest.find('.') + 1);
    const std::string_view word = rest.substr(0, rest.find_first_of(".:"));
    const auto* named = std::ranges::find(kShapes, word, &NamedShape::name);
    if (named != std::end(kShapes)) {
      shape = {.rows = named->rows, .depth = named->depth, .columns = named->columns};
    } else if (const ElementFormat* format = ElementFormatNamed(word)) {
      formats.push_back(format);
    } else if (word == "row" || word == "col") {
      is_column_major.push_back(word == "col");
    } else if (word != "sync" && word != "aligned" && std::ranges::count(others, word) == 0) {
      ThrowNotModelled(statement);
    }
  }
  if (shape.rows == 1) ThrowNotModelled(statement);
}

// PTX leaves wmma's layouts open. These were measured on sm_90.
std::string LayoutOf(const Statement& statement, const MatmulShape& shape, char matrix,
                     const ElementFormat& format) {
  const auto [batches, rows, depth, columns] = shape;
  if (matrix == 'c') return UsualLayout(rows, columns, {.lines_are_rows = columns != 32});
  const int run = std::max(32 / format.bits, 1);
  std::string layout = matrix == 'a' ? UsualLayout(rows, depth, {run})
                                     : UsualLayout(depth, columns, {run, false, columns == 32});
  // Whatever the shape, a lane has 16 elements of these, as it did on the first tensor cores.
  if (statement.opcode == "wmma" && format.name == "f16") layout.resize(5 + 4, '-');
  return layout;
}

LaneValues ReadFragment(Decoder& decoder, size_t operand, const Fragment& fragment) {
  LaneValues registers;
  for (std::string_view name : decoder.statement().operand(operand).names) {
    registers.push_back(decoder.Read(name, fragment.register_type()));
  }
  RequireWellFormed(registers.size() == fragment.register_count());
  return registers;
}

void AddAligned(Decoder& decoder, const LaneValues& reads, const LaneValues& writes,
                std::function<void(Warp&)> run) {
  auto finish = [run = std::move(run), &site = decoder.site(),
                 opcode = decoder.statement().opcode](Warp& warp) {
    if (warp.active() != kAllLanes) {
      throw Fault(
          findings::PartOfWarp(warp.FirstThreadAt(site), opcode, std::popcount(warp.active())));
    }
    run(warp);
  };
  decoder.Add({.finish = std::move(finish)}, reads, writes);
}

void AddWarpWide(Decoder& decoder, const LaneValues& reads, const Fragment* results,
                 std::function<void(Warp&, const LaneValues&)> run) {
  const std::vector<std::string_view>& names = decoder.statement().operand(0).names;
  LaneValues writes;
  if (results != nullptr) {
    RequireWellFormed(names.size() == results->register_count());
    while (writes.size() < names.size()) {
      writes.push_back(decoder.out.NewRegister(results->register_type()));
    }
  }
  AddAligned(decoder, reads, writes, [writes, run = std::move(run)](Warp& warp) {
    run(warp, writes);
    // No lane goes on before the others' accesses are done.
    warp.launch.order.RunInStep(warp.order, kAllLanes, kAllLanes);
  });
  for (size_t i = 0; i < writes.size(); ++i) decoder.Write(names[i], writes[i]);
}

}  // namespace kwitness::ptx
