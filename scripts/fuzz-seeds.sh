#!/bin/bash
# Builds the harnesses of fuzz/ with clang, and runs each once on its seeds.
source "$(dirname "$0")/environment.sh"

install_packages "${BUILD_PACKAGES[@]}" "clang-$LLVM"
configure build-fuzz -DCMAKE_CXX_COMPILER="clang++-$LLVM" -DKWITNESS_FUZZ=ON -DKWITNESS_TESTS=OFF
# By name, so that the layers that no harness tests are not compiled.
mapfile -t harnesses < <(basename -s .cc fuzz/*_fuzzer.cc)
cmake --build build-fuzz --parallel "$JOBS" --target "${harnesses[@]}"
ctest --test-dir build-fuzz/fuzz --parallel "$JOBS" --output-on-failure --no-tests=error
