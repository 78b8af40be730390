// ptx_pipe FILE: runs kernels of a PTX file that take (in, out), and perhaps a tensor map of `out`.
//
// A request is the line "KERNEL BLOCKS THREADS IN_BYTES OUT_BYTES MAP", then the input. MAP is as
// in ReadMap. The reply is an empty line and the output, or a line that says what went wrong.
#include <iostream>
#include <vector>

#include "engine/core/text_file.h"
#include "engine/machine/ptx/memory/tensor_map.h"
#include "engine/machine/ptx/module.h"

namespace {

kwitness::Address Add(kwitness::Memory& memory, std::vector<char>& bytes) {
  memory.Add({.base = reinterpret_cast<std::byte*>(bytes.data()), .size = bytes.size()});
  return memory.FromHost(reinterpret_cast<uintptr_t>(bytes.data()));
}

// The rank, which may be 0. Then the type, swizzle, fill and mode, and TensorMap's arrays in full.
kwitness::ptx::TensorMap ReadMap() {
  const auto next = [] {
    int64_t number = 0;
    std::cin >> number;
    return number;
  };
  kwitness::ptx::TensorMap map;
  const int64_t rank = next();
  if (rank == 0) return map;
  map.last_axis = rank - 1;
  map.type = static_cast<kwitness::ptx::MapType>(next());
  map.swizzle = static_cast<decltype(map.swizzle)>(next());
  for (uint8_t* field : {&map.fills_nan, &map.is_im2col}) *field = next();
  const auto read = [&](auto& values) {
    for (auto& value : values) value = next();
  };
  read(map.sizes);
  read(map.strides);
  read(map.box);
  read(map.steps);
  read(map.lower);
  read(map.upper);
  return map;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  kwitness::Machine machine;
  kwitness::ptx::Module module(machine, kwitness::ReadTextFile(argv[1], 1 << 26), {});
  std::string kernel;
  int64_t blocks = 0;
  int64_t threads = 0;
  for (size_t in_size = 0, out_size = 0;
       std::cin >> kernel >> blocks >> threads >> in_size >> out_size;) {
    kwitness::ptx::TensorMap map = ReadMap();
    std::vector<char> in(in_size);
    std::vector<char> out(out_size);
    std::cin.ignore().read(in.data(), std::ssize(in));
    machine.BeginCase({});
    const kwitness::Address pointers[] = {Add(machine.memory(), in), Add(machine.memory(), out)};
    map.address = pointers[1];
    const void* arguments[] = {&pointers[0], &pointers[1], &map};
    try {
      module.Launch(kernel, {.grid = {blocks, 1, 1}, .block = {threads, 1, 1}}, arguments);
      std::cout.put('\n').write(out.data(), std::ssize(out));
    } catch (const std::exception& error) {
      std::cout << error.what() << '\n';
    }
  }
}
