#!/bin/bash
# Runs every linter, even after one fails. With --format, rewrites the files' layout instead.
source "$(dirname "$0")/environment.sh"

# From version 22 it leaves system headers alone, which takes two thirds off its time. Ubuntu 24.04 needs an older one.
TIDY=${TIDY:-clang-tidy-22}

install_packages "${BUILD_PACKAGES[@]}" "clang-$LLVM" "clang-format-$LLVM" "$TIDY"
if ! has_requirements lint; then
  prepare_venv
  "${PIP_INSTALL[@]}" --quiet -r requirements/lint.txt
  stamp_requirements lint
fi

mapfile -t sources < <(find . \( -path './.*' -o -path './build*' \) -prune \
  -o -type f \( -name '*.cc' -o -name '*.h' \) -printf '%P\n')

# Only nvcc compiles these, so they are formatted but not given to clang-tidy. The corpus is left as it is,
# because its witnesses name its lines.
mapfile -t cuda_sources < <(find bench examples tests -type f \( -name '*.cu' -o -name '*.cuh' \))

if [[ ${1:-} == --format ]]; then
  "clang-format-$LLVM" -i "${sources[@]}" "${cuda_sources[@]}"
  .venv/bin/python -m ruff format .
  exit
fi

failed=()
check() {
  echo "== $1"
  "${@:2}" || failed+=("$1")
}

# build/ has g++'s flags, which clang rejects. These two folders only give flags, and are never built.
tidy() {
  local cmake=(cmake -S . -G Ninja --log-level=WARNING -DKWITNESS_UNITY=OFF -DCMAKE_CXX_COMPILER="clang++-$LLVM"
    -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON)
  "${cmake[@]}" -B build-lint/main >/dev/null &&
    "${cmake[@]}" -B build-lint/fuzz -DKWITNESS_FUZZ=ON -DKWITNESS_TESTS=OFF >/dev/null &&
    .venv/bin/python scripts/tidy.py "$TIDY" -p build-lint/main -p build-lint/fuzz "${sources[@]}"
}

check "clang-format" "clang-format-$LLVM" --dry-run --Werror "${sources[@]}" "${cuda_sources[@]}"
check "ruff check" .venv/bin/python -m ruff check .
check "ruff format" .venv/bin/python -m ruff format --check .
check "mypy" .venv/bin/python -m mypy
check "clang-tidy" tidy

if ((${#failed[@]})); then
  printf 'Failed: %s\n' "${failed[@]}" >&2
  exit 1
fi
