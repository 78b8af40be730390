// What python/kwitness/run and the RunLog say to each other, as JSON.
#pragma once

#include <string>
#include <string_view>

#include "engine/runner/device/run_log.h"
#include "engine/runner/python/torch_streams.h"

namespace kwitness::inline python_host {

std::string DescribeRun(const RunSettings& settings);

// `text` is from python/kwitness/run/description.py.
void BeginWatchedLaunch(RunLog& log, std::string_view text);

// Call it once the streams' newest work has stopped the case. If one side of their race is a
// launch, its witness describes the other, for python/kwitness/run/saved_launch.py to play.
void NoteStreamRace(RunLog& log, TorchStreams& streams);

// For the report of a test, or the last words of a program.
std::string DescribeStop(const Stop& stop, bool is_listed);

}  // namespace kwitness::inline python_host
