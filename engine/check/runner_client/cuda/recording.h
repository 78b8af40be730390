// Runs nvcc under the recorder, in the user's working directory, with its own files kept elsewhere.
#pragma once

#include <filesystem>

#include "engine/check/runner_client/cuda/lookups.h"
#include "engine/os/descriptor.h"
#include "engine/os/subprocess.h"

namespace kwitness::inline runner_client {

// In the folder of a compile, for what is not kept.
inline constexpr const char* kScratchFolder = "scratch";

class Recording {
 public:
  // Makes kScratchFolder in `folder`, and removes it at the end. Throws UserError.
  explicit Recording(const std::filesystem::path& folder);
  Recording(const Recording&) = delete;
  ~Recording();

  // The folder, by a name that has nothing in it for nvcc to split or for its shell to expand.
  const std::filesystem::path& alias() const { return alias_; }

  // What a command needs in its environment to be recorded.
  Environment environment() const;

  // The lookups so far, without those that cannot affect the output, such as of its own files.
  Lookups lookups() const;

 private:
  std::filesystem::path folder_;
  Descriptor open_folder_;
  std::filesystem::path alias_;
};

}  // namespace kwitness::inline runner_client
