#include "engine/core/findings/streams.h"

#include <fmt/core.h>

#include <array>

namespace kwitness::findings {
namespace {

constexpr const char* kWaitOnTheHost =
    "wait for it first, with cudaStreamSynchronize or cudaEventSynchronize";

const char* VerbFor(const QueuedUse& work) {
  constexpr std::array kVerbs = {"reads", "writes", "makes an atomic write to", "allocates",
                                 "frees"};
  return kVerbs.at(static_cast<size_t>(work.use));
}

std::string Text(const BufferByte& byte) {
  return fmt::format("byte {} of {}", byte.offset, byte.storage);
}

std::string Claim(const QueuedUse& work, const BufferByte& byte) {
  return fmt::format("{} {} {}", work.by.name, VerbFor(work), Text(byte));
}

Mark MarkFor(const QueuedUse& work, std::string_view suffix = "") {
  return {work.by.where, fmt::format("this {} it{}", VerbFor(work), suffix)};
}

Finding Unordered(std::string message, std::vector<Mark> marks, const BufferByte& byte,
                  const char* fix) {
  return {.kind = Kind::kRace,
          .message = std::move(message),
          .marks = std::move(marks),
          .tensor = byte.tensor,
          .cause = Cause::kRace,
          .fix = fix};
}

}  // namespace

Finding RaceOfStreams(const QueuedUse& now, const QueuedUse& earlier, const BufferByte& byte) {
  if (earlier.queue == Queue::kCaller) {
    return Unordered(
        Claim(now, byte) + " without waiting for `stream`, on which the caller makes it",
        {MarkFor(now)}, byte,
        "put this on the caller's stream, or have its own wait for an event recorded there");
  }
  if (now.queue == Queue::kCaller) {
    return Unordered(
        Claim(earlier, byte) +
            ", and `stream`, on which the caller reads it, does not wait for that",
        {MarkFor(earlier)}, byte,
        "put this on the caller's stream, or have that wait for an event recorded after this");
  }
  if (now.queue == Queue::kHost) {
    return Unordered(fmt::format("{} does not wait for stream-ordered memory, and {}", now.by.name,
                                 Claim(earlier, byte)),
                     {MarkFor(now), MarkFor(earlier, ", perhaps later")}, byte,
                     "free it with cudaFreeAsync, or wait for the stream first");
  }
  const bool in_graph = now.queue == Queue::kGraph && earlier.queue == Queue::kGraph;
  const std::string elsewhere = in_graph ? "on another branch of a graph" : "on another stream";
  return Unordered(
      fmt::format("{}, which {} {} {}, and nothing orders the two", Claim(now, byte),
                  earlier.by.name, elsewhere, VerbFor(earlier)),
      {MarkFor(now), MarkFor(earlier, ", " + elsewhere)}, byte,
      in_graph ? "make the second node depend on the first; in a capture, by an event"
               : "put both on one stream, or record an event after the first and have the second's "
                 "stream wait for it with cudaStreamWaitEvent");
}

Finding HostUsesTooEarly(const SourceLocation& use, const QueuedUse& work, const BufferByte& byte) {
  return Unordered(fmt::format("the launcher uses {} without waiting for {}, which {} it",
                               Text(byte), work.by.name, VerbFor(work)),
                   {{use, "this uses it"}, MarkFor(work, ", perhaps later")}, byte, kWaitOnTheHost);
}

Finding HostChangesTooEarly(const QueuedUse& work, const BufferByte& byte) {
  return Unordered(fmt::format("the launcher changes {} without waiting for {}, which {} it",
                               Text(byte), work.by.name, VerbFor(work)),
                   {MarkFor(work, ", perhaps later")}, byte, kWaitOnTheHost);
}

}  // namespace kwitness::findings
