// Any text is decoded into a kernel, or refused.
#include "engine/core/errors.h"
#include "engine/machine/ttir/kernel.h"
#include "fuzz/harness.h"

void kwitness::Fuzz(std::string_view input) {
  Machine machine;
  try {
    const ttir::Kernel kernel(machine, input, "/library");
  } catch (const Unsupported& error) {
    NoteRefusal(error);
  } catch (const TooCostly& error) {
    NoteRefusal(error);
  }
}
