#!/bin/bash
# Builds the harnesses of fuzz/ with clang, and runs each once on its seeds.
source "$(dirname "$0")/common.sh"

install_packages "${BUILD_PACKAGES[@]}" "clang-$LLVM"
configure build-fuzz -DCMAKE_CXX_COMPILER="clang++-$LLVM" -DKWITNESS_FUZZ=ON -DKWITNESS_TESTS=OFF
cmake --build build-fuzz --parallel "$JOBS"
ctest --test-dir build-fuzz --parallel "$JOBS" --output-on-failure --no-tests=error
