// Any bytes are read as a program, a library or an image of GPU code, or they are refused.
#include "engine/core/errors.h"
#include "engine/runner/gpu_code/elf_file.h"
#include "engine/runner/gpu_code/images.h"
#include "engine/runner/gpu_code/kernel_names.h"
#include "engine/runner/gpu_code/ptx_rewriting.h"
#include "fuzz/harness.h"

void kwitness::Fuzz(std::string_view input) {
  const ElfFile elf(input);
  for (const ElfFile::Function& function : elf.Functions({""})) {
    PlainName(function.name);
    ParameterTypes(function.name);
  }
  elf.Imports({""});
  try {
    for (const GpuCode& code : AllCodeIn(input, 90, "it")) LinkPtx({code.ptx, code.ptx});
  } catch (const Unsupported& error) {
    NoteRefusal(error);
  }
}
