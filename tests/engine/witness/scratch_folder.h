#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace kwitness {

// Runs each test in an empty working directory of its own.
class InScratchFolder : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    std::filesystem::current_path(folder_);
  }

  void TearDown() override {
    std::filesystem::current_path(previous_);
    std::filesystem::remove_all(folder_);
  }

 private:
  std::filesystem::path previous_ = std::filesystem::current_path();
  std::string folder_ = testing::TempDir() + "kwitness-XXXXXX";
};

}  // namespace kwitness
