// Runs a campaign's slices on Ray, through python/kwitness/cluster.py.
//
// Each slice is a task that runs the campaign's own command line on a worker, with kSliceWord after
// it, the request on stdin and the report on stdout. Only the engine that began the campaign writes
// files.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/check/campaign/search_slice.h"
#include "engine/os/subprocess.h"

namespace kwitness::inline campaign {

inline constexpr std::string_view kSliceWord = "--run-one-slice";

class Cluster {
 public:
  // Connects, or starts a local Ray if the address is empty. Throws UserError.
  Cluster(const std::filesystem::path& python, const std::string& address, DeviceKind device,
          const std::vector<std::string>& command_line);
  Cluster(const Cluster&) = delete;
  ~Cluster();

  // How many slices it could run at once when it was reached.
  int slots() const { return slots_; }

  // A Job's work: has a worker take the slice, and passes its report on.
  [[noreturn]] void Relay(const SliceRequest& request, SearchStatus& status,
                          const Descriptor& socket) const;

 private:
  void Stop();

  Subprocess python_;
  int slots_ = 0;
};

// The worker's side.
void ServeSlice(const SliceContext& context);

}  // namespace kwitness::inline campaign
