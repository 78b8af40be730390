#include "engine/core/findings/torch_streams.h"

#include <fmt/core.h>

namespace kwitness::findings {

Finding RaceOfTorchStreams(Finding race) {
  race.fix =
      "between the two, have the second's stream wait for the first's, with wait_stream or an "
      "event; the caller's stream is torch.cuda.current_stream()";
  return race;
}

Finding HostDoesNotWait(const Finding& race) {
  return {.kind = Kind::kRace,
          .message = "the host uses pinned memory while the GPU may still be using it",
          .marks = {{race.marks.at(0).where, "the host uses it here"},
                    {race.marks.at(1).where, "this may not have run yet"}},
          .cause = Cause::kRace,
          .fix = "synchronize the stream first, or an event that was recorded after the copy"};
}

Finding MemoryReusedEarly(const Finding& race) {
  return {
      .kind = Kind::kRace,
      .message = fmt::format(
          "torch may give the memory of {} to a new tensor while another stream still uses it",
          race.tensor.empty() ? "a freed tensor" : race.tensor),
      .marks = {{race.marks.at(0).where, "a new tensor is written from here"},
                {race.marks.at(1).where, "this uses the old one, on another stream"}},
      .tensor = race.tensor,
      .cause = Cause::kRace,
      .fix = "call record_stream on the old tensor, or wait for that stream before it is freed"};
}

}  // namespace kwitness::findings
