#include "engine/core/findings/tasks.h"

namespace kwitness::findings {

Finding ShapeSpecific(Finding failure) {
  failure.kind = Kind::kShapeSpecific;
  failure.message.insert(0, "it relies on the task's own sizes; on these, ");
  failure.cause = Cause::kUnknown;
  failure.error = false;
  failure.fix.clear();
  return failure;
}

}  // namespace kwitness::findings
