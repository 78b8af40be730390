#!/bin/bash
# Builds a wheel into dist/. With --test, also installs it, and then the last commit by its git URL,
# into fresh environments, and uses each from outside the checkout.
source "$(dirname "$0")/environment.sh"

install_packages "${BUILD_PACKAGES[@]}"
prepare_venv
rm -f dist/kwitness-*.whl
# Left alone, the backend would choose Python's compiler, and ccache would not know it for build/'s.
export CXX=${CXX:-c++} CMAKE_BUILD_PARALLEL_LEVEL=$JOBS
.venv/bin/python -m pip wheel --disable-pip-version-check --no-deps --wheel-dir dist .
[[ ${1:-} == --test ]] || exit 0

install_packages git
scripts/setup.sh test kwitness
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
packages='import sysconfig; print(sysconfig.get_path("purelib"))'
for source in dist/kwitness-*.whl "git+file://$PWD@$(git rev-parse HEAD)"; do
  "$PYTHON" -m venv --clear "$scratch/venv"
  install=("$scratch/venv/bin/python" -m pip install --disable-pip-version-check --quiet)
  "${install[@]}" --no-deps "$source"
  # torch and Triton come from .venv, to save downloading them again. They must satisfy the extra.
  .venv/bin/python -c "$packages" >"$("$scratch/venv/bin/python" -c "$packages")/borrowed.pth"
  "${install[@]}" "kwitness[triton]"
  KWITNESS_INSTALLED_IN=$scratch/venv .venv/bin/python -m pytest tests/python/workflow/test_installed.py
done
