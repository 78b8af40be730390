#!/bin/bash
# fuzz.sh SECONDS [HARNESS...] fuzzes with each harness of fuzz/ in turn.
# fuzz.sh --seeds runs each once on its seeds, in a tree that is quicker to build.
source "$(dirname "$0")/environment.sh"

mode=$1
shift
harnesses=("$@")
((${#harnesses[@]})) || mapfile -t harnesses < <(basename -s _fuzzer.cc fuzz/*_fuzzer.cc)

# build FOLDER SEEDS_ONLY. The targets go by name, so that layers that no harness tests are left out.
build() {
  install_packages "${BUILD_PACKAGES[@]}" "clang-$LLVM"
  configure "$1" -DCMAKE_CXX_COMPILER="clang++-$LLVM" -DKWITNESS_FUZZ=ON -DKWITNESS_TESTS=OFF \
    -DKWITNESS_FUZZ_SEEDS_ONLY="$2"
  cmake --build "$1" --parallel "$JOBS" --target "${harnesses[@]/%/_fuzzer}"
}

if [[ $mode == --seeds ]]; then
  build build-seeds ON
  exec ctest --test-dir build-seeds/fuzz --parallel "$JOBS" --output-on-failure --no-tests=error
fi

if [[ ! $mode =~ ^[1-9][0-9]*$ ]]; then
  echo "The time for each harness should be a whole number of seconds, not '$mode'" >&2
  exit 2
fi
build build-fuzz OFF
status=0
for name in "${harnesses[@]}"; do
  folder=build-fuzz/runs/$name
  mkdir -p "$folder/corpus"
  if [[ $name == expr ]]; then
    grep '^[^#]' tests/python/reference/expressions.txt | split -l 1 - "$folder/corpus/test-"
  fi
  if "build-fuzz/fuzz/${name}_fuzzer" "$folder/corpus" "fuzz/seeds/${name%_launch}" -max_total_time="$mode" \
    -max_len=16000 -len_control=0 -timeout=60 -rss_limit_mb=3072 -artifact_prefix="$folder/" &>"$folder/log"; then
    echo "$name: $(tail -n 1 "$folder/log")"
  else
    echo "$name: FAILED, see $folder/log" >&2
    status=1
  fi
done
exit "$status"
