#include "engine/core/findings/watched.h"

#include <fmt/core.h>

namespace kwitness::findings {

Finding WriteOutsideView(const SourceLocation& store, const SourceLocation& launch,
                         const std::string& buffer, int64_t position) {
  return {.kind = Kind::kOutOfBounds,
          .message = fmt::format("the launch writes element {} of the storage of {}, which is in "
                                 "none of the views that it is given",
                                 position, buffer),
          .marks = {{store, "this writes it"}, {launch, "this passes a part of the storage"}},
          .tensor = buffer,
          .warning = true,
          .writes = true};
}

std::string FixForSharedSlot(const Finding& undiagnosed) {
  const std::vector<Mark>& marks = undiagnosed.marks;
  // Without a column, a load and a store on one line would look like one access.
  const bool is_one_store = undiagnosed.kind == Kind::kRace && marks.size() >= 2 &&
                            marks[0].where == marks[1].where && marks[0].where.column > 0;
  if (!is_one_store || !undiagnosed.fix.empty()) return "";
  return "give each program its own elements, or use an atomic; if this is a slot for padding that "
         "nothing reads, mask the store for it, or list the witness under --known";
}

}  // namespace kwitness::findings
