// Words for a solution of a task. Those for a bypass are in python/kwitness/tasks/bypass.py.
#pragma once

#include "engine/core/finding.h"

namespace kwitness::findings {

// What a failure amounts to on a shape that the task does not promise.
Finding ShapeSpecific(Finding failure);

}  // namespace kwitness::findings
